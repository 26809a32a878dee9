/* From what the catalog says to a table's next definition in the change log. Any thread. */
#pragma once

#include "connectors/postgres/source/describe.h"

/* A new definition that follows `previous`, which may be NULL, with its id. Its generation rises if the rows
 * have changed in a way that the server does not log. `first_xid` replaces the previous one unless it is 0.
 */
Table *pg_evolve(const Table *previous, const PgDescription *description, uint64_t first_xid);

/* Whether writers that are still open may have changed the table without being captured. */
bool pg_newly_published(const Table *previous, const PgDescription *description);
/* Whether any of the rows were moved to new files between the two. */
bool pg_rewritten(const PgTableNotes *before, const PgTableNotes *after);
/* Whether partitions have brought or taken rows since `before`. */
bool pg_partitions_changed_rows(const PgTableNotes *before, const PgDescription *description);
