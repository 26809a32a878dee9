/* Floating-point numbers in canonical form. Any thread. With `is_single`, the number is first rounded to 32
 * bits. */
#pragma once

#include "base/buffer.h"

/* The fewest digits that read back the same. The first has the value 10^exponent. */
typedef struct {
    char digits[20];
    int exponent;
} FloatDigits;

/* Of a finite number, without its sign. */
FloatDigits float_digits(double number, bool is_single);
void float_add_text(double number, bool is_single, Buffer *out);
