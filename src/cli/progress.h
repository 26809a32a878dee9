/* A load's progress as one line for a terminal. One thread at a time. */
#pragma once

#include "control/status.h"

/* Where the present load stood when it was first seen; zeroed is none. */
typedef struct {
    Micros since;
    uint64_t first_rows;
} Progress;

/* Sets `line` to at most `width` characters, or empties it if nothing is being loaded. */
void progress_line(Progress *progress, const LoadProgress *load, Micros now, size_t width, Buffer *line);
