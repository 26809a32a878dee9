/* The PostgreSQL target's connection, transactions, and relog's own tables. */
#include "connectors/postgres/target.h"

#include "apply/applier.h"
#include "connectors/postgres/own_notes.h"
#include "connectors/postgres/target_dialect.h"

#include <stdio.h>

/* Statements find rows by key. Their plans are made once, and must stay good as a small table grows. */
static const char session_settings[] =
    "SET plan_cache_mode = force_generic_plan; SET enable_seqscan = off; SET client_min_messages = error;"
    "SELECT pg_catalog.set_config('synchronous_commit', 'local', false)"
    " WHERE pg_catalog.current_setting('synchronous_commit') = 'off';"
    "SELECT COALESCE(pg_catalog.current_schema(), 'public')";

static const char own_tables[] =
    "BEGIN; SELECT pg_catalog.pg_advisory_xact_lock(pg_catalog.hashtext('relog'));"
    "DO $$ BEGIN IF pg_catalog.to_regnamespace('relog') IS NULL THEN CREATE SCHEMA relog; END IF; END $$;"
    "CREATE TABLE IF NOT EXISTS relog.bookmarks (subscription text, stream text, token text NOT NULL,"
    " moved_at timestamptz, PRIMARY KEY (subscription, stream));"
    "CREATE TABLE IF NOT EXISTS relog.notes (subscription text, stream text, name text, value bytea NOT NULL,"
    " PRIMARY KEY (subscription, stream, name));"
    "COMMIT";

static bool begin(Target *base, Error *err)
{
    PgTarget *target = pg_target(base);
    Buffer sql = {0};
    buffer_add(&sql, target->retired.data, target->retired.size);
    target->retired.size = 0;
    /* The lock makes a second applier, and this one's successor, wait for the outcome. */
    buffer_add_text(&sql,
                    "BEGIN; SET CONSTRAINTS ALL DEFERRED; SELECT FROM relog.bookmarks WHERE subscription = ");
    pg_add_literal(&sql, slice_of(target->subscription));
    buffer_add_text(&sql, " AND stream = ");
    pg_add_literal(&sql, slice_of(target->stream));
    buffer_add_text(&sql, " FOR UPDATE");
    bool ok = pg_target_run(target, buffer_string(&sql), PG_NO_PARAMS, err);
    buffer_free(&sql);
    return ok;
}

static bool settle(Target *base, Error *err)
{
    if (!base->careful)
        return pg_target_end_copy(pg_target(base), err);
    return pg_target_run(pg_target(base), "SET CONSTRAINTS ALL IMMEDIATE; SET CONSTRAINTS ALL DEFERRED",
                         PG_NO_PARAMS, err);
}

static bool write_note(PgTarget *target, const char *stream, const char *name, Slice value, Error *err)
{
    if (value.size == 0)
        return pg_target_run(target,
                             "DELETE FROM relog.notes WHERE (subscription, stream, name) = ($1, $2, $3)",
                             PG_PARAMS(target->subscription, stream, name), err);
    Buffer text = {0};
    value_from_bytes(value, &text);
    const char *hex = buffer_string(&text);
    bool ok = pg_succeeded(pg_target_query_often(
        target,
        "INSERT INTO relog.notes VALUES ($1, $2, $3, $4)"
        " ON CONFLICT (subscription, stream, name) DO UPDATE SET value = excluded.value",
        PG_PARAMS(target->subscription, stream, name, hex), err));
    buffer_free(&text);
    return ok;
}

static bool note(Target *base, const char *name, Slice value, Error *err)
{
    return write_note(pg_target(base), pg_target(base)->stream, name, value, err);
}

static bool commit(Target *base, const char *expected, const char *next, bool *moved, Error *err)
{
    PgTarget *target = pg_target(base);
    PGresult *result =
        pg_target_query_often(target,
                              "UPDATE relog.bookmarks SET token = $4, moved_at = pg_catalog.now()"
                              " WHERE (subscription, stream, token) = ($1, $2, $3) RETURNING 1",
                              PG_PARAMS(target->subscription, target->stream, expected, next), err);
    if (!result)
        return false;
    *moved = PQntuples(result) == 1;
    PQclear(result);
    return pg_target_run(target, *moved ? "COMMIT" : "ROLLBACK", PG_NO_PARAMS, err);
}

