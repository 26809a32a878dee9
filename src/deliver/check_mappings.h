/* What `relog check` says of a subscription's mappings. On the caller's thread. */
#pragma once

#include "deliver/binding.h"
#include "deliver/notes.h"
#include "log/state.h"

typedef struct {
    const Table *source; /* borrowed from the catalog */
    Binding binding;
} BoundTable;

typedef ARRAY(BoundTable) BoundTables;

/* Binds every mapping that fits its table, and reports the others. Free the result with bound_tables_free. */
BoundTables check_mappings(const SubscriptionSettings *settings, const Catalog *tables,
                           const LookupReader *lookups, Findings *findings);
void bound_tables_free(BoundTables *bound);

/* Reports the mappings that need a refresh. `logged` is the change log's catalog, and `notes` the target's.
 */
void check_mappings_unchanged(const SubscriptionSettings *settings, const Catalog *logged, const Notes *notes,
                              Findings *findings);
/* Warns of entries that apply to no table. */
void check_mappings_used(const SubscriptionSettings *settings, const Catalog *tables, Findings *findings);
