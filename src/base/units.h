/* Durations and sizes as people write them. Any thread. Units match in any letter case. */
#pragma once

#include "base/clock.h"

typedef struct {
    char text[32];
} UnitText;

/* "90s", "1.5 h", "1h30m", in ms, s, m, min, h, d or w. Only 0 may go without a unit. */
bool duration_parse(const char *text, Micros *duration);
/* "512MB", "1.5 GiB", in B, kB, MB, GB or TB, each 1024 of the one before, as in PostgreSQL. */
bool size_parse(const char *text, uint64_t *bytes);

/* Rounded for reading: "250ms", "3m05s", "1.5GB". */
UnitText duration_text(Micros duration);
UnitText size_text(uint64_t bytes);
