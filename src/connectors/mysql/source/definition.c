#include "connectors/mysql/source/definition.h"

#include "base/map.h"

#include <strings.h>

/* The names that `exclude_columns` matched. `column` is "" if it did not. */
typedef struct {
    const char *schema, *table, *column;
} Exclusion;

#define NO_EXCLUSION ((Exclusion){"", "", ""})

/* One of the server's columns, also if it is excluded. */
typedef struct {
    uint32_t id; /* 0 for one that was added, with NULLs, since the table was defined */
    const char *name;
    const char *next_name; /* while a statement's renames are being gathered; or "" */
    Exclusion excluded_as;
} ColumnNote;

/* A table's `source_state`. The stored form only ever grows at the end. */
typedef struct {
    bool altered, rewritten;
    uint32_t highest_id;
    uint64_t settings;
    ARRAY(ColumnNote) columns;
    Arena arena;
} Notes;

static Notes notes_of(const Table *table)
{
    Notes notes = {0};
    if (!table)
        return notes;
    Decoder in = decoder_of(table->source_state);
    notes.altered = decode_number(&in) != 0;
    notes.rewritten = decode_number(&in) != 0;
    notes.settings = decode_word(&in);
    notes.highest_id = (uint32_t)decode_number(&in);
    for (size_t count = decode_count(&in); count > 0; count--) {
        ColumnNote column = {.id = (uint32_t)decode_number(&in),
                             .excluded_as = {table->schema, table->name, ""}};
        column.name = arena_text(&notes.arena, decode_bytes(&in));
        column.next_name = arena_text(&notes.arena, decode_bytes(&in));
        column.excluded_as.column = arena_text(&notes.arena, decode_bytes(&in));
        ARRAY_PUSH(notes.columns, column);
    }
    for (size_t i = 0; i < notes.columns.count && decoder_left(&in); i++) {
        Exclusion *exclusion = &notes.columns.items[i].excluded_as;
        if (!*exclusion->column)
            continue;
        exclusion->schema = arena_text(&notes.arena, decode_bytes(&in));
        exclusion->table = arena_text(&notes.arena, decode_bytes(&in));
    }
    return notes;
}

static void notes_free(Notes *notes)
{
    ARRAY_FREE(notes->columns);
    arena_free(&notes->arena);
}

static void notes_store(const Notes *notes, Table *table)
{
    Buffer out = {0};
    encode_number(&out, notes->altered);
    encode_number(&out, notes->rewritten);
    encode_word(&out, notes->settings);
    encode_number(&out, notes->highest_id);
    encode_number(&out, notes->columns.count);
    for (size_t i = 0; i < notes->columns.count; i++) {
        const ColumnNote *column = &notes->columns.items[i];
        encode_number(&out, column->id);
        encode_text(&out, column->name);
        encode_text(&out, column->next_name);
        encode_text(&out, column->excluded_as.column);
    }
    for (size_t i = 0; i < notes->columns.count; i++) {
        const Exclusion *exclusion = &notes->columns.items[i].excluded_as;
        if (!*exclusion->column)
            continue;
        encode_text(&out, exclusion->schema);
        encode_text(&out, exclusion->table);
    }
    table->source_state = arena_slice(&table->arena, buffer_slice(&out));
    buffer_free(&out);
}

static ColumnNote *find_note(const Notes *notes, const char *name)
{
    for (size_t i = 0; i < notes->columns.count; i++)
        if (strcasecmp(notes->columns.items[i].name, name) == 0)
            return &notes->columns.items[i];
    return NULL;
}

static bool still_matches(Patterns patterns, Exclusion exclusion)
{
    return *exclusion.column &&
           patterns_match_column(patterns, exclusion.schema, exclusion.table, exclusion.column);
}

bool my_has_column(const Table *table, const Pattern *pattern)
{
    Notes notes = notes_of(table);
    bool found = false;
    for (size_t i = 0; i < notes.columns.count; i++) {
        const ColumnNote *column = &notes.columns.items[i];
        found |= patterns_match_column((Patterns){pattern, 1}, table->schema, table->name, column->name) ||
                 still_matches((Patterns){pattern, 1}, column->excluded_as);
    }
    notes_free(&notes);
    return found;
}

static uint64_t hash_settings(const MyOptions *options)
{
    Buffer text = {0};
    for (size_t i = 0; i < options->settings->exclude_columns.count; i++)
        encode_text(&text, options->settings->exclude_columns.items[i].text);
    uint64_t hash = hash_bytes(buffer_slice(&text));
    buffer_free(&text);
    return hash;
}

bool my_table_is_outdated(const MyOptions *options, const Table *table)
{
    Decoder in = decoder_of(table->source_state);
    bool altered = decode_number(&in) != 0;
    decode_number(&in);
    return altered || decode_word(&in) != hash_settings(options);
}

/* A statement may add a column under a name that it takes from another, in either order. So that name counts
 * only at the statement's end. */
