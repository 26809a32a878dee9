/* Ways to run a statement on the target's connection. */
#include "connectors/postgres/target_dialect.h"

PGresult *pg_target_query(PgTarget *target, const char *sql, PgParams params, Error *err)
{
    return pg_target_end_copy(target, err) ? pg_query(&target->session, sql, params, err) : NULL;
}

PGresult *pg_target_query_often(PgTarget *target, const char *sql, PgParams params, Error *err)
{
    return pg_target_end_copy(target, err) ? pg_query_often(&target->session, sql, params, err) : NULL;
}

bool pg_target_run(PgTarget *target, const char *sql, PgParams params, Error *err)
{
    return pg_target_end_copy(target, err) && pg_run(&target->session, sql, params, err);
}

/* The extended protocol takes no second statement, whatever a source has put in a type or an expression. */
static bool run_single(PgSession *session, const char *sql, PgParams params, char sqlstate[6], Error *err)
{
    int sent = PQsendQueryParams(session->conn, sql, params.count, NULL, params.values, NULL, NULL, 0);
    return pg_succeeded(pg_finish(session, sent, sqlstate, err));
}

bool pg_target_try(PgTarget *target, const char *sql, PgParams params, bool *succeeded, Error *err)
{
    char sqlstate[6];
    if (!pg_target_run(target, "SAVEPOINT relog_try", PG_NO_PARAMS, err))
        return false;
    *succeeded = run_single(&target->session, sql, params, sqlstate, err);
    bool in_use = text_equal(sqlstate, "55006"); /* by this transaction's own deferred checks */
    if (!*succeeded && !in_use && (err->kind == ERROR_TRANSIENT || err->kind == ERROR_STOPPED))
        return false;
    return pg_target_run(target,
                         *succeeded ? "RELEASE relog_try" : "ROLLBACK TO relog_try; RELEASE relog_try",
                         PG_NO_PARAMS, err);
}

bool pg_define(PgSession *session, const char *sql, Error *err)
{
    char sqlstate[6];
    if (run_single(session, sql, PG_NO_PARAMS, sqlstate, err))
        return true;
    /* The loser of a race breaks a catalog's unique index or meets the winner's object, and finds that when
     * it retries. */
    bool exists = text_equal(sqlstate, "42P06") || text_equal(sqlstate, "42P07");
    if ((text_equal(sqlstate, "23505") && strstr(err->message, "\"pg_")) ||
        (exists && strncmp(sql, "CREATE ", 7) == 0))
        err->kind = ERROR_TRANSIENT;
    else if (err->kind == ERROR_DATA)
        err->kind = ERROR_PERMANENT;
    return false;
}