static bool run_on_marks(Target *base, const char *head, uint64_t marks_id, const char *tail, Error *err)
{
    Buffer sql = {0};
    buffer_add_text(&sql, head);
    pg_add_marks_name(&sql, marks_id);
    buffer_add_text(&sql, tail);
    bool ok = pg_target_run(pg_target(base), buffer_string(&sql), PG_NO_PARAMS, err);
    buffer_free(&sql);
    return ok;
}

static bool create_marks(Target *base, const TargetTable *table, Error *err)
{
    return run_on_marks(base, "CREATE TABLE IF NOT EXISTS ", table->marks_id, " (key text[] NOT NULL)", err);
}

static bool drop_marks(Target *base, uint64_t marks_id, Error *err)
{
    return run_on_marks(base, "DROP TABLE IF EXISTS ", marks_id, "", err);
}

static const Dialect dialect = {
    .keeps_computed = true,
    .engine = "postgres",
    .begin = begin,
    .settle = settle,
    .note = note,
    .commit = commit,
    .describe = pg_target_describe,
    .provide_types = pg_target_provide_types,
    .create = pg_target_create,
    .alter = pg_target_alter,
    .bind = pg_target_bind,
    .unbind = pg_target_unbind,
    .apply = pg_target_apply,
    .probe = pg_target_probe,
    .truncate = pg_target_truncate,
    .sweep = pg_target_sweep,
    .scan = pg_target_scan,
    .create_marks = create_marks,
    .drop_marks = drop_marks,
    .check_table = pg_target_check_table,
};

static bool validate(const TargetSettings *settings, Error *err)
{
    bool fire_triggers = false;
    return pg_validate_url(settings->url, err) &&
           setting_bool(settings->options, "fire_triggers", &fire_triggers, err);
}

/* Without the right to set it, the role stays as the user or the database has it. */
static bool choose_role(PgTarget *target, bool fire_triggers, Error *err)
{
    char sqlstate[6];
    const char *sql =
        fire_triggers ? "SET session_replication_role = origin" : "SET session_replication_role = replica";
    return pg_try(&target->session, sql, sqlstate, err) || text_equal(sqlstate, "42501");
}

static bool configure(PgTarget *target, bool fire_triggers, Error *err)
{
    PGresult *result = pg_target_query(target, session_settings, PG_NO_PARAMS, err);
    if (!result)
        return false;
    target->default_schema = mem_string(PQgetvalue(result, 0, 0));
    PQclear(result);
    /* A batch's locks must also go if its link dies while an answer is on its way. */
    const char *sql =
        target->base.read_only ? "SET default_transaction_read_only = on" : "SET tcp_user_timeout = '60s'";
    return choose_role(target, fire_triggers, err) && pg_target_run(target, sql, PG_NO_PARAMS, err);
}

static void close_target(Target *base)
{
    PgTarget *target = pg_target(base);
    if (!target)
        return;
    applier_destroy(base);
    pg_close(&target->session);
    buffer_free(&target->bytes);
    buffer_free(&target->retired);
    free(target->copying);
    free(target->url);
    free(target->default_schema);
    free(target->subscription);
    free(target->stream);
    free(target);
}

static Target *open_target(const TargetSettings *settings, const char *who, bool read_only, const Stop *stop,
                           Error *err)
{
    (void)who;
    bool fire_triggers = false;
    PgTarget *target = NEW(PgTarget);
    applier_init(&target->base, &dialect, read_only);
    target->url = mem_string(settings->url);
    if (setting_bool(settings->options, "fire_triggers", &fire_triggers, err) &&
        pg_connect(&target->session, settings->url, false, stop, err) &&
        configure(target, fire_triggers, err))
        return &target->base;
    close_target(&target->base);
    return NULL;
}

static bool has_own_tables(PgTarget *target, bool *has, Error *err)
{
    PGresult *result = pg_target_query(target,
                                       "SELECT count(*) = 2 FROM pg_catalog.pg_tables"
                                       " WHERE schemaname = 'relog' AND tablename IN ('bookmarks', 'notes')",
                                       PG_NO_PARAMS, err);
    if (!result)
        return false;
    *has = pg_true(result, 0, 0);
    PQclear(result);
    return true;
}

