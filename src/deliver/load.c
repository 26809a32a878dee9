/* The addressee's side of a refresh: asking for a table's rows, and taking them. */
#include "base/message.h"
#include "deliver/chunk_rows.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

bool load_cancel(Delivery *self, Route *route, Error *err)
{
    RouteNote *note = &route->note;
    uint64_t marks_id = note->marked ? note->refresh_id : 0;
    self->loads.changed = self->loads.changed || note->refresh_id;
    note->refresh_id = 0;
    note->marked = false;
    return !marks_id || (batch_ensure(self, err) && self->connector->drop_marks(self->target, marks_id, err));
}

bool load_request(Delivery *self, Route *route, Error *err)
{
    if (!load_cancel(self, route, err))
        return false;
    route->note.stage = STAGE_WANTED;
    route->note.refresh_id = random_id();
    if (route->table)
        route->note.whole = route->load_whole;
    self->loads.changed = true;
    return route_save(self, route, err);
}

/* From here on, the table takes live changes. */
static bool start_loading(Delivery *self, Route *route, Error *err)
{
    RouteNote *note = &route->note;
    bool empty = false;
    if (!route_check_rows(self, route, &empty, err))
        return false;
    note->stage = STAGE_LOADING;
    note->follows = note->owned = true;
    bool keeps_rows = !empty && route->binding.plan.keeps_stale_rows;
    note->marked = !empty && !keeps_rows && note->shape->key.count > 0;
    if (!route_save(self, route, err))
        return false;
    return note->marked || keeps_rows ||
           ((empty || route_remove(self, route, 0, clock_now(), err)) &&
            self->connector->set_phase(self->target, route->table, PHASE_FILL, 0, err));
}

static bool finish_loading(Delivery *self, Route *route, Error *err)
{
    RouteNote *note = &route->note;
    if (note->marked && !(route_remove(self, route, note->refresh_id, clock_now(), err) &&
                          self->connector->drop_marks(self->target, note->refresh_id, err)))
        return false;
    note->marked = false;
    note->stage = STAGE_READY;
    return route_save(self, route, err);
}

static bool take_chunk(Delivery *self, Route *route, const RefreshEvent *event, Token token, Error *err)
{
    ChunkReader *chunk = chunk_reader_open(self->log_directory, event, token, route->source, err);
    if (!chunk && err->kind == ERROR_GAP) {
        message(LEVEL_INFO, reporter_who(self->reporter), "load", "%s, so they are read again", err->message);
        return load_request(self, route, err);
    }
    self->batch.chunks++;
    bool ok = chunk && (!event->whole || start_loading(self, route, err)) &&
              chunk_rows_write(self, route, chunk, event, token, err) &&
              (!event->whole || finish_loading(self, route, err));
    chunk_reader_close(chunk);
    return ok;
}

static bool take_end(Delivery *self, Route *route, const RefreshEvent *event, Error *err)
{
    if ((route->note.stage == STAGE_WANTED && !start_loading(self, route, err)) ||
        (route->note.stage == STAGE_LOADING && !finish_loading(self, route, err)) ||
        !load_cancel(self, route, err) || !route_save(self, route, err))
        return false;
    Loads *loads = &self->loads;
    loads->tables_done++;
    loads->rows_of_done += event->rows_done;
    loads->rows_ahead -= MIN(loads->rows_ahead, event->rows_done);
    loads->rows_done = 0;
    message(LEVEL_INFO, reporter_who(self->reporter), "load", "read %" PRIu64 " rows of %s", event->rows_done,
            loads->table.text);
    return true;
}

/* The new request is committed first, or every retry would meet this abort again. */
static bool take_abort(Delivery *self, Route *route, const RefreshEvent *event, Token token, Error *err)
{
    self->position = token;
    if (!load_request(self, route, err) || !batch_commit(self, err))
        return false;
    reporter_status(self->reporter)->going_in_circles = true;
    return error_set(err, ERROR_TRANSIENT, "cannot load table %s: %s", table_label(route->source).text,
                     event->reason);
}

static void note_progress(Loads *loads, const Route *route, const RefreshEvent *event)
{
    loads->rows_done = event->rows_done;
    loads->rows_ahead = event->rows_total;
    loads->table = table_label(route->source);
}

bool load_take_event(Delivery *self, const RefreshEvent *event, Token token, Error *err)
{
    Route *route = first_route(self, event->table_id);
    while (route && route->note.refresh_id != event->id)
        route = route->next;
    if (!route || !text_equal(event->addressee, self->settings->name))
        return true;
    note_progress(&self->loads, route, event);
    if (!batch_ensure(self, err))
        return false;
    switch (event->step) {
    case REFRESH_BEGIN:
        return event->whole || start_loading(self, route, err);
    case REFRESH_CHUNK:
        return take_chunk(self, route, event, token, err);
    case REFRESH_END:
        return take_end(self, route, event, err);
    default:
        return take_abort(self, route, event, token, err);
    }
}

static int compare_load_order(const void *left, const void *right)
{
    const Route *a = *(Route *const *)left, *b = *(Route *const *)right;
    if (a->load_rank != b->load_rank)
        return a->load_rank < b->load_rank ? -1 : 1;
    if (a->note.table_id != b->note.table_id)
        return a->note.table_id < b->note.table_id ? -1 : 1;
    return (a->note.ordinal > b->note.ordinal) - (a->note.ordinal < b->note.ordinal);
}

static bool store_requests(Delivery *self, Route *const *routes, size_t count, Error *err)
{
    RefreshRequest *requests = mem_zero(count + 1, sizeof *requests);
    for (size_t i = 0; i < count; i++) {
        const RouteNote *note = &routes[i]->note;
        requests[i] =
            (RefreshRequest){note->refresh_id, self->settings->name, note->table_id, note->whole, "", {0}};
    }
    bool ok = control_set_refreshes(self->control, self->settings->source, self->settings->name,
                                    (RefreshRequests){requests, count}, err);
    free(requests);
    return ok;
}

bool load_publish_requests(Delivery *self, Error *err)
{
    /* The order is known only once every table is prepared. */
    if (!self->loads.changed || self->routes_outdated || self->tables_unseen || self->misfits.list.count)
        return true;
    ARRAY(Route *) pending = {0};
    FOR_EACH_ROUTE (route, self)
        if (route->note.refresh_id)
            ARRAY_PUSH(pending, route);
    if (pending.count == 0) {
        self->loads = (Loads){0};
    } else {
        qsort(pending.items, pending.count, sizeof *pending.items, compare_load_order);
        const Route *first = pending.items[0];
        const RefreshState *begun = log_state_refresh(log_reader_state(self->reader), first->note.refresh_id);
        if (begun)
            note_progress(&self->loads, first, &begun->latest);
        self->loads.table = table_label(first->source);
        self->loads.pending = pending.count;
        self->loads.changed = false;
    }
    bool ok = store_requests(self, pending.items, pending.count, err);
    ARRAY_FREE(pending);
    return ok;
}

LoadProgress load_progress(const Delivery *self)
{
    const Loads *loads = &self->loads;
    if (loads->pending == 0)
        return (LoadProgress){0};
    LoadProgress progress = {
        .tables_done = loads->tables_done,
        .tables_total = loads->tables_done + loads->pending,
        .rows_done = loads->rows_of_done + loads->rows_done,
        .rows_total = loads->rows_of_done + MAX(loads->rows_ahead, loads->rows_done),
    };
    snprintf(progress.table, sizeof progress.table, "%s", loads->table.text);
    return progress;
}
