#include "connectors/postgres/source/exclusion.h"

#include <ctype.h>

static const PgExclusion *find_exclusion(const PgTableNotes *notes, uint32_t column_id)
{
    for (size_t i = 0; i < notes->exclusion_count; i++)
        if (notes->exclusions[i].column_id == column_id)
            return &notes->exclusions[i];
    return NULL;
}

bool pg_is_excluded(const PgTableNotes *notes, uint32_t column_id)
{
    return find_exclusion(notes, column_id) != NULL;
}

static void add_exclusion(PgDescription *description, uint32_t column_id, const char *pattern)
{
    PgTableNotes *notes = &description->notes;
    Arena *arena = &description->table->arena;
    PgExclusion *grown = arena_zero(arena, notes->exclusion_count + 1, sizeof *grown);
    for (size_t i = 0; i < notes->exclusion_count; i++) {
        grown[i] = notes->exclusions[i];
        if (grown[i].column_id == column_id && text_equal(grown[i].pattern, pattern))
            return;
    }
    grown[notes->exclusion_count++] = (PgExclusion){column_id, arena_string(arena, pattern)};
    notes->exclusions = grown;
}

static void exclude_matches(const Pattern *pattern, const Column *columns, size_t count,
                            PgDescription *description)
{
    const Table *table = description->table;
    for (size_t i = 0; i < count; i++)
        if (patterns_match_column((Patterns){pattern, 1}, table->schema, table->name, columns[i].name))
            add_exclusion(description, columns[i].id, pattern->text);
}

void pg_exclude(const PgOptions *options, const PgTableNotes *earlier, PgDescription *description)
{
    const Table *table = description->table;
    Patterns patterns = options->settings->exclude_columns;
    for (const Pattern *pattern = patterns.items; pattern < patterns.items + patterns.count; pattern++) {
        for (size_t i = 0; i < earlier->exclusion_count; i++)
            if (text_equal(earlier->exclusions[i].pattern, pattern->text))
                add_exclusion(description, earlier->exclusions[i].column_id, pattern->text);
        exclude_matches(pattern, table->columns.items, table->columns.count, description);
        exclude_matches(pattern, table->computed.items, table->computed.count, description);
    }
}

/* The id of the column that had this name both before and since, or 0. */
static uint32_t steady_id(const PgTableNotes *before, const PgDescription *now, const char *name)
{
    const PgColumnNote *old = pg_column_named(before, name), *present = pg_column_named(&now->notes, name);
    return old && (!now->table || (present && present->id == old->id)) ? old->id : 0;
}

/* A column moves only to the left, by one place for each that is dropped before it. */
static void exclude_places(const PgTableNotes *before, size_t place, const PgDescription *now,
                           PgDescription *description)
{
    PgTableNotes *notes = &description->notes;
    uint32_t id = before->columns[place].id;
    size_t first = 0, end = place < notes->column_count ? place + 1 : notes->column_count;
    for (size_t i = 0; i < place; i++)
        first += pg_column_of_id(&now->notes, before->columns[i].id) != NULL;
    bool found = false;
    for (size_t i = first; i < end; i++)
        found |= steady_id(before, now, notes->columns[i].name) == id;
    for (size_t i = first; i < end; i++) {
        uint32_t steady = steady_id(before, now, notes->columns[i].name);
        if (steady != (found ? id : 0) || pg_is_excluded(notes, notes->columns[i].id))
            continue;
        add_exclusion(description, notes->columns[i].id, "");
        notes->fingerprint = "";
    }
}

void pg_exclude_doubtful(const PgTableNotes *before, const PgDescription *now, PgDescription *description)
{
    for (size_t i = 0; i < before->column_count; i++) {
        const PgExclusion *exclusion = find_exclusion(before, before->columns[i].id);
        if (exclusion && (!*exclusion->pattern || pg_is_excluded(&description->notes, exclusion->column_id)))
            exclude_places(before, i, now, description);
    }
}

const char *pg_excluded_key_column(const PgDescription *description)
{
    const Table *table = description->table;
    for (size_t i = 0; i < table->key.count; i++) {
        const Column *column = &table->columns.items[table->key.items[i]];
        const PgExclusion *exclusion = find_exclusion(&description->notes, column->id);
        if (exclusion && *exclusion->pattern)
            return column->name;
    }
    return NULL;
}

static bool is_word_byte(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_';
}

static bool mentions_excluded(const PgDescription *description, const char *expression)
{
    const Table *whole = description->table;
    for (size_t i = 0; i < whole->columns.count; i++) {
        const char *name = whole->columns.items[i].name;
        if (!pg_is_excluded(&description->notes, whole->columns.items[i].id))
            continue;
        for (const char *at = strstr(expression, name); at; at = strstr(at + 1, name))
            if ((at == expression || !is_word_byte(at[-1])) && !is_word_byte(at[strlen(name)]))
                return true;
    }
    return false;
}

/* A key's columns stay: a table whose key a pattern excludes is not captured at all. */
void pg_remove_excluded(const PgDescription *description, Table *table)
{
    const Table *whole = description->table;
    table->columns.count = table->computed.count = 0;
    for (size_t i = 0; i < whole->columns.count; i++) {
        Column column = column_copy(table, &whole->columns.items[i]);
        if (mentions_excluded(description, column.generated))
            column.generated = "";
        if (table_is_key(whole, i) || !pg_is_excluded(&description->notes, column.id))
            ARRAY_PUSH(table->columns, column);
    }
    for (size_t i = 0; i < whole->computed.count; i++) {
        const Column *column = &whole->computed.items[i];
        if (!pg_is_excluded(&description->notes, column->id) &&
            !mentions_excluded(description, column->generated))
            ARRAY_PUSH(table->computed, column_copy(table, column));
    }
    for (size_t i = 0; i < table->key.count; i++)
        table->key.items[i] =
            (uint32_t)table_find_column_id(table, whole->columns.items[whole->key.items[i]].id);
}
