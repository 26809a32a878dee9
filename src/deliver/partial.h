/* Which rows a partial refresh covers, judged on the source's side and on the target's. A Partial borrows its
 * table and binding, and belongs to one thread. */
#pragma once

#include "deliver/binding.h"

typedef struct Partial Partial;

/* One of the two. */
typedef struct {
    const char *where; /* a condition in the source's names */
    Slice keys;        /* each as counted bytes of row_identity */
} PartialScope;

/* ERROR_USAGE if the scope does not fit the table or its mapping. */
Partial *partial_new(PartialScope scope, const Table *source, const Binding *binding, const char *site,
                     Error *err);
void partial_free(Partial *partial); /* accepts NULL */

typedef enum {
    LOADED_ROW_WRITE,
    LOADED_ROW_MARK, /* not covered, but the target's copy of it may look as if it were, and must be kept */
    LOADED_ROW_PASS,
} LoadedRowFate;

/* `mapped` is the row as the mapping gives it, or NULL if that leaves it out. */
bool partial_judge(Partial *partial, const Cell *row, const Cell *mapped, LoadedRowFate *fate, Error *err);
/* A RowFilter: whether the sweep may remove this row of the target. */
bool partial_covers(void *partial, const Cell *row, bool *matches, Error *err);
