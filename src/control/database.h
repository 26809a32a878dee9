/* The SQLite database behind a Control, for this folder only. */
#pragma once

#include "control/control.h"

#include <sqlite3.h>

/* `sql` is a literal, prepared once. Each letter of `types` binds the next argument: t a string, n a
 * uint64_t, b a Slice. `visit` may be NULL; it sees each row, which is valid for that call only. */
typedef void (*RowHandler)(void *context, sqlite3_stmt *row);
bool database_query(Control *control, Error *err, RowHandler visit, void *context, const char *sql,
                    const char *types, ...);
#define database_execute(control, err, ...) database_query(control, err, NULL, NULL, __VA_ARGS__)

/* Writes outside a durable transaction are not synced. */
bool database_begin(Control *control, Error *err);
bool database_begin_durable(Control *control, Error *err);
/* Commits if `ok`, and otherwise rolls back and leaves `err` alone. Also after a begin that failed. */
bool database_end(Control *control, bool ok, Error *err);

const char *database_data_dir(const Control *control);

uint64_t row_number(sqlite3_stmt *row, int column);
Slice row_bytes(sqlite3_stmt *row, int column);
/* A RowHandler that stores the first column in a uint64_t. */
void take_number(void *context, sqlite3_stmt *row);
