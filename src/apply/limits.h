/* What a column would change without saying so. Servers refuse most values that do not fit, but round or cut
 * these. Plain values; any thread. */
#pragma once

#include "model/value.h"

/* Zeroed holds everything. */
typedef struct {
    bool rounds;
    int scale;           /* if it rounds: the digits kept after the point; negative for tens, hundreds... */
    int float_bits;      /* 32 or 64 if numbers are kept in binary floating point */
    bool keeps_integers; /* but those that fit 64 bits are kept exactly */
    bool reads_numbers;  /* text that looks like a number is stored as that number */
    bool drops_time;     /* it keeps only the date of a timestamp */
    bool drops_date;     /* it keeps only the time */
    bool refuses_nul;    /* text ends at the first NUL */
    uint32_t most_characters, most_bytes; /* 0 for any number */
} ColumnLimits;

/* NULL if the column holds the value unchanged; otherwise how a sentence about the value goes on. */
const char *limits_violation(const ColumnLimits *limits, ValueType type, Slice value);
/* Whether some values are rounded or cut, other than for a NUL. */
bool limits_narrow(const ColumnLimits *limits);
/* True if `text` is an integer of 64 bits, written as it would be printed. */
bool integer_parse(Slice text, int64_t *number);
