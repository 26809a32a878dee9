#include "connectors/postgres/source/scanner.h"

#include "connectors/postgres/source/evolve.h"
#include "connectors/postgres/source/snapshot.h"

#include <inttypes.h>

struct Scanner {
    PgOptions options;
    PgSession session;
    PgDescription description; /* of the table last read */
    Buffer sql;
    Arena arena; /* for one scan */
};

Scanner *pg_scanner_open(const SourceSettings *settings, uint64_t log_id, const Stop *stop, Error *err)
{
    Scanner *scanner = NEW(Scanner);
    if (pg_options_read(settings, log_id, &scanner->options, err) &&
        pg_connect_catalog(&scanner->session, settings->url, stop, err))
        return scanner;
    pg_scanner_close(scanner);
    return NULL;
}

void pg_scanner_close(Scanner *scanner)
{
    pg_close(&scanner->session);
    pg_description_free(&scanner->description);
    buffer_free(&scanner->sql);
    arena_free(&scanner->arena);
    free(scanner);
}

/* Publishing does not wait for open writers, whose rows could miss both the stream and a snapshot. */
static const char old_writers_sql[] =
    "SELECT CASE WHEN pg_snapshot_xmin(pg_current_snapshot()) > $2::xid8 THEN false ELSE EXISTS ("
    " WITH locks AS MATERIALIZED (SELECT * FROM pg_locks WHERE granted)"
    " SELECT FROM locks t JOIN locks x USING (virtualtransaction)"
    " WHERE t.mode = 'RowExclusiveLock' AND coalesce(pg_partition_root(t.relation), t.relation) = $1::oid"
    "  AND t.database = (SELECT oid FROM pg_database WHERE datname = current_database())"
    "  AND x.locktype = 'transactionid' AND age(x.transactionid) > age($2::xid8::xid)) END";

static bool has_old_writers(Scanner *self, const PgTableNotes *notes, bool *found, Error *err)
{
    *found = false;
    if (!notes->first_xid)
        return true;
    PGresult *row = pg_query(&self->session, old_writers_sql,
                             PG_PARAMS(arena_format(&self->arena, "%u", notes->oid),
                                       arena_format(&self->arena, "%" PRIu64, notes->first_xid)),
                             err);
    if (!row)
        return false;
    *found = pg_true(row, 0, 0);
    PQclear(row);
    return true;
}

static void add_table(Buffer *sql, const Table *table, const PgTableNotes *notes)
{
    buffer_add_text(sql, notes->partitioned ? " " : " ONLY ");
    pg_add_qualified(sql, table->schema, table->name);
}