static bool visit_shared(Target *base, const char *stream, NoteVisitor visit, void *context, Error *err)
{
    PgTarget *target = pg_target(base);
    PGresult *result = pg_target_query(
        target, "SELECT name, value FROM relog.notes WHERE (subscription, stream) = ($1, $2) ORDER BY name",
        PG_PARAMS(target->subscription, stream), err);
    if (!result)
        return false;
    Buffer value = {0};
    for (int i = 0; visit && i < PQntuples(result); i++) {
        value.size = 0;
        value_to_bytes(slice_of(PQgetvalue(result, i, 1)), &value);
        visit(context, PQgetvalue(result, i, 0), buffer_slice(&value));
    }
    buffer_free(&value);
    PQclear(result);
    return true;
}

static bool lock_shared(Target *base, const char *stream, const char *name, Buffer *value, Error *err)
{
    PgTarget *target = pg_target(base);
    PGresult *result =
        !applier_drain(base, err)
            ? NULL
            : pg_target_query(
                  target,
                  "INSERT INTO relog.notes AS n VALUES ($1, $2, $3, '')"
                  " ON CONFLICT (subscription, stream, name) DO UPDATE SET value = n.value RETURNING value,"
                  " pg_catalog.set_config('idle_in_transaction_session_timeout', '" SHARED_LOCK_SECONDS
                  "s', true)",
                  PG_PARAMS(target->subscription, stream, name), err);
    if (!result)
        return false;
    value->size = 0;
    value_to_bytes(slice_of(PQgetvalue(result, 0, 0)), value);
    PQclear(result);
    return true;
}

static bool put_shared(Target *base, const char *stream, const char *name, Slice value, Error *err)
{
    return applier_drain(base, err) && write_note(pg_target(base), stream, name, value, err);
}

static bool visit_others(Target *base, ForeignNoteVisitor visit, void *context, Error *err)
{
    PgTarget *target = pg_target(base);
    PGresult *result = !applier_drain(base, err)
                           ? NULL
                           : pg_target_query(target,
                                             "SELECT subscription, stream, name, value FROM relog.notes"
                                             " WHERE (subscription, stream) <> ($1, $2)",
                                             PG_PARAMS(target->subscription, target->stream), err);
    if (!result)
        return false;
    Buffer value = {0};
    for (int i = 0; i < PQntuples(result); i++, value.size = 0) {
        value_to_bytes(slice_of(PQgetvalue(result, i, 3)), &value);
        visit(context, (BookmarkKey){PQgetvalue(result, i, 0), PQgetvalue(result, i, 1), NULL},
              PQgetvalue(result, i, 2), buffer_slice(&value));
    }
    buffer_free(&value);
    PQclear(result);
    return true;
}

static bool read_bookmark(PgTarget *target, Token *bookmark, Error *err)
{
#define SELECT_TOKEN "SELECT token FROM relog.bookmarks WHERE (subscription, stream) = ($1, $2)"
    PGresult *result =
        pg_target_query(target, target->base.read_only ? SELECT_TOKEN : SELECT_TOKEN " FOR UPDATE",
                        PG_PARAMS(target->subscription, target->stream), err);
    bool ok = result && bookmark_parse(PQntuples(result) ? PQgetvalue(result, 0, 0) : "", bookmark, err);
    PQclear(result);
    return ok;
}

static bool resume(Target *base, BookmarkKey key, Token *bookmark, NoteVisitor visit, void *context,
                   Error *err)
{
    PgTarget *target = pg_target(base);
    bool exists = false;
    free(target->subscription);
    free(target->stream);
    target->subscription = mem_string(key.subscription);
    target->stream = mem_string(key.stream);
    *bookmark = (Token){0};
    if (!has_own_tables(target, &exists, err) || !pg_target_recognize_source(target, err))
        return false;
    if (base->read_only)
        return !exists ||
               (pg_target_run(target, "BEGIN ISOLATION LEVEL REPEATABLE READ", PG_NO_PARAMS, err) &&
                read_bookmark(target, bookmark, err) && visit_shared(base, key.stream, visit, context, err) &&
                pg_target_run(target, "COMMIT", PG_NO_PARAMS, err));
    return pg_target_check_own_schema(target, err) &&
           (exists || pg_target_run(target, own_tables, PG_NO_PARAMS, err)) &&
           pg_target_run(target, "BEGIN", PG_NO_PARAMS, err) &&
           pg_target_run(target, "INSERT INTO relog.bookmarks VALUES ($1, $2, '') ON CONFLICT DO NOTHING",
                         PG_PARAMS(key.subscription, key.stream), err) &&
           read_bookmark(target, bookmark, err) && visit_shared(base, key.stream, visit, context, err) &&
           pg_target_run(target, "COMMIT", PG_NO_PARAMS, err);
}

