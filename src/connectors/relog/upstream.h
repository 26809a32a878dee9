/* Where the other relog is, and how to talk to it. An Upstream owns its strings; one thread at a time. */
#pragma once

#include "capture/capture.h"

extern const char *const upstream_keys[];

/* Zeroed is empty. */
typedef struct {
    const char *label;           /* HOST:PORT/SOURCE, for messages */
    const char *base;            /* the source's route */
    const char *user, *password; /* NULL if there is none */
    const char *ca;              /* NULL for the system's certificates */
    const char *consumer;        /* NULL until it is known */
    bool tls;
    Arena arena;
} Upstream;

/* From a URL alone, which may end in ?ca=FILE or ?tls=false. A mistake is ERROR_USAGE. */
bool upstream_from_url(const char *url, Upstream *upstream, Error *err);
bool upstream_from_settings(const SourceSettings *settings, Upstream *upstream, Error *err);
/* Unless `consumer:` gives the name, it is kept beside the change log. `create` makes one up if there is
 * none. */
bool upstream_find_consumer(Upstream *upstream, const SourceSettings *settings, bool create, Error *err);
void upstream_free(Upstream *upstream);
