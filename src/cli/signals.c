#include "cli/signals.h"

#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>

static Stop *process_stop;
static atomic_bool hung_up;

static void on_stop_signal(int number)
{
    (void)number;
    stop_request(process_stop);
}

void signals_ignore_write_faults(void)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

const Stop *signals_catch_stop(void)
{
    if (!process_stop) {
        process_stop = stop_new();
        struct sigaction action = {.sa_handler = on_stop_signal, .sa_flags = SA_RESETHAND | SA_RESTART};
        sigaction(SIGTERM, &action, NULL);
        sigaction(SIGINT, &action, NULL);
    }
    return process_stop;
}

static void on_hangup(int number)
{
    (void)number;
    atomic_store(&hung_up, true);
}

void signals_catch_hangup(void)
{
    sigaction(SIGHUP, &(struct sigaction){.sa_handler = on_hangup, .sa_flags = SA_RESTART}, NULL);
}

bool signals_take_hangup(void)
{
    return atomic_exchange(&hung_up, false);
}
