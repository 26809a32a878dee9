/* The MySQL target's connections, transactions, and relog's own tables. */
#include "connectors/mysql/target.h"

#include "apply/applier.h"
#include "connectors/mysql/target_dialect.h"
#include "model/origin.h"

#include <inttypes.h>
#include <stdio.h>

#define KEY_COLUMNS "subscription varbinary(255) NOT NULL, stream varbinary(1024) NOT NULL"
#define INNODB " ENGINE = InnoDB ROW_FORMAT = DYNAMIC"

static const char *const own_tables[] = {
    "CREATE TABLE IF NOT EXISTS relog_bookmarks (" KEY_COLUMNS
    ", token varchar(64) CHARACTER SET ascii NOT NULL,"
    " moved_at datetime(6), PRIMARY KEY (subscription, stream))" INNODB,
    "CREATE TABLE IF NOT EXISTS relog_notes (" KEY_COLUMNS ", name varbinary(1024) NOT NULL,"
    " value longblob NOT NULL, PRIMARY KEY (subscription, stream, name))" INNODB,
    "CREATE TABLE IF NOT EXISTS relog_pending (id bigint NOT NULL AUTO_INCREMENT PRIMARY KEY, " KEY_COLUMNS
    ","
    " kind varbinary(32) NOT NULL, database_name blob, table_name blob, name blob, old_name blob)" INNODB,
};

static MYSQL_RES *select_token(MyTarget *target, bool locks, Error *err)
{
    Buffer sql = {0};
    buffer_format(&sql, "SELECT token FROM relog_bookmarks WHERE %s%s", target->of_key,
                  locks ? " FOR UPDATE" : "");
    return my_query_built(&target->batch, &sql, err);
}

/* The lock makes a second applier, and this one's successor, wait for the outcome. */
static bool begin(Target *base, Error *err)
{
    MyTarget *target = my_target(base);
    MYSQL_RES *locked = my_claim_batches(target, err) && my_run(&target->batch, "BEGIN", err)
                            ? select_token(target, true, err)
                            : NULL;
    bool ok = locked != NULL;
    mysql_free_result(locked);
    return ok;
}

bool my_write_note(MyTarget *target, MySession *session, const char *name, Slice value, Error *err)
{
    Buffer sql = {0};
    if (value.size == 0)
        buffer_format(&sql, "DELETE FROM relog_notes WHERE %s AND name = ", target->of_key);
    else
        buffer_format(&sql, "REPLACE INTO relog_notes VALUES (%s, ", target->own_key);
    my_add_literal(&sql, slice_of(name));
    if (value.size) {
        buffer_add_text(&sql, ", _binary");
        my_add_literal(&sql, value);
        buffer_add_byte(&sql, ')');
    }
    return my_run_built(session, &sql, err);
}

static bool note(Target *base, const char *name, Slice value, Error *err)
{
    MyTarget *target = my_target(base);
    if (text_equal(name, ORIGIN_NOTE))
        buffer_set(&target->origin, own_note_contents(value));
    return my_write_note(target, &target->batch, name, value, err);
}

/* A row's lock rather than a named one, so that the server sees any deadlock. */
static bool take_turn(Target *base, Error *err)
{
    return my_run(&my_target(base)->batch,
                  "INSERT INTO relog_notes VALUES ('', '', 'turn', '') ON DUPLICATE KEY UPDATE value = value",
                  err);
}

static bool commit(Target *base, const char *expected, const char *next, bool *moved, Error *err)
{
    MyTarget *target = my_target(base);
    Buffer sql = {0};
    buffer_format(&sql,
                  "UPDATE relog_bookmarks SET token = '%s', moved_at = NOW(6) WHERE %s AND token = '%s'",
                  next, target->of_key, expected);
    if (!my_run_built(&target->batch, &sql, err))
        return false;
    *moved = mysql_affected_rows(target->batch.conn) == 1;
    if (!*moved)
        return my_run(&target->batch, "ROLLBACK", err);
    map_free(&target->written);
    target->wrote_linked = false;
    return my_pending_before_commit(target, err) && my_run(&target->batch, "COMMIT", err) &&
           my_pending_after_commit(target, err);
}

static bool must_commit_to_alter(Target *base, TargetTable *table, bool *must, Error *err)
{
    MyTarget *target = my_target(base);
    if (!applier_drain(base, err))
        return false;
    /* MariaDB also locks the parents of a table that it alters. */
    *must = target->written.entries.count && (!table || target->wrote_linked || table->bound->is_linked ||
                                              map_get(&target->written, slice_of(table->name)));
    return true;
}

