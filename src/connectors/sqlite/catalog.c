/* Names tables, and reads what they are like. */
#include "connectors/sqlite/dialect.h"

#include <ctype.h>
#include <strings.h>

char *sqlite_table_name(const Table *shape)
{
    bool bare = !*shape->schema || text_equal(shape->schema, "public");
    return bare ? mem_string(shape->name) : mem_format("%s_%s", shape->schema, shape->name);
}

static bool refuse_name(const char *why, const char *name, Error *err)
{
    error_set(err, ERROR_PERMANENT, "in the target, the name %s %s", name, why);
    return error_remedy(err, "Choose another name with `as` in a mapping");
}

static bool is_reserved(const char *name)
{
    static const char *const prefixes[] = {"sqlite_", "relog_bookmarks", "relog_notes", "relog_marks_",
                                           "relog_rebuilt"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (strncasecmp(name, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

bool sqlite_describe(Target *base, const Table *shape, Arena *arena, StoredTable *stored, Error *err)
{
    static const char sql[] = "SELECT m.type, c.name, c.\"notnull\", c.dflt_value IS NOT NULL OR c.hidden OR "
                              "(c.pk AND c.type LIKE 'integer')"
                              " FROM sqlite_master m LEFT JOIN pragma_table_xinfo(m.name) c"
                              " WHERE m.name = ? COLLATE NOCASE AND m.type <> 'trigger'";
    SqliteTarget *target = sqlite_of(base);
    char *given = sqlite_table_name(shape), *name = arena_string(arena, given);
    free(given);
    if (is_reserved(name))
        return refuse_name("is reserved", name, err);
    for (char *at = name; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    *stored = (StoredTable){.name = name};
    ARRAY(StoredColumn) columns = {0};
    sqlite3_stmt *query = sqlite_prepare(target, sql, TEXTS(name), err);
    bool ok = query != NULL;
    while (sqlite_next(target, query, &ok, err)) {
        stored->exists = true;
        ok = text_equal(sqlite_text(query, 0), "table") ||
             refuse_name("belongs to a view or an index", name, err);
        ARRAY_PUSH(columns, (StoredColumn){arena_string(arena, sqlite_text(query, 1)),
                                           sqlite3_column_int(query, 2), sqlite3_column_int(query, 3)});
    }
    sqlite3_finalize(query);
    stored->columns = arena_zero(arena, columns.count, sizeof *stored->columns);
    for (size_t i = 0; i < columns.count; i++)
        stored->columns[stored->column_count++] = columns.items[i];
    ARRAY_FREE(columns);
    return ok;
}

static int find_column(const Table *shape, const char *name)
{
    for (size_t i = 0; i < shape->columns.count; i++)
        if (strcasecmp(shape->columns.items[i].name, name) == 0)
            return (int)i;
    return -1;
}

static bool bind_table(SqliteTarget *target, TargetTable *table, const char *name, Error *err)
{
    static const char sql[] =
        "SELECT name, instr(sql, '" MADE_BY_RELOG "'),"
        " EXISTS (SELECT 1 FROM sqlite_master WHERE type = 'trigger' AND tbl_name = ?1 COLLATE NOCASE),"
        " (SELECT column1 FROM (VALUES ('rowid'), ('_rowid_'), ('oid'))"
        "  WHERE column1 NOT IN (SELECT lower(name) FROM pragma_table_xinfo(?1)))"
        " FROM sqlite_master WHERE type = 'table' AND name = ?1 COLLATE NOCASE";
    sqlite3_stmt *query = sqlite_prepare(target, sql, TEXTS(name), err);
    bool ok = query != NULL;
    while (sqlite_next(target, query, &ok, err)) {
        table->traits.has_triggers = sqlite3_column_int(query, 2);
        table->bound->rowid = arena_string(&table->arena, sqlite_text(query, 3));
        if (sqlite3_column_int(query, 1) && !text_equal(sqlite_text(query, 0), name))
            ok = refuse_name("is taken, and SQLite ignores letter case", sqlite_text(query, 0), err);
    }
    sqlite3_finalize(query);
    return ok;
}

static bool bind_columns(SqliteTarget *target, TargetTable *table, const char *name, Error *err)
{
    const Table *shape = table->spec.shape;
    table->bound->affinities = arena_zero(&table->arena, shape->columns.count, sizeof(Affinity));
    sqlite3_stmt *query =
        sqlite_prepare(target, "SELECT name, type, hidden FROM pragma_table_xinfo(?)", TEXTS(name), err);
    bool ok = query != NULL;
    while (sqlite_next(target, query, &ok, err)) {
        int index = find_column(shape, sqlite_text(query, 0));
        if (index < 0)
            continue;
        Affinity affinity = table->bound->affinities[index] = sqlite_affinity(sqlite_text(query, 1));
        table->columns[index] = (ColumnTraits){sqlite3_column_int(query, 2) != 0,
                                               sqlite_limits(&shape->columns.items[index], affinity)};
    }
    sqlite3_finalize(query);
    return ok;
}

/* `index` holds those of its `width` terms that are columns of the shape. */
static void bind_unique_index(TargetTable *table, UniqueIndex index, size_t width)
{
    size_t in_key = 0;
    for (size_t i = 0; i < index.count; i++)
        in_key += table_is_key(table->spec.shape, index.columns[i]);
    if (in_key == width)
        table->bound->key_is_unique = true;
    if (index.count == width && in_key < table->spec.shape->key.count) {
        ARRAY_PUSH(table->bound->other_unique, index);
        table->traits.has_other_unique = true;
    }
}

static bool bind_indexes(SqliteTarget *target, TargetTable *table, const char *name, Error *err)
{
    /* An INTEGER PRIMARY KEY is the one key that has no index. */
    static const char sql[] =
        "SELECT i.name, c.seqno, count(*) OVER (PARTITION BY i.name), i.\"unique\", c.name, c.coll"
        " FROM pragma_index_list(?1) i, pragma_index_xinfo(i.name) c WHERE c.key AND NOT i.partial"
        " UNION ALL SELECT '', 0, 1, 1, name, 'BINARY' FROM pragma_table_xinfo(?1)"
        " WHERE pk AND NOT EXISTS (SELECT 1 FROM pragma_index_list(?1) WHERE origin = 'pk') ORDER BY 1, 2";
    const Table *shape = table->spec.shape;
    sqlite3_stmt *query = sqlite_prepare(target, sql, TEXTS(name), err);
    bool ok = query != NULL;
    UniqueIndex index = {0};
    while (sqlite_next(target, query, &ok, err)) {
        size_t place = (size_t)sqlite3_column_int(query, 1), width = (size_t)sqlite3_column_int(query, 2);
        int column = find_column(shape, sqlite_text(query, 4));
        if (place == 0 || !index.columns)
            index = (UniqueIndex){arena_zero(&table->arena, width, sizeof(size_t)),
                                  arena_zero(&table->arena, width, sizeof(char *)), 0};
        if (column >= 0) {
            index.columns[index.count] = (size_t)column;
            index.collations[index.count++] = arena_string(&table->arena, sqlite_text(query, 5));
            if (place == 0 && table_is_key(shape, (size_t)column))
                table->traits.key_is_indexed = true;
        }
        if (place + 1 == width && sqlite3_column_int(query, 3))
            bind_unique_index(table, index, width);
    }
    sqlite3_finalize(query);
    return ok;
}

bool sqlite_bind(Target *base, TargetTable *table, Error *err)
{
    SqliteTarget *target = sqlite_of(base);
    char *name = sqlite_table_name(table->spec.shape);
    Buffer quoted = {0};
    sqlite_add_name(&quoted, name);
    table->bound = arena_zero(&table->arena, 1, sizeof *table->bound);
    table->bound->name = arena_text(&table->arena, buffer_slice(&quoted));
    bool ok = bind_table(target, table, name, err) && bind_columns(target, table, name, err) &&
              bind_indexes(target, table, name, err);
    buffer_free(&quoted);
    free(name);
    return ok;
}

void sqlite_unbind(Target *base, TargetTable *table)
{
    (void)base;
    if (!table->bound)
        return;
    for (size_t i = 0; i < ROW_ACTION_COUNT; i++)
        sqlite_statement_free(&table->bound->statements[i]);
    ARRAY_FREE(table->bound->other_unique);
}
