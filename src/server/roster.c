#include "server/roster.h"

#include "base/message.h"
#include "base/stop.h"
#include "base/units.h"

#include <pthread.h>

#define TEND_INTERVAL (500 * MILLISECOND)
#define TOUCH_INTERVAL (5 * SECOND)
#define LONGEST_GRACE (10 * MINUTE)

struct Roster {
    const ListenSettings *settings;
    Micros opened;
    Stop *stop;
    pthread_t tender;
    bool tending;

    pthread_mutex_t lock; /* of the rest */
    Control *control;
    Arena arena; /* of `sources` */
    Names sources;
    ARRAY(Seat *) seats;
};

Control *roster_lock(Roster *roster)
{
    pthread_mutex_lock(&roster->lock);
    return roster->control;
}

void roster_unlock(Roster *roster)
{
    pthread_mutex_unlock(&roster->lock);
}

static Names copy_names(Arena *arena, Names names)
{
    const char **items = arena_zero(arena, names.count, sizeof *items);
    for (size_t i = 0; i < names.count; i++)
        items[i] = arena_string(arena, names.items[i]);
    return (Names){items, names.count};
}

void roster_set_sources(Roster *roster, Names sources)
{
    roster_lock(roster);
    arena_reset(&roster->arena);
    roster->sources = copy_names(&roster->arena, sources);
    roster_unlock(roster);
}

Names roster_sources(Roster *roster, Arena *arena)
{
    roster_lock(roster);
    Names sources = copy_names(arena, roster->sources);
    roster_unlock(roster);
    return sources;
}

bool roster_seat(Roster *roster, Seat *seat)
{
    roster_lock(roster);
    /* The other half is for the same clients' acknowledgements. */
    bool has_room = roster->seats.count < roster->settings->max_connections / 2;
    if (has_room)
        ARRAY_PUSH(roster->seats, seat);
    roster_unlock(roster);
    return has_room;
}

void roster_unseat(Roster *roster, Seat *seat)
{
    Error ignored; /* it would only expire a few seconds sooner */
    Control *control = roster_lock(roster);
    for (size_t i = 0; i < roster->seats.count; i++)
        if (roster->seats.items[i] == seat)
            roster->seats.items[i] = roster->seats.items[--roster->seats.count];
    if (seat->consumer)
        consumer_touch(control, seat->source, seat->consumer, &ignored);
    roster_unlock(roster);
}

void roster_await_streams(Roster *roster, Micros timeout)
{
    for (Micros deadline = clock_steady() + timeout; clock_steady() < deadline;) {
        roster_lock(roster);
        size_t streams = roster->seats.count;
        roster_unlock(roster);
        if (streams == 0)
            return;
        stop_sleep(NULL, 10 * MILLISECOND);
    }
}

static bool is_seat_of(const Seat *seat, const Consumer *consumer)
{
    return seat->consumer && text_equal(seat->consumer, consumer->name) &&
           text_equal(seat->source, consumer->source);
}

bool roster_is_streaming(const Roster *roster, const Consumer *consumer)
{
    for (size_t i = 0; i < roster->seats.count; i++)
        if (is_seat_of(roster->seats.items[i], consumer))
            return true;
    return false;
}

/* `relog drop consumer` is another process, so only the database tells. */
static void mark_orphans(Roster *self, const Consumers *consumers)
{
    for (size_t i = 0; i < self->seats.count; i++) {
        Seat *seat = self->seats.items[i];
        bool found = !seat->consumer;
        for (size_t j = 0; !found && j < consumers->count; j++)
            found = is_seat_of(seat, &consumers->items[j]);
        if (!found)
            seat->consumer_dropped = true;
        if (!names_include(self->sources, seat->source))
            seat->source_removed = true;
    }
}

static bool tend_consumer(Roster *self, const Consumer *consumer, Error *err)
{
    Micros away = clock_now() - consumer->seen, expiry = self->settings->consumer_expiry;
    if (roster_is_streaming(self, consumer))
        return away < TOUCH_INTERVAL || consumer_touch(self->control, consumer->source, consumer->name, err);
    /* While nothing listened it could not come, so it gets a chance first. */
    Micros grace = expiry < LONGEST_GRACE ? expiry : LONGEST_GRACE;
    if (away < expiry || clock_steady() - self->opened < grace)
        return true;
    if (!consumer_forget(self->control, consumer->source, consumer->name, err))
        return false;
    message(LEVEL_WARNING, LISTENER_NAME, "expire",
            "consumer %s of %s has expired at %s after %s away, and no longer holds the change log",
            consumer->name, consumer->source, token_text(consumer->token).text, duration_text(away).text);
    return true;
}

static bool tend_once(Roster *self, Error *err)
{
    Arena arena = {0};
    Consumers consumers = {0};
    bool ok = consumer_list(roster_lock(self), &arena, &consumers, err);
    if (ok)
        mark_orphans(self, &consumers);
    for (size_t i = 0; ok && i < consumers.count; i++)
        ok = tend_consumer(self, &consumers.items[i], err);
    roster_unlock(self);
    ARRAY_FREE(consumers);
    arena_free(&arena);
    return ok;
}

static void *tend(void *roster)
{
    Roster *self = roster;
    Micros next_complaint = 0;
    Error err;
    while (stop_sleep(self->stop, TEND_INTERVAL))
        if (!tend_once(self, &err) && clock_due(&next_complaint, MINUTE))
            message_error(LEVEL_WARNING, LISTENER_NAME, "retry", &err);
    return NULL;
}

Roster *roster_open(const ListenSettings *settings, const char *data_dir, Names sources, Error *err)
{
    Roster *roster = NEW(Roster);
    *roster = (Roster){.settings = settings,
                       .opened = clock_steady(),
                       .stop = stop_new(),
                       .control = control_open(data_dir, err)};
    pthread_mutex_init(&roster->lock, NULL);
    roster_set_sources(roster, sources);
    roster->tending = roster->control && (pthread_create(&roster->tender, NULL, tend, roster) == 0 ||
                                          error_set(err, ERROR_PERMANENT, "cannot start a thread"));
    if (roster->tending)
        return roster;
    roster_close(roster);
    return NULL;
}

void roster_close(Roster *roster)
{
    if (!roster)
        return;
    stop_request(roster->stop);
    if (roster->tending)
        pthread_join(roster->tender, NULL);
    stop_free(roster->stop);
    pthread_mutex_destroy(&roster->lock);
    control_close(roster->control);
    arena_free(&roster->arena);
    ARRAY_FREE(roster->seats);
    free(roster);
}
