#include "connectors/postgres/source/evolve.h"

#include <ctype.h>

static const PgStorage *find_storage(const PgTableNotes *notes, uint32_t oid)
{
    for (size_t i = 0; i < notes->storage_count; i++)
        if (notes->storage[i].oid == oid)
            return &notes->storage[i];
    return NULL;
}

static const PgColumnNote *find_column(const PgTableNotes *notes, uint32_t id)
{
    for (size_t i = 0; i < notes->column_count; i++)
        if (notes->columns[i].id == id)
            return &notes->columns[i];
    return NULL;
}

bool pg_rewritten(const PgTableNotes *before, const PgTableNotes *after)
{
    for (size_t i = 0; i < before->storage_count; i++) {
        const PgStorage *now = find_storage(after, before->storage[i].oid);
        if (now && now->filenode != before->storage[i].filenode)
            return true;
    }
    return false;
}

/* The server logs none of: detaching, dropping or truncating a partition, or attaching one that has rows. */
static bool partitions_changed_rows(const PgTableNotes *before, const PgDescription *description)
{
    const PgTableNotes *after = &description->notes;
    for (size_t i = 0; i < before->storage_count; i++)
        if (!find_storage(after, before->storage[i].oid))
            return true;
    for (size_t i = 0; description->brings_rows && i < after->storage_count; i++)
        if (description->brings_rows[i] && !find_storage(before, after->storage[i].oid))
            return true;
    return after->partitioned && pg_rewritten(before, after);
}

/* Making room, as from varchar(10) to varchar(20) or to text, rewrites nothing and changes no value. */
static bool retyped_values(const Column *old, const Column *now, const PgColumnNote *old_note,
                           const PgColumnNote *note)
{
    enum { TEXT = 25, VARCHAR = 1043 };
    bool both_text = (old_note->type_oid == TEXT || old_note->type_oid == VARCHAR) &&
                     (note->type_oid == TEXT || note->type_oid == VARCHAR);
    return (old_note->type_oid != note->type_oid && !both_text) || old->scale != now->scale;
}

static bool columns_changed_rows(const Table *previous, const PgTableNotes *before, const Table *table,
                                 const PgDescription *description)
{
    bool rewritten = pg_rewritten(before, &description->notes);
    for (size_t i = 0; i < table->columns.count; i++) {
        const Column *column = &table->columns.items[i];
        int old = table_find_column_id(previous, column->id);
        const PgColumnNote *old_note = find_column(before, column->id),
                           *note = find_column(&description->notes, column->id);
        if (old < 0 || !old_note) {
            if (column->fill.state == CELL_ABSENT)
                return true;
        } else if (retyped_values(&previous->columns.items[old], column, old_note, note) ||
                   (rewritten && old_note->version != note->version)) {
            return true;
        }
    }
    return false;
}

static bool same_key(const Table *a, const Table *b)
{
    bool same = a->key.count == b->key.count;
    for (size_t i = 0; same && i < a->key.count; i++)
        same = a->columns.items[a->key.items[i]].id == b->columns.items[b->key.items[i]].id;
    return same;
}

static bool has_part(const NativeType *type, const char *part)
{
    for (size_t i = 0; i < type->part_count; i++)
        if (text_equal(type->parts[i], part))
            return true;
    return false;
}

/* A renamed label, or a changed field of a composite, changes the text of values. */
static bool types_changed_rows(const Table *previous, const Table *table)
{
    for (size_t i = 0; i < previous->native_types.count; i++)
        for (size_t j = 0; j < table->native_types.count; j++) {
            const NativeType *old = &previous->native_types.items[i], *now = &table->native_types.items[j];
            if (!text_equal(old->schema, now->schema) || !text_equal(old->name, now->name))
                continue;
            if (old->kind == NATIVE_COMPOSITE && old->part_count != now->part_count)
                return true;
            for (size_t k = 0; old->kind == NATIVE_ENUM && k < old->part_count; k++)
                if (!has_part(now, old->parts[k]))
                    return true;
        }
    return false;
}

