/* A route's life: created, altered with its source table, retired. */
#include "deliver/delivery.h"
#include "deliver/overwrite.h"

Route *route_add(Delivery *self, RouteNote note)
{
    while (self->by_table.count <= note.table_id)
        ARRAY_PUSH(self->by_table, NULL);
    Route **link = &self->by_table.items[note.table_id];
    while (*link && (*link)->note.ordinal < note.ordinal)
        link = &(*link)->next;
    Route *route = NEW(Route);
    *route = (Route){.next = *link, .note = note};
    *link = route;
    return route;
}

void route_free(Route *route)
{
    table_release(route->note.shape);
    table_release(route->source);
    mapping_free(&route->mapping);
    free(route->target_name);
    free(route);
}

/* Frees `name`. Without a note, it removes the stored one. */
static bool store_note(Delivery *self, char *name, const RouteNote *note, Error *err)
{
    Buffer bytes = {0};
    if (note)
        route_note_encode(note, &bytes);
    bool ok = batch_ensure(self, err) && self->connector->note(self->target, name, buffer_slice(&bytes), err);
    buffer_free(&bytes);
    free(name);
    return ok;
}

/* PHASE_FILL is not among these: it relies on what the target remembers since it found the table empty. */
static bool restore_phase(Delivery *self, const Route *route, Error *err)
{
    const RouteNote *note = &route->note;
    TablePhase phase = note->stage == STAGE_READY ? PHASE_STEADY : note->marked ? PHASE_REFRESH : PHASE_STALE;
    return !route->table ||
           self->connector->set_phase(self->target, route->table, phase, note->refresh_id, err);
}

bool route_save(Delivery *self, Route *route, Error *err)
{
    return store_note(self, route_note_name(&route->note), &route->note, err) &&
           restore_phase(self, route, err);
}

bool route_check_rows(Delivery *self, Route *route, bool *empty, Error *err)
{
    if (!batch_ensure(self, err) || !self->connector->is_empty(self->target, route->table, empty, err))
        return false;
    if (*empty || route->note.owned)
        return true;
    error_set(err, ERROR_PERMANENT, "table %s already has rows in the target",
              table_label(route->note.shape).text);
    return error_remedy(err, "Empty it, overwrite it with `relog refresh %s`, or set `initial_load: false`",
                        self->settings->name);
}

static bool release(Delivery *self, Route *route, Error *err)
{
    if (!route->table)
        return true;
    TargetTable *table = route->table;
    route->table = NULL;
    if (map_get(&self->by_target_name, slice_of(route->target_name)) == route)
        map_put(&self->by_target_name, slice_of(route->target_name), NULL);
    return self->connector->release(self->target, table, err);
}

static bool claim_name(Delivery *self, Route *route, Error *err)
{
    MapEntry *entry = map_entry(&self->by_target_name, slice_of(route->target_name));
    const Route *other = entry->value;
    if (!other) {
        entry->value = route;
        return true;
    }
    error_set(err, ERROR_PERMANENT, "tables %s and %s would both be %s in the target",
              table_label(other->source).text, table_label(route->source).text, route->target_name);
    return error_remedy(err, "Leave one of them out with the subscription's `exclude_tables`");
}

/* Alters the target's table from the note's shape, if it has one, to `shape`. */
static bool prepare(Delivery *self, Route *route, const Table *shape, bool *inexact, Error *err)
{
    TableSpec spec = route->mapping.spec;
    spec.shape = shape;
    spec.previous = route->note.shape;
    TableFacts facts;
    if (!batch_ensure(self, err) || !release(self, route, err) ||
        !(route->table = self->connector->prepare(self->target, &spec, &facts, err)))
        return false;
    self->batch.prepared++;
    table_release(route->note.shape);
    route->note.shape = table_retain(shape);
    free(route->target_name);
    route->target_name = mem_string(facts.name);
    route->load_whole = facts.load_whole || route->source->key.count == 0 || shape->key.count == 0;
    route->load_rank = facts.load_rank;
    *inexact = *inexact || facts.needs_refresh;
    return claim_name(self, route, err);
}

