#include "deliver/boundary.h"

/* Sets `blocked` to a route whose table has changed and cannot be altered during this batch, if any. */
static bool find_blocked(Delivery *self, const Route **blocked, Error *err)
{
    const Catalog *catalog = &log_reader_state(self->reader)->catalog;
    FOR_EACH_ROUTE (route, self) {
        const Table *source = catalog_get(catalog, route->note.table_id);
        bool blocks = false;
        if (!*blocked && route->table && source && !table_same_definition(source, route->source) &&
            !self->connector->must_commit_to_alter(self->target, route->table, &blocks, err))
            return false;
        *blocked = blocks ? route : *blocked;
    }
    return true;
}

static bool before_altering_midway(Delivery *self, Error *err)
{
    const Route *blocked = NULL;
    if (!find_blocked(self, &blocked, err))
        return false;
    if (!blocked)
        return true;
    if (self->replay.ahead_from != self->position.sequence + 1) {
        self->replay.ahead_from = self->position.sequence + 1;
        self->must_repeat = true;
        return error_set(err, ERROR_TRANSIENT,
                         "a table must be altered before the transaction that writes it");
    }
    if (!self->settings->allows_splits) {
        error_write(err, ERROR_DATA,
                    "table %s is altered between this transaction's changes, which the target can then only "
                    "commit in parts",
                    table_label(blocked->source).text);
        return error_remedy(err,
                            "Set `on_split_transaction: allow` on subscription %s. Nothing is lost then, but "
                            "readers may see the first part before the rest",
                            self->settings->name);
    }
    self->position = self->last_change;
    return batch_commit(self, err);
}

bool boundary_before_altering(Delivery *self, bool between, Error *err)
{
    if (!self->connector->must_commit_to_alter || !self->batch.open || self->ahead.is_altered)
        return true;
    if (!between && self->last_change.sequence > self->position.sequence)
        return before_altering_midway(self, err);
    /* A table that is new or was retired may be altered too, and has no TargetTable to ask about. */
    bool must = false;
    return self->connector->must_commit_to_alter(self->target, NULL, &must, err) &&
           (!must || batch_commit(self, err));
}
