/* Reading columns from another table, through a cache. One thread at a time. */
#pragma once

#include "base/map.h"
#include "mapping/mapping.h"

/* The connections, which the caller provides. */
typedef struct {
    /* The definition of the spec's table, for the caller to release. */
    const Table *(*describe)(void *context, const LookupSpec *spec, Error *err);
    /* Reads from the table that `wanted` names. Its first `wanted->key.count` columns are to equal `values`,
     * which are not NULL and must be sent as parameters. Sets `*row` to a cell for each of its other columns,
     * in canonical form and in `arena`, or to NULL if there is no such row. More than one is ERROR_DATA. */
    bool (*read)(void *context, const LookupSpec *spec, const Table *wanted, const Cell *values, Arena *arena,
                 const Cell **row, Error *err);
    void *context;
} LookupReader;

typedef struct {
    Map rows;
    Arena arena;
} CacheGeneration;

/* Zeroed but for the first three, it has an empty cache. It owns `wanted`. */
typedef struct {
    const LookupSpec *spec;
    LookupReader reader;
    const Table *wanted;
    CacheGeneration recent, older;
    Buffer key;
} Lookup;

/* `*row` is as for `read`, and valid until the next call. */
bool lookup_find(Lookup *lookup, const Cell *values, Micros now, const Cell **row, Error *err);
size_t lookup_memory(const Lookup *lookup);
void lookup_free(Lookup *lookup);
