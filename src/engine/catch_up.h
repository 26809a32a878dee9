/* The waiting that a verification needs, whether or not `relog run` is running. It borrows all that it points
 * to; one thread. */
#pragma once

#include "engine/config.h"
#include "engine/worker.h"

typedef struct {
    const SourceSettings *source;
    const SubscriptionSettings *subscription;
    Control *control;
    const Stop *stop;
    Worker *worker; /* its own, or NULL */
    bool gave_up;   /* the subscription was too slow once, and is not waited for again */
} CatchUp;

/* If no process captures the source, this one does until catch_up_end. */
bool catch_up_capture(void *catch_up, Error *err);
bool catch_up_delivery(void *catch_up);
void catch_up_end(CatchUp *catch_up);
