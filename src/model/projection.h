/* The tables and columns that a reader of a change log has asked for. A Projection belongs to one thread, and
 * borrows its patterns. */
#pragma once

#include "model/change.h"
#include "model/pattern.h"

/* Zeroed is everything. A key's columns are always kept. */
typedef struct {
    TableSelection tables;
    Patterns columns; /* if any of them names a table, it keeps only those that they match */
    Patterns exclude_columns;
} Choice;

typedef struct Projection Projection;

bool choice_is_everything(const Choice *choice);

Projection *projection_new(Choice choice);
void projection_free(Projection *projection); /* accepts NULL */

/* The table as the reader sees it, or NULL if it is left out. Valid until a call with another definition of
 * it. */
const Table *projection_table(Projection *projection, const Table *table);
/* NULL if its table is left out. Valid until the next call, and as long as `change`. */
const Change *projection_change(Projection *projection, const Change *change);
/* What stands for a table's new definition at `sequence`, for the caller to release; NULL if nothing does.
 * `previous` may be NULL. A table that is renamed out of the choice looks dropped. One whose column comes
 * into it, by a new name or as a key, gets another generation, since the reader lacks that column's values.
 */
const Table *projection_redefinition(Projection *projection, const Table *previous, const Table *table,
                                     uint64_t sequence);
