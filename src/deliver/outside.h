/* A subscription's change log and tables as commands see them, from outside its thread. */
#pragma once

#include "deliver/subscription.h"
#include "log/reader.h"

/* The caller closes it. NULL if there is no log yet, or it cannot be read, which its source reports. */
LogReader *subscription_log_at_end(const SubscriptionSettings *settings);
/* `reader` may be NULL; the stream is NULL until the log has its site, and borrows from the reader. */
BookmarkKey subscription_key(const SubscriptionSettings *settings, const LogReader *reader);

bool subscription_has_table(const SubscriptionSettings *settings, const Catalog *catalog,
                            const Pattern *pattern);
/* ERROR_USAGE for the first that names none of its tables. */
bool subscription_has_tables(const SubscriptionSettings *settings, const Catalog *catalog, Patterns tables,
                             Error *err);
