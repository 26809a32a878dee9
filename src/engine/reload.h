/* Compares a configuration that has been read again with the one in use. On the caller's thread. */
#pragma once

#include "engine/config.h"

/* Whether a worker with the one would do all as with the other. Either may be NULL, and is then not. */
bool same_source(const SourceSettings *a, const SourceSettings *b);
bool same_subscription(const SubscriptionSettings *a, const SubscriptionSettings *b);

/* Tests what is new in `next`, against its servers where that takes them. */
bool reload_check(const Config *present, const Config *next, Error *err);
