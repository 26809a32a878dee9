/* What relog's threads and processes tell each other: one SQLite database in the data directory. Nothing in
 * it decides what is delivered; that is in the change logs and the targets. A Control belongs to one thread.
 * Lists are made in the caller's arena. A change is durable on return unless it says otherwise. */
#pragma once

#include "log/writer.h"

typedef struct Control Control;

/* Creates the directory and the database if need be. */
Control *control_open(const char *data_dir, Error *err);
void control_close(Control *control); /* accepts NULL */
bool control_exists(const char *data_dir);

/* Where a source's change log is. The caller frees it. */
char *control_log_directory(const char *data_dir, const char *source);

/* Holds keep a source's log from being dropped. A subscription's holder is its name. */
typedef struct {
    const LogHold *items;
    size_t count;
} Holds;

/* Durable only if it adds the hold or lowers it: a hold that lags is safe. */
bool control_set_hold(Control *control, const char *source, const char *holder, uint64_t sequence,
                      Error *err);
/* `*found` says whether there is one. */
bool control_get_hold(Control *control, const char *source, const char *holder, bool *found,
                      uint64_t *sequence, Error *err);
bool control_holds(Control *control, const char *source, Arena *arena, Holds *holds, Error *err);

/* An addressee's wish for a table's rows. It stays until the addressee has seen the refresh end. */
typedef struct {
    uint64_t id;
    const char *addressee;
    uint32_t table_id;
    bool whole;
    const char *scope;
    Slice keys; /* only these rows, each key as counted bytes; empty for all rows */
    bool held;  /* it is to wait, since a relog further on has enough chunks for now */
} RefreshRequest;

typedef struct {
    const RefreshRequest *items;
    size_t count;
} RefreshRequests;

/* Makes these the addressee's requests, in this order, in place of its earlier ones. */
bool control_set_refreshes(Control *control, const char *source, const char *addressee,
                           RefreshRequests requests, Error *err);
/* Grouped by addressee, each in its order. `*version` starts as 0: if nothing has changed since the call that
 * set it, it stays and `requests` is not touched. */
bool control_refreshes(Control *control, const char *source, uint64_t *version, Arena *arena,
                       RefreshRequests *requests, Error *err);

/* A barrier asks capture to log all that the source has committed. Tickets rise for each source, and are
 * never given twice. Neither call need be durable. */
bool control_ask_barrier(Control *control, const char *source, uint64_t *ticket, Error *err);
bool control_answer_barrier(Control *control, const char *source, uint64_t ticket, uint64_t sequence,
                            Error *err);

typedef struct {
    uint64_t asked, answered; /* the highest tickets, or 0 */
    uint64_t sequence;        /* the log's end when `answered` was reached */
} Barriers;

bool control_barriers(Control *control, const char *source, Barriers *barriers, Error *err);

/* A user's request to a subscription, which waits until that has carried it out. Ids are random. */
typedef struct {
    uint64_t id;
    const char *verb;
    Slice argument; /* deliver/command.h gives the verbs and their arguments. A NUL follows it */
} Command;

bool control_add_command(Control *control, const char *subscription, const char *verb, Slice argument,
                         Error *err);
/* The oldest; its id is 0 if there is none. */
bool control_next_command(Control *control, const char *subscription, Arena *arena, Command *command,
                          Error *err);
/* The serial of the newest that waits, or 0. Serials rise and are never given twice. */
bool control_newest_command(Control *control, const char *subscription, uint64_t *serial, Error *err);
/* Publish the status that the command leads to first: `wait` trusts the status once no command is left. */
bool control_finish_command(Control *control, uint64_t id, Error *err);

bool control_set_paused(Control *control, const char *subscription, bool paused, Error *err);
bool control_is_paused(Control *control, const char *subscription, bool *paused, Error *err);

/* Remove all that is kept for them: holds, requests, consumers, commands, pauses and status. */
bool control_forget_subscription(Control *control, const char *subscription, Error *err);
bool control_forget_source(Control *control, const char *source, Error *err);
