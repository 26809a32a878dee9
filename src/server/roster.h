/* What the listener's threads share: the control database, the sources' names and the streams under way. A
 * thread of its own expires consumers. It borrows the settings. Any thread. */
#pragma once

#include "control/consumers.h"
#include "server/settings.h"

#include <stdatomic.h>

typedef struct Roster Roster;

Roster *roster_open(const ListenSettings *settings, const char *data_dir, Names sources, Error *err);
void roster_close(Roster *roster); /* accepts NULL */

/* Gives the caller the control database until it unlocks. Never wait for a client meanwhile. */
Control *roster_lock(Roster *roster);
void roster_unlock(Roster *roster);

void roster_set_sources(Roster *roster, Names sources);
/* A copy in `arena`. */
Names roster_sources(Roster *roster, Arena *arena);

/* A stream's entry, which the stream owns. */
typedef struct {
    const char *source;
    const char *consumer; /* set with the lock held, once that exists; it then does not expire */
    atomic_bool source_removed, consumer_dropped;
} Seat;

/* False if streams already have their share of the connections. */
bool roster_seat(Roster *roster, Seat *seat);
void roster_unseat(Roster *roster, Seat *seat);
/* Returns when there are none, or after `timeout`. */
void roster_await_streams(Roster *roster, Micros timeout);
/* With the lock held. */
bool roster_is_streaming(const Roster *roster, const Consumer *consumer);