static const Dialect dialect = {
    .names_ignore_case = true,
    .engine = "mysql",
    .begin = begin,
    .note = note,
    .commit = commit,
    .describe = my_target_describe,
    .create = my_target_create,
    .alter = my_target_alter,
    .bind = my_target_bind,
    .unbind = my_target_unbind,
    .apply = my_target_apply,
    .probe = my_target_probe,
    .truncate = my_target_truncate,
    .sweep = my_target_sweep,
    .scan = my_target_scan,
    .create_marks = my_target_create_marks,
    .drop_marks = my_target_drop_marks,
    .check_table = my_target_check_table,
};

static bool validate(const TargetSettings *settings, Error *err)
{
    return my_validate_url(settings->url, err);
}

/* READ COMMITTED takes no gap locks, and sees tables that were made after the batch began. Long lists of keys
 * must stay lookups in the index. */
static bool connect_session(MySession *session, const char *url, const Stop *stop, Error *err)
{
    return my_connect(session, url, stop, err) &&
           my_run(session, "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED", err) &&
           my_run(session,
                  "SET foreign_key_checks = 0, unique_checks = 1, sql_notes = 1, lock_wait_timeout = 50",
                  err) &&
           my_run(session,
                  session->is_mariadb ? "SET in_predicate_conversion_threshold = 0"
                                      : "SET range_optimizer_max_mem_size = 0",
                  err);
}

static bool configure(MyTarget *target, Error *err)
{
    MYSQL_RES *result =
        my_query(&target->batch, "SELECT @@max_allowed_packet, @@lower_case_table_names", err);
    if (!result)
        return false;
    MYSQL_ROW row = mysql_fetch_row(result);
    target->packet_size = strtoull(row[0], NULL, 10) - 2; /* the command takes a byte, and it must be less */
    target->lowers_names = *row[1] != '0';
    mysql_free_result(result);
    return mysql_set_server_option(target->batch.conn, MYSQL_OPTION_MULTI_STATEMENTS_ON) == 0 ||
           my_error(&target->batch, err);
}

static void forget_key(MyTarget *target)
{
    free(target->subscription);
    free(target->own_key);
    free(target->of_key);
    free(target->lock_name);
    free(target->claim_name);
    target->has_claim = false;
    free(target->own_source);
    target->own_source = NULL;
}

static void close_target(Target *base)
{
    MyTarget *target = my_target(base);
    if (!target)
        return;
    applier_destroy(base);
    my_close(&target->batch);
    my_close(&target->aside);
    buffer_free(&target->sql);
    buffer_free(&target->origin);
    map_free(&target->written);
    forget_key(target);
    free(target);
}

static Target *open_target(const TargetSettings *settings, const char *who, bool read_only, const Stop *stop,
                           Error *err)
{
    (void)who;
    MyTarget *target = NEW(MyTarget);
    applier_init(&target->base, &dialect, read_only);
    if (connect_session(&target->batch, settings->url, stop, err) &&
        connect_session(&target->aside, settings->url, stop, err) && configure(target, err))
        return &target->base;
    close_target(&target->base);
    return NULL;
}

/* Without a stream, `of_key` is for every stream of the subscription. */
static void set_key(MyTarget *target, BookmarkKey key)
{
    Buffer subscription = {0}, stream = {0};
    my_add_literal(&subscription, slice_of(key.subscription));
    my_add_literal(&stream, slice_of(key.stream ? key.stream : ""));
    forget_key(target);
    target->subscription = mem_string(buffer_string(&subscription));
    target->own_key = mem_format("%s, %s", buffer_string(&subscription), buffer_string(&stream));
    target->of_key = mem_format("subscription = %s AND stream = %s", buffer_string(&subscription),
                                key.stream ? buffer_string(&stream) : "stream");
    uint64_t own = hash_bytes(slice_of(target->own_key)), home = hash_bytes(slice_of(target->batch.database));
    target->lock_name = mem_format("'relog %" PRIx64 " %" PRIx64 "'", own, home);
    target->claim_name = mem_format("'relog %" PRIx64 " %" PRIx64 " batches'", own, home);
    buffer_free(&subscription);
    buffer_free(&stream);
}

static bool has_own_tables(MyTarget *target, bool *has, Error *err)
{
    Buffer sql = {0};
    uint64_t count = 0;
    buffer_add_text(&sql, "SELECT count(*) FROM information_schema.tables WHERE table_schema = DATABASE()"
                          " AND table_name IN ('relog_bookmarks', 'relog_notes', 'relog_pending')");
    bool ok = my_number_built(&target->aside, &sql, &count, err);
    *has = count == COUNT_OF(own_tables);
    return ok;
}

