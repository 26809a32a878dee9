/* A transaction is in the binlog a moment before snapshots see it, and in gtid_executed a moment after. */
#include "connectors/mysql/source/snapshot.h"

#include "base/map.h"

#include <strings.h>
#include <time.h>

#define START "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY"

enum { AGREEING_READS = 3, MOST_READS = 30, QUIET_TRIES = 100, QUIET_XA_TRIES = 10, XA_POLLS = 100 };

static bool read_snapshot_place(MySession *session, BinlogPlace *place, Error *err)
{
    MYSQL_RES *rows = my_query(session, "SHOW STATUS LIKE 'binlog\\_snapshot\\_%'", err);
    for (MYSQL_ROW row; rows && (row = mysql_fetch_row(rows));)
        if (strcasecmp(row[0], "binlog_snapshot_file") == 0)
            place->file = binlog_file_number(slice_of(row[1]));
        else if (strcasecmp(row[0], "binlog_snapshot_position") == 0)
            place->offset = strtoull(row[1], NULL, 10);
    mysql_free_result(rows);
    return rows != NULL;
}

/* MariaDB tells the place, but through variables that other sessions' SHOW STATUS can overwrite. */
static bool begin_mariadb(MySession *session, MyPosition *seen, Error *err)
{
    if (!my_run(session, START, err))
        return false;
    for (int reads = 0, agreeing = 0; reads < MOST_READS; reads++) {
        BinlogPlace place = seen->place;
        if (!read_snapshot_place(session, &place, err))
            return false;
        agreeing = place.file == seen->place.file && place.offset == seen->place.offset ? agreeing + 1 : 1;
        seen->place = place;
        if (agreeing == AGREEING_READS)
            return true;
    }
    return error_set(err, ERROR_TRANSIENT, "the server keeps giving different places for one snapshot");
}

/* Returns how many of the prepared XA transactions were in `waiting`, or all if it is the first look, and
 * leaves only those in it. */
static size_t keep_still_prepared(MYSQL_RES *prepared, bool is_first, Map *waiting)
{
    enum { XID = 3 };
    Map still = {0};
    for (MYSQL_ROW row; (row = mysql_fetch_row(prepared));)
        if (is_first || map_get(waiting, slice_of(row[XID])))
            map_put(&still, slice_of(row[XID]), waiting);
    map_free(waiting);
    *waiting = still;
    return still.entries.count;
}

/* MariaDB counts an XA COMMIT into a snapshot's place before snapshots see it. Until they do it is listed as
 * prepared, like one that nobody is committing, for which the wait runs out. */
static bool await_xa_commits(MySession *session, Error *err)
{
    Map waiting = {0};
    bool ok = true;
    for (int polls = 0; polls < XA_POLLS; polls++) {
        MYSQL_RES *prepared = my_query(session, "XA RECOVER FORMAT = 'SQL'", err);
        ok = prepared != NULL;
        bool any = ok && keep_still_prepared(prepared, polls == 0, &waiting) > 0;
        mysql_free_result(prepared);
        if (!any)
            break;
        nanosleep(&(struct timespec){.tv_nsec = 2 * MILLISECOND * 1000}, NULL);
    }
    map_free(&waiting);
    return ok;
}

static bool count_xa_commits(MySession *session, uint64_t *count, Error *err)
{
    MYSQL_RES *rows = my_query(session, "SHOW GLOBAL STATUS LIKE 'Com\\_xa\\_commit'", err);
    MYSQL_ROW row = rows ? mysql_fetch_row(rows) : NULL;
    *count = row ? strtoull(row[1], NULL, 10) : 0;
    mysql_free_result(rows);
    return rows != NULL;
}

/* The snapshot's own place is exact if no XA COMMIT was under way when it began. */
static bool try_moment_without_xa(MySession *session, MyPosition *seen, bool *is_quiet, Error *err)
{
    uint64_t before = 0, after = 0;
    bool ok = count_xa_commits(session, &before, err) && await_xa_commits(session, err) &&
              begin_mariadb(session, seen, err) && count_xa_commits(session, &after, err);
    *is_quiet = before == after;
    return ok;
}

