/* A libpq connection whose values are in canonical form and whose waits end at a stop request.
 * It belongs to one thread. After a stop or a lost connection it can only be closed. */
#pragma once

#include "base/map.h"
#include "base/stop.h"
#include "model/value.h"

#include <libpq-fe.h>

typedef struct {
    PGconn *conn; /* non-blocking; NULL while closed, so zeroed is closed */
    const Stop *stop;
    Map prepared; /* the names of pg_query_often's statements */
} PgSession;

/* The text parameters of a statement, which may be NULL. */
typedef struct {
    int count;
    const char *const *values;
} PgParams;

#define PG_PARAMS(...)                                                                                       \
    ((PgParams){(int)(sizeof((const char *[]){__VA_ARGS__}) / sizeof(char *)), (const char *[]){__VA_ARGS__}})
#define PG_NO_PARAMS ((PgParams){0, NULL})

/* Its error never repeats the URL, which may hold a password. */
bool pg_validate_url(const char *url, Error *err);
/* `replication`: a logical walsender, which takes no parameters. search_path is left as the role has it. */
bool pg_connect(PgSession *session, const char *url, bool replication, const Stop *stop, Error *err);
/* For a session that sends little. The kernel gives up on its link if that dies while something sent is on
 * its way, whether or not the session waits for an answer. */
bool pg_connect_reader(PgSession *session, const char *url, bool replication, const Stop *stop, Error *err);
/* Cancels a statement that is still running, and waits two seconds at most for that. */
void pg_close(PgSession *session);

/* Without parameters `sql` may hold several statements; the result is the last one's, and the caller clears
 * it. Errors are ERROR_TRANSIENT (connection, deadlock, locks, resources), ERROR_DATA (bad value, broken
 * constraint, exception from a trigger), ERROR_STOPPED or ERROR_PERMANENT. A COPY's result only says that it
 * has begun. */
PGresult *pg_query(PgSession *session, const char *sql, PgParams params, Error *err);
/* For a statement that takes longer to plan than to run: it is prepared once for the connection. */
PGresult *pg_query_often(PgSession *session, const char *sql, PgParams params, Error *err);
bool pg_run(PgSession *session, const char *sql, PgParams params, Error *err);
/* The same for what the caller has sent with a PQsend function, whose return value is `sent`. If `sqlstate`
 * is not NULL it gets the code of a failure, or "". */
PGresult *pg_finish(PgSession *session, int sent, char sqlstate[6], Error *err);
/* Clears a result that only tells of success. False for NULL. */
bool pg_succeeded(PGresult *result);
/* pg_finish for what has been sent, if only its success matters. */
bool pg_await(PgSession *session, Error *err);
/* pg_run without parameters, for a caller that tells failures apart by their code. */
bool pg_try(PgSession *session, const char *sql, char sqlstate[6], Error *err);

/* COPY FROM STDIN, once begun by pg_run. Memory stays bounded if the server is slow. */
bool pg_copy_put(PgSession *session, Slice bytes, Error *err);
bool pg_copy_end(PgSession *session, Error *err);
/* COPY TO STDOUT, once begun: the next line, for PQfreemem. `*line` is NULL after the last. */
bool pg_copy_get(PgSession *session, char **line, size_t *size, Error *err);
/* Splits a line of COPY's text format into `count` cells, unescaping in place. */
bool pg_copy_split(char *line, size_t size, Cell *cells, size_t count, Error *err);

/* Waits up to `timeout` for input and takes it in. */
bool pg_receive(PgSession *session, Micros timeout, Error *err);
/* Sends all that libpq has buffered. */
bool pg_flush(PgSession *session, Error *err);
/* Reports the connection's own last failure. */
bool pg_connection_error(PgSession *session, Error *err);

static inline bool pg_true(const PGresult *result, int row, int column)
{
    return PQgetvalue(result, row, column)[0] == 't';
}

static inline int64_t pg_number(const PGresult *result, int row, int column)
{
    return strtoll(PQgetvalue(result, row, column), NULL, 10);
}

static inline void pg_add_name(Buffer *sql, const char *name)
{
    buffer_add_quoted(sql, slice_of(name), '"');
}

static inline void pg_add_qualified(Buffer *sql, const char *schema, const char *name)
{
    pg_add_name(sql, schema);
    buffer_add_byte(sql, '.');
    pg_add_name(sql, name);
}

static inline void pg_add_literal(Buffer *sql, Slice text)
{
    buffer_add_quoted(sql, text, '\'');
}

/* Whether a statement failed because its table or schema has been dropped or renamed. */
static inline bool pg_name_is_gone(const char *sqlstate)
{
    return text_equal(sqlstate, "42P01") || text_equal(sqlstate, "3F000");
}
