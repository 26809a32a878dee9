/* The connections behind a subscription's lookups, each opened at its first use. One thread at a time. */
#pragma once

#include "deliver/subscription.h"
#include "mapping/lookup.h"

typedef struct Lookups Lookups;

/* Borrows both. `stop` may be NULL. */
Lookups *lookups_new(const SubscriptionSettings *settings, const Stop *stop);
void lookups_free(Lookups *lookups); /* accepts NULL */
const LookupReader *lookups_reader(const Lookups *lookups);
