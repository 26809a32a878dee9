#include "model/net_rows.h"

#include "base/spill_db.h"

#include <xxhash.h>

/* A changed row's key in the snapshot, its present key, and its cells. The first is NULL for a new row, and
 * the others for a deleted one. Keyless rows may be alike, and then any of them will do. */
static const char schema[] = "CREATE TABLE net (id INTEGER PRIMARY KEY, was, now, cells);"
                             "CREATE INDEX by_was ON net (was) WHERE was IS NOT NULL;"
                             "CREATE INDEX by_now ON net (now) WHERE now IS NOT NULL";

typedef enum { FIND_PRESENT, FIND_SNAPSHOT, FIND_NEXT, ADD, CHANGE, REMOVE, EMPTY, QUERY_COUNT } Query;

static const char *const queries[QUERY_COUNT + 1] = {
    [FIND_PRESENT] = "SELECT id, cells FROM net WHERE now = ?1 LIMIT 1",
    [FIND_SNAPSHOT] = "SELECT id, cells FROM net WHERE was = ?1 LIMIT 1",
    [FIND_NEXT] = "SELECT id, cells FROM net WHERE id > ?1 AND cells IS NOT NULL ORDER BY id LIMIT 1",
    [ADD] = "INSERT INTO net VALUES (NULL, ?1, ?2, ?3)",
    [CHANGE] = "UPDATE net SET now = ?2, cells = ?3 WHERE id = ?1",
    [REMOVE] = "DELETE FROM net WHERE id = ?1",
    [EMPTY] = "DELETE FROM net",
};

struct NetRows {
    SpillDb *db;
    const Table *table;
    uint64_t seed;
    bool truncated;
    int64_t last_new;
    Buffer encoded; /* of the key or the cells that are being bound */
    Buffer found;   /* what `cells` borrows */
    Cell *cells;
};

typedef struct {
    int64_t id;  /* 0 if there is no such row */
    Cell *cells; /* NULL if it is deleted, too; absent where no change has set them */
} Found;

NetRows *net_rows_open(const char *directory, const Table *table, Error *err)
{
    SpillDb *db = spill_db_open(directory, schema, queries, err);
    if (!db)
        return NULL;
    NetRows *net = NEW(NetRows);
    *net = (NetRows){db, table, random_id(), .cells = mem_zero(table->columns.count + 1, sizeof(Cell))};
    return net;
}

void net_rows_close(NetRows *net)
{
    if (!net)
        return;
    spill_db_close(net->db);
    buffer_free(&net->encoded);
    buffer_free(&net->found);
    free(net->cells);
    free(net);
}

/* As a hash, since a keyless row is its own key and may be huge. */
static void bind_key(NetRows *net, sqlite3_stmt *statement, int place, const Cell *row)
{
    if (!row) {
        sqlite3_bind_null(statement, place);
        return;
    }
    net->encoded.size = 0;
    key_encode(net->table, row, &net->encoded);
    XXH128_hash_t hash = XXH3_128bits_withSeed(net->encoded.data, net->encoded.size, net->seed);
    sqlite3_bind_blob(statement, place, &hash, sizeof hash, SQLITE_TRANSIENT);
}

static bool find(NetRows *net, sqlite3_stmt *statement, Found *found, Error *err)
{
    bool has_row = false;
    *found = (Found){0};
    if (!spill_db_step(net->db, statement, &has_row, err))
        return false;
    if (has_row)
        found->id = sqlite3_column_int64(statement, 0);
    if (has_row && sqlite3_column_type(statement, 1) != SQLITE_NULL) {
        const char *bytes = sqlite3_column_blob(statement, 1);
        net->found.size = 0;
        buffer_add(&net->found, bytes, (size_t)sqlite3_column_bytes(statement, 1));
        Decoder in = decoder_of(buffer_slice(&net->found));
        for (size_t i = 0; i < net->table->columns.count; i++)
            net->cells[i] = decode_cell(&in);
        found->cells = net->cells;
    }
    sqlite3_reset(statement);
    return true;
}

static bool find_by_key(NetRows *net, Query query, const Cell *row, Found *found, Error *err)
{
    sqlite3_stmt *statement = spill_db_query(net->db, query);
    bind_key(net, statement, 1, row);
    return find(net, statement, found, err);
}

/* An update leaves out large values that it did not change. A keyless row's old values are all there. */
static const Cell *row_after(NetRows *net, const Change *change, const Cell *kept)
{
    const Cell *earlier = kept || net->table->key.count ? kept : change->before;
    for (size_t i = 0; i < net->table->columns.count; i++)
        net->cells[i] = change->after[i].state == CELL_ABSENT && earlier ? earlier[i] : change->after[i];
    return net->cells;
}

bool net_rows_add(NetRows *net, const Change *change, Error *err)
{
    if (change->op == OP_TRUNCATE) {
        net->truncated = true;
        return spill_db_step(net->db, spill_db_query(net->db, EMPTY), NULL, err);
    }
    const Cell *old = change->op == OP_INSERT ? NULL : change_old_row(change);
    Found changed = {0};
    if (change->op != OP_INSERT && !find_by_key(net, FIND_PRESENT, old, &changed, err))
        return false;
    sqlite3_stmt *statement = spill_db_query(net->db, changed.id ? CHANGE : ADD);
    if (changed.id)
        sqlite3_bind_int64(statement, 1, changed.id);
    else
        bind_key(net, statement, 1, old);
    const Cell *row = change->after ? row_after(net, change, changed.cells) : NULL;
    bind_key(net, statement, 2, row);
    net->encoded.size = 0;
    for (size_t i = 0; row && i < net->table->columns.count; i++)
        encode_cell(&net->encoded, row[i]);
    Slice cells = {row ? buffer_string(&net->encoded) : NULL, net->encoded.size};
    return spill_db_bind(net->db, statement, 3, cells, err) && spill_db_step(net->db, statement, NULL, err);
}

bool net_rows_update(NetRows *net, const Cell **row, Error *err)
{
    Found changed;
    if (net->truncated) {
        *row = NULL;
        return true;
    }
    if (!find_by_key(net, FIND_SNAPSHOT, *row, &changed, err))
        return false;
    if (!changed.id)
        return true;
    for (size_t i = 0; changed.cells && i < net->table->columns.count; i++)
        if (changed.cells[i].state == CELL_ABSENT)
            changed.cells[i] = (*row)[i];
    *row = changed.cells;
    sqlite3_stmt *statement = spill_db_query(net->db, REMOVE);
    sqlite3_bind_int64(statement, 1, changed.id);
    return spill_db_step(net->db, statement, NULL, err);
}

bool net_rows_next_new(NetRows *net, const Cell **row, Error *err)
{
    Found next;
    sqlite3_stmt *statement = spill_db_query(net->db, FIND_NEXT);
    sqlite3_bind_int64(statement, 1, net->last_new);
    if (!find(net, statement, &next, err))
        return false;
    /* Once none is left, later calls need not search the deleted rows again. */
    net->last_new = next.id ? next.id : INT64_MAX;
    *row = next.cells;
    return true;
}