static void bind(Route *route, const Table *source)
{
    table_release(route->source);
    route->source = table_retain(source);
    mapping_free(&route->mapping);
    route->mapping = mapping_bind(source);
}

static bool may_overwrite(const Delivery *self, const Table *source)
{
    return overwrite_covers(buffer_slice(&self->notes.overwrite), source);
}

/* Apart from other alterations, so that a doubt can only mean that the name was another table's already. */
static bool rename_table(Delivery *self, Route *route, bool *inexact, Error *err)
{
    const Table *shape = route->mapping.spec.shape;
    Table *renamed = table_copy(route->note.shape);
    renamed->schema = arena_string(&renamed->arena, shape->schema);
    renamed->name = arena_string(&renamed->arena, shape->name);
    bool ok = prepare(self, route, renamed, inexact, err);
    table_release(renamed);
    if (!ok || !*inexact)
        return ok;
    route->note.follows = false;
    route->note.owned = may_overwrite(self, route->source);
    bool empty = false;
    return route_check_rows(self, route, &empty, err);
}

static bool same_key(const Table *a, const Table *b)
{
    bool same = a->key.count == b->key.count;
    for (size_t i = 0; same && i < a->key.count; i++)
        same = a->columns.items[a->key.items[i]].id == b->columns.items[b->key.items[i]].id;
    return same;
}

bool route_update(Delivery *self, Route *route, const Table *source, Error *err)
{
    RouteNote *note = &route->note;
    bind(route, source);
    const Table *shape = route->mapping.spec.shape;
    bool altered = !table_same_definition(note->shape, shape);
    bool rekeyed = !same_key(note->shape, shape);
    bool inexact = false;
    if ((!same_table_name(note->shape, shape) && !rename_table(self, route, &inexact, err)) ||
        !prepare(self, route, shape, &inexact, err))
        return false;
    bool refresh_unfit = note->stage != STAGE_READY && (rekeyed || note->whole != route->load_whole);
    bool stale = inexact || refresh_unfit || note->generation != source->generation ||
                 note->fingerprint != route->mapping.fingerprint;
    note->generation = source->generation;
    note->fingerprint = route->mapping.fingerprint;
    if (stale)
        return load_request(self, route, err);
    return altered ? route_save(self, route, err) : restore_phase(self, route, err);
}

static bool set_retired(Delivery *self, const Table *shape, const RouteNote *last, Error *err)
{
    char *name = retired_note_name(shape);
    notes_set_retired(&self->notes, name, last ? last->shape : NULL);
    return store_note(self, name, last, err);
}

bool route_create(Delivery *self, const Table *source, uint32_t ordinal, Error *err)
{
    Route *route = route_add(
        self, (RouteNote){.table_id = source->id, .ordinal = ordinal, .generation = source->generation});
    RouteNote *note = &route->note;
    bind(route, source);
    note->fingerprint = route->mapping.fingerprint;
    const Table *shape = route->mapping.spec.shape, *retired = notes_retired(&self->notes, shape);
    note->owned = retired || may_overwrite(self, source);
    note->shape = retired ? shape_matched_by_name(retired, shape) : NULL;
    bool inexact = false, empty = false;
    if ((retired && !set_retired(self, shape, NULL, err)) || !prepare(self, route, shape, &inexact, err))
        return false;
    if (note->owned || self->settings->initial_load)
        return route_check_rows(self, route, &empty, err) && load_request(self, route, err);
    note->stage = STAGE_READY;
    note->follows = note->owned = true;
    return route_save(self, route, err);
}

bool route_retire(Delivery *self, Route *route, Error *err)
{
    const RouteNote *note = &route->note;
    if (!batch_ensure(self, err) || !release(self, route, err) || !load_cancel(self, route, err) ||
        !store_note(self, route_note_name(note), NULL, err) ||
        (note->owned && !set_retired(self, note->shape, note, err)))
        return false;
    Route **link = &self->by_table.items[note->table_id];
    while (*link != route)
        link = &(*link)->next;
    *link = route->next;
    route_free(route);
    return true;
}
