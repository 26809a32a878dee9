/* Makes the target's table from the source's: its name, the columns that it keeps, and its key. */
#include "mapping/mapper_private.h"

#include "base/spelling.h"

#include <strings.h>

int find_named_column(const Table *table, const char *name)
{
    int found = table_find_column(table, name), matches = 0;
    if (found >= 0)
        return found;
    for (size_t i = 0; i < table->columns.count; i++)
        if (strcasecmp(table->columns.items[i].name, name) == 0) {
            found = (int)i;
            matches++;
        }
    return matches == 1 ? found : -1;
}

bool no_such_column(const Table *table, const char *name, const Setting *at, Error *err)
{
    Spelling spelling = {.typed = name};
    for (size_t i = 0; i < table->columns.count; i++)
        spelling_consider(&spelling, table->columns.items[i].name);
    setting_error(at, err, "table %s has no column %s", table_label(table).text, name);
    if (spelling.nearest)
        error_write_remedy(err, "Did you mean %s?", spelling.nearest);
    return false;
}

uint32_t added_column_id(const char *name)
{
    return (uint32_t)hash_bytes(slice_of(name)) | 0x80000000U;
}

bool shape_is_audit(const Table *shape)
{
    return shape->columns.count > 0 && shape->columns.items[0].id == added_column_id("relog_op");
}

Table *shape_keeping_names(const Table *old, const Table *shape)
{
    Table *copy = table_copy(old);
    for (size_t i = 0; i < copy->columns.count; i++) {
        Column *column = &copy->columns.items[i];
        int namesake = table_find_column(shape, column->name);
        if (namesake >= 0 && table_find_column_id(shape, column->id) < 0 &&
            table_find_column_id(old, shape->columns.items[namesake].id) < 0)
            column->id = shape->columns.items[namesake].id;
    }
    return copy;
}

bool shape_add(Mapper *mapper, Column column, Fill fill, const Setting *at, Error *err)
{
    Table *shape = mapper->shape;
    int same_id = table_find_column_id(shape, column.id);
    if (table_find_column(shape, column.name) >= 0) {
        setting_error(at, err, "table %s would have two columns named %s", table_label(shape).text,
                      column.name);
        return error_remedy(err, "Choose another name, or use `rename` or `exclude_columns` on the source's");
    }
    if (same_id >= 0) {
        setting_error(at, err, "the names %s and %s have the same hash, by which relog tells columns apart",
                      shape->columns.items[same_id].name, column.name);
        return error_remedy(err, "Choose another name for one");
    }
    ARRAY_PUSH(shape->columns, column_copy(shape, &column));
    ARRAY_PUSH(mapper->fills, fill);
    return true;
}

static bool is_excluded(const Mapper *mapper, Patterns patterns, const Column *column)
{
    return patterns_match_column(patterns, mapper->source->schema, mapper->source->name, column->name);
}

static bool excludes_any(const Mapper *mapper, const Pattern *pattern, const Column *columns, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (is_excluded(mapper, (Patterns){pattern, 1}, &columns[i]))
            return true;
    return false;
}

/* A misspelt or renamed column must not reach the target because its exclusion no longer matches. */
static bool check_named_columns(const Mapper *mapper, Error *err)
{
    const Mapping *mapping = mapper->mapping;
    const Table *source = mapper->source;
    for (size_t i = 0; i < mapping->exclude_columns.count; i++) {
        const Pattern *pattern = &mapping->exclude_columns.items[i];
        if (!pattern_has_wildcard(pattern) &&
            !excludes_any(mapper, pattern, source->columns.items, source->columns.count) &&
            !excludes_any(mapper, pattern, source->computed.items, source->computed.count))
            return no_such_column(source, pattern->text, setting_find(mapping->at, "exclude_columns"), err);
    }
    for (size_t i = 0; i < mapping->rename.count; i++) {
        const Assignment *rename = &mapping->rename.items[i];
        if (find_named_column(source, rename->name) < 0)
            return no_such_column(source, rename->name, rename->at, err);
    }
    return true;
}

/* NULL if it is left out. */
static const char *target_name(const Mapper *mapper, size_t column)
{
    const Mapping *mapping = mapper->mapping;
    if (is_excluded(mapper, mapping->exclude_columns, &mapper->source->columns.items[column]))
        return NULL;
    for (size_t i = 0; i < mapping->rename.count; i++)
        if (find_named_column(mapper->source, mapping->rename.items[i].name) == (int)column)
            return mapping->rename.items[i].text;
    return mapper->source->columns.items[column].name;
}

