#include "deliver/schema_stop.h"

#include "deliver/overwrite.h"

static Buffer *next_item(Buffer *list)
{
    buffer_add_text(list, list->size ? "; " : "");
    return list;
}

static const char *type_of(const Column *column)
{
    return *column->native_type ? column->native_type : value_type_name(column->type);
}

static const Column *column_at(const Table *table, size_t index)
{
    size_t logged = table->columns.count;
    if (index < logged)
        return &table->columns.items[index];
    return index - logged < table->computed.count ? &table->computed.items[index - logged] : NULL;
}

static const Column *column_of_id(const Table *table, uint32_t id)
{
    const Column *column;
    for (size_t i = 0; (column = column_at(table, i)) && column->id != id; i++)
        continue;
    return column;
}

static void list_column(Buffer *list, const Column *old, const Column *now)
{
    if (!text_equal(old->name, now->name))
        buffer_format(next_item(list), "column %s is renamed to %s", old->name, now->name);
    if (!text_equal(type_of(old), type_of(now)))
        buffer_format(next_item(list), "column %s was %s and is %s", now->name, type_of(old), type_of(now));
    if (old->not_null && !now->not_null)
        buffer_format(next_item(list), "column %s allows NULL", now->name);
    if (!text_equal(old->generated, now->generated))
        buffer_format(next_item(list), "column %s is %s%s", now->name,
                      *now->generated ? "generated as " : "no longer generated", now->generated);
}

static void list_columns(Buffer *list, const Table *old, const Table *now)
{
    const Column *column;
    for (size_t i = 0; (column = column_at(old, i)); i++) {
        const Column *successor = column_of_id(now, column->id);
        if (successor)
            list_column(list, column, successor);
        else
            buffer_format(next_item(list), "column %s (%s) is dropped", column->name, type_of(column));
    }
    for (size_t i = 0; (column = column_at(now, i)); i++)
        if (!column_of_id(old, column->id))
            buffer_format(next_item(list), "column %s (%s) is added", column->name, type_of(column));
}

static void add_key(Buffer *list, const char *before, const Table *table)
{
    buffer_format(list, "%s(", before);
    for (size_t i = 0; i < table->key.count; i++)
        buffer_format(list, "%s%s", i ? ", " : "", table->columns.items[table->key.items[i]].name);
    buffer_add_byte(list, ')');
}

static void list_parts_missing(Buffer *list, const NativeType *type, const NativeType *from, const char *verb)
{
    for (size_t i = 0; i < type->part_count; i++) {
        bool found = false;
        for (size_t j = 0; j < from->part_count; j++)
            found |= text_equal(type->parts[i], from->parts[j]);
        if (!found)
            buffer_format(next_item(list), "type %s %s '%s'", type->name, verb, type->parts[i]);
    }
}

static void list_types(Buffer *list, const Table *old, const Table *now)
{
    for (size_t i = 0; i < old->native_types.count; i++)
        for (size_t j = 0; j < now->native_types.count; j++) {
            const NativeType *was = &old->native_types.items[i], *is = &now->native_types.items[j];
            if (!text_equal(was->schema, is->schema) || !text_equal(was->name, is->name))
                continue;
            list_parts_missing(list, was, is, "loses");
            list_parts_missing(list, is, was, "gains");
        }
}

static void list_definition(Buffer *list, const Table *old, const Table *now)
{
    list_columns(list, old, now);
    if (!table_same_key(old, now)) {
        add_key(next_item(list), "its key was ", old);
        add_key(list, " and is ", now);
    }
    list_types(list, old, now);
}

/* Through the mapping, so that a column that it leaves out stops nothing. */
static void list_changes(Delivery *self, Buffer *list, const Route *route, const Table *source)
{
    if (source->dropped) {
        buffer_add_text(next_item(list), "it is dropped, or no longer captured");
        return;
    }
    if (!same_table_name(route->source, source))
        buffer_format(next_item(list), "it is renamed to %s", table_label(source).text);
    Error misfit;
    Binding binding;
    if (binding_open(&binding, route->binding.mapping, source, delivery_site(self),
                     lookups_reader(self->lookups), &misfit))
        list_definition(list, route->binding.spec.shape, binding.spec.shape);
    else
        list_definition(list, route->source, source);
    binding_close(&binding);
}

static bool takes_over_a_table(const Delivery *self, const Table *source)
{
    bool found = false;
    for (const Mapping *mapping = NULL;
         (mapping = subscription_next_mapping(self->settings, source, mapping));) {
        Table *shape = table_new();
        mapping_name_table(mapping, source, shape);
        found |= mapping->stops_on_schema_change && notes_retired(&self->notes, shape);
        table_release(shape);
    }
    return found;
}

/* The table at the log's end, retained: users know it by its present name. */
static const Table *latest_definition(const Delivery *self, const Table *source, Error *err)
{
    LogReader *reader = log_reader_open(self->log_directory, err);
    const Table *latest = NULL;
    if (reader && log_seek_end(reader, err)) {
        latest = catalog_get(&log_reader_state(reader)->catalog, source->id);
        latest = table_retain(latest ? latest : source);
    }
    log_reader_close(reader);
    return latest;
}

/* `rewritten` is the route, if any, whose rows have changed in a way that the log does not hold. */
static bool judge(Delivery *self, Buffer *list, const Route *rewritten, const Table *source, Error *err)
{
    const Table *latest = latest_definition(self, source, err);
    if (!latest)
        return false;
    const Route *first = first_route(self, source->id);
    const Table *old = first && first->source ? first->source : source;
    Slice accepted = buffer_slice(&self->notes.overwrite);
    bool passes = overwrite_covers(accepted, old) || overwrite_covers(accepted, latest);
    /* A source may doubt the rows ahead of the change that is the cause. */
    if (!list->size && rewritten)
        list_changes(self, list, rewritten, latest);
    if (rewritten && !latest->dropped)
        buffer_add_text(next_item(list), "its rows have to be read again");
    if (!passes) {
        error_write(err, ERROR_DATA, "table %s has changed: %s", table_label(old).text, buffer_string(list));
        error_write_remedy(err, "Run `relog refresh %s %s` to accept that, or set `on_schema_change: apply`",
                           self->settings->name, table_label(latest).text);
    }
    table_release(latest);
    return passes;
}

bool schema_stop_let_pass(Delivery *self, const Table *source, Error *err)
{
    Buffer list = {0};
    const Route *route = first_route(self, source->id), *rewritten = NULL;
    if (!route && takes_over_a_table(self, source))
        buffer_add_text(&list, "it is new, and would replace the rows of an earlier table");
    for (; route && !list.size && !rewritten; route = route->next) {
        if (!route->source || !route->binding.mapping->stops_on_schema_change)
            continue;
        list_changes(self, &list, route, source);
        rewritten = route->source->generation != source->generation ? route : NULL;
    }
    bool ok = (!list.size && !rewritten) || judge(self, &list, rewritten, source, err);
    buffer_free(&list);
    return ok;
}

bool schema_stop_may_accept(const SubscriptionSettings *settings, const Catalog *tables,
                            const Pattern *pattern)
{
    bool stops = settings->mappings.fallback.stops_on_schema_change;
    for (size_t i = 0; i < settings->mappings.count; i++)
        stops |= settings->mappings.items[i].stops_on_schema_change;
    for (uint32_t id = 1; stops && id < catalog_next_id(tables); id++) {
        const Table *table = catalog_get(tables, id);
        if (table && pattern_matches_table(pattern, table->schema, table->name))
            return true;
    }
    return false;
}
