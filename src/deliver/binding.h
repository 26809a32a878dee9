/* A mapping bound to one definition of a source table, in a target's terms. It belongs to one thread. */
#pragma once

#include "deliver/subscription.h"
#include "mapping/mapper.h"

/* Zeroed is unbound. It owns the mapper and the predicate. */
typedef struct {
    const Mapping *mapping;
    Mapper *mapper;
    MapperPlan plan;
    TableSpec spec;  /* `previous` is NULL */
    Predicate *owns; /* or NULL */
    uint64_t fingerprint;
} Binding;

/* Whether the subscription delivers this table, which may be NULL. */
bool subscription_selects(const SubscriptionSettings *settings, const Table *source);
/* Its mappings of that table in turn, from a `previous` of NULL. There are none unless it is selected. */
const Mapping *subscription_next_mapping(const SubscriptionSettings *settings, const Table *source,
                                         const Mapping *previous);

/* `site` is the source's. `lookups` must outlive the binding. A mapping that does not fit is ERROR_USAGE. */
bool binding_open(Binding *binding, const Mapping *mapping, const Table *source, const char *site,
                  const LookupReader *lookups, Error *err);
void binding_close(Binding *binding);

/* Whether two mappings can fill one target table without touching each other's rows. */
bool bindings_may_share(const Binding *a, const Table *a_source, const Binding *b, const Table *b_source,
                        Error *err);

/* What takes away all of the binding's rows at `time`. Valid until its next use. */
Removal binding_removal(Binding *binding, Micros time);
/* Whether the target's table has none of them. */
bool binding_is_empty(const Binding *binding, const TargetConnector *connector, Target *target,
                      TargetTable *table, bool *empty, Error *err);
