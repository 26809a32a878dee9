/* Groups records by key in bounded memory, through nameless files. One thread at a time. */
#pragma once

#include "base/file.h"

typedef struct Spill Spill;

/* Borrows `directory`, and makes files there only once memory does not suffice. */
Spill *spill_new(const char *directory);
void spill_free(Spill *spill); /* accepts NULL */
bool spill_add(Spill *spill, Slice key, Slice value, Error *err);

typedef struct {
    bool (*take)(void *context, Slice key, Slice value, Error *err);
    /* No key taken so far will come again. A group's keys fit in memory. */
    bool (*end_group)(void *context, Error *err);
    void *context;
} SpillVisitor;

/* Visits every record, and leaves the spill empty. */
bool spill_drain(Spill *spill, const SpillVisitor *visitor, Error *err);
