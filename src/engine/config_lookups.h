/* Resolves the databases that a subscription's lookups name. */
#pragma once

#include "engine/config.h"

/* The sources and targets must have been read. What it adds to `subscription` is in the config's arena. */
bool config_resolve_lookups(Config *config, SubscriptionSettings *subscription, Error *err);
