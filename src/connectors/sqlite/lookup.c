#include "connectors/sqlite/lookup.h"

#include "connectors/sqlite/dialect.h"
#include "connectors/sqlite/target.h"

/* It is a read-only target, which knows how to open the file and convert its values. */
struct LookupConnection {
    SqliteTarget *target;
    Map statements; /* by their SQL */
    Buffer sql;
};

static LookupConnection *open_connection(const LookupDatabase *database, const Stop *stop, Error *err)
{
    TargetSettings settings = {.name = database->name, .url = database->url, .base_dir = database->base_dir};
    Target *target = sqlite_target.open(&settings, database->name, true, stop, err);
    if (!target)
        return NULL;
    LookupConnection *connection = NEW(LookupConnection);
    connection->target = sqlite_of(target);
    return connection;
}

static void close_connection(LookupConnection *connection)
{
    for (size_t i = 0; i < connection->statements.entries.count; i++)
        sqlite3_finalize(connection->statements.entries.items[i].value);
    map_free(&connection->statements);
    buffer_free(&connection->sql);
    sqlite_target.close(&connection->target->base);
    free(connection);
}

/* A column of any other declared type may hold anything, which only text can show. */
static Column column_of(Table *table, const char *name, const char *declared_type)
{
    Column column = column_blank();
    column.name = arena_string(&table->arena, name);
    column.native_type = arena_string(&table->arena, declared_type);
    column.type = strcasestr(declared_type, "INT")                  ? TYPE_INTEGER
                  : strcasestr(declared_type, "BLOB")               ? TYPE_BYTES
                  : sqlite_affinity(declared_type) == AFFINITY_REAL ? TYPE_FLOAT
                                                                    : TYPE_TEXT;
    column.precision = column.type == TYPE_INTEGER || column.type == TYPE_FLOAT ? 64 : -1;
    return column;
}

static const Table *describe(LookupConnection *connection, const Pattern *name, Error *err)
{
    SqliteTarget *target = connection->target;
    char *stored =
        sqlite_table_name(&(Table){.schema = name->parts[1] ? name->parts[1] : "", .name = name->parts[0]});
    Table *table = table_new();
    table->engine = "sqlite";
    table->name = arena_string(&table->arena, stored);
    free(stored);
    sqlite3_stmt *query =
        sqlite_prepare(target, "SELECT name, type FROM pragma_table_xinfo(?)", TEXTS(table->name), err);
    bool ok = query != NULL;
    while (sqlite_next(target, query, &ok, err))
        ARRAY_PUSH(table->columns, column_of(table, sqlite_text(query, 0), sqlite_text(query, 1)));
    sqlite3_finalize(query);
    if (ok && table->columns.count > 0)
        return table;
    if (ok) {
        error_write(err, ERROR_USAGE, "%s has no table %s", target->path, table->name);
        error_write_remedy(err, "Correct the name, or that database's URL");
    }
    table_release(table);
    return NULL;
}

static sqlite3_stmt *statement_for(LookupConnection *connection, const Table *wanted, Error *err)
{
    Buffer *sql = &connection->sql;
    sql->size = 0;
    for (size_t i = wanted->key.count; i < wanted->columns.count; i++) {
        buffer_add_text(sql, sql->size ? ", " : "SELECT ");
        sqlite_add_name(sql, wanted->columns.items[i].name);
    }
    buffer_add_text(sql, " FROM ");
    sqlite_add_name(sql, wanted->name);
    for (size_t i = 0; i < wanted->key.count; i++) {
        const Column *column = &wanted->columns.items[i];
        buffer_add_text(sql, i ? " AND " : " WHERE ");
        sqlite_add_name(sql, column->name);
        /* A column without a type converts nothing, so the text is also tried as the integer it spells. */
        if (*column->native_type)
            buffer_format(sql, " = ?%zu", i + 1);
        else
            buffer_format(sql, " IN (?%zu, CASE WHEN CAST(?%zu AS INTEGER) || '' = ?%zu THEN ?%zu + 0 END)",
                          i + 1, i + 1, i + 1, i + 1);
    }
    MapEntry *entry = map_entry(&connection->statements, buffer_slice(sql));
    if (!entry->value)
        entry->value = sqlite_prepare(connection->target, buffer_string(sql), NULL, err);
    return entry->value;
}

static bool read_row(LookupConnection *connection, const Table *wanted, const Cell *values, Arena *arena,
                     const Cell **row, bool *several, Error *err)
{
    SqliteTarget *target = connection->target;
    const Column *columns = wanted->columns.items;
    size_t matched = wanted->key.count, width = wanted->columns.count - matched;
    sqlite3_stmt *query = statement_for(connection, wanted, err);
    bool ok = query != NULL;
    for (size_t i = 0; ok && i < matched; i++)
        ok = sqlite_bind_cell(target, query, (int)i + 1, columns[i].type,
                              sqlite_affinity(columns[i].native_type), values[i], err);
    *row = NULL;
    if (sqlite_next(target, query, &ok, err)) {
        Cell *cells = arena_zero(arena, width, sizeof *cells);
        for (size_t i = 0; i < width; i++)
            cells[i] = sqlite_read_cell(target, query, (int)i, &columns[matched + i], arena);
        *row = cells_copy(arena, cells, width);
        *several = sqlite_next(target, query, &ok, err);
    }
    sqlite3_reset(query);
    return ok;
}

const LookupConnector sqlite_lookup = {open_connection, close_connection, describe, read_row};
