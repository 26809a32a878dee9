/* Keeps the set of routes in step with the log's catalog and the subscription's selection. */
#include "deliver/delivery.h"

/* PostgreSQL holds locks on each table until the commit, and has room for only some thousands. */
enum { MOST_PREPARED = 100 };

static const Catalog *catalog_of(const Delivery *self)
{
    return &log_reader_state(self->reader)->catalog;
}

static const Table *source_of(const Delivery *self, const Route *route)
{
    return catalog_get(catalog_of(self), route->note.table_id);
}

static bool make_room(Delivery *self, bool between, Error *err)
{
    return stop_check(self->stop, err) &&
           (!between || self->batch.prepared < MOST_PREPARED || batch_commit(self, err));
}

static bool retire_unwanted(Delivery *self, Error *err)
{
    for (size_t id = 0; id < self->by_table.count; id++)
        for (Route *route = first_route(self, id), *next = NULL; route; route = next) {
            next = route->next;
            if (route->note.ordinal >= mapping_count(self->settings, source_of(self, route)) &&
                !route_retire(self, route, err))
                return false;
        }
    return true;
}

static bool is_outdated(const Delivery *self, Route *route)
{
    const Table *source = source_of(self, route);
    if (!route->table || (source != route->source && !table_same_definition(source, route->source)))
        return true;
    /* The next comparison is then one of pointers. */
    table_retain(source);
    table_release(route->source);
    route->source = source;
    return false;
}

typedef enum { NAME_FREE, NAME_IN_USE, NAME_RETIRED } NameState;

/* Of the name that the route's table is to have in the target. */
static NameState name_state(const Delivery *self, const Route *route)
{
    Mapping mapping = mapping_bind(source_of(self, route));
    const Table *shape = mapping.spec.shape;
    NameState state = NAME_FREE;
    if (!same_table_name(shape, route->note.shape)) {
        state = notes_retired(&self->notes, shape) ? NAME_RETIRED : NAME_FREE;
        FOR_EACH_ROUTE (other, self)
            if (same_table_name(other->note.shape, shape))
                state = NAME_IN_USE;
    }
    mapping_free(&mapping);
    return state;
}

/* A table that takes a retired one's name is loaded into that one. `*waiting` is a route that had to be left,
 * since another has yet to give up its new name. */
static bool update_once(Delivery *self, bool between, bool *progressed, Route **waiting, Error *err)
{
    for (size_t id = 0; id < self->by_table.count; id++)
        for (Route *route = first_route(self, id), *next = NULL; route; route = next) {
            next = route->next;
            if (!is_outdated(self, route))
                continue;
            NameState name = name_state(self, route);
            if (name == NAME_IN_USE) {
                *waiting = route;
                continue;
            }
            *progressed = true;
            bool ok = name == NAME_RETIRED ? route_retire(self, route, err)
                                           : route_update(self, route, source_of(self, route), err);
            if (!ok || !make_room(self, between, err))
                return false;
        }
    return true;
}

static bool update_outdated(Delivery *self, bool between, Error *err)
{
    for (;;) {
        bool progressed = false;
        Route *waiting = NULL;
        if (!update_once(self, between, &progressed, &waiting, err))
            return false;
        if (!waiting)
            return true;
        /* Tables that trade names in a circle are loaded again. */
        if (!progressed && !route_retire(self, waiting, err))
            return false;
    }
}

static bool has_route(const Delivery *self, uint32_t table_id, uint32_t ordinal)
{
    const Route *route = first_route(self, table_id);
    while (route && route->note.ordinal != ordinal)
        route = route->next;
    return route != NULL;
}

static bool create_missing(Delivery *self, bool between, Error *err)
{
    const Catalog *catalog = catalog_of(self);
    for (uint32_t id = 1; id < catalog_next_id(catalog); id++) {
        const Table *source = catalog_get(catalog, id);
        uint32_t count = mapping_count(self->settings, source);
        for (uint32_t ordinal = 0; ordinal < count; ordinal++)
            if (!has_route(self, id, ordinal) &&
                !(route_create(self, source, ordinal, err) && make_room(self, between, err)))
                return false;
    }
    return true;
}

bool routes_follow_catalog(Delivery *self, bool between, Error *err)
{
    /* A table that will be loaded has no use for this transaction's changes, so it can wait for the end. */
    bool creates = between || !self->settings->initial_load;
    if (!retire_unwanted(self, err) || !update_outdated(self, between, err) ||
        (creates && !create_missing(self, between, err)))
        return false;
    self->routes_outdated = false;
    self->tables_unseen = !between;
    return true;
}
