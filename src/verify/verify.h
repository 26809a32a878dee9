/* Compares a subscription's target with its source, through the mappings and while both change. It works on
 * the caller's thread, over connections of its own, and changes neither database. */
#pragma once

#include "capture/capture.h"
#include "deliver/subscription.h"
#include "verify/tally.h"

typedef enum {
    VERDICT_EQUAL,
    VERDICT_DIFFERENT,
    VERDICT_SKIPPED, /* its mapping does not aim at a copy of the source's rows */
    VERDICT_UNKNOWN, /* it could not be compared now */
} Verdict;

/* One target table. Valid for the call that it is passed to. */
typedef struct {
    const Table *source;
    const Table *shape; /* NULL if the table has yet to be set up */
    uint32_t ordinal;
    Verdict verdict;
    const char *reason; /* for the last two verdicts */
    Comparison comparison;
} TableVerdict;

typedef struct {
    const SourceSettings *source;
    const SubscriptionSettings *subscription;
    Patterns tables; /* none for all */
    const Stop *stop;

    /* Returns once the change log holds all that the source has now. */
    bool (*await_capture)(void *context, Error *err);
    /* Gives a running subscription a while to deliver all that the source has now. Says whether it did. */
    bool (*await_delivery)(void *context);
    void *waiter;

    bool (*report)(void *context, const TableVerdict *verdict, Error *err);
    void *listener;
} Verification;

bool verify_run(const Verification *verification, Error *err);
