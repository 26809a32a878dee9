/* A SQLite database in a file without a name, for rows that may not fit in memory. Nothing of it outlasts
 * its closing. One thread at a time. */
#pragma once

#include "base/error.h"
#include "base/slice.h"

#include <sqlite3.h>

typedef struct SpillDb SpillDb;

/* Runs `schema`, and prepares the NULL-terminated `queries`. */
SpillDb *spill_db_open(const char *directory, const char *schema, const char *const *queries, Error *err);
void spill_db_close(SpillDb *db); /* accepts NULL */

/* The query at that index, reset for new parameters. */
sqlite3_stmt *spill_db_query(SpillDb *db, size_t index);
/* Borrows `bytes`, and binds NULL if they have no data. The limit is 10^9 bytes. */
bool spill_db_bind(SpillDb *db, sqlite3_stmt *statement, int place, Slice bytes, Error *err);
/* A row is valid until its statement is stepped or reset. `has_row` may be NULL. */
bool spill_db_step(SpillDb *db, sqlite3_stmt *statement, bool *has_row, Error *err);
/* Whether the last statement changed a row. */
bool spill_db_changed(const SpillDb *db);
