/* A request to stop, raised once by any thread or a signal handler and seen by all that hold it. */
#pragma once

#include "base/clock.h"
#include "base/error.h"

typedef struct Stop Stop;

Stop *stop_new(void);
void stop_free(Stop *stop);
void stop_request(Stop *stop);

/* The rest accept NULL, which is never raised. */
bool stop_requested(const Stop *stop);
/* False, with ERROR_STOPPED, once requested. */
bool stop_check(const Stop *stop, Error *err);
/* Waits for poll(2) `events` on `fd`, the timeout or the request. Returns the events that occurred. */
int stop_poll(const Stop *stop, int fd, short events, Micros timeout);
/* False if the request cut the sleep short. */
bool stop_sleep(const Stop *stop, Micros duration);
