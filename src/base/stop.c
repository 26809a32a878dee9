#include "base/stop.h"

#include "base/memory.h"

#include <poll.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <time.h>
#include <unistd.h>

struct Stop {
    atomic_bool requested;
    int event; /* readable once requested, so that a poll ends at once */
};

Stop *stop_new(void)
{
    Stop *stop = NEW(Stop);
    stop->event = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return stop;
}

void stop_free(Stop *stop)
{
    if (stop)
        close(stop->event);
    free(stop);
}

void stop_request(Stop *stop)
{
    atomic_store(&stop->requested, true);
    eventfd_write(stop->event, 1);
}

bool stop_requested(const Stop *stop)
{
    return stop && atomic_load(&stop->requested);
}

bool stop_check(const Stop *stop, Error *err)
{
    return !stop_requested(stop) || error_set(err, ERROR_STOPPED, "stopped");
}

int stop_poll(const Stop *stop, int fd, short events, Micros timeout)
{
    struct pollfd fds[] = {{.fd = fd, .events = events}, {.fd = stop ? stop->event : -1, .events = POLLIN}};
    timeout = timeout < 0 ? 0 : timeout;
    struct timespec limit = {timeout / SECOND, timeout % SECOND * 1000};
    return ppoll(fds, COUNT_OF(fds), &limit, NULL) > 0 ? fds[0].revents : 0;
}

bool stop_sleep(const Stop *stop, Micros duration)
{
    Micros end = clock_steady() + duration;
    for (Micros left = duration; left > 0 && !stop_requested(stop); left = end - clock_steady())
        stop_poll(stop, -1, 0, left);
    return !stop_requested(stop);
}
