#include "connectors/mysql/lookup.h"

#include "connectors/mysql/column.h"

struct LookupConnection {
    MySession session;
    Map tables; /* their MyColumns in `arena`, by name in SQL */
    Arena arena;
    Buffer sql;
};

static void close_connection(LookupConnection *connection)
{
    my_close(&connection->session);
    map_free(&connection->tables);
    arena_free(&connection->arena);
    buffer_free(&connection->sql);
    free(connection);
}

static LookupConnection *open_connection(const LookupDatabase *database, const Stop *stop, Error *err)
{
    LookupConnection *connection = NEW(LookupConnection);
    if (my_connect(&connection->session, database->url, stop, err) &&
        my_run(&connection->session, "SET SESSION TRANSACTION READ ONLY", err) &&
        my_run(&connection->session, "SET lock_wait_timeout = 5", err))
        return connection;
    close_connection(connection);
    return NULL;
}

/* With `anew`, whatever is remembered of the table is read again. */
static const MyColumns *columns_of(LookupConnection *connection, const Table *table, bool anew, Error *err)
{
    connection->sql.size = 0;
    my_add_qualified(&connection->sql, table->schema, table->name);
    MyColumns *columns = anew ? NULL : map_get(&connection->tables, buffer_slice(&connection->sql));
    if (columns)
        return columns;
    columns = arena_zero(&connection->arena, 1, sizeof *columns);
    if (!my_read_columns(&connection->session, table->schema, table->name, &connection->arena, columns, err))
        return NULL;
    map_put(&connection->tables, buffer_slice(&connection->sql), columns);
    return columns;
}

static Column model_of(const MyColumn *stored, Arena *arena)
{
    static const ValueType types[] = {
        [MY_KIND_INTEGER] = TYPE_INTEGER, [MY_KIND_BIT] = TYPE_INTEGER,
        [MY_KIND_DECIMAL] = TYPE_DECIMAL, [MY_KIND_FLOAT] = TYPE_FLOAT,
        [MY_KIND_DOUBLE] = TYPE_FLOAT,    [MY_KIND_DATE] = TYPE_DATE,
        [MY_KIND_TIME] = TYPE_TIME,       [MY_KIND_DATETIME] = TYPE_TIMESTAMP,
        [MY_KIND_TEXT] = TYPE_TEXT,       [MY_KIND_JSON] = TYPE_JSON,
        [MY_KIND_BYTES] = TYPE_BYTES,     [MY_KIND_GEOMETRY] = TYPE_BYTES,
        [MY_KIND_OTHER] = TYPE_TEXT,
    };
    Column column = column_blank();
    column.name = arena_string(arena, stored->name);
    column.type = text_equal(stored->data_type, "timestamp") ? TYPE_TIMESTAMPTZ : types[stored->kind];
    if (column.type == TYPE_INTEGER)
        column.precision = stored->length >= (stored->kind == MY_KIND_BIT ? 64 : 20) ? 65 : 64;
    else if (column.type == TYPE_FLOAT)
        column.precision = stored->kind == MY_KIND_FLOAT ? 32 : 64;
    else if (column.type == TYPE_DECIMAL || strstr(stored->data_type, "char"))
        column.precision = (int32_t)stored->length;
    if (column.type != TYPE_INTEGER && column.type != TYPE_FLOAT)
        column.scale = stored->scale;
    return column;
}

static void add_name_match(Buffer *sql, const char *column, const char *name, bool exactly)
{
    buffer_format(sql, "CAST(%s(CONVERT(%s USING utf8mb4)) AS BINARY) = %s(", exactly ? "" : "LOWER", column,
                  exactly ? "" : "LOWER");
    my_add_literal(sql, slice_of(name));
    buffer_add_byte(sql, ')');
}

