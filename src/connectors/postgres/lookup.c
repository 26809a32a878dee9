#include "connectors/postgres/lookup.h"

#include "connectors/postgres/source/types.h"

struct LookupConnection {
    PgSession session;
    Buffer sql;
};

static void close_connection(LookupConnection *connection)
{
    pg_close(&connection->session);
    buffer_free(&connection->sql);
    free(connection);
}

static LookupConnection *open_connection(const LookupDatabase *database, const Stop *stop, Error *err)
{
    LookupConnection *connection = NEW(LookupConnection);
    /* The lock may be the subscription's own, in its target, and then no wait would end. */
    if (pg_connect(&connection->session, database->url, false, stop, err) &&
        pg_run(&connection->session, "SET default_transaction_read_only = on; SET lock_timeout = '5s'",
               PG_NO_PARAMS, err))
        return connection;
    close_connection(connection);
    return NULL;
}

static const char columns_sql[] =
    "SELECT t.nspname, t.relname, a.attname, a.atttypid, a.atttypmod FROM ("
    "  SELECT c.oid, nspname, relname FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace"
    "  WHERE relkind IN ('r', 'p', 'v', 'm', 'f')"
    "   AND (relname = $1::text OR NOT $2::bool AND lower(relname) = lower($1::text))"
    "   AND CASE WHEN $3::text IS NULL THEN pg_table_is_visible(c.oid)"
    "    ELSE nspname = $3::text OR NOT $4::bool AND lower(nspname) = lower($3::text) END"
    "  ORDER BY relname <> $1::text, nspname <> $3::text, c.oid LIMIT 1) t"
    " JOIN pg_attribute a ON a.attrelid = t.oid AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum";

enum { SCHEMA, TABLE, COLUMN, TYPE, TYPMOD };

static const Table *table_of(LookupConnection *connection, const PGresult *rows, Error *err)
{
    Table *table = table_new();
    table->engine = "postgres";
    table->schema = arena_string(&table->arena, PQgetvalue(rows, 0, SCHEMA));
    table->name = arena_string(&table->arena, PQgetvalue(rows, 0, TABLE));
    PgColumnNote *notes = arena_zero(&table->arena, (size_t)PQntuples(rows), sizeof *notes);
    for (int row = 0; row < PQntuples(rows); row++) {
        Column column = column_blank();
        column.name = arena_string(&table->arena, PQgetvalue(rows, row, COLUMN));
        ARRAY_PUSH(table->columns, column);
        notes[row].type_oid = (uint32_t)pg_number(rows, row, TYPE);
        notes[row].typmod = (int32_t)pg_number(rows, row, TYPMOD);
    }
    if (pg_describe_types(&connection->session, notes, table->columns.items, table->columns.count, table,
                          err))
        return table;
    table_release(table);
    return NULL;
}

static const Table *describe(LookupConnection *connection, const Pattern *name, Error *err)
{
    PGresult *rows = pg_query(
        &connection->session, columns_sql,
        PG_PARAMS(name->parts[0], name->quoted[0] ? "t" : "f", name->parts[1], name->quoted[1] ? "t" : "f"),
        err);
    if (rows && PQntuples(rows) == 0) {
        error_write(err, ERROR_USAGE, "there is no table %s", name->text);
        error_write_remedy(err, "Correct the name, give its schema, or name its database in `from`");
    }
    const Table *table = rows && PQntuples(rows) ? table_of(connection, rows, err) : NULL;
    PQclear(rows);
    return table;
}

static const char *select_sql(Buffer *sql, const Table *wanted)
{
    sql->size = 0;
    for (size_t i = wanted->key.count; i < wanted->columns.count; i++) {
        buffer_add_text(sql, sql->size ? ", " : "SELECT ");
        pg_add_name(sql, wanted->columns.items[i].name);
    }
    buffer_add_text(sql, " FROM ");
    pg_add_qualified(sql, wanted->schema, wanted->name);
    for (size_t i = 0; i < wanted->key.count; i++) {
        const Column *column = &wanted->columns.items[i];
        /* A number too large for the column is then a row that is not there, rather than an error. */
        bool widens = column->type == TYPE_INTEGER && column->precision < 64;
        buffer_add_text(sql, i ? " AND " : " WHERE ");
        pg_add_name(sql, column->name);
        buffer_format(sql, " = $%zu%s", i + 1, widens ? "::bigint" : "");
    }
    buffer_add_text(sql, " LIMIT 2");
    return buffer_string(sql);
}

static const Cell *first_row(const PGresult *rows, Arena *arena)
{
    Cell *cells = arena_zero(arena, (size_t)PQnfields(rows), sizeof *cells);
    for (int i = 0; i < PQnfields(rows); i++)
        cells[i] = PQgetisnull(rows, 0, i) ? NULL_CELL
                                           : cell_of(arena_slice(arena, slice_of(PQgetvalue(rows, 0, i))));
    return cells;
}

static bool read_row(LookupConnection *connection, const Table *wanted, const Cell *values, Arena *arena,
                     const Cell **row, bool *several, Error *err)
{
    const char **texts = (const char **)arena_zero(arena, wanted->key.count, sizeof *texts);
    *row = NULL;
    for (size_t i = 0; i < wanted->key.count; i++) {
        texts[i] = arena_text(arena, cell_slice(values[i]));
        if (strlen(texts[i]) < values[i].size)
            return true; /* no value there holds a NUL */
    }
    PGresult *rows = pg_query(&connection->session, select_sql(&connection->sql, wanted),
                              (PgParams){(int)wanted->key.count, texts}, err);
    if (!rows)
        return false;
    *row = PQntuples(rows) ? first_row(rows, arena) : NULL;
    *several = PQntuples(rows) > 1;
    PQclear(rows);
    return true;
}

const LookupConnector postgres_lookup = {open_connection, close_connection, describe, read_row};
