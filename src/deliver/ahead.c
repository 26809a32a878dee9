#include "deliver/ahead.h"

#include "deliver/schema_stop.h"

#include <strings.h>

struct LostColumn {
    uint64_t sequence;  /* of the definition that lacks it */
    const Table *table; /* the one before; retained */
    size_t index;
};

typedef struct {
    uint64_t sequence;
    const Table *table; /* retained */
} Definition;

typedef struct {
    Catalog first;             /* the tables as the transaction finds them */
    Catalog leaving;           /* the definitions by which tables stop being delivered */
    Catalog written;           /* the tables of which it has had a change so far */
    ARRAY(Definition) waiting; /* for a change. Those that none follows are made after the commit */
    bool takes_names;          /* a table comes, or is renamed */
    bool needed;
} Preview;

/* Whether the target keeps something of the table's changes that no refresh brings back. */
static bool keeps_history(const Delivery *self, uint32_t table_id)
{
    const Route *route = first_route(self, table_id);
    if (!route)
        return !self->settings->initial_load;
    while (route && !route->note.two_way && !route->binding.plan.keeps_stale_rows &&
           route->binding.plan.deleted_column < 0)
        route = route->next;
    return route != NULL;
}

/* Whether a change that was made under `old` can be written under `table`. */
static bool changes_fit(const Table *old, const Table *table)
{
    for (size_t i = 0; i < table->columns.count; i++) {
        const Column *column = &table->columns.items[i];
        int index = table_find_column_id(old, column->id);
        if (index >= 0 && column_type_differs(&old->columns.items[index], column) &&
            !column_only_widens(&old->columns.items[index], column))
            return false;
    }
    return table_same_key(old, table);
}

static bool rows_stay_known(const Table *old, const Table *table)
{
    for (size_t i = 0; i < table->columns.count; i++) {
        const Column *column = &table->columns.items[i];
        if (column->fill.state == CELL_ABSENT && table_find_column_id(old, column->id) < 0)
            return false;
    }
    return old->generation == table->generation;
}

/* False while the table waits for its first load. */
static bool takes_changes(const Delivery *self, uint32_t table_id)
{
    const Route *route = first_route(self, table_id);
    if (!route)
        return !self->settings->initial_load;
    while (route && !route->note.follows)
        route = route->next;
    return route != NULL;
}

static bool is_two_way(const Delivery *self, uint32_t table_id)
{
    const Route *route = first_route(self, table_id);
    while (route && !route->note.two_way)
        route = route->next;
    return route != NULL;
}

static void note_obstacle(Delivery *self, const Table *table)
{
    if (table && self->forecast.way != WAY_IN_PARTS)
        self->forecast = (Forecast){self->forecast.from, WAY_IN_PARTS, table_label(table)};
}

/* A source that has to guess at a column that came and went may give its id to another. An alteration
 * straight from `first` to `table` would take that for a rename. */
static bool revives_an_id(const Table *first, const Table *old, const Table *table)
{
    for (size_t i = 0; first && i < table->columns.count; i++) {
        uint32_t id = table->columns.items[i].id;
        if (table_find_column_id(old, id) < 0 && table_find_column_id(first, id) >= 0)
            return true;
    }
    return false;
}

static void note_lost_columns(Delivery *self, const Table *old, Definition next)
{
    for (size_t i = 0; i < old->columns.count; i++)
        if (table_find_column_id(next.table, old->columns.items[i].id) < 0)
            ARRAY_PUSH(self->ahead.lost, (LostColumn){next.sequence, table_retain(old), i});
}

/* For a table whose every change must be written, of which some were made under `old`. */
static void preview_recasting(Delivery *self, const Table *old, Definition next)
{
    const Table *table = next.table;
    bool needs_refresh = !rows_stay_known(old, table);
    if (!changes_fit(old, table) || (needs_refresh && is_two_way(self, table->id)))
        note_obstacle(self, old);
    /* A new table is created, and so no alteration asks for the refresh. */
    if (needs_refresh && !first_route(self, table->id) && !catalog_get(&self->ahead.doubted, table->id))
        catalog_put(&self->ahead.doubted, old);
    note_lost_columns(self, old, next);
}

static void preview_definition(Delivery *self, Preview *preview, Definition next)
{
    Ahead *ahead = &self->ahead;
    const Table *table = next.table, *old = catalog_get(&ahead->last, table->id);
    bool was_delivered = subscription_selects(self->settings, old);
    bool was_written = was_delivered && catalog_get(&preview->written, table->id);
    preview->needed |= preview->written.tables.count > 0;
    if (was_written && self->forecast.way == WAY_AS_IT_COMES)
        self->forecast.way = WAY_AHEAD;
    if (!subscription_selects(self->settings, table)) {
        if (was_delivered)
            catalog_put(&preview->leaving, table);
        return;
    }
    preview->takes_names |= !was_delivered || !same_table_name(old, table);
    if (was_delivered && keeps_history(self, table->id)) {
        if (revives_an_id(catalog_get(&preview->first, table->id), old, table))
            note_obstacle(self, old);
        if (was_written)
            preview_recasting(self, old, next);
    } else if (was_delivered && !(changes_fit(old, table) && rows_stay_known(old, table))) {
        catalog_put(&ahead->reloaded, table);
    }
    catalog_put(&ahead->last, table);
}

