#include "deliver/boundary.h"

#include "deliver/ahead.h"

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

static bool has_tried_ahead(const Delivery *self)
{
    return self->replay.ahead_from == self->position.sequence + 1;
}

static bool repeat_ahead(Delivery *self, Error *err)
{
    self->replay.ahead_from = self->position.sequence + 1;
    self->must_repeat = true;
    return error_set(err, ERROR_TRANSIENT, "a table must be altered before the transaction that writes it");
}

static bool require_leave_to_split(const Delivery *self, Error *err)
{
    if (self->settings->allows_splits)
        return true;
    error_write(err, ERROR_DATA,
                "table %s is altered between this transaction's changes, which the target can then only "
                "commit in parts",
                self->forecast.obstacle.text);
    return error_remedy(err,
                        "Set `on_split_transaction: allow` on subscription %s. Nothing is lost then, but "
                        "readers may see the first part before the rest",
                        self->settings->name);
}

/* No alteration may be made before it is clear how the transaction goes on, since not all can be taken back.
 */
static bool choose_way(Delivery *self, Error *err)
{
    if (self->ahead.active || self->group || self->passage.course != COURSE_ONWARD)
        return true;
    if (!ahead_foresee(self, err))
        return false;
    if (self->forecast.way == WAY_IN_PARTS)
        return require_leave_to_split(self, err);
    return self->forecast.way == WAY_AS_IT_COMES || has_tried_ahead(self) || repeat_ahead(self, err);
}

bool boundary_before_altering(Delivery *self, bool between, Error *err)
{
    if (!self->connector->must_commit_to_alter || self->ahead.is_altered)
        return true;
    if (!between && !choose_way(self, err))
        return false;
    if (!self->batch.open)
        return true;
    /* A table that is new or was retired may be altered too, and has no TargetTable to ask about. */
    bool must = false, part_taken = !between && self->last_change.sequence > self->position.sequence;
    if (!(part_taken ? blocks_a_changed_table(self, &must, err)
                     : self->connector->must_commit_to_alter(self->target, NULL, &must, err)))
        return false;
    if (!must)
        return true;
    if (part_taken && !has_tried_ahead(self))
        return repeat_ahead(self, err);
    if (part_taken && !require_leave_to_split(self, err))
        return false;
    if (part_taken)
        self->position = self->last_change;
    return batch_commit(self, err);
}
