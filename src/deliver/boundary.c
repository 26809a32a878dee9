#include "deliver/boundary.h"

static bool blocks_a_changed_table(Delivery *self, bool *blocks, Error *err)
{
    const Catalog *catalog = &log_reader_state(self->reader)->catalog;
    FOR_EACH_ROUTE (route, self) {
        const Table *source = catalog_get(catalog, route->note.table_id);
        if (!*blocks && route->table && source && !table_same_definition(source, route->source) &&
            !self->connector->must_commit_to_alter(self->target, route->table, blocks, err))
            return false;
    }
    return true;
}

bool boundary_before_altering(Delivery *self, bool between, Error *err)
{
    bool must = false;
    if (!self->connector->must_commit_to_alter || !self->batch.open)
        return true;
    /* A table that is new or was retired may be altered too, and has no TargetTable to ask about. */
    bool part_taken = !between && self->last_change.sequence > self->position.sequence;
    if (!(part_taken ? blocks_a_changed_table(self, &must, err)
                     : self->connector->must_commit_to_alter(self->target, NULL, &must, err)))
        return false;
    if (!must)
        return true;
    if (part_taken && self->position.sequence > self->bookmark.sequence &&
        self->position.sequence != self->replay.commit_at) {
        self->replay.commit_at = self->position.sequence;
        self->must_repeat = true;
        return error_set(err, ERROR_TRANSIENT, "the transactions before a schema change must commit first");
    }
    if (part_taken)
        self->position = self->last_change;
    return batch_commit(self, err);
}