static bool find_table(LookupConnection *connection, const Pattern *name, Table *table, Error *err)
{
    Buffer *sql = &connection->sql;
    buffer_set(sql, slice_of("SELECT table_schema, table_name FROM information_schema.tables WHERE "));
    if (name->parts[1])
        add_name_match(sql, "table_schema", name->parts[1], name->quoted[1]);
    else
        buffer_add_text(sql, "table_schema = DATABASE()");
    buffer_add_text(sql, " AND ");
    add_name_match(sql, "table_name", name->parts[0], name->quoted[0]);
    buffer_add_text(sql, " ORDER BY ");
    add_name_match(sql, "table_name", name->parts[0], true);
    buffer_add_text(sql, " DESC LIMIT 1");
    MYSQL_RES *result = my_query(&connection->session, buffer_string(sql), err);
    if (!result)
        return false;
    MYSQL_ROW row = mysql_fetch_row(result);
    bool found = row != NULL;
    if (found) {
        table->schema = arena_string(&table->arena, row[0]);
        table->name = arena_string(&table->arena, row[1]);
    } else {
        error_write(err, ERROR_USAGE, "there is no table %s", name->text);
        error_write_remedy(err,
                           "Correct the name, give its database, or name its source or target in `from`");
    }
    mysql_free_result(result);
    return found;
}

static const Table *describe(LookupConnection *connection, const Pattern *name, Error *err)
{
    Table *table = table_new();
    table->engine = "mysql";
    const MyColumns *columns =
        find_table(connection, name, table, err) ? columns_of(connection, table, true, err) : NULL;
    if (!columns) {
        table_release(table);
        return NULL;
    }
    for (size_t i = 0; i < columns->count; i++)
        ARRAY_PUSH(table->columns, model_of(&columns->items[i], &table->arena));
    return table;
}

static const char *select_sql(Buffer *sql, const Table *wanted, const MyColumn *const *stored,
                              const Cell *values)
{
    sql->size = 0;
    for (size_t i = wanted->key.count; i < wanted->columns.count; i++) {
        buffer_add_text(sql, sql->size ? ", " : "SELECT ");
        my_add_selected(sql, stored[i], &wanted->columns.items[i]);
    }
    buffer_add_text(sql, " FROM ");
    my_add_qualified(sql, wanted->schema, wanted->name);
    for (size_t i = 0; i < wanted->key.count; i++) {
        buffer_format(sql, "%s t.%s = ", i ? " AND" : " t WHERE", stored[i]->quoted);
        my_add_value(sql, stored[i], &wanted->columns.items[i], values[i]);
    }
    buffer_add_text(sql, " LIMIT 2");
    return buffer_string(sql);
}

static const Cell *first_row(MYSQL_RES *result, const Table *wanted, const MyColumn *const *stored,
                             Arena *arena)
{
    MYSQL_ROW row = mysql_fetch_row(result);
    size_t first = wanted->key.count, count = wanted->columns.count - first;
    Cell *cells = arena_zero(arena, count, sizeof *cells);
    for (size_t i = 0; i < count; i++)
        cells[i] = my_read_value(stored[first + i], &wanted->columns.items[first + i],
                                 (Slice){row[i], mysql_fetch_lengths(result)[i]}, arena);
    return cells_copy(arena, cells, count);
}

static bool read_row(LookupConnection *connection, const Table *wanted, const Cell *values, Arena *arena,
                     const Cell **row, bool *several, Error *err)
{
    const MyColumns *columns = columns_of(connection, wanted, false, err);
    if (!columns)
        return false;
    const MyColumn **stored = (const MyColumn **)arena_zero(arena, wanted->columns.count, sizeof(MyColumn *));
    for (size_t i = 0; i < wanted->columns.count; i++)
        if (!(stored[i] = my_find_column(*columns, wanted->columns.items[i].name)))
            return error_set(err, ERROR_TRANSIENT, "table %s has just been altered",
                             table_label(wanted).text);
    MYSQL_RES *result =
        my_query(&connection->session, select_sql(&connection->sql, wanted, stored, values), err);
    if (!result)
        return false;
    /* The server takes text that is no number for 0, and only warns of it. */
    size_t found = mysql_warning_count(connection->session.conn) ? 0 : mysql_num_rows(result);
    *row = found ? first_row(result, wanted, stored, arena) : NULL;
    *several = found > 1;
    mysql_free_result(result);
    return true;
}

const LookupConnector mysql_lookup = {open_connection, close_connection, describe, read_row};
