/* `on_schema_change: stop`. On the subscription's thread, unless said otherwise. */
#pragma once

#include "deliver/delivery.h"

/* For a definition that has just been read and not yet followed. Fails with ERROR_DATA, so that the
 * transactions before it are committed, unless its mappings apply changes or a refresh has accepted it. */
bool schema_stop_let_pass(Delivery *self, const Table *source, Error *err);

/* Whether a refresh may name this, although it is dropped or no longer selected. Any thread. */
bool schema_stop_may_accept(const SubscriptionSettings *settings, const Catalog *tables,
                            const Pattern *pattern);
