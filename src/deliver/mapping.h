/* How a source table's rows become those of one target table. A Mapping belongs to one thread. */
#pragma once

#include "deliver/subscription.h"

enum { MOST_MAPPED_CHANGES = 2 };

typedef struct {
    TableSpec spec;       /* its shape is retained; `previous` is NULL */
    uint64_t fingerprint; /* differs between mappings that give different rows */
} Mapping;

/* How many target tables the subscription makes of this one: 0 if it is dropped or not selected. */
uint32_t mapping_count(const SubscriptionSettings *settings, const Table *source);
Mapping mapping_bind(const Table *source);
void mapping_free(Mapping *mapping);

/* The changes of the mapping's shape that a row change of the source stands for. They borrow from it. */
static inline size_t mapping_apply(const Mapping *mapping, const Change *change,
                                   Change mapped[MOST_MAPPED_CHANGES])
{
    mapped[0] = (Change){change->op, mapping->spec.shape, change->before, change->after};
    return 1;
}
