#include "model/float_text.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

FloatDigits float_digits(double number, bool is_single)
{
    number = fabs(is_single ? (float)number : number);
    char text[40];
    int count = number < (is_single ? FLT_MIN : DBL_MIN) ? 1 : is_single ? FLT_DIG : DBL_DIG;
    for (;; count++) {
        snprintf(text, sizeof text, "%.*e", count - 1, number);
        if (count == DBL_DECIMAL_DIG || (is_single ? strtof(text, NULL) : strtod(text, NULL)) == number)
            break;
    }
    FloatDigits shortest = {{text[0]}, (int)strtol(strchr(text, 'e') + 1, NULL, 10)};
    memcpy(shortest.digits + 1, text + 2, (size_t)count - 1);
    while (count > 1 && shortest.digits[count - 1] == '0')
        shortest.digits[--count] = '\0';
    return shortest;
}

void float_add_text(double number, bool is_single, Buffer *out)
{
    static const char zeros[] = "000000000000000";
    number = is_single ? (float)number : number;
    if (!isfinite(number)) {
        buffer_add_text(out, isnan(number) ? "NaN" : number < 0 ? "-Infinity" : "Infinity");
        return;
    }
    FloatDigits shortest = float_digits(number, is_single);
    const char *digits = shortest.digits;
    int count = (int)strlen(digits), point = shortest.exponent + 1;
    buffer_add_text(out, signbit(number) ? "-" : "");
    if (shortest.exponent < -4 || shortest.exponent >= (is_single ? FLT_DIG : DBL_DIG))
        buffer_format(out, "%c%s%se%+03d", digits[0], count > 1 ? "." : "", digits + 1, shortest.exponent);
    else if (point <= 0)
        buffer_format(out, "0.%.*s%s", -point, zeros, digits);
    else if (count <= point)
        buffer_format(out, "%s%.*s", digits, point - count, zeros);
    else
        buffer_format(out, "%.*s.%s", point, digits, digits + point);
}