/* The lock comes before the snapshot, which would otherwise see a rewritten table as empty. */
static bool begin(Scanner *self, const Table *table, const PgTableNotes *notes, bool *postponed, Error *err)
{
    char sqlstate[6];
    self->sql.size = 0;
    buffer_add_text(&self->sql, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; LOCK TABLE");
    add_table(&self->sql, table, notes);
    buffer_add_text(&self->sql, " IN ACCESS SHARE MODE");
    bool locked = pg_try(&self->session, buffer_string(&self->sql), sqlstate, err);
    *postponed = text_equal(sqlstate, "55P03") || pg_name_is_gone(sqlstate);
    return locked || *postponed;
}

static bool check_definition(Scanner *self, const Table *table, uint32_t oid, bool *postponed, Error *err)
{
    PgDescription *description = &self->description;
    PgListing listing;
    if (!pg_list_tables(&self->session, &self->options, oid, &self->arena, &listing, err))
        return false;
    if (!description->table || !listing.count ||
        !text_equal(listing.items[0].fingerprint, description->notes.fingerprint)) {
        pg_description_free(description);
        if (!pg_describe(&self->session, &self->options, oid, table, description, err))
            return false;
    }
    Table *now = description->table ? pg_evolve(table, description, 0) : NULL;
    *postponed = !now || !table_same_definition(now, table);
    table_release(now);
    return true;
}

static const Column *key_column(const Table *table, size_t place)
{
    return &table->columns.items[table->key.items[place]];
}

static void add_key_names(Buffer *sql, const Table *table)
{
    for (size_t i = 0; i < table->key.count; i++) {
        buffer_add_text(sql, i ? ", " : "");
        pg_add_name(sql, key_column(table, i)->name);
    }
}

static void add_key_value(Buffer *sql, const Table *table, size_t place, const Cell *row)
{
    pg_add_literal(sql, cell_slice(row[table->key.items[place]]));
    buffer_format(sql, "::%s", key_column(table, place)->native_type);
}

/* With the index's own operator: a type of an extension could otherwise be compared as another. */
static void add_comparison(Scanner *self, const Table *table, size_t place, const char *sign, const Cell *row)
{
    pg_add_name(&self->sql, key_column(table, place)->name);
    buffer_add_text(&self->sql, " OPERATOR(");
    pg_add_name(&self->sql, self->description.key_operators[place]);
    buffer_format(&self->sql, ".%s) ", sign);
    add_key_value(&self->sql, table, place, row);
}

/* The key's first `count` columns equal the row's, and the last of them compares by `sign`. */
static void add_prefix(Scanner *self, const Table *table, size_t count, const char *sign, const Cell *row)
{
    for (size_t i = 0; i < count; i++) {
        buffer_add_text(&self->sql, i ? " AND " : "");
        add_comparison(self, table, i, i + 1 == count ? sign : "=", row);
    }
}

static void add_after(Scanner *self, const Table *table, const Cell *row)
{
    Buffer *sql = &self->sql;
    bool built_in = true;
    for (size_t i = 0; i < table->key.count; i++)
        built_in &= text_equal(self->description.key_operators[i], "pg_catalog");
    if (built_in) {
        buffer_add_byte(sql, '(');
        add_key_names(sql, table);
        for (size_t i = 0; i < table->key.count; i++) {
            buffer_add_text(sql, i ? ", " : ") > (");
            add_key_value(sql, table, i, row);
        }
    } else {
        add_comparison(self, table, 0, ">=", row);
        for (size_t count = 1; count <= table->key.count; count++) {
            buffer_add_text(sql, count == 1 ? " AND (" : " OR ");
            add_prefix(self, table, count, ">", row);
        }
    }
    buffer_add_byte(sql, ')');
}

static bool write_query(Scanner *self, const ScanRequest *request, const PgTableNotes *notes, Cell *row)
{
    const Table *table = request->table;
    Buffer *sql = &self->sql;
    bool readable = true;
    buffer_set(sql, slice_of("COPY (SELECT "));
    for (size_t i = 0; i < table->columns.count; i++) {
        buffer_add_text(sql, i ? ", " : "");
        pg_add_name(sql, table->columns.items[i].name);
    }
    buffer_add_text(sql, " FROM");
    add_table(sql, table, notes);
    if (request->keys) {
        buffer_add_text(sql, " WHERE false");
        for (size_t i = 0; i < request->key_count && (readable = key_decode(table, request->keys[i], row));
             i++) {
            buffer_add_text(sql, " OR ");
            add_prefix(self, table, table->key.count, "=", row);
        }
    } else if (request->after.size && (readable = key_decode(table, request->after, row))) {
        buffer_add_text(sql, " WHERE ");
        add_after(self, table, row);
    }
    if (request->limit) {
        buffer_add_text(sql, " ORDER BY ");
        add_key_names(sql, table);
        buffer_format(sql, " LIMIT %" PRIu64, request->limit);
    }
    buffer_add_text(sql, ") TO STDOUT");
    return readable;
}

static bool copy_rows(Scanner *self, const ScanRequest *request, const PgTableNotes *notes, Error *err)
{
    size_t count = request->table->columns.count;
    Cell *row = arena_zero(&self->arena, count + 1, sizeof *row);
    if (!write_query(self, request, notes, row))
        return error_set(err, ERROR_PERMANENT, "the table's key has changed");
    bool ok = pg_run(&self->session, buffer_string(&self->sql), PG_NO_PARAMS, err);
    char *line = NULL;
    size_t size = 0;
    while (ok && (ok = pg_copy_get(&self->session, &line, &size, err)) && line) {
        ok = pg_copy_split(line, size, row, count, err) && request->visit(request->context, row, err);
        PQfreemem(line);
    }
    return ok;
}

bool pg_scan(Scanner *scanner, const ScanRequest *request, ScanResult *result, Error *err)
{
    arena_reset(&scanner->arena);
    PgSession *session = &scanner->session;
    PgTableNotes notes = pg_notes_of(request->table, &scanner->arena);
    bool *postponed = &result->postponed;
    if (!has_old_writers(scanner, &notes, postponed, err))
        return false;
    if (*postponed)
        return true;
    uint64_t bound = 0;
    bool ok = begin(scanner, request->table, &notes, postponed, err) &&
              (*postponed || check_definition(scanner, request->table, notes.oid, postponed, err)) &&
              (*postponed || (pg_take_snapshot(session, &result->snapshot, err) &&
                              copy_rows(scanner, request, &notes, err))) &&
              pg_run(session, "ROLLBACK", PG_NO_PARAMS, err) &&
              (*postponed || scanner->options.settings->refresh_only || pg_take_bound(session, &bound, err));
    result->bound.size = 0;
    encode_number(&result->bound, bound);
    return ok;
}