static bool create_own_tables(MyTarget *target, Error *err)
{
    for (size_t i = 0; i < COUNT_OF(own_tables); i++)
        if (!my_run(&target->aside, own_tables[i], err))
            return error_context(err, "cannot create the tables where relog keeps its bookmarks");
    return true;
}

static bool visit_selected(MyTarget *target, Buffer *sql, NoteVisitor visit, void *context, Error *err)
{
    MYSQL_RES *result = my_query_built(&target->batch, sql, err);
    if (!result)
        return false;
    for (MYSQL_ROW row; visit && (row = mysql_fetch_row(result));)
        visit(context, row[0], (Slice){row[1], mysql_fetch_lengths(result)[1]});
    mysql_free_result(result);
    return true;
}

static bool read_notes(MyTarget *target, NoteVisitor visit, void *context, Error *err)
{
    Buffer sql = {0};
    buffer_format(&sql, "SELECT name, value FROM relog_notes WHERE %s ORDER BY name", target->of_key);
    return visit_selected(target, &sql, visit, context, err);
}

/* `name` may be NULL, for all of the stream's. */
static void add_shared_filter(const MyTarget *target, Buffer *sql, const char *stream, const char *name)
{
    buffer_format(sql, " WHERE subscription = %s AND stream = ", target->subscription);
    my_add_literal(sql, slice_of(stream));
    if (name) {
        buffer_add_text(sql, " AND name = ");
        my_add_literal(sql, slice_of(name));
    }
}

static bool visit_shared(Target *base, const char *stream, NoteVisitor visit, void *context, Error *err)
{
    Buffer sql = {0};
    buffer_add_text(&sql, "SELECT name, value FROM relog_notes");
    add_shared_filter(my_target(base), &sql, stream, NULL);
    return visit_selected(my_target(base), &sql, visit, context, err);
}

static void copy_value(void *context, const char *name, Slice value)
{
    (void)name;
    buffer_set(context, value);
}

bool my_limit_silence(MyTarget *target, bool limits, Error *err)
{
    bool is_set = target->limits_silence == limits;
    target->limits_silence = limits;
    return is_set ||
           my_run(&target->batch,
                  limits ? "SET wait_timeout = " SHARED_LOCK_SECONDS : "SET wait_timeout = DEFAULT", err);
}

static bool lock_shared(Target *base, const char *stream, const char *name, Buffer *value, Error *err)
{
    MyTarget *target = my_target(base);
    if (!applier_drain(base, err) || !my_limit_silence(target, true, err))
        return false;
    Buffer insert = {0}, select = {0};
    buffer_format(&insert, "INSERT INTO relog_notes VALUES (%s, ", target->subscription);
    my_add_literal(&insert, slice_of(stream));
    buffer_add_text(&insert, ", ");
    my_add_literal(&insert, slice_of(name));
    buffer_add_text(&insert, ", '') ON DUPLICATE KEY UPDATE value = value");
    if (!my_run_built(&target->batch, &insert, err))
        return false;
    buffer_add_text(&select, "SELECT name, value FROM relog_notes");
    add_shared_filter(target, &select, stream, name);
    buffer_add_text(&select, " FOR UPDATE");
    value->size = 0;
    return visit_selected(target, &select, copy_value, value, err);
}

static bool put_shared(Target *base, const char *stream, const char *name, Slice value, Error *err)
{
    if (!applier_drain(base, err))
        return false;
    Buffer sql = {0};
    buffer_add_text(&sql, "UPDATE relog_notes SET value = _binary");
    my_add_literal(&sql, value);
    add_shared_filter(my_target(base), &sql, stream, name);
    return my_run_built(&my_target(base)->batch, &sql, err);
}

static bool visit_others(Target *base, ForeignNoteVisitor visit, void *context, Error *err)
{
    MyTarget *target = my_target(base);
    Buffer sql = {0};
    buffer_format(&sql, "SELECT subscription, stream, name, value FROM relog_notes WHERE NOT (%s)",
                  target->of_key);
    MYSQL_RES *result = my_query_built(&target->aside, &sql, err);
    if (!result)
        return false;
    for (MYSQL_ROW row; (row = mysql_fetch_row(result));)
        visit(context, (BookmarkKey){row[0], row[1], NULL}, row[2],
              (Slice){row[3], mysql_fetch_lengths(result)[3]});
    mysql_free_result(result);
    return true;
}

static bool read_bookmark(MyTarget *target, Token *bookmark, Error *err)
{
    MYSQL_RES *result = select_token(target, !target->base.read_only, err);
    MYSQL_ROW row = result ? mysql_fetch_row(result) : NULL;
    bool ok = result && bookmark_parse(row ? row[0] : "", bookmark, err);
    mysql_free_result(result);
    return ok;
}