static bool identify(Target *base, TargetSite *site, Error *err)
{
    PgTarget *target = pg_target(base);
    *site = (TargetSite){0};
    PGresult *result =
        pg_target_query(target,
                        "SELECT pg_catalog.current_setting('wal_level') = 'logical'"
                        " AND pg_catalog.has_function_privilege('pg_control_system()', 'EXECUTE')",
                        PG_NO_PARAMS, err);
    if (result && !pg_true(result, 0, 0)) {
        PQclear(result);
        return true;
    }
    PGresult *name = result ? pg_target_query(target, "SELECT " PG_SITE_SQL, PG_NO_PARAMS, err) : NULL;
    PQclear(result);
    if (!name)
        return false;
    snprintf(site->name, sizeof site->name, "%s", PQgetvalue(name, 0, 0));
    PQclear(name);
    return base->read_only
               ? pg_own_notes_hidden(&target->session, NULL, true, &site->hides_origins, &site->why, err)
               : pg_reveal_own_notes(&target->session, &site->hides_origins, &site->why, err);
}

static const char *schema_of(Target *base, const Table *shape)
{
    return pg_schema_of(pg_target(base), shape);
}

static bool take_turn(Target *base, Error *err)
{
    return pg_target_run(pg_target(base),
                         "SELECT pg_catalog.pg_advisory_xact_lock(pg_catalog.hashtext('relog turn'))",
                         PG_NO_PARAMS, err);
}

static void check(Target *base, const TableSpec *specs, const bool *first_load, size_t count,
                  Findings *findings)
{
    Error err;
    if (!pg_target_check_writable(pg_target(base), &err) ||
        !pg_target_check_own_schema(pg_target(base), &err))
        findings_problem(findings, &err);
    applier_check(base, specs, first_load, count, findings);
}

/* A schema that a DBA made, or that holds anything else, stays. */
static const char drop_if_unused[] =
    "DO $$ DECLARE own name; BEGIN"
    " IF EXISTS (SELECT FROM relog.bookmarks) THEN RETURN; END IF;"
    " LOCK relog.bookmarks;"
    " IF EXISTS (SELECT FROM relog.bookmarks) THEN RETURN; END IF;"
    " FOR own IN SELECT tablename FROM pg_catalog.pg_tables"
    "  WHERE schemaname = 'relog' AND tablename ~ '^(bookmarks|notes|marks_[0-9]+)$'"
    " LOOP EXECUTE pg_catalog.format('DROP TABLE relog.%I', own); END LOOP;"
    " IF pg_catalog.has_database_privilege(pg_catalog.current_database(), 'CREATE') THEN"
    "  BEGIN DROP SCHEMA relog;"
    "  EXCEPTION WHEN dependent_objects_still_exist OR insufficient_privilege THEN NULL; END;"
    " END IF;"
    " EXCEPTION WHEN insufficient_privilege THEN NULL; END $$";

static bool forget(Target *base, BookmarkKey key, Error *err)
{
#define OF_KEY " WHERE subscription = $1 AND stream = COALESCE($2, stream)"
    PgTarget *target = pg_target(base);
    bool exists = false;
    if (!has_own_tables(target, &exists, err))
        return false;
    PgParams params = PG_PARAMS(key.subscription, key.stream);
    return !exists || (pg_target_run(target, "BEGIN", PG_NO_PARAMS, err) &&
                       pg_target_run(target, "DELETE FROM relog.bookmarks" OF_KEY, params, err) &&
                       pg_target_run(target, "DELETE FROM relog.notes" OF_KEY, params, err) &&
                       pg_target_run(target, drop_if_unused, PG_NO_PARAMS, err) &&
                       pg_target_run(target, "COMMIT", PG_NO_PARAMS, err));
}

static const char *const keys[] = {"fire_triggers", NULL};

const TargetConnector postgres_target = {
    .keys = keys,
    .validate = validate,
    .open = open_target,
    .close = close_target,
    .own_schema = "relog",
    .resume = resume,
    .identify = identify,
    .schema_of = schema_of,
    .visit_others = visit_others,
    .visit_shared = visit_shared,
    .lock_shared = lock_shared,
    .put_shared = put_shared,
    .take_turn = take_turn,
    .check = check,
    .forget = forget,
    APPLIER_FUNCTIONS,
};
