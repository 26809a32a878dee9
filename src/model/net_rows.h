/* Lays the changes that followed a snapshot of one table over that snapshot's rows, which pass through one at
 * a time. Only the rows that changed are held in memory. Zeroed is empty. One thread at a time. */
#pragma once

#include "base/map.h"
#include "model/change.h"

typedef struct NetRow NetRow;

typedef struct {
    Arena arena;
    Buffer key;
    Map by_present_key, by_snapshot_key; /* of lists of NetRow, since keyless rows may be alike */
    ARRAY(NetRow *) rows;
    size_t rows_taken;
    bool truncated;
} NetRows;

/* First, every change in order. */
void net_rows_add(NetRows *net, const Change *change);
/* Then each row of the snapshot: gives what became of it, or NULL. That is valid until the next call. */
const Cell *net_rows_update(NetRows *net, const Table *table, const Cell *row);
/* Last, the rows that the snapshot lacked, and then NULL. */
const Cell *net_rows_next_new(NetRows *net);

size_t net_rows_memory(const NetRows *net);
/* Leaves it empty. */
void net_rows_free(NetRows *net);