static bool add_bookmark(MyTarget *target, Error *err)
{
    Buffer sql = {0};
    buffer_format(&sql,
                  "INSERT INTO relog_bookmarks VALUES (%s, '', NULL) ON DUPLICATE KEY UPDATE token = token",
                  target->own_key);
    return my_run_built(&target->batch, &sql, err);
}

static bool resume(Target *base, BookmarkKey key, Token *bookmark, NoteVisitor visit, void *context,
                   Error *err)
{
    MyTarget *target = my_target(base);
    MySession *session = &target->batch;
    bool exists = false;
    set_key(target, key);
    *bookmark = (Token){0};
    if (!has_own_tables(target, &exists, err) || !my_target_recognize_source(target, key.stream, err))
        return false;
    if (base->read_only)
        return !exists || (my_run(session, "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ", err) &&
                           my_run(session, "BEGIN", err) && read_bookmark(target, bookmark, err) &&
                           read_notes(target, visit, context, err) && my_run(session, "COMMIT", err));
    return (exists || create_own_tables(target, err)) && my_claim_batches(target, err) &&
           add_bookmark(target, err) && my_run(session, "BEGIN", err) &&
           read_bookmark(target, bookmark, err) && my_pending_recover(target, err) &&
           read_notes(target, visit, context, err) && my_run(session, "COMMIT", err);
}

static bool identify(Target *base, TargetSite *site, Error *err)
{
    MySession *session = &my_target(base)->aside;
    MYSQL_RES *result = my_query(session,
                                 session->is_mariadb ? "SELECT @@log_bin, CONCAT('mariadb-', @@server_id)"
                                                     : "SELECT @@log_bin, @@server_uuid",
                                 err);
    if (!result)
        return false;
    MYSQL_ROW row = mysql_fetch_row(result);
    *site = (TargetSite){0};
    if (*row[0] == '1' || text_equal(row[0], "ON"))
        snprintf(site->name, sizeof site->name, "%s/%s", row[1], session->database);
    mysql_free_result(result);
    return true;
}

static const char *schema_of(Target *base, const Table *shape)
{
    return my_database_of(my_target(base), shape);
}

static void check(Target *base, const TableSpec *specs, const bool *first_load, size_t count,
                  Findings *findings)
{
    Error err;
    if (!my_target_check_server(my_target(base), &err))
        findings_problem(findings, &err);
    applier_check(base, specs, first_load, count, findings);
}

static bool delete_own_rows(MyTarget *target, const char *table, Error *err)
{
    Buffer sql = {0};
    buffer_format(&sql, "DELETE FROM %s WHERE %s", table, target->of_key);
    return my_run_built(&target->batch, &sql, err);
}

static bool drop_if_unused(MyTarget *target, Error *err)
{
    MYSQL_RES *result =
        my_query(&target->aside,
                 "SELECT table_name FROM information_schema.tables WHERE table_schema = DATABASE()"
                 " AND table_name REGEXP '^relog_(bookmarks|notes|pending|marks_[0-9]+)$'"
                 " AND NOT EXISTS (SELECT 1 FROM relog_bookmarks)",
                 err);
    if (!result)
        return false;
    Buffer sql = {0};
    for (MYSQL_ROW row; (row = mysql_fetch_row(result));) {
        buffer_add_text(&sql, sql.size ? ", " : "DROP TABLE IF EXISTS ");
        my_add_name(&sql, row[0]);
    }
    mysql_free_result(result);
    return !sql.size || my_run_built(&target->aside, &sql, err);
}

static bool forget(Target *base, BookmarkKey key, Error *err)
{
    MyTarget *target = my_target(base);
    bool exists = false;
    set_key(target, key);
    return has_own_tables(target, &exists, err) &&
           (!exists ||
            (my_run(&target->batch, "BEGIN", err) && delete_own_rows(target, "relog_bookmarks", err) &&
             delete_own_rows(target, "relog_notes", err) && delete_own_rows(target, "relog_pending", err) &&
             my_run(&target->batch, "COMMIT", err) && drop_if_unused(target, err)));
}

static const char *const keys[] = {NULL};

const TargetConnector mysql_target = {
    .keys = keys,
    .validate = validate,
    .open = open_target,
    .close = close_target,
    .resume = resume,
    .identify = identify,
    .schema_of = schema_of,
    .visit_others = visit_others,
    .visit_shared = visit_shared,
    .lock_shared = lock_shared,
    .put_shared = put_shared,
    .take_turn = take_turn,
    .must_commit_to_alter = must_commit_to_alter,
    .check = check,
    .forget = forget,
    APPLIER_FUNCTIONS,
};