/* The expression is in the engine's dialect, so any mention of a changed name counts. */
static bool target_can_generate(const Mapper *mapper, const Column *column)
{
    for (size_t i = 0; *column->generated && i < mapper->source->columns.count; i++) {
        const char *own = mapper->source->columns.items[i].name;
        const char *name = strcasestr(column->generated, own) ? target_name(mapper, i) : own;
        if (!name || !text_equal(name, own))
            return false;
    }
    return mapper->mapping->mode != MODE_AUDIT;
}

static bool add_audited(Mapper *mapper, Column column, uint32_t index, Error *err)
{
    Column before = column, changed = column_blank();
    /* Their ids follow the column's, so that they are renamed with it. */
    before.id = added_column_id(arena_format(&mapper->arena, "\tbefore %u", column.id));
    before.name = arena_format(&mapper->arena, "%s_before", column.name);
    changed.id = added_column_id(arena_format(&mapper->arena, "\tchanged %u", column.id));
    changed.name = arena_format(&mapper->arena, "%s_changed", column.name);
    changed.type = TYPE_BOOLEAN;
    const Setting *at = mapper->mapping->at;
    return shape_add(mapper, column, (Fill){.kind = FILL_COPY, .index = index}, at, err) &&
           shape_add(mapper, before, (Fill){.kind = FILL_BEFORE, .index = index}, at, err) &&
           shape_add(mapper, changed, (Fill){.kind = FILL_CHANGED, .index = index}, at, err);
}

static bool add_audit_header(Mapper *mapper, Error *err)
{
    static const Variable header[] = {VARIABLE_OP, VARIABLE_TOKEN, VARIABLE_TXID, VARIABLE_COMMIT_TIME,
                                      VARIABLE_USER};
    for (size_t i = 0; i < COUNT_OF(header); i++) {
        Column column = column_blank();
        column.name = arena_format(&mapper->arena, "relog_%s", variable_name(header[i]) + 1);
        column.id = added_column_id(column.name);
        column.type = variable_type(header[i]);
        if (!shape_add(mapper, column, (Fill){.kind = FILL_VARIABLE, .index = header[i]}, mapper->mapping->at,
                       err))
            return false;
    }
    return true;
}

static bool add_source_columns(Mapper *mapper, Error *err)
{
    const Table *source = mapper->source;
    bool is_audit = mapper->mapping->mode == MODE_AUDIT, ok = !is_audit || add_audit_header(mapper, err);
    for (uint32_t i = 0; ok && i < source->columns.count; i++) {
        Column column = source->columns.items[i];
        column.name = target_name(mapper, i);
        if (!column.name)
            continue;
        if (!target_can_generate(mapper, &column))
            column.generated = "";
        if (is_audit) {
            /* History keeps NULL for the time before a column existed. */
            column.not_null = false;
            column.fill = NULL_CELL;
        }
        ok = is_audit
                 ? add_audited(mapper, column, i, err)
                 : shape_add(mapper, column, (Fill){.kind = FILL_COPY, .index = i}, mapper->mapping->at, err);
    }
    return ok;
}

static void add_unlogged_generated(Mapper *mapper)
{
    Table *shape = mapper->shape;
    for (size_t i = 0; i < mapper->source->computed.count; i++) {
        const Column *column = &mapper->source->computed.items[i];
        if (!is_excluded(mapper, mapper->mapping->exclude_columns, column) &&
            target_can_generate(mapper, column) && table_find_column(shape, column->name) < 0)
            ARRAY_PUSH(shape->computed, column_copy(shape, column));
    }
}

static bool add_deleted_column(Mapper *mapper, Error *err)
{
    Column column = column_blank();
    column.name = mapper->mapping->deleted_column;
    column.id = added_column_id(column.name);
    column.type = TYPE_TIMESTAMPTZ;
    column.fill = NULL_CELL;
    mapper->plan.deleted_column = (int)mapper->fills.count;
    return shape_add(mapper, column, (Fill){.kind = FILL_DELETED_AT}, mapper->mapping->at, err);
}

