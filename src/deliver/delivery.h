/* One connection's worth of a running subscription, for this folder only. It belongs to the subscription's
 * thread. What it holds in memory runs ahead of the target within a batch, so after any error it is closed
 * and a new one starts from the target's bookmark and notes. */
#pragma once

#include "base/spool.h"
#include "control/activity.h"
#include "deliver/binding.h"
#include "deliver/lookups.h"
#include "deliver/notes.h"
#include "deliver/partial.h"
#include "log/reader.h"

enum { COUNTED_CONFLICT = COUNTED_OPERATIONS };

/* See census.h. */
typedef struct {
    uint64_t batch; /* that `in_batch` is of, by the commits before it */
    uint64_t in_batch[COUNTED_CONFLICT + 1], committed[COUNTED_CONFLICT + 1];
    bool has_news;    /* `committed` holds some, which have yet to be stored */
    TableState state; /* as stored */
} RouteCensus;

typedef struct {
    uint64_t commits;
    bool routes_changed;
    ARRAY(char *) conflicts; /* not yet stored, oldest first */
    size_t committed_conflicts;
    Micros next_store;
} DeliveryCensus;

/* One source table on its way into one target table. */
typedef struct Route {
    struct Route *next; /* of the same source table */
    RouteNote note;
    const Mapping *mapping; /* that it stands for, as of the last look at the catalog */
    const Table *source;    /* retained; this and the rest are set once it is prepared */
    Binding binding;
    Partial *partial;   /* bound at the first need */
    TargetTable *table; /* NULL while it is held */
    char *target_name;
    bool held;        /* as a misfit, until the catalog changes */
    TableFacts facts; /* without the name */
    Map slots;        /* the docket's, by key */
    RouteCensus census;
} Route;

/* How to go on after the target has refused a batch. It outlives a Delivery. */
typedef struct {
    uint64_t careful_until; /* batches that start before this sequence are careful */
    uint64_t commit_at;     /* the end of the last transaction that is known to get through, or 0 */
    uint64_t ahead_from;    /* the first sequence of a transaction whose alterations must come first, or 0 */
    uint64_t raced_at;      /* the last change that may have lost a race for its key, */
    unsigned races;         /* and how often it has failed */
} Replay;

typedef struct LostColumn LostColumn;

/* See ahead.h. */
typedef struct {
    bool active;
    bool is_altered;  /* the target's tables need nothing more, whatever `tables` becomes */
    Catalog last;     /* the tables as the transaction in hand leaves them */
    Catalog tables;   /* the same, with those columns of `lost` that they still have */
    Catalog reloaded; /* those that get a refresh instead of its changes */
    Catalog doubted;  /* new ones that get its changes and a refresh, as they were before its cause */
    ARRAY(LostColumn) lost;
    ARRAY(Cell) cells;
} Ahead;

typedef enum { WAY_AS_IT_COMES, WAY_AHEAD, WAY_IN_PARTS } Way;

/* How a transaction's alterations can be made. */
typedef struct {
    uint64_t from; /* its first sequence */
    Way way;
    TableLabel obstacle; /* for WAY_IN_PARTS */
} Forecast;

typedef struct {
    bool open; /* something has been written */
    bool careful;
    bool trusted_inserts; /* some were written without a look at the target's rows */
    Micros began;
    uint64_t changes, bad_values, conflicts;
    uint64_t asked, answered; /* of the rows that are unsettled */
    unsigned chunks, prepared;
} Batch;

typedef struct {
    bool changed;                       /* the control database does not have the routes' present requests */
    bool has_new;                       /* among them */
    size_t stored, ended;               /* requests that it has, and how many of those have ended */
    size_t pending;                     /* as of the last commit */
    uint64_t tables_done, rows_of_done; /* since there last was none pending */
    uint64_t rows_done, rows_ahead;     /* of the table in hand; and of it and those after it */
    TableLabel table;
} Loads;

typedef struct {
    uint32_t table_id;
    bool needs_changes; /* no refresh would make up for those that it missed */
    Error why;
} Misfit;

typedef struct {
    ARRAY(Misfit) list;
    uint64_t ticket; /* of the barrier that they must fit by, or 0 */
    Micros asked_at;
    bool two_way; /* one may be waiting for a schema change that comes from the target */
} Misfits;

typedef enum { COURSE_ONWARD, COURSE_BACK, COURSE_LEFT_OUT } Course;

/* See passage.h. */
typedef struct {
    TargetSite site;
    char *name;    /* of the target's site, or "" */
    bool is_named; /* by the user */
    bool takes_turns;
    Course course;             /* of the transaction in hand */
    bool is_direct;            /* with COURSE_BACK: it came to the source straight from the target */
    Buffer sites, batch_sites; /* the lists for a new batch, and of the open one */
    Buffer last_origin;
    bool wants_last_origin;
} Passage;

