#include "deliver/chunk_rows.h"

#include "model/net_rows.h"

#include <sys/param.h>

enum { ROWS_PER_GLANCE = 4096 };

typedef struct {
    Delivery *delivery;
    Route *route;
    Transaction transaction;
    NetRows *net; /* if set, the chunk's changes are in it, and are not written themselves */
    unsigned count;
    uint64_t unwritten; /* of the chunk's changes */
    Token token;
} Writer;

/* A whole table can take hours, and a subscription that is silent for long counts as stalled. */
static bool glance(Writer *self, Error *err)
{
    Delivery *delivery = self->delivery;
    LoadProgress *load = &reporter_status(delivery->reporter)->load;
    *load = load_progress(delivery);
    load->rows_done -= MIN(self->unwritten, load->rows_done);
    reporter_publish(delivery->reporter, false);
    return stop_check(delivery->stop, err);
}

static bool next(Writer *self, ChunkReader *chunk, Change *change, Error *err)
{
    Token token = self->token;
    if ((++self->count % ROWS_PER_GLANCE == 0 && !glance(self, err)) ||
        !chunk_next(chunk, change, &token, err))
        return false;
    if (change->table)
        self->token = token;
    return true;
}

static bool gather_changes(Writer *self, const RefreshEvent *event, Token token, Error *err)
{
    ChunkReader *chunk = chunk_reader_open(self->delivery->log_directory, self->delivery->settings->name,
                                           event, token, self->route->source, err);
    Change change;
    bool ok = chunk != NULL;
    while (ok && (ok = next(self, chunk, &change, err)) && change.table) {
        if (change.op == OP_LOAD)
            continue;
        if (!self->net)
            self->net = net_rows_open(self->delivery->log_directory, self->route->source, err);
        ok = self->net && net_rows_add(self->net, &change, err);
    }
    chunk_reader_close(chunk);
    return ok;
}

static bool write_change(Writer *self, const Change *change, Error *err)
{
    return route_write(self->delivery, self->route, change, &self->transaction, self->token, err);
}

/* No change makes more than one new row, so each new row gets a change's token. */
static bool write_net_row(Writer *self, const Change *change, Error *err)
{
    const Cell *row = change->after;
    return (change->op == OP_LOAD ? net_rows_update(self->net, &row, err)
                                  : net_rows_next_new(self->net, &row, err)) &&
           (!row || write_change(self, &(Change){OP_LOAD, self->route->source, NULL, row}, err));
}

static bool write_all(Writer *self, ChunkReader *chunk, Error *err)
{
    Change change;
    bool ok = true;
    for (; ok && (ok = next(self, chunk, &change, err)) && change.table; self->unwritten--)
        ok = self->net ? write_net_row(self, &change, err) : write_change(self, &change, err);
    return ok;
}

/* A whole table comes as a snapshot and the changes since. The tables that it refers to have had those
 * changes' transactions already, so only the net rows are sure to find their parents. An audit that has
 * recorded those changes, or a target that has passed them on, must not get them again. */
bool chunk_rows_write(Delivery *self, Route *route, ChunkReader *chunk, const RefreshEvent *event,
                      Token token, bool was_following, Error *err)
{
    Writer writer = {
        .delivery = self,
        .route = route,
        .transaction.commit_time = event->time,
        .unwritten = event->chunk_changes,
        .token = token,
    };
    bool has_recorded_changes =
        was_following && (shape_is_audit(route->note.shape) || self->connector->announce);
    bool takes_net_rows = event->whole && (route->facts.load_rank > 0 || has_recorded_changes);
    bool ok =
        (!takes_net_rows || gather_changes(&writer, event, token, err)) && write_all(&writer, chunk, err);
    net_rows_close(writer.net);
    return ok;
}
