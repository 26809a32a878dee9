/* Time and randomness. Any thread. Instants and durations are in microseconds. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef int64_t Micros;

#define MILLISECOND ((Micros)1000)
#define SECOND (1000 * MILLISECOND)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)

typedef struct {
    char text[40];
} TimeText;

/* Since 1970, UTC. */
Micros clock_now(void);
/* For measuring: it never jumps. */
Micros clock_steady(void);
/* True at most once an `interval`: `*next` starts as 0 and belongs to this function. */
bool clock_due(Micros *next, Micros interval);

/* 2026-01-05T10:00:00.123456Z */
TimeText time_text(Micros instant);
/* A date, or a date and time after "T" or a blank, in UTC unless it gives an offset. */
bool time_parse(const char *text, Micros *instant);

/* Never 0. */
uint64_t random_id(void);