static inline bool passage_is_captured(const Passage *passage)
{
    return *passage->site.name;
}

/* See sharing.h. */
typedef struct {
    uint64_t home;
    Map writers; /* by table, who else fills it */
    Micros next_look;
    Arena arena;
} Sharing;

typedef struct Group Group; /* see group/group.h */
typedef struct Case Case;
typedef struct LedgerLine LedgerLine;

/* See conflict/conflict.h. */
typedef struct {
    ARRAY(Case) cases;
    ARRAY(Route *) routes; /* those that have slots */
    Arena arena;
    Buffer key;
    bool may_have_raced;
    Spool remarks;
    TargetTable *records; /* the table of conflicts, once prepared */
    const Table *record_shape;
} Docket;

/* What tells whether an answer still holds. Zeroed is empty. It outlives a Delivery. */
typedef struct {
    uint64_t id;
    LedgerLine *lines;
    uint64_t floor; /* questions from before this sequence are outdated */
    bool has_questions;
    Micros next_message; /* about conflicts */
} Ledger;

typedef struct {
    const SubscriptionSettings *settings;
    const TargetConnector *connector;
    Reporter *reporter;
    const Stop *stop;
    Control *control;
    const char *log_directory;
    LogReader *reader;
    Target *target;
    Lookups *lookups;

    Token bookmark;    /* as committed; unset if the target has none */
    Token position;    /* the end of the last whole transaction or refresh event taken; but see boundary.h */
    Token in_hand;     /* the last entry read */
    Token last_change; /* the last one taken */
    const LogEntry *change_in_hand; /* while the routes follow the definitions before it; else NULL */
    uint64_t hold;
    Batch batch;
    Replay replay;
    bool is_calm;     /* the last batch was large and had no conflict */
    bool must_repeat; /* the batch, as `replay` now says */

    Notes notes;             /* less those of routes */
    ARRAY(Route *) by_table; /* table N's first route is at N */
    Map by_target_name;      /* one of the routes that fill each table */
    Misfits misfits;
    Ahead ahead;
    Forecast forecast;
    Passage passage;
    Sharing sharing;
    Group *group;
    Docket docket;
    Ledger *ledger;
    uint64_t restatements; /* of the log, as last followed */
    bool mappings_reviewed;
    bool routes_outdated; /* the catalog has changed since the prepared routes were made to match it */
    bool tables_unseen;   /* it may have tables that lack their routes */
    Loads loads;
    DeliveryCensus census;
    uint64_t overwrite_ticket, overwrite_until; /* the barrier at which the `overwrite` note ends */

    bool in_refresh;    /* the last entry read was a refresh's */
    bool has_caught_up; /* and the stored status does not say so yet */
    bool must_reopen;   /* a command has moved the bookmark away from the reader */

    Micros next_schedule, next_poll, next_lazy_commit, next_hold, next_news, next_announcement;
} Delivery;

static inline Route *first_route(const Delivery *self, uint64_t table_id)
{
    return table_id < self->by_table.count ? self->by_table.items[table_id] : NULL;
}

