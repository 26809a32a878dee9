/* Lays the changes that followed a snapshot of one table over that snapshot's rows, which pass through one at
 * a time. Only the rows that changed are kept, on disk once they are many. One thread at a time. */
#pragma once

#include "base/error.h"
#include "model/change.h"

typedef struct NetRows NetRows;

/* It borrows `table`. */
NetRows *net_rows_open(const char *directory, const Table *table, Error *err);
void net_rows_close(NetRows *net); /* accepts NULL */

/* First, every change in order. */
bool net_rows_add(NetRows *net, const Change *change, Error *err);
/* Then each row of the snapshot: `*row` becomes what became of it, or NULL. That is valid until the next
 * call. */
bool net_rows_update(NetRows *net, const Cell **row, Error *err);
/* Last, the rows that the snapshot lacked, and then NULL. */
bool net_rows_next_new(NetRows *net, const Cell **row, Error *err);