static void end_statement(Notes *notes)
{
    size_t kept = 0;
    for (size_t i = 0; i < notes->columns.count; i++) {
        ColumnNote column = notes->columns.items[i];
        column.name = *column.next_name ? column.next_name : column.name;
        column.next_name = "";
        if (*column.name && !find_note(&(Notes){.columns = {notes->columns.items, kept, 0}}, column.name))
            notes->columns.items[kept++] = column;
    }
    notes->columns.count = kept;
}

Table *my_note_effect(const Table *table, const Effect *effect)
{
    Notes notes = notes_of(table);
    ColumnNote *column = effect->column ? find_note(&notes, effect->column) : NULL;
    notes.altered = true;
    notes.rewritten |= effect->kind == EFFECT_REWRITE;
    if (effect->kind == EFFECT_DROP_COLUMN && column)
        column->name = "";
    else if (effect->kind == EFFECT_RENAME_COLUMN && column)
        column->next_name = effect->other.name;
    else if (effect->kind == EFFECT_ADD_NULLS)
        ARRAY_PUSH(notes.columns, (ColumnNote){0, "", effect->column, NO_EXCLUSION});
    else if (effect->kind == EFFECT_END_OF_COLUMNS)
        end_statement(&notes);
    Table *next = table_copy(table);
    notes_store(&notes, next);
    notes_free(&notes);
    return next;
}

static bool is_in_key(const MyLayout *layout, size_t column)
{
    for (size_t i = 0; i < layout->key_count; i++)
        if (layout->key[i] == column)
            return true;
    return false;
}

/* A column stays excluded, whatever it or its table is renamed to. */
static Exclusion exclusion_of(const MyOptions *options, const MyLayout *layout, size_t index,
                              const ColumnNote *known)
{
    Exclusion names[] = {known ? known->excluded_as : NO_EXCLUSION,
                         {layout->schema, layout->name, layout->columns[index].name}};
    for (size_t i = 0; i < COUNT_OF(names) && !is_in_key(layout, index); i++)
        if (still_matches(options->settings->exclude_columns, names[i]))
            return names[i];
    return NO_EXCLUSION;
}

/* Returns whether the target's rows may lack the column's right values. */
static bool add_column(Table *table, const Table *previous, const LayoutColumn *stored, uint32_t id,
                       bool holds_nulls)
{
    Column column = layout_column(stored, table);
    int index = previous ? table_find_column_id(previous, id) : -1;
    const Column *old = index < 0 ? NULL : &previous->columns.items[index];
    column.id = id;
    if (old)
        column.fill = *cells_copy(&table->arena, &old->fill, 1);
    else if (holds_nulls && !column.not_null)
        column.fill = NULL_CELL;
    ARRAY_PUSH(table->columns, column);
    return old ? !text_equal(old->native_type, column.native_type) : column.fill.state == CELL_ABSENT;
}

static void set_key(Table *table, const MyLayout *layout)
{
    for (size_t i = 0; i < layout->key_count; i++) {
        int column = table_find_column(table, layout->columns[layout->key[i]].name);
        if (column < 0) {
            table->key.count = 0;
            return;
        }
        ARRAY_PUSH(table->key, (uint32_t)column);
    }
}

Table *my_next_definition(const MyOptions *options, const char *database, const Table *previous,
                          const MyLayout *layout)
{
    Notes before = notes_of(previous),
          notes = {.highest_id = before.highest_id, .settings = hash_settings(options)};
    Table *table = table_new();
    table->schema = arena_string(&table->arena, layout->schema);
    table->name = arena_string(&table->arena, layout->name);
    table->engine = "mysql";
    table->in_default_schema = text_equal(database, layout->schema);
    table->inserts_only = options->settings->refresh_only;
    bool in_doubt = before.rewritten;
    for (size_t i = 0; i < layout->column_count; i++) {
        const LayoutColumn *stored = &layout->columns[i];
        const ColumnNote *known = find_note(&before, stored->name);
        if (stored->hidden)
            continue;
        ColumnNote note = {known && known->id ? known->id : ++notes.highest_id, stored->name, "",
                           exclusion_of(options, layout, i, known)};
        ARRAY_PUSH(notes.columns, note);
        if (!*note.excluded_as.column)
            in_doubt |= add_column(table, previous, stored, note.id, known && !known->id);
    }
    set_key(table, layout);
    if (previous) {
        table->id = previous->id;
        table->generation = previous->generation + (in_doubt || !table_same_key(previous, table));
    }
    notes_store(&notes, table);
    notes_free(&notes);
    notes_free(&before);
    return table;
}

const Table *my_find_table(const Catalog *catalog, const char *schema, const char *name)
{
    for (size_t i = catalog->tables.count; i-- > 0;) {
        const Table *table = catalog->tables.items[i];
        if (table && !table->dropped && text_equal(table->name, name) && text_equal(table->schema, schema))
            return table;
    }
    return NULL;
}

bool my_place_columns(const MyLayout *layout, const Table *table, int *places)
{
    Table *scratch = table_new();
    size_t placed = 0;
    for (size_t i = 0; i < layout->column_count; i++) {
        places[i] = table_find_column(table, layout->columns[i].name);
        placed += places[i] >= 0 &&
                  layout_column(&layout->columns[i], scratch).type == table->columns.items[places[i]].type;
    }
    table_release(scratch);
    return placed == table->columns.count;
}
