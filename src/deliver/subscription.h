/* Delivers one change log to one target. Each function makes its own connections and runs on the caller's
 * thread; the settings must outlive it. */
#pragma once

#include "base/name.h"
#include "control/status.h"
#include "deliver/lookup_connector.h"
#include "deliver/target.h"
#include "mapping/mapping.h"

typedef struct {
    const char *name;
    const char *data_dir;
    const char *source;
    const Setting *options; /* the subscription's map */
    const TargetSettings *target;
    TableSelection tables;
    bool initial_load;
    bool allows_splits;     /* see boundary.h */
    bool source_is_relayed; /* its log is a copy, which may be behind the one that the target was fed from */
    bool source_is_partitioned;     /* see group/group.h */
    const char *start;              /* "now", "earliest", or a token */
    Names only_sites, except_sites; /* see site_filter.h */
    Mappings mappings;
    const LookupDatabase *lookup_databases; /* all that the mappings name */
    size_t lookup_database_count;
} SubscriptionSettings;

/* Fixes where a new subscription starts and holds the log from there. Call it before capture starts, so that
 * "now" is the log's end at this moment, even if the target is down. */
bool subscription_register(const SubscriptionSettings *settings, Control *control, Error *err);

/* Delivers until `stop`, which is true, or an error. The caller retries by calling again. It waits for a log
 * that does not exist yet. The status leaves STATE_STARTING once the target is set up. */
bool subscription_run(const SubscriptionSettings *settings, Reporter *reporter, const Stop *stop, Error *err);

/* An error if its source has no rows to read and its place is not a token. `command` is for the message. */
bool subscription_allows(const SubscriptionSettings *settings, const char *command, Error *err);

/* Changes nothing. `tables` are the source's, or NULL if they are unknown. */
void subscription_check(const SubscriptionSettings *settings, const Catalog *tables, Findings *findings);
/* Removes its bookmark and state from the target and its hold on the log. It must not be running. */
bool subscription_drop(const SubscriptionSettings *settings, Error *err);
