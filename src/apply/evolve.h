/* Brings a table to the shape that a subscription wants, by column id, and never drops anything. For the
 * Target's thread, with nothing pending. */
#pragma once

#include "apply/dialect.h"

/* Fills `name`, in `arena`, and `needs_refresh`. A read-only target only looks. */
bool evolve_table(Target *target, const TableSpec *spec, Arena *arena, TableFacts *facts, Error *err);
bool require_distinct_names(const Dialect *dialect, const Table *shape, Error *err);
/* For two shapes that the target takes for one table. */
bool require_same_name(const Table *other, const Table *shape, Error *err);
/* NULL if there is none. */
StoredColumn *stored_find(const Dialect *dialect, const StoredTable *stored, const char *name);
