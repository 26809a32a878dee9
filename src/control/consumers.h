/* The listener's named consumers. Each belongs to one source, where it has a hold and refresh requests under
 * its holder name. Threads and durability are as in control.h. */
#pragma once

#include "control/control.h"

typedef struct {
    const char *source, *name;
    const char *owner; /* the user who made it; "" if the listener had no users */
    Token token;       /* the last that it acknowledged, or where it began */
    Micros seen;
} Consumer;

typedef ARRAY(Consumer) Consumers;

typedef struct {
    char text[72];
} HolderName;

/* "@NAME", which no subscription can be called. */
HolderName consumer_holder(const char *name);

/* `consumer->name` is NULL if there is none. */
bool consumer_find(Control *control, const char *source, const char *name, Arena *arena, Consumer *consumer,
                   Error *err);
/* Adds those of all sources, by source and name. */
bool consumer_list(Control *control, Arena *arena, Consumers *consumers, Error *err);
/* With a hold at its token. */
bool consumer_create(Control *control, const Consumer *consumer, Error *err);
/* Not durable. */
bool consumer_set_owner(Control *control, const char *source, const char *name, const char *owner,
                        Error *err);
/* Moves its token and hold, and removes the passing requests whose end it thereby has. Durable only if that
 * lowers the hold. */
bool consumer_acknowledge(Control *control, const char *source, const char *name, Token token, Error *err);
/* Lowers its hold to `sequence`, if that is before it. */
bool consumer_hold_back(Control *control, const char *source, const char *name, uint64_t sequence,
                        Error *err);
/* Records that it was there just now. Not durable. */
bool consumer_touch(Control *control, const char *source, const char *name, Error *err);
/* With its hold and requests. */
bool consumer_forget(Control *control, const char *source, const char *name, Error *err);

/* Lasting requests, which stay until they are replaced. */
bool consumer_set_refreshes(Control *control, const char *source, const char *name, RefreshRequests requests,
                            Error *err);
/* Passing requests, which go when their end is acknowledged. Each replaces those for the same table. */
bool consumer_add_refreshes(Control *control, const char *source, const char *name, RefreshRequests requests,
                            Error *err);

typedef struct {
    bool wanted;  /* the consumer has such a request */
    bool by_keys; /* it is not for all rows */
    bool broken;  /* a stream has found one of its chunks gone */
} ConsumerRefresh;

bool consumer_refresh(Control *control, const char *source, const char *name, uint64_t id,
                      ConsumerRefresh *refresh, Error *err);
bool consumer_note_broken(Control *control, const char *source, const char *name, uint64_t id, Error *err);
bool consumer_note_end(Control *control, const char *source, const char *name, uint64_t id, uint64_t sequence,
                       Error *err);
