/* The waiting that a verification needs, whether or not `relog run` is running. It borrows all that it points
 * to; one thread. */
#pragma once

#include "engine/config.h"

typedef struct {
    const SourceSettings *source;
    const SubscriptionSettings *subscription;
    Control *control;
    const Stop *stop;
    bool gave_up; /* the subscription was too slow once, and is not waited for again */
} CatchUp;

/* If no process captures the source, this one does for as long as it takes. */
bool catch_up_capture(void *catch_up, Error *err);
bool catch_up_delivery(void *catch_up);
