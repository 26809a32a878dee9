#include "capture/row_store.h"

#include "base/spill_db.h"

static const char schema[] =
    "CREATE TABLE kept (id, key, cells, copies, PRIMARY KEY (id, key)) WITHOUT ROWID";

typedef enum { PUT, GET, RANGE, LESSEN, REMOVE, EMPTY, QUERY_COUNT } Query;

/* ?1 is the table's id, and ?2 a key. */
static const char *const queries[QUERY_COUNT + 1] = {
    [PUT] = ("INSERT INTO kept VALUES (?1, ?2, ?3, 1)"
             " ON CONFLICT DO UPDATE SET cells = ?3, copies = copies + (?3 IS NULL)"),
    [GET] = "SELECT coalesce(cells, key), copies FROM kept WHERE id = ?1 AND key = ?2",
    [RANGE] =
        "SELECT coalesce(cells, key), copies FROM kept WHERE id = ?1 AND key > ?2 ORDER BY key LIMIT ?3",
    [LESSEN] = "UPDATE kept SET copies = copies - 1 WHERE id = ?1 AND key = ?2 AND copies > 1",
    [REMOVE] = "DELETE FROM kept WHERE id = ?1 AND key = ?2",
    [EMPTY] = "DELETE FROM kept WHERE id = ?1 AND key >= ?2",
};

struct RowStore {
    SpillDb *db;
    Buffer key, cells;
    Arena arena;
};

RowStore *row_store_open(const char *directory, Error *err)
{
    SpillDb *db = spill_db_open(directory, schema, queries, err);
    if (!db)
        return NULL;
    RowStore *self = NEW(RowStore);
    self->db = db;
    return self;
}

void row_store_close(RowStore *store)
{
    if (!store)
        return;
    spill_db_close(store->db);
    buffer_free(&store->key);
    buffer_free(&store->cells);
    arena_free(&store->arena);
    free(store);
}

static sqlite3_stmt *start(RowStore *self, Query query, const Table *table, Slice key)
{
    sqlite3_stmt *statement = spill_db_query(self->db, query);
    sqlite3_bind_int64(statement, 1, table->id);
    sqlite3_bind_blob64(statement, 2, key.size ? key.data : "", key.size, SQLITE_STATIC);
    return statement;
}

static bool execute(RowStore *self, sqlite3_stmt *statement, Error *err)
{
    return spill_db_step(self->db, statement, NULL, err);
}

static bool visit_rows(RowStore *self, sqlite3_stmt *statement, const ScanRequest *request, Error *err)
{
    size_t width = request->table->columns.count;
    Cell *row = mem_zero(width + 1, sizeof *row);
    bool ok = true, has_row = false;
    while (ok && (ok = spill_db_step(self->db, statement, &has_row, err)) && has_row) {
        const char *cells = sqlite3_column_blob(statement, 0);
        Decoder in = decoder_of((Slice){cells, (size_t)sqlite3_column_bytes(statement, 0)});
        for (size_t i = 0; i < width; i++)
            row[i] = decode_cell(&in);
        for (int64_t copies = sqlite3_column_int64(statement, 1); ok && copies > 0; copies--)
            ok = request->visit(request->context, row, err);
    }
    sqlite3_reset(statement);
    free(row);
    return ok;
}

bool row_store_scan(RowStore *store, const ScanRequest *request, Error *err)
{
    if (!request->keys) {
        sqlite3_stmt *range = start(store, RANGE, request->table, request->after);
        sqlite3_bind_int64(range, 3, request->limit ? (int64_t)request->limit : -1);
        return visit_rows(store, range, request, err);
    }
    for (size_t i = 0; i < request->key_count; i++)
        if (!visit_rows(store, start(store, GET, request->table, request->keys[i]), request, err))
            return false;
    return true;
}

static Slice key_of(RowStore *self, const Table *table, const Cell *row)
{
    self->key.size = 0;
    key_encode(table, row, &self->key);
    return buffer_slice(&self->key);
}

/* A keyless row is its own key, and is kept as that alone. */
static bool put(RowStore *self, const Table *table, const Cell *row, Error *err)
{
    sqlite3_stmt *statement = start(self, PUT, table, key_of(self, table, row));
    self->cells.size = 0;
    for (size_t i = 0; table->key.count && i < table->columns.count; i++)
        encode_cell(&self->cells, row[i]);
    Slice cells = {self->cells.size ? self->cells.data : NULL, self->cells.size};
    return spill_db_bind(self->db, statement, 3, cells, err) && execute(self, statement, err);
}

static bool remove_row(RowStore *self, const Table *table, const Cell *row, Error *err)
{
    Slice key = key_of(self, table, row);
    if (!table->key.count && !execute(self, start(self, LESSEN, table, key), err))
        return false;
    return (!table->key.count && spill_db_changed(self->db)) ||
           execute(self, start(self, REMOVE, table, key), err);
}

typedef struct {
    Arena *arena;
    Cell *cells;
    size_t width;
} Completion;

static bool complete_row(void *context, const Cell *kept, Error *err)
{
    (void)err;
    Completion *row = context;
    for (size_t i = 0; i < row->width; i++)
        if (row->cells[i].state == CELL_ABSENT)
            row->cells[i] = *cells_copy(row->arena, &kept[i], 1);
    return true;
}

/* A source may check its keys only at the end of a statement, and so give one to two rows for a moment. */
static bool check_key_is_free(RowStore *self, const Change *change, Error *err)
{
    sqlite3_stmt *get = start(self, GET, change->table, key_of(self, change->table, change->after));
    bool is_taken = false;
    bool ok = spill_db_step(self->db, get, &is_taken, err);
    sqlite3_reset(get);
    if (!is_taken)
        return ok;
    return error_set(err, ERROR_GAP, "a later change gives the key %s to a second row",
                     key_label(change->table, change->after).text);
}

static bool update(RowStore *self, const Change *change, Error *err)
{
    const Table *table = change->table;
    arena_reset(&self->arena);
    Completion row = {&self->arena, cells_copy(&self->arena, change->after, table->columns.count),
                      table->columns.count};
    Slice key = key_of(self, table, change_old_row(change));
    ScanRequest old = {.table = table, .keys = &key, .key_count = 1, .visit = complete_row, .context = &row};
    if (!cells_complete(row.cells, row.width) && !row_store_scan(self, &old, err))
        return false;
    if (!cells_complete(row.cells, row.width))
        return error_set(err, ERROR_GAP, "it lacks the row %s, which a later change updates",
                         key_label(table, change_old_row(change)).text);
    if (!remove_row(self, table, change_old_row(change), err))
        return false;
    bool moves = table->key.count && spill_db_changed(self->db) && change_moves_key(change);
    return (!moves || check_key_is_free(self, change, err)) && put(self, table, row.cells, err);
}

bool row_store_apply(RowStore *store, const Change *change, Error *err)
{
    switch (change->op) {
    case OP_UPDATE:
        return update(store, change, err);
    case OP_DELETE:
        return remove_row(store, change->table, change->before, err);
    case OP_TRUNCATE:
        return execute(store, start(store, EMPTY, change->table, (Slice){0}), err);
    default:
        return put(store, change->table, change->after, err);
    }
}
