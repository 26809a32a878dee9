/* One source or subscription on a thread of its own, which retries passing faults and logs the rest. A Worker
 * belongs to the thread that opened it, and borrows its settings until it is closed. */
#pragma once

#include "capture/capture.h"
#include "deliver/subscription.h"

typedef struct Worker Worker;

typedef enum {
    PERSIST_ALWAYS, /* retry without end; a failed subscription starts again when a command comes for it */
    PERSIST_UNTIL_FAILED, /* retry without end; a failure is final */
    PERSIST_BRIEFLY,      /* give up at once if it never got going, and otherwise after a few tries */
} Persistence;

/* Each takes the worker's lock, and is NULL if another process has it. A subscription is also registered, so
 * open them all before starting any. */
Worker *worker_open_source(const SourceSettings *settings, Persistence persistence, Error *err);
Worker *worker_open_subscription(const SubscriptionSettings *settings, Persistence persistence, Error *err);
bool worker_start(Worker *worker, Error *err);
/* Whether it has stopped on a fault, which it has logged. A subscription may yet start again for a command.
 */
bool worker_has_failed(const Worker *worker);
void worker_request_stop(Worker *worker);
/* Stops it and waits for that. Returns its last status, valid until it is closed. */
const WorkerStatus *worker_join(Worker *worker);
void worker_close(Worker *worker); /* joins; accepts NULL */