static void forget_waiting(Preview *preview)
{
    for (size_t i = 0; i < preview->waiting.count; i++)
        table_release(preview->waiting.items[i].table);
    ARRAY_FREE(preview->waiting);
}

static bool preview_entry(Delivery *self, Preview *preview, const LogEntry *entry, Error *err)
{
    if (entry->kind == ENTRY_TABLE) {
        self->in_hand = entry->token;
        ARRAY_PUSH(preview->waiting, (Definition){entry->token.sequence, table_retain(entry->table)});
        return schema_stop_let_pass(self, entry->table, err);
    }
    if (entry->kind != ENTRY_CHANGE && entry->kind != ENTRY_REMARK)
        return true;
    for (size_t i = 0; i < preview->waiting.count; i++)
        preview_definition(self, preview, preview->waiting.items[i]);
    forget_waiting(preview);
    const Table *table = entry->kind == ENTRY_CHANGE ? entry->change.table : NULL;
    if (table && !catalog_get(&preview->written, table->id) && takes_changes(self, table->id))
        catalog_put(&preview->written, table);
    return true;
}

/* A table that leaves gets its last changes, unless another may need its name. */
static void free_names(Delivery *self, Preview *preview)
{
    for (uint32_t id = 1; preview->takes_names && id < catalog_next_id(&preview->leaving); id++) {
        const Table *table = catalog_get(&preview->leaving, id);
        if (!table)
            continue;
        if (keeps_history(self, id))
            note_obstacle(self, catalog_get(&preview->written, id));
        catalog_put(&self->ahead.last, table);
    }
}

/* A doubted table's earlier rows hold NULL in its later columns until the refresh. */
static void allow_nulls_in_later_columns(Ahead *ahead)
{
    for (uint32_t id = 1; id < catalog_next_id(&ahead->doubted); id++) {
        const Table *old = catalog_get(&ahead->doubted, id);
        if (!old)
            continue;
        Table *table = table_copy(catalog_get(&ahead->last, id));
        for (size_t i = 0; i < table->columns.count; i++)
            table->columns.items[i].not_null &= table_find_column_id(old, table->columns.items[i].id) >= 0;
        catalog_put(&ahead->last, table);
        table_release(table);
    }
}

static bool has_name_or_id(const Table *table, const Column *column)
{
    for (size_t i = 0; i < table->columns.count; i++)
        if (table->columns.items[i].id == column->id ||
            strcasecmp(table->columns.items[i].name, column->name) == 0)
            return true;
    return false;
}

/* Gives the tables their last definitions, and the columns that they lose after `sequence`. Returns a table
 * of which two columns then cannot be told apart, or NULL. */
static const Table *define_as_of(Ahead *ahead, uint64_t sequence)
{
    const Table *unclear = NULL;
    catalog_free(&ahead->tables);
    catalog_copy(&ahead->tables, &ahead->last);
    for (size_t i = 0; i < ahead->lost.count; i++) {
        const LostColumn *lost = &ahead->lost.items[i];
        if (lost->sequence <= sequence)
            continue;
        const Column *column = &lost->table->columns.items[lost->index];
        Table *table = table_copy(catalog_get(&ahead->tables, lost->table->id));
        unclear = has_name_or_id(table, column) ? lost->table : unclear;
        ARRAY_PUSH(table->columns, column_copy(table, column));
        catalog_put(&ahead->tables, table);
        table_release(table);
    }
    return unclear;
}

/* The target sees the columns go before anything is written, and then has nothing left to alter. */
static bool alter_for_lost_columns(Delivery *self, Error *err)
{
    Ahead *ahead = &self->ahead;
    if (ahead->lost.count == 0)
        return true;
    define_as_of(ahead, UINT64_MAX);
    if (!routes_follow_catalog(self, false, err))
        return false;
    ahead->is_altered = true;
    define_as_of(ahead, 0);
    return routes_follow_catalog(self, false, err);
}

static bool request_refreshes(Delivery *self, Error *err)
{
    FOR_EACH_ROUTE (route, self) {
        uint32_t id = route->note.table_id;
        if ((catalog_get(&self->ahead.reloaded, id) && !load_request(self, route, err)) ||
            (catalog_get(&self->ahead.doubted, id) && !route_doubt_rows(self, route, err)))
            return false;
    }
    return true;
}

