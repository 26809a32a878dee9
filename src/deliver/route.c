/* A route's life: created, altered with its source table, retired. */
#include "base/message.h"
#include "deliver/conflict/conflict.h"
#include "deliver/group/group.h"
#include "deliver/news.h"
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
    route_forget_partial(route);
    route_note_free(&route->note);
    table_release(route->source);
    binding_close(&route->binding);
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
bool route_restore_phase(Delivery *self, const Route *route, Error *err)
{
    const RouteNote *note = &route->note;
    bool steady = (note->stage == STAGE_READY && !self->notes.replay_until) || route_compares(self, route);
    TablePhase phase = note->marked ? (steady ? PHASE_COMPARE : PHASE_REFRESH)
                       : steady     ? PHASE_STEADY
                                    : PHASE_STALE;
    return !route->table ||
           self->connector->set_phase(self->target, route->table, phase, note->refresh_id, err);
}

bool route_store(Delivery *self, const Route *route, Error *err)
{
    return store_note(self, route_note_name(&route->note), &route->note, err);
}

bool route_save(Delivery *self, const Route *route, Error *err)
{
    return route_store(self, route, err) && route_restore_phase(self, route, err);
}

bool route_check_rows(Delivery *self, Route *route, bool *empty, Error *err)
{
    if (!batch_ensure(self, err) ||
        !binding_is_empty(&route->binding, self->connector, self->target, route->table, empty, err))
        return false;
    if (*empty || route->note.owned || route->binding.spec.mode == WRITE_APPEND)
        return true;
    error_set(err, ERROR_PERMANENT, "table %s already has rows in the target",
              table_label(route->note.shape).text);
    return error_remedy(err, "Empty it, overwrite it with `relog refresh %s`, or set `initial_load: false`",
                        self->settings->name);
}

static bool fills_same_table(const Route *other, const Route *route)
{
    return other != route && other->table && text_equal(other->target_name, route->target_name);
}

bool route_release(Delivery *self, Route *route, Error *err)
{
    if (!route->table)
        return true;
    if (!conflicts_flush(self, err))
        return false;
    TargetTable *table = route->table;
    route->table = NULL;
    if (map_get(&self->by_target_name, slice_of(route->target_name)) == route) {
        Route *heir = NULL;
        FOR_EACH_ROUTE (other, self)
            heir = fills_same_table(other, route) ? other : heir;
        map_put(&self->by_target_name, slice_of(route->target_name), heir);
    }
    return self->connector->release(self->target, table, err);
}

static bool claim_name(Delivery *self, Route *route, Error *err)
{
    MapEntry *entry = map_entry(&self->by_target_name, slice_of(route->target_name));
    if (!entry->value) {
        entry->value = route;
        return true;
    }
    FOR_EACH_ROUTE (other, self)
        if (fills_same_table(other, route) &&
            !bindings_may_share(&other->binding, other->source, &route->binding, route->source, err))
            return false;
    return true;
}

/* Alters the target's table from the note's shape, if it has one, to `shape`. */
static bool prepare(Delivery *self, Route *route, const Table *shape, bool *inexact, Error *err)
{
    TableSpec spec = route->binding.spec;
    spec.shape = shape;
    spec.previous = self->ahead.is_altered ? NULL : route->note.shape;
    spec.is_two_way = route->note.two_way;
    TableFacts facts;
    if (!batch_ensure(self, err) || !route_release(self, route, err) ||
        (self->group && !(group_provide_table(self, route, &spec, err) && batch_ensure(self, err))) ||
        !(route->table = self->connector->prepare(self->target, &spec, &facts, err)))
        return false;
    self->batch.prepared++;
    bool is_news = !route->note.shape || !table_same_definition(route->note.shape, shape);
    if (is_news && shape == route->binding.spec.shape && !news_of_schema(self, route, err))
        return false;
    table_release(route->note.shape);
    route->note.shape = table_retain(shape);
    free(route->target_name);
    route->target_name = mem_string(facts.name);
    route->facts = facts;
    route->facts.name = NULL;
    if (route->binding.plan.judge && facts.respellings && shape == route->binding.spec.shape)
        judge_set_respellings(route->binding.plan.judge, facts.respellings);
    route->facts.load_whole |= route->source->key.count == 0 || shape->key.count == 0;
    *inexact = *inexact || facts.needs_refresh;
    return claim_name(self, route, err);
}