static bool read_progress(MySession *session, const MyServer *server, MyPosition *progress, Error *err)
{
    return server->has_gtids ? my_executed(session, &progress->gtids, err)
                             : my_binlog_end(session, server, &progress->place, err);
}

static bool is_committing(MySession *session, const MyServer *server, bool *committing, Error *err)
{
    MYSQL_RES *rows =
        my_query(session,
                 server->has_gtids ? "SELECT '', @@global.gtid_owned <> ''"
                                   : "SHOW GLOBAL STATUS LIKE 'Ongoing\\_anonymous\\_transaction\\_count'",
                 err);
    MYSQL_ROW row = rows ? mysql_fetch_row(rows) : NULL;
    *committing = !row || !text_equal(row[1], "0");
    mysql_free_result(rows);
    return rows != NULL;
}

static bool try_quiet_moment(MySession *session, const MyServer *server, bool exact, MyPosition *seen,
                             bool *is_quiet, Error *err)
{
    MyPosition after = {.place = seen->place};
    bool before_start = false, after_start = false;
    bool ok = read_progress(session, server, seen, err) &&
              (server->has_gtids || is_committing(session, server, &before_start, err)) &&
              my_run(session, START, err) &&
              (!exact || ((!server->has_gtids || is_committing(session, server, &after_start, err)) &&
                          read_progress(session, server, &after, err)));
    *is_quiet =
        !before_start && !after_start &&
        (!exact || (gtid_set_covers(&seen->gtids, &after.gtids) && !place_before(seen->place, after.place)));
    ARRAY_FREE(after.gtids);
    return ok;
}

/* Writers of this one table wait for two round trips. */
static bool begin_under_lock(MySession *session, const MyOptions *options, const MyServer *server,
                             const Table *table, MyPosition *seen, Error *err)
{
    MySession locker = {0};
    Buffer sql = {0};
    buffer_add_text(&sql, "LOCK TABLES ");
    my_add_qualified(&sql, table->schema, table->name);
    buffer_add_text(&sql, " READ");
    /* A prepared XA transaction of MariaDB may hold only InnoDB's locks, which autocommit would pass by. */
    bool locked =
        my_connect(&locker, options->settings->url, session->stop, err) &&
        my_run(&locker, "SET lock_wait_timeout = 1", err) &&
        (!session->is_mariadb || my_run(&locker, "SET autocommit = 0, innodb_lock_wait_timeout = 1", err)) &&
        my_run(&locker, buffer_string(&sql), err);
    bool ok = locked && (session->is_mariadb
                             ? begin_mariadb(session, seen, err)
                             : read_progress(session, server, seen, err) && my_run(session, START, err));
    my_close(&locker);
    buffer_free(&sql);
    if (locked || err->kind == ERROR_STOPPED)
        return ok;
    err->kind = ERROR_TRANSIENT;
    error_write_context(
        err, "the server never pauses between commits, and the table cannot be locked for a moment");
    return error_remedy(err, "Grant LOCK TABLES on its database%s",
                        table->key.count ? ", or turn gtid_mode on" : "");
}

bool my_begin_snapshot(MySession *session, const MyOptions *options, const MyServer *server,
                       const Table *table, MyPosition *seen, Error *err)
{
    *seen = (MyPosition){.mariadb = session->is_mariadb, .place.server = server->hash};
    if (options->settings->refresh_only)
        return my_run(session, START, err);
    /* The second snapshot sees all that the first one claims to. */
    if (session->is_mariadb && table->key.count)
        return begin_mariadb(session, seen, err) && await_xa_commits(session, err) &&
               my_run(session, START, err);
    seen->has_gtids = server->has_gtids && !session->is_mariadb;
    bool is_quiet = false;
    for (int tries = 0; tries < (session->is_mariadb ? QUIET_XA_TRIES : QUIET_TRIES) && !is_quiet; tries++)
        if (!(session->is_mariadb
                  ? try_moment_without_xa(session, seen, &is_quiet, err)
                  : try_quiet_moment(session, server, table->key.count == 0, seen, &is_quiet, err)))
            return false;
    return is_quiet || begin_under_lock(session, options, server, table, seen, err);
}