static void note_reproducible(Mapper *mapper)
{
    bool *reproducible = arena_zero(&mapper->arena, mapper->fills.count, sizeof *reproducible);
    for (size_t i = 0; i < mapper->fills.count; i++) {
        const Fill *fill = &mapper->fills.items[i];
        reproducible[i] = fill->kind == FILL_COPY || fill->kind == FILL_CONSTANT ||
                          (fill->kind == FILL_EXPRESSION && is_reproducible(fill->expression));
    }
    mapper->plan.reproducible = reproducible;
}

static bool keep_source_key(Mapper *mapper, Error *err)
{
    const Table *source = mapper->source;
    for (size_t i = 0; i < source->key.count; i++) {
        const Column *column = &source->columns.items[source->key.items[i]];
        int index = table_find_column_id(mapper->shape, column->id);
        if (index < 0) {
            setting_error(mapper->mapping->at, err, "table %s: the excluded column %s is part of the key",
                          mapper->label, column->name);
            return error_remedy(err, "Keep the column, or name the target's key in `key`");
        }
        ARRAY_PUSH(mapper->shape->key, (uint32_t)index);
    }
    return true;
}

static bool take_given_key(Mapper *mapper, Error *err)
{
    Table *shape = mapper->shape;
    for (size_t i = 0; i < mapper->mapping->key.count; i++) {
        const Assignment *part = &mapper->mapping->key.items[i];
        int index = find_named_column(shape, part->name);
        if (index < 0)
            return no_such_column(shape, part->name, part->at, err);
        if (table_is_key(shape, (size_t)index))
            return setting_error(part->at, err, "`key` names %s twice", part->name);
        if (!mapper->plan.reproducible[index]) {
            setting_error(part->at, err,
                          "key column %s does not follow from the source's row alone, so a later "
                          "change could not find the row",
                          part->name);
            return error_remedy(err, "Choose another `key`");
        }
        shape->columns.items[index].not_null = true;
        ARRAY_PUSH(shape->key, (uint32_t)index);
    }
    return true;
}

/* Without a key, a row is found by all its values. */
static bool check_keyless(const Mapper *mapper, Error *err)
{
    const Mapping *mapping = mapper->mapping;
    bool finds_rows = !mapper->source->inserts_only &&
                      (mapping_delivers(mapping, OP_UPDATE) || mapping_delivers(mapping, OP_DELETE));
    for (size_t i = 0; i < mapper->fills.count; i++)
        if (!mapper->plan.reproducible[i] && finds_rows) {
            setting_error(
                mapping->at, err,
                "table %s has no key, so its rows are found by all their values, and a later change "
                "would not know that of %s",
                mapper->label, mapper->shape->columns.items[i].name);
            return error_remedy(err, "Give the mapping a `key`, or use `mode: audit`");
        }
    return true;
}

static bool choose_key(Mapper *mapper, Error *err)
{
    if (mapper->mapping->mode == MODE_AUDIT)
        return true;
    if (mapper->mapping->key.count)
        return take_given_key(mapper, err);
    if (mapper->source->key.count)
        return keep_source_key(mapper, err);
    if (mapper->mapping->mode != MODE_SOFT_DELETE)
        return check_keyless(mapper, err);
    setting_error(mapper->mapping->at, err, "table %s has no key, which `mode: soft_delete` needs",
                  mapper->label);
    return error_remedy(err, "Give the mapping a `key`, or use `mode: audit`");
}

bool shape_build(Mapper *mapper, const LookupReader *lookups, Error *err)
{
    const Mapping *mapping = mapper->mapping;
    Table *shape = mapper->shape = table_copy(mapper->source);
    mapper->plan.shape = shape;
    shape->columns.count = shape->computed.count = shape->key.count = 0;
    shape->source_state = (Slice){0};
    mapping_name_table(mapping, mapper->source, shape);
    if ((mapping_is_exact(mapping) && !check_named_columns(mapper, err)) ||
        !add_source_columns(mapper, err) || !shape_add_computed(mapper, lookups, err) ||
        (mapping->mode == MODE_SOFT_DELETE && !add_deleted_column(mapper, err)))
        return false;
    if (shape->columns.count == 0 && mapper->source->columns.count > 0)
        return setting_error(mapping->at, err, "table %s: all its columns are excluded", mapper->label);
    add_unlogged_generated(mapper);
    note_reproducible(mapper);
    return choose_key(mapper, err);
}
