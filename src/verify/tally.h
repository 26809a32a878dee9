/* Matches a source's rows with a target's by their hashes, in bounded memory. One thread at a time. */
#pragma once

#include "base/stop.h"
#include "mapping/mapper.h"

enum { MOST_SHOWN = 10, MOST_LISTED = 10000 };

typedef enum { ROW_WRONG, ROW_MISSING, ROW_EXTRA, DIFFERENCE_KINDS } DifferenceKind;

typedef struct {
    DifferenceKind kind;
    Buffer key;     /* for tally_key_decode */
    Buffer columns; /* ROW_WRONG: a byte for each of the shape's columns, 1 where it differs */
} Difference;

/* Keys as counted bytes of row_identity. */
typedef struct {
    Buffer bytes;
    size_t count;
    bool overflowed; /* there are more than MOST_LISTED */
} KeyList;

/* Zeroed is empty. */
typedef struct {
    uint64_t source_rows, target_rows;
    uint64_t differences[DIFFERENCE_KINDS];
    uint64_t in_flight;           /* they differ, and a change that was on its way may be why */
    uint64_t nulled;              /* they differ only by NULLs, under `on_bad_value: set_null` */
    Difference shown[MOST_SHOWN]; /* those with the lowest keys, in that order */
    size_t shown_count;
    KeyList differing, changing;
} Comparison;

void comparison_free(Comparison *comparison);

static inline uint64_t comparison_differences(const Comparison *comparison)
{
    const uint64_t *counts = comparison->differences;
    return counts[ROW_WRONG] + counts[ROW_MISSING] + counts[ROW_EXTRA];
}

typedef struct Tally Tally;
typedef enum { SIDE_SOURCE, SIDE_TARGET, SIDE_LOG } Side;

/* Borrows its arguments. */
Tally *tally_new(const MapperPlan *plan, const char *directory, const Stop *stop);
void tally_free(Tally *tally);
/* A row of the shape. One from SIDE_LOG needs only its key, and says that this was changed. */
bool tally_add(Tally *tally, Side side, const Cell *row, Error *err);
/* Forgets the rows that agree, and says whether any are left. */
bool tally_narrow(Tally *tally, bool *any_left, Error *err);
/* Adds what is left to `comparison`. */
bool tally_finish(Tally *tally, Comparison *comparison, Error *err);

/* A keyless row's long values are cut. */
bool tally_key_decode(const Table *shape, Slice key, Cell *row);