/* A mapping that is new to the table must not start on what it would later stop at. */
static bool bind(Delivery *self, Binding *binding, const Mapping *mapping, const Table *source, bool is_new,
                 Error *err)
{
    if (!binding_open(binding, mapping, source, delivery_site(self), lookups_reader(self->lookups), err))
        return false;
    Findings findings = {0};
    bool ok = true;
    if (is_new)
        mapper_check(binding->mapper, &findings);
    for (size_t i = 0; ok && i < findings.count; i++) {
        ok = !findings.items[i].is_problem;
        if (ok)
            message_error(LEVEL_WARNING, reporter_who(self->reporter), "mapping", &findings.items[i].detail);
        else
            *err = findings.items[i].detail;
    }
    ARRAY_FREE(findings);
    if (!ok)
        binding_close(binding);
    return ok;
}

static void adopt(Route *route, const Table *source, Binding binding)
{
    route_forget_partial(route);
    table_release(route->source);
    route->source = table_retain(source);
    binding_close(&route->binding);
    route->binding = binding;
    route->mapping = binding.mapping;
}

static bool may_overwrite(const Delivery *self, const Table *source)
{
    return overwrite_covers(buffer_slice(&self->notes.overwrite), source);
}

/* Apart from other alterations, so that a doubt can only mean that the name was another table's already. */
static bool rename_table(Delivery *self, Route *route, bool *inexact, Error *err)
{
    const Table *shape = route->binding.spec.shape;
    if (self->connector->announce)
        return true; /* it has no table to rename, and hears of the name with the definition */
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

/* A schema change shows at both sites, and the one that got it second must not overwrite the first. */
static void warn_of_doubt(Delivery *self, const Route *route)
{
    Error why;
    TableLabel label = table_label(route->source);
    error_write(
        &why, ERROR_PERMANENT,
        "a schema change may have altered rows of %s, which is two-way and so is not refreshed unasked",
        label.text);
    error_write_remedy(&why,
                       "Run `relog verify %s %s`, and if it differs, refresh it from the site that is right",
                       self->settings->name, label.text);
    delivery_warn(self, "refresh", &why);
}

bool route_doubt_rows(Delivery *self, Route *route, Error *err)
{
    if (!route->note.two_way || !route->note.follows)
        return load_request(self, route, err);
    warn_of_doubt(self, route);
    return true;
}

bool route_update(Delivery *self, Route *route, const Table *source, Error *err)
{
    RouteNote *note = &route->note;
    bool remapped = note->fingerprint != mapping_fingerprint(route->mapping);
    Binding binding;
    if (!bind(self, &binding, route->mapping, source, remapped, err))
        return err->kind == ERROR_USAGE && misfit_hold_route(self, route, err);
    adopt(route, source, binding);
    const Table *shape = binding.spec.shape;
    if (remapped) {
        const Table *last = note->shape;
        note->shape = shape_keeping_names(last, shape);
        table_release(last);
        note->greeted = false;
    }
    bool altered = remapped || !table_same_definition(note->shape, shape);
    bool rekeyed = !table_same_key(note->shape, shape);
    bool inexact = false;
    if ((!same_table_name(note->shape, shape) && !rename_table(self, route, &inexact, err)) ||
        !prepare(self, route, shape, &inexact, err))
        return err->kind == ERROR_USAGE && note->two_way && misfit_hold_route(self, route, err);
    bool refresh_unfit =
        note->stage != STAGE_READY &&
        (rekeyed || (note->whole != route_loads_whole(route) && !route_note_is_partial(note)));
    bool is_history = binding.spec.mode == WRITE_APPEND;
    bool in_doubt = (inexact && !is_history) || note->generation != source->generation;
    bool stale =
        (in_doubt && !(note->two_way && note->follows)) || (remapped && !is_history) || refresh_unfit;
    if (in_doubt && !stale)
        warn_of_doubt(self, route);
    note->generation = source->generation;
    note->fingerprint = route->binding.fingerprint;
    if (stale)
        return load_request(self, route, err);
    return altered || in_doubt ? route_save(self, route, err) : route_restore_phase(self, route, err);
}

static bool set_retired(Delivery *self, const Table *shape, const RouteNote *last, Error *err)
{
    char *name = retired_note_name(shape);
    notes_set_retired(&self->notes, name, last);
    return store_note(self, name, last, err);
}

static uint32_t unused_ordinal(const Delivery *self, uint32_t table_id)
{
    uint32_t ordinal = 0;
    for (const Route *route = first_route(self, table_id); route; route = route->next)
        ordinal += route->note.ordinal == ordinal;
    return ordinal;
}

/* Not even a refresh may take the rows of an audit. */
static bool require_no_history(Delivery *self, Route *route, Error *err)
{
    bool empty = false;
    if (!self->connector->is_empty(self->target, route->table, &empty, err))
        return false;
    if (empty)
        return true;
    error_set(err, ERROR_PERMANENT, "table %s holds what `mode: audit` has recorded",
              table_label(route->note.shape).text);
    return error_remedy(err, "Choose another name with `as`, or rename or drop that table in the target");
}

bool route_create(Delivery *self, const Table *source, const Mapping *mapping, Error *err)
{
    Binding binding;
    if (!bind(self, &binding, mapping, source, true, err)) {
        misfit_add(self, source->id, self->group || !self->settings->initial_load, err);
        return err->kind == ERROR_USAGE;
    }
    Route *route = route_add(self, (RouteNote){.table_id = source->id,
                                               .ordinal = unused_ordinal(self, source->id),
                                               .generation = source->generation,
                                               .refreshed_at = clock_now()});
    RouteNote *note = &route->note;
    adopt(route, source, binding);
    note->fingerprint = route->binding.fingerprint;
    const Table *shape = route->binding.spec.shape, *retired = notes_retired(&self->notes, shape);
    note->owned = notes_own_retired(&self->notes, shape) || may_overwrite(self, source);
    notes_recall_way_back(&self->notes, shape, note);
    note->follows = note->two_way && note->owned;
    bool was_history = retired && shape_is_audit(retired), is_history = shape_is_audit(shape);
    Table *last = retired && was_history == is_history ? shape_matched_by_name(retired, shape) : NULL;
    if (last) /* another generation tells the target that its rows will be replaced */
        last->generation = shape->generation + note->owned;
    note->shape = last;
    bool inexact = false, empty = false;
    if ((retired && !set_retired(self, shape, NULL, err)) || !prepare(self, route, shape, &inexact, err) ||
        (was_history && !is_history && !require_no_history(self, route, err)))
        return false;
    if (!self->group && (note->owned || self->settings->initial_load))
        return route_check_rows(self, route, &empty, err) && load_request(self, route, err);
    note->stage = STAGE_READY;
    note->follows = note->owned = true;
    return route_save(self, route, err);
}

bool route_retire(Delivery *self, Route *route, Error *err)
{
    const RouteNote *note = &route->note;
    if (!batch_ensure(self, err) || !route_release(self, route, err) || !load_cancel(self, route, err) ||
        !store_note(self, route_note_name(note), NULL, err) || !set_retired(self, note->shape, note, err))
        return false;
    Route **link = &self->by_table.items[note->table_id];
    while (*link != route)
        link = &(*link)->next;
    *link = route->next;
    route_free(route);
    return true;
}