static bool is_excluded(const PgOptions *options, const Table *table, const Column *column)
{
    return patterns_match_column(options->settings->exclude_columns, table->schema, table->name,
                                 column->name);
}

static bool is_word_byte(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_';
}

static bool mentions_excluded(const PgOptions *options, const Table *whole, const char *expression)
{
    for (size_t i = 0; i < whole->columns.count; i++) {
        const char *name = whole->columns.items[i].name;
        if (!is_excluded(options, whole, &whole->columns.items[i]))
            continue;
        for (const char *at = strstr(expression, name); at; at = strstr(at + 1, name))
            if ((at == expression || !is_word_byte(at[-1])) && !is_word_byte(at[strlen(name)]))
                return true;
    }
    return false;
}

/* A key's columns stay whatever the settings say, and `check` reports that. */
static void remove_excluded(const PgOptions *options, const Table *whole, Table *table)
{
    table->columns.count = table->computed.count = 0;
    for (size_t i = 0; i < whole->columns.count; i++) {
        Column column = column_copy(table, &whole->columns.items[i]);
        if (mentions_excluded(options, whole, column.generated))
            column.generated = "";
        if (table_is_key(whole, i) || !is_excluded(options, whole, &column))
            ARRAY_PUSH(table->columns, column);
    }
    for (size_t i = 0; i < whole->computed.count; i++) {
        const Column *column = &whole->computed.items[i];
        if (!is_excluded(options, whole, column) && !mentions_excluded(options, whole, column->generated))
            ARRAY_PUSH(table->computed, column_copy(table, column));
    }
    for (size_t i = 0; i < table->key.count; i++)
        table->key.items[i] =
            (uint32_t)table_find_column_id(table, whole->columns.items[whole->key.items[i]].id);
}

/* The catalog tells what earlier rows hold in an added column only until they are rewritten. */
static void settle_fills(const Table *previous, const PgTableNotes *before, const PgDescription *description,
                         Table *table)
{
    bool reliable = previous && !pg_rewritten(before, &description->notes) &&
                    description->highest_dropped <= before->highest_attnum;
    for (size_t i = 0; i < table->columns.count; i++) {
        Column *column = &table->columns.items[i];
        int old = previous ? table_find_column_id(previous, column->id) : -1;
        if (old >= 0)
            column->fill = *cells_copy(&table->arena, &previous->columns.items[old].fill, 1);
        else if (!reliable || column->id <= before->highest_attnum ||
                 table_find_column(previous, column->name) >= 0)
            column->fill = ABSENT_CELL;
    }
}

bool pg_newly_published(const Table *previous, const PgDescription *description)
{
    Arena arena = {0};
    bool newly = !previous || pg_notes_of(previous, &arena).membership != description->notes.membership;
    arena_free(&arena);
    return newly;
}

Table *pg_evolve(const PgOptions *options, const Table *previous, const PgDescription *description,
                 uint64_t first_xid)
{
    Arena arena = {0};
    PgTableNotes before = previous ? pg_notes_of(previous, &arena) : (PgTableNotes){0};
    Table *table = table_copy(description->table);
    remove_excluded(options, description->table, table);
    settle_fills(previous, &before, description, table);
    if (previous) {
        table->id = previous->id;
        table->generation =
            previous->generation +
            (description->uncertain || pg_newly_published(previous, description) ||
             previous->inserts_only != table->inserts_only || !same_key(previous, table) ||
             partitions_changed_rows(&before, description) || types_changed_rows(previous, table) ||
             columns_changed_rows(previous, &before, table, description));
    }
    PgTableNotes notes = description->notes;
    notes.first_xid = first_xid ? first_xid : before.first_xid;
    pg_notes_store(&notes, table);
    arena_free(&arena);
    return table;
}