static bool read_entries(Delivery *self, Preview *preview, Error *err)
{
    LogReader *reader = log_reader_open(self->log_directory, err);
    LogEntry entry = {.kind = ENTRY_BEGIN};
    bool ok = reader && log_seek(reader, self->position, err) && log_next(reader, &entry, err);
    if (ok) {
        catalog_copy(&preview->first, &log_reader_state(reader)->catalog);
        catalog_copy(&self->ahead.last, &preview->first);
    }
    while (ok && entry.kind != ENTRY_COMMIT && entry.kind != ENTRY_NONE)
        ok = stop_check(self->stop, err) && log_next(reader, &entry, err) &&
             preview_entry(self, preview, &entry, err);
    log_reader_close(reader);
    return ok;
}

/* Fills in the forecast, and `self->ahead` for it. `needed`: a definition stands between two changes. */
static bool read_ahead(Delivery *self, bool *needed, Error *err)
{
    Preview preview = {0};
    Token in_hand = self->in_hand;
    self->forecast = (Forecast){.from = self->position.sequence + 1};
    bool ok = read_entries(self, &preview, err);
    if (ok)
        self->in_hand = in_hand;
    free_names(self, &preview);
    allow_nulls_in_later_columns(&self->ahead);
    note_obstacle(self, define_as_of(&self->ahead, 0));
    *needed = preview.needed;
    forget_waiting(&preview);
    catalog_free(&preview.first);
    catalog_free(&preview.leaving);
    catalog_free(&preview.written);
    return ok;
}

bool ahead_foresee(Delivery *self, Error *err)
{
    if (self->forecast.from == self->position.sequence + 1)
        return true;
    bool needed = false;
    bool ok = read_ahead(self, &needed, err);
    ahead_end(self);
    return ok;
}

bool ahead_begin(Delivery *self, Error *err)
{
    if ((self->batch.open || !token_equal(self->bookmark, self->position)) && !batch_commit(self, err))
        return false;
    bool needed = false;
    bool ok = read_ahead(self, &needed, err);
    self->ahead.active = ok && needed && self->forecast.way != WAY_IN_PARTS;
    if (self->ahead.active)
        return routes_follow_catalog(self, false, err) && alter_for_lost_columns(self, err) &&
               request_refreshes(self, err);
    ahead_end(self);
    return ok;
}

void ahead_pass_definition(Delivery *self)
{
    if (self->ahead.lost.count == 0)
        return;
    define_as_of(&self->ahead, self->in_hand.sequence);
    self->routes_outdated = true;
}

/* What a row held in a column that came later. A refresh brings the values that are not known. */
static Cell earlier_value(const Column *column, bool is_old)
{
    if (is_old && !column->old_value_logged)
        return ABSENT_CELL;
    return column->fill.state == CELL_ABSENT ? NULL_CELL : column->fill;
}

static const Cell *recast_row(const Table *from, const Cell *row, const Table *to, bool is_old, Cell *out)
{
    for (size_t i = 0; row && i < to->columns.count; i++) {
        const Column *column = &to->columns.items[i];
        bool in_place = i < from->columns.count && from->columns.items[i].id == column->id;
        int index = in_place ? (int)i : table_find_column_id(from, column->id);
        out[i] = index >= 0 ? row[index] : earlier_value(column, is_old);
    }
    return row ? out : NULL;
}

bool ahead_recast(Delivery *self, Change *change)
{
    Ahead *ahead = &self->ahead;
    const Table *table = catalog_get(&ahead->tables, change->table->id);
    if (!table || !first_route(self, table->id) || catalog_get(&ahead->reloaded, table->id))
        return false;
    while (ahead->cells.count <= 2 * table->columns.count)
        ARRAY_PUSH(ahead->cells, ABSENT_CELL);
    Cell *before = ahead->cells.items, *after = before + table->columns.count;
    *change = (Change){change->op, table, recast_row(change->table, change->before, table, true, before),
                       recast_row(change->table, change->after, table, false, after)};
    return true;
}

void ahead_end(Delivery *self)
{
    Ahead *ahead = &self->ahead;
    catalog_free(&ahead->last);
    catalog_free(&ahead->tables);
    catalog_free(&ahead->reloaded);
    catalog_free(&ahead->doubted);
    for (size_t i = 0; i < ahead->lost.count; i++)
        table_release(ahead->lost.items[i].table);
    ARRAY_FREE(ahead->lost);
    ARRAY_FREE(ahead->cells);
    *ahead = (Ahead){0};
}

void ahead_resume(Delivery *self)
{
    if (self->connector->must_commit_to_alter && self->replay.ahead_from <= self->position.sequence)
        self->replay.ahead_from = self->position.sequence + 1;
}
