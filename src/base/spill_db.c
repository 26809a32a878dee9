#include "base/spill_db.h"

#include "base/file.h"

#include <inttypes.h>
#include <sys/stat.h>

struct SpillDb {
    char *directory;
    sqlite3 *database;
    ARRAY(sqlite3_stmt *) statements;
};

static bool failed(const SpillDb *self, Error *err)
{
    bool full = sqlite3_errcode(self->database) == SQLITE_FULL;
    error_write(err, full ? ERROR_TRANSIENT : ERROR_PERMANENT, "cannot keep a table's rows in %s: %s",
                self->directory, sqlite3_errmsg(self->database));
    return full && error_remedy(err, "Make room there for a copy of the table");
}

SpillDb *spill_db_open(const char *directory, const char *schema, const char *const *queries, Error *err)
{
    SpillDb *self = NEW(SpillDb);
    self->directory = mem_string(directory);
    char *path = mem_format("%s/rows-%016" PRIx64 ".tmp", directory, random_id());
    mknod(path, S_IFREG | 0600, 0); /* SQLite would let others read it, and reports any failure below */
    bool ok = sqlite3_open(path, &self->database) == SQLITE_OK &&
              sqlite3_exec(self->database,
                           "PRAGMA page_size = 16384; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;"
                           "PRAGMA cache_size = -16384; BEGIN",
                           NULL, NULL, NULL) == SQLITE_OK &&
              sqlite3_exec(self->database, schema, NULL, NULL, NULL) == SQLITE_OK;
    for (; ok && *queries; queries++) {
        sqlite3_stmt *statement = NULL;
        ok = sqlite3_prepare_v2(self->database, *queries, -1, &statement, NULL) == SQLITE_OK;
        ARRAY_PUSH(self->statements, statement);
    }
    ok = file_remove(path, err) && (ok || failed(self, err));
    free(path);
    if (ok)
        return self;
    spill_db_close(self);
    return NULL;
}

void spill_db_close(SpillDb *db)
{
    if (!db)
        return;
    for (size_t i = 0; i < db->statements.count; i++)
        sqlite3_finalize(db->statements.items[i]);
    ARRAY_FREE(db->statements);
    sqlite3_close(db->database);
    free(db->directory);
    free(db);
}

sqlite3_stmt *spill_db_query(SpillDb *db, size_t index)
{
    sqlite3_reset(db->statements.items[index]);
    return db->statements.items[index];
}

bool spill_db_bind(SpillDb *db, sqlite3_stmt *statement, int place, Slice bytes, Error *err)
{
    return sqlite3_bind_blob64(statement, place, bytes.data, bytes.size, SQLITE_STATIC) == SQLITE_OK ||
           error_set(err, ERROR_PERMANENT, "cannot keep a row of %zu bytes in %s", bytes.size, db->directory);
}

bool spill_db_step(SpillDb *db, sqlite3_stmt *statement, bool *has_row, Error *err)
{
    int status = sqlite3_step(statement);
    if (has_row)
        *has_row = status == SQLITE_ROW;
    return status == SQLITE_ROW || status == SQLITE_DONE || failed(db, err);
}

bool spill_db_changed(const SpillDb *db)
{
    return sqlite3_changes(db->database) > 0;
}
