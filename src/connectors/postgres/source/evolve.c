#include "connectors/postgres/source/evolve.h"

#include "connectors/postgres/source/exclusion.h"

bool pg_rewritten(const PgTableNotes *before, const PgTableNotes *after)
{
    for (size_t i = 0; i < before->storage_count; i++) {
        const PgStorage *now = pg_storage_of(after, before->storage[i].oid);
        if (now && now->filenode != before->storage[i].filenode)
            return true;
    }
    return false;
}

/* The server logs none of: detaching, dropping or truncating a partition, or attaching one that has rows. */
bool pg_partitions_changed_rows(const PgTableNotes *before, const PgDescription *description)
{
    const PgTableNotes *after = &description->notes;
    for (size_t i = 0; i < before->storage_count; i++) {
        const PgStorage *now = pg_storage_of(after, before->storage[i].oid);
        if (!now || now->attachment != before->storage[i].attachment)
            return true;
    }
    for (size_t i = 0; description->brings_rows && i < after->storage_count; i++) {
        const PgStorage *now = &after->storage[i];
        /* A table's first file has the number of its oid. */
        if (!pg_storage_of(before, now->oid) && (description->brings_rows[i] || now->filenode != now->oid))
            return true;
    }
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
        const PgColumnNote *old_note = pg_column_of_id(before, column->id),
                           *note = pg_column_of_id(&description->notes, column->id);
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

static bool label_renamed(const PgTableNotes *before, const PgTableNotes *after)
{
    for (size_t i = 0; i < before->label_count; i++)
        for (size_t j = 0; j < after->label_count; j++)
            if (before->labels[i].oid == after->labels[j].oid &&
                !text_equal(before->labels[i].text, after->labels[j].text))
                return true;
    return false;
}

/* A field that a composite gains or loses changes the text of its values. */
static bool fields_changed(const Table *previous, const Table *table)
{
    for (size_t i = 0; i < previous->native_types.count; i++)
        for (size_t j = 0; j < table->native_types.count; j++) {
            const NativeType *old = &previous->native_types.items[i], *now = &table->native_types.items[j];
            if (old->kind == NATIVE_COMPOSITE && text_equal(old->schema, now->schema) &&
                text_equal(old->name, now->name) && old->part_count != now->part_count)
                return true;
        }
    return false;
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

Table *pg_evolve(const Table *previous, const PgDescription *description, uint64_t first_xid)
{
    Arena arena = {0};
    PgTableNotes before = previous ? pg_notes_of(previous, &arena) : (PgTableNotes){0};
    Table *table = table_copy(description->table);
    pg_remove_excluded(description, table);
    settle_fills(previous, &before, description, table);
    if (previous) {
        table->id = previous->id;
        table->generation =
            previous->generation +
            (description->uncertain || pg_newly_published(previous, description) ||
             previous->inserts_only != table->inserts_only || !table_same_key(previous, table) ||
             pg_partitions_changed_rows(&before, description) ||
             label_renamed(&before, &description->notes) || fields_changed(previous, table) ||
             columns_changed_rows(previous, &before, table, description));
    }
    /* A value from before the rows changed may not even be of its column's type. */
    for (size_t i = 0; previous && table->generation != previous->generation && i < table->columns.count; i++)
        if (table_find_column_id(previous, table->columns.items[i].id) >= 0)
            table->columns.items[i].fill = ABSENT_CELL;
    PgTableNotes notes = description->notes;
    notes.first_xid = first_xid ? first_xid : before.first_xid;
    pg_notes_store(&notes, table);
    arena_free(&arena);
    return table;
}
