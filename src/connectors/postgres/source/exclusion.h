/* Which columns `exclude_columns` keeps out of the change log. A pattern finds a column by its name, and then
 * holds it by its id for as long as that pattern is configured. Any thread. */
#pragma once

#include "connectors/postgres/source/describe.h"

/* Adds to the description's notes the columns that match now, and those that `earlier` has excluded. */
void pg_exclude(const PgOptions *options, const PgTableNotes *earlier, PgDescription *description);
/* For a definition of the stream's, which names columns but gives no ids: also leaves out, until a survey,
 * each column that may be an excluded one of `before` under another name. `now` may lack its table. */
void pg_exclude_doubtful(const PgTableNotes *before, const PgDescription *now, PgDescription *description);

bool pg_is_excluded(const PgTableNotes *notes, uint32_t column_id);
/* The name of a column of the key that a pattern excludes, or NULL. */
const char *pg_excluded_key_column(const PgDescription *description);
/* Fills `table`, a copy of the description's, with the columns that are not excluded. */
void pg_remove_excluded(const PgDescription *description, Table *table);
