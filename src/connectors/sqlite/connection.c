/* The connection to the file, and its errors. */
#include "base/file.h"
#include "connectors/sqlite/dialect.h"

enum { BUSY_TRIES = 2000, STEPS_BETWEEN_STOP_CHECKS = 100000 };

static const Micros busy_pause = 5 * MILLISECOND;

bool sqlite_error(SqliteTarget *target, Error *err)
{
    const char *cause = sqlite3_errmsg(target->db);
    int code = sqlite3_extended_errcode(target->db);
    switch (code & 0xff) {
    case SQLITE_CONSTRAINT:
    case SQLITE_MISMATCH:
    case SQLITE_TOOBIG:
        return error_set(err, ERROR_DATA, "%s", cause);
    case SQLITE_INTERRUPT:
    case SQLITE_BUSY:
    case SQLITE_LOCKED:
    case SQLITE_PROTOCOL:
        if (!stop_check(target->stop, err))
            return false;
        error_set(err, ERROR_TRANSIENT, "%s: %s", target->path, cause);
        return error_remedy(err, "End the transaction that another program has open in that file");
    case SQLITE_FULL:
    case SQLITE_IOERR:
        error_set(err, code == SQLITE_IOERR_FSYNC ? ERROR_PERMANENT : ERROR_TRANSIENT, "%s: %s", target->path,
                  cause);
        return error_remedy(err, "Check that disk, and free some space if it is full. Nothing is lost");
    case SQLITE_CANTOPEN:
    case SQLITE_READONLY:
    case SQLITE_PERM:
        error_set(err, ERROR_PERMANENT, "%s: %s", target->path, cause);
        return error_remedy(err, "Check that its directory exists, and that this user may write both");
    case SQLITE_NOTADB:
    case SQLITE_CORRUPT:
        error_set(err, ERROR_PERMANENT, "%s: %s", target->path, cause);
        return error_remedy(err, "Correct the URL, or move that file away to start with a new one");
    default:
        return error_set(err, ERROR_PERMANENT, "%s", cause);
    }
}

static int wait_while_busy(void *context, int tries)
{
    return tries < BUSY_TRIES && stop_sleep(((SqliteTarget *)context)->stop, busy_pause);
}

static int interrupt_at_stop(void *context)
{
    return stop_requested(((SqliteTarget *)context)->stop);
}

bool sqlite_connect(SqliteTarget *target, Error *err)
{
    bool read_only = target->base.read_only;
    /* A file that is not there yet reads like an empty one. */
    const char *path = read_only && !file_exists(target->path) ? ":memory:" : target->path;
    int flags = read_only ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE;
    if (sqlite3_open_v2(path, &target->db, flags | SQLITE_OPEN_NOMUTEX, NULL) != SQLITE_OK)
        return sqlite_error(target, err);
    sqlite3_busy_handler(target->db, wait_while_busy, target);
    sqlite3_progress_handler(target->db, STEPS_BETWEEN_STOP_CHECKS, interrupt_at_stop, target);
    /* Otherwise the name of a column that has gone would be read as a string. */
    sqlite3_db_config(target->db, SQLITE_DBCONFIG_DQS_DML, 0, NULL);
    return sqlite_run(target,
                      "PRAGMA synchronous = FULL; PRAGMA foreign_keys = OFF; PRAGMA cache_size = -8192;"
                      "PRAGMA journal_size_limit = 67108864; SELECT count(*) FROM sqlite_master",
                      err);
}

bool sqlite_run(SqliteTarget *target, const char *sql, Error *err)
{
    return sqlite3_exec(target->db, sql, NULL, NULL, NULL) == SQLITE_OK || sqlite_error(target, err);
}

sqlite3_stmt *sqlite_prepare(SqliteTarget *target, const char *sql, const char *const *texts, Error *err)
{
    sqlite3_stmt *statement = NULL;
    bool ok = sqlite3_prepare_v2(target->db, sql, -1, &statement, NULL) == SQLITE_OK;
    for (int i = 0; ok && texts && texts[i]; i++)
        ok = sqlite3_bind_text(statement, i + 1, texts[i], -1, SQLITE_STATIC) == SQLITE_OK;
    if (ok)
        return statement;
    sqlite_error(target, err);
    sqlite3_finalize(statement);
    return NULL;
}

bool sqlite_next(SqliteTarget *target, sqlite3_stmt *statement, bool *ok, Error *err)
{
    if (!*ok)
        return false;
    int code = sqlite3_step(statement);
    *ok = code == SQLITE_ROW || code == SQLITE_DONE || sqlite_error(target, err);
    return code == SQLITE_ROW;
}

bool sqlite_finish(SqliteTarget *target, sqlite3_stmt *statement, Error *err)
{
    bool ok = statement != NULL;
    while (sqlite_next(target, statement, &ok, err))
        continue;
    sqlite3_finalize(statement);
    return ok;
}

const char *sqlite_text(sqlite3_stmt *statement, int column)
{
    const unsigned char *text = sqlite3_column_text(statement, column);
    return text ? (const char *)text : "";
}
