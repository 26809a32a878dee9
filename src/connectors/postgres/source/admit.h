/* Whether a selected table can be captured without harm to its application, and making it so.
 * On the session's thread. */
#pragma once

#include "connectors/postgres/source/describe.h"
#include "connectors/postgres/source/server.h"

typedef enum {
    ADMIT_YES,
    ADMIT_IGNORED, /* only a wildcard chose it, and it is not meant for capture */
    ADMIT_KEYLESS,
    ADMIT_REFUSED,
} PgVerdict;

typedef struct {
    PgVerdict verdict;
    PgPublished published; /* where it belongs */
    bool needs_full;       /* REPLICA IDENTITY FULL must be set */
    Error why;             /* for ADMIT_REFUSED; for ADMIT_IGNORED a warning, or empty */
} PgAdmission;

/* What the listing alone decides. `insist`: the table has been captured before. */
void pg_admit_listed(const PgOptions *options, const PgPublication *publication, const PgListed *listed,
                     bool insist, PgAdmission *admission);
/* The rest, after ADMIT_YES from that. */
void pg_admit_described(const PgOptions *options, const PgDescription *description, const char *user,
                        PgAdmission *admission);

static inline bool pg_admission_alters(const PgAdmission *admission, const PgListed *listed)
{
    return admission->needs_full || admission->published != listed->published;
}

/* Alters the table and relog's publications in one transaction. ERROR_TRANSIENT if it is locked.
 * `description` is only needed for `needs_full`. */
bool pg_publish(PgSession *session, const PgOptions *options, const PgListed *listed,
                const PgDescription *description, const PgAdmission *admission, Error *err);