#define FOR_EACH_ROUTE(route, self)                                                                          \
    for (size_t route##_id = 0; route##_id < (self)->by_table.count; route##_id++)                           \
        for (Route * (route) = (self)->by_table.items[route##_id]; (route); (route) = (route)->next)

/* start.c: connects, and places the reader at the bookmark. Close it also after a failure. */
bool delivery_open(Delivery *self, Error *err);
void delivery_close(Delivery *self);

/* stream.c: returns only with an error, which may be ERROR_STOPPED. */
bool delivery_stream(Delivery *self, Error *err);

/* batch.c */
bool batch_start(Delivery *self, Error *err);
/* Between transactions: commits up to `position`, then tells capture and the status. */
bool batch_commit(Delivery *self, Error *err);
/* Between transactions: commits if it is time to. */
bool batch_advance(Delivery *self, Error *err);
/* At the log's end. */
bool batch_rest(Delivery *self, Error *err);
/* Only while no batch is open, since the status speaks of what is committed. */
void delivery_report(Delivery *self, bool now);

/* Logs it unless it is the status's warning already, which it becomes. */
void delivery_warn(Delivery *self, const char *event, const Error *why);

static inline bool batch_ensure(Delivery *self, Error *err)
{
    return self->batch.open || batch_start(self, err);
}

/* The tables that the routes are to match. */
static inline const Catalog *delivery_catalog(const Delivery *self)
{
    return self->ahead.active ? &self->ahead.tables : &log_reader_state(self->reader)->catalog;
}

static inline const char *delivery_site(const Delivery *self)
{
    return log_reader_state(self->reader)->site.name;
}

/* Whether the source's row of a key says what the target's should be. */
static inline bool route_can_settle(const Route *route)
{
    return route->table && route->binding.plan.judge && route->binding.plan.rows_reproducible &&
           route->source->key.count;
}

static inline bool route_is_filling(const Route *route)
{
    return route->note.stage == STAGE_LOADING && !route->note.marked;
}

/* Whether the target's rows may hold changes that are on their way to the source, and are never simply
 * overwritten. */
static inline bool route_is_two_way(const Route *route)
{
    return route->note.two_way && route->note.follows && route_can_settle(route);
}

/* The same, unless a first load or a replay has to overwrite them. */
static inline bool route_compares(const Delivery *self, const Route *route)
{
    return route_is_two_way(route) && !route_is_filling(route) &&
           !(route->note.refresh_id && route->note.whole) && !self->notes.replay_until;
}

/* Whether its next refresh must come as one chunk. */
static inline bool route_loads_whole(const Route *route)
{
    return route->facts.load_whole && !(route_is_two_way(route) && !route_is_filling(route));
}

/* route_rows.c. A batch must be open. */
/* Hands a source's change to the route. */
bool route_write(Delivery *self, Route *route, const Change *change, const Transaction *transaction,
                 Token token, Error *err);
/* Sets `route->partial` if its refresh is partial. */
bool route_bind_partial(Delivery *self, Route *route, Error *err);
void route_forget_partial(Route *route);
/* Removes the route's rows, or only those without the mark if `unmarked_by` is not 0. */
bool route_remove(Delivery *self, Route *route, uint64_t unmarked_by, Micros time, Error *err);

/* misfit.c: mappings that cannot be used at this point of the log. */
void misfit_add(Delivery *self, uint32_t table_id, bool needs_changes, const Error *why);
/* `err` says why. The route is left without a table. */
bool misfit_hold_route(Delivery *self, Route *route, Error *err);
/* Whether a change of this table may go by. */
bool misfits_let_pass(const Delivery *self, uint32_t table_id, Error *err);
/* Between transactions: fails once waiting can no longer help. */
bool misfits_poll(Delivery *self, Error *err);

/* route.c: one route's life. */
Route *route_add(Delivery *self, RouteNote note); /* takes over the note's shape */
/* Prepares it for the table's present definition, and asks for a refresh if its rows are then in doubt. */
bool route_update(Delivery *self, Route *route, const Table *source, Error *err);
/* Asks for a refresh, or only warns if the table is two-way. */
bool route_doubt_rows(Delivery *self, Route *route, Error *err);
bool route_create(Delivery *self, const Table *source, const Mapping *mapping, Error *err);
/* Gives its table back to the target. */
bool route_release(Delivery *self, Route *route, Error *err);
/* Frees it. Its table and rows stay in the target. */
bool route_retire(Delivery *self, Route *route, Error *err);
bool route_store(Delivery *self, const Route *route, Error *err);
/* Stores its note, and puts its table in the phase that follows from it. */
bool route_save(Delivery *self, const Route *route, Error *err);
bool route_restore_phase(Delivery *self, const Route *route, Error *err);
/* An error if its table has rows that are not relog's to overwrite. */
bool route_check_rows(Delivery *self, Route *route, bool *empty, Error *err);
void route_free(Route *route);

/* routes.c: makes the routes match the reader's catalog. Between transactions it may commit. */
bool routes_follow_catalog(Delivery *self, bool between, Error *err);

/* request.c. A request replaces the route's refresh, if it has one. */
bool load_request(Delivery *self, Route *route, Error *err);
/* For the rows of the one that it replaces too. */
bool load_request_part(Delivery *self, Route *route, PartialScope scope, Error *err);
/* For the same rows as before. */
bool load_request_again(Delivery *self, Route *route, Error *err);
bool load_cancel(Delivery *self, Route *route, Error *err);
/* Between transactions: `refresh_every`. The first waits for a pause between refreshes. */
bool load_on_schedule(Delivery *self, Error *err);
bool load_all_due(Delivery *self, Error *err);

/* load.c */
bool load_take_event(Delivery *self, const RefreshEvent *event, Token token, Error *err);
/* After a commit. */
bool load_publish_requests(Delivery *self, Error *err);
LoadProgress load_progress(const Delivery *self);

/* bookmark.c, between transactions. The first two commit, and may set `must_reopen`. */
bool bookmark_skip(Delivery *self, Token after, Error *err);
bool bookmark_seek(Delivery *self, Token token, Error *err);
bool bookmark_end_replay(Delivery *self, Error *err);
/* Before a change is delivered a second time: asks for a refresh if that could spoil the route's rows. */
bool bookmark_guard_replay(Delivery *self, Route *route, const Change *change, Error *err);

/* obey.c: users' commands, between transactions. ERROR_STOPPED with `must_reopen` is no stop. */
bool obey_commands(Delivery *self, Error *err);
/* Whether a refresh of all tables waits. Commands before it, which cannot get past a gap, are dropped. */
bool obey_awaits_full_refresh(Delivery *self, bool *awaits, Error *err);
