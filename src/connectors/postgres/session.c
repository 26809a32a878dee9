#include "connectors/postgres/session.h"

#include <ctype.h>
#include <inttypes.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>

enum { OLDEST_SERVER = 130000, UNANSWERED_MILLISECONDS = 60000 };

/* Whatever the database or role has set, values are printed and read one way, and nothing times out or is
 * filtered unseen. The keepalives free the locks of a session whose link has died silently. */
static const char canonical_settings[] =
    "SET client_encoding = 'UTF8'; SET DateStyle = 'ISO, YMD'; SET TimeZone = 'UTC';"
    "SET IntervalStyle = 'iso_8601'; SET extra_float_digits = 3; SET bytea_output = 'hex';"
    "SET lc_monetary = 'C'; SET xmloption = 'content'; SET array_nulls = on;"
    "SET standard_conforming_strings = on; SET quote_all_identifiers = off; SET row_security = off;"
    "SET statement_timeout = 0; SET lock_timeout = 0; SET idle_in_transaction_session_timeout = 0;"
    "SET default_transaction_isolation = 'read committed'; SET jit = off;"
    "SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 10; SET tcp_keepalives_count = 3;"
    "SELECT pg_catalog.set_config(name, '0', false) FROM pg_catalog.pg_settings"
    " WHERE name IN ('idle_session_timeout', 'transaction_timeout')";

/* libpq's messages run over several indented lines. */
static void tidy(Buffer *out, const char *text)
{
    for (; text && *text; text++)
        if (!isspace((unsigned char)*text))
            buffer_add_byte(out, *text);
        else if (out->size && out->data[out->size - 1] != ' ')
            buffer_add_byte(out, ' ');
    while (out->size && strchr(" .", out->data[out->size - 1]))
        out->size--;
}

static bool set_tidy_error(Error *err, ErrorKind kind, const char *text, const char *detail)
{
    Buffer line = {0};
    tidy(&line, text);
    if (detail) {
        buffer_add_text(&line, ": ");
        tidy(&line, detail);
    }
    error_set(err, kind, "%s", line.size ? buffer_string(&line) : "the connection to the server was lost");
    buffer_free(&line);
    return false;
}

bool pg_connection_error(PgSession *session, Error *err)
{
    return set_tidy_error(err, ERROR_TRANSIENT, PQerrorMessage(session->conn), NULL);
}

static ErrorKind kind_of_sqlstate(const char *code)
{
    static const struct {
        const char *prefix;
        ErrorKind kind;
    } kinds[] = {
        {"08", ERROR_TRANSIENT},    {"40", ERROR_TRANSIENT},    {"53", ERROR_TRANSIENT},
        {"57", ERROR_TRANSIENT},    {"55P03", ERROR_TRANSIENT}, {"55006", ERROR_TRANSIENT},
        {"25P03", ERROR_TRANSIENT}, /* idle in a transaction for too long */
        {"25006", ERROR_TRANSIENT}, /* read-only: a standby that may yet be promoted */
        {"21", ERROR_DATA},         {"22", ERROR_DATA},         {"23", ERROR_DATA},
        {"27", ERROR_DATA},         {"44", ERROR_DATA},         {"54", ERROR_DATA},
        {"P0", ERROR_DATA},
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (strncmp(code, kinds[i].prefix, strlen(kinds[i].prefix)) == 0)
            return kinds[i].kind;
    return ERROR_PERMANENT;
}

static void result_error(PgSession *session, const PGresult *result, char sqlstate[6], Error *err)
{
    const char *code = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    if (!code) {
        pg_connection_error(session, err);
        return;
    }
    if (sqlstate)
        snprintf(sqlstate, 6, "%s", code);
    set_tidy_error(err, kind_of_sqlstate(code), PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY),
                   PQresultErrorField(result, PG_DIAG_MESSAGE_DETAIL));
    Buffer hint = {0};
    tidy(&hint, PQresultErrorField(result, PG_DIAG_MESSAGE_HINT));
    if (hint.size)
        error_remedy(err, "%s", buffer_string(&hint));
    else if (text_equal(code, "42501"))
        error_remedy(err, "Grant that right to %s; `relog check` lists what is missing",
                     PQuser(session->conn));
    else if (text_equal(code, "25006"))
        error_remedy(err,
                     "If the server is a standby, name its primary in the URL; otherwise run: ALTER ROLE "
                     "\"%s\" SET default_transaction_read_only = off",
                     PQuser(session->conn));
    else if (text_equal(code, "53100"))
        error_remedy(err, "The server's disk is full: free some space. Nothing is lost");
    buffer_free(&hint);
}

bool pg_validate_url(const char *url, Error *err)
{
    char *why = NULL;
    PQconninfoOption *options = PQconninfoParse(url, &why);
    /* libpq ends the password at the first @ or /, and would show the rest of it as a host, port or database.
     */
    const char *authority = strstr(url, "://") ? strstr(url, "://") + 3 : url;
    const char *rest = authority + strcspn(authority, "@/");
    bool stray_at = *rest && memchr(rest + 1, '@', strcspn(rest + 1, "=")) != NULL;
    bool ok = options && !stray_at;
    if (!ok) {
        /* libpq quotes the text it stumbled on, which is only safe to show for an option's name. */
        bool names_option = why && !stray_at && strstr(why, "invalid URI query parameter");
        set_tidy_error(err, ERROR_USAGE, "the PostgreSQL URL is malformed", names_option ? why : NULL);
        error_remedy(err,
                     "Write postgres://USER:PASSWORD@HOST:PORT/DATABASE, with @ / %% and blanks inside a "
                     "part as %%40 %%2F %%25 %%20");
    }
    PQfreemem(why);
    PQconninfoFree(options);
    return ok;
}

/* Before the first query libpq gives no SQLSTATE, except in its verbose text. */
static bool connect_error(PgSession *session, Error *err)
{
    const char *text = PQerrorMessage(session->conn);
    const char *location = strstr(text, "\nLOCATION:");
    char *cause = mem_format("%.*s", (int)(location ? (size_t)(location - text) : strlen(text)), text);
    set_tidy_error(err, ERROR_PERMANENT, cause, NULL);
    free(cause);
    if (PQconnectionNeedsPassword(session->conn) || strstr(text, " 28P01:"))
        return error_remedy(err, "Give the right password in the URL, in PGPASSWORD or in ~/.pgpass");
    if (strstr(text, " 28000:"))
        return error_remedy(err, "Check the user's name, and that pg_hba.conf lets it in from this machine");
    if (strstr(text, " 3D000:"))
        return error_remedy(err, "Correct the URL, or create the database");
    if (strstr(text, " 42501:"))
        return error_remedy(err, "Grant the user that right; a source needs: ALTER ROLE %s REPLICATION",
                            PQuser(session->conn));
    err->kind = ERROR_TRANSIENT;
    return error_remedy(err, "Check the host and port in the URL, and that the server is running");
}

static void ignore_notice(void *context, const char *text)
{
    (void)context, (void)text;
}

static Micros connect_timeout(PGconn *conn)
{
    Micros timeout = 0;
    PQconninfoOption *options = PQconninfo(conn);
    for (const PQconninfoOption *option = options; option && option->keyword; option++)
        if (text_equal(option->keyword, "connect_timeout") && option->val)
            timeout = strtol(option->val, NULL, 10) * SECOND;
    PQconninfoFree(options);
    return timeout > 0 ? timeout : 24 * HOUR;
}

static bool await_connection(PgSession *session, bool *timed_out, Error *err)
{
    Micros deadline = clock_steady() + connect_timeout(session->conn);
    PostgresPollingStatusType state =
        PQstatus(session->conn) == CONNECTION_BAD ? PGRES_POLLING_FAILED : PGRES_POLLING_WRITING;
    while (state == PGRES_POLLING_READING || state == PGRES_POLLING_WRITING) {
        if (!stop_check(session->stop, err))
            return false;
        *timed_out = clock_steady() > deadline;
        if (*timed_out) {
            error_set(err, ERROR_TRANSIENT, "the server at %s, port %s, does not answer",
                      PQhost(session->conn), PQport(session->conn));
            return error_remedy(err, "Check the host and port in the URL, and the network in between");
        }
        short events = state == PGRES_POLLING_READING ? POLLIN : POLLOUT;
        if (stop_poll(session->stop, PQsocket(session->conn), events, SECOND))
            state = PQconnectPoll(session->conn);
    }
    return state == PGRES_POLLING_OK || connect_error(session, err);
}

/* libpq's lists of that name, with a comma between servers; NULL leaves the URL's. */
typedef struct {
    char *host, *hostaddr, *port;
} ServerLists;

static char *rotated(const char *list)
{
    const char *comma = list ? strchr(list, ',') : NULL;
    return comma ? mem_format("%s,%.*s", comma + 1, (int)(comma - list), list) : NULL;
}

static void server_lists_free(ServerLists *lists)
{
    free(lists->host);
    free(lists->hostaddr);
    free(lists->port);
    *lists = (ServerLists){0};
}

/* Puts the connection's first server last, and returns how many it has. */
static size_t rotate_servers(PGconn *conn, ServerLists *lists)
{
    server_lists_free(lists);
    PQconninfoOption *options = PQconninfo(conn);
    for (const PQconninfoOption *option = options; option && option->keyword; option++)
        if (text_equal(option->keyword, "host"))
            lists->host = rotated(option->val);
        else if (text_equal(option->keyword, "hostaddr"))
            lists->hostaddr = rotated(option->val);
        else if (text_equal(option->keyword, "port"))
            lists->port = rotated(option->val);
    PQconninfoFree(options);
    size_t count = 1;
    for (const char *at = lists->host ? lists->host : lists->hostaddr; at && *at; at++)
        count += *at == ',';
    return count;
}

static PGconn *start_connection(const char *url, bool replication, const ServerLists *lists)
{
    /* The URL overrides what stands before it. The keepalives notice a silently dead link. */
    const char *keys[] = {"fallback_application_name",
                          "connect_timeout",
                          "keepalives_idle",
                          "keepalives_interval",
                          "keepalives_count",
                          "dbname",
                          "replication",
                          "host",
                          "hostaddr",
                          "port",
                          NULL};
    const char *values[] = {
        "relog",         "10",        "30", "10", "3", url, replication ? "database" : "false", lists->host,
        lists->hostaddr, lists->port, NULL};
    PGconn *conn = PQconnectStartParams(keys, values, 1);
    PQsetErrorVerbosity(conn, PQERRORS_VERBOSE);
    PQsetNoticeProcessor(conn, ignore_notice, NULL);
    return conn;
}

/* Unless it may block, libpq never passes over a server that does not answer. */
static bool connect_to_any(PgSession *session, const char *url, bool replication, Error *err)
{
    ServerLists lists = {0};
    bool ok = false, again = true;
    for (size_t tries = 1; again; tries++) {
        bool timed_out = false;
        PQfinish(session->conn);
        session->conn = start_connection(url, replication, &lists);
        ok = await_connection(session, &timed_out, err);
        again = timed_out && tries < rotate_servers(session->conn, &lists);
    }
    server_lists_free(&lists);
    return ok;
}

bool pg_connect(PgSession *session, const char *url, bool replication, const Stop *stop, Error *err)
{
    *session = (PgSession){.conn = NULL, .stop = stop};
    bool ok = connect_to_any(session, url, replication, err);
    PQsetErrorVerbosity(session->conn, PQERRORS_TERSE);
    if (ok && PQserverVersion(session->conn) < OLDEST_SERVER) {
        error_set(err, ERROR_PERMANENT, "the server is PostgreSQL %s",
                  PQparameterStatus(session->conn, "server_version"));
        ok = error_remedy(err, "Upgrade it to 13 or later");
    }
    ok = ok && (PQsetnonblocking(session->conn, 1) == 0 || pg_connection_error(session, err)) &&
         pg_run(session, canonical_settings, PG_NO_PARAMS, err);
    if (!ok)
        pg_close(session);
    return ok;
}

/* The URL may have set one. 0 also for a Unix socket. */
static int user_timeout(int socket)
{
    int limit = 0;
    getsockopt(socket, IPPROTO_TCP, TCP_USER_TIMEOUT, &limit, &(socklen_t){sizeof limit});
    return limit;
}

bool pg_connect_reader(PgSession *session, const char *url, bool replication, const Stop *stop, Error *err)
{
    if (!pg_connect(session, url, replication, stop, err))
        return false;
    int socket = PQsocket(session->conn);
    if (!user_timeout(socket))
        setsockopt(socket, IPPROTO_TCP, TCP_USER_TIMEOUT, &(int){UNANSWERED_MILLISECONDS}, sizeof(int));
    return true;
}

static void *send_cancel(void *cancel)
{
    char ignored[256];
    PQcancel(cancel, ignored, sizeof ignored);
    PQfreeCancel(cancel);
    return NULL;
}

/* PQcancel waits without limit for a server that does not answer, so it gets a thread to be left behind in.
 */
static void cancel_statement(PGconn *conn)
{
    enum { PATIENCE_SECONDS = 2 };
    PGcancel *cancel = PQgetCancel(conn);
    pthread_t thread;
    if (!cancel || pthread_create(&thread, NULL, send_cancel, cancel) != 0) {
        PQfreeCancel(cancel);
        return;
    }
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += PATIENCE_SECONDS;
    if (pthread_timedjoin_np(thread, NULL, &deadline) != 0)
        pthread_detach(thread);
}

void pg_close(PgSession *session)
{
    /* Otherwise a statement that waits for a lock would outlive relog. */
    if (session->conn && PQtransactionStatus(session->conn) == PQTRANS_ACTIVE && PQisBusy(session->conn))
        cancel_statement(session->conn);
    PQfinish(session->conn);
    session->conn = NULL;
    map_free(&session->prepared);
}

/* For a socket without TCP_USER_TIMEOUT, which would also end a COPY that the server is slow to take. */
static bool link_is_dead(int socket)
{
    struct tcp_info link = {0};
    getsockopt(socket, IPPROTO_TCP, TCP_INFO, &link, &(socklen_t){sizeof link});
    bool is_resending = link.tcpi_retransmits > 1 || (link.tcpi_backoff && link.tcpi_probes > 1);
    return is_resending && link.tcpi_last_ack_recv >= UNANSWERED_MILLISECONDS && !user_timeout(socket);
}

static bool await_socket(PgSession *session, short events, Micros timeout, Error *err)
{
    int socket = PQsocket(session->conn);
    return socket < 0 || stop_poll(session->stop, socket, events, timeout) || !link_is_dead(socket) ||
           error_set(err, ERROR_TRANSIENT, "the server has not answered for %d seconds",
                     UNANSWERED_MILLISECONDS / 1000);
}

bool pg_receive(PgSession *session, Micros timeout, Error *err)
{
    if (timeout > 0 && !await_socket(session, POLLIN, timeout, err))
        return false;
    return stop_check(session->stop, err) &&
           (PQconsumeInput(session->conn) || pg_connection_error(session, err));
}

bool pg_flush(PgSession *session, Error *err)
{
    int pending = 0;
    while ((pending = PQflush(session->conn)) > 0) {
        if (!await_socket(session, POLLIN | POLLOUT, SECOND, err) || !pg_receive(session, 0, err))
            return false;
    }
    return pending == 0 || pg_connection_error(session, err);
}

PGresult *pg_finish(PgSession *session, int sent, char sqlstate[6], Error *err)
{
    if (sqlstate)
        sqlstate[0] = '\0';
    if (!(sent || pg_connection_error(session, err)) || !pg_flush(session, err))
        return NULL;
    PGresult *last = NULL;
    bool failed = false;
    for (;;) {
        Error lost;
        while (PQisBusy(session->conn))
            if (!pg_receive(session, SECOND, &lost)) {
                if (!failed) /* else the server has said why it hangs up */
                    *err = lost;
                PQclear(last);
                return NULL;
            }
        PGresult *result = PQgetResult(session->conn);
        if (!result)
            break;
        PQclear(last);
        last = result;
        ExecStatusType status = PQresultStatus(result);
        if (status == PGRES_COPY_IN || status == PGRES_COPY_OUT || status == PGRES_COPY_BOTH)
            break;
        if (!failed && (status == PGRES_FATAL_ERROR || status == PGRES_BAD_RESPONSE)) {
            failed = true;
            result_error(session, result, sqlstate, err);
        }
    }
    if (last && !failed)
        return last;
    if (!failed)
        pg_connection_error(session, err);
    PQclear(last);
    return NULL;
}

PGresult *pg_query(PgSession *session, const char *sql, PgParams params, Error *err)
{
    int sent = params.count
                   ? PQsendQueryParams(session->conn, sql, params.count, NULL, params.values, NULL, NULL, 0)
                   : PQsendQuery(session->conn, sql);
    return pg_finish(session, sent, NULL, err);
}

bool pg_succeeded(PGresult *result)
{
    bool ok = result != NULL;
    PQclear(result);
    return ok;
}

PGresult *pg_query_often(PgSession *session, const char *sql, PgParams params, Error *err)
{
    char name[32];
    snprintf(name, sizeof name, "relog_often_%" PRIx64, hash_bytes(slice_of(sql)));
    if (!map_get(&session->prepared, slice_of(name)) &&
        !pg_succeeded(pg_finish(session, PQsendPrepare(session->conn, name, sql, 0, NULL), NULL, err)))
        return NULL;
    map_put(&session->prepared, slice_of(name), session);
    return pg_finish(session,
                     PQsendQueryPrepared(session->conn, name, params.count, params.values, NULL, NULL, 0),
                     NULL, err);
}

bool pg_run(PgSession *session, const char *sql, PgParams params, Error *err)
{
    return pg_succeeded(pg_query(session, sql, params, err));
}

bool pg_await(PgSession *session, Error *err)
{
    return pg_succeeded(pg_finish(session, 1, NULL, err));
}

bool pg_try(PgSession *session, const char *sql, char sqlstate[6], Error *err)
{
    return pg_succeeded(pg_finish(session, PQsendQuery(session->conn, sql), sqlstate, err));
}

bool pg_copy_put(PgSession *session, Slice bytes, Error *err)
{
    enum { PIECE = 256 * 1024 };
    for (size_t done = 0; done < bytes.size; done += PIECE) {
        size_t size = bytes.size - done < PIECE ? bytes.size - done : PIECE;
        /* If the server has refused a row, its own error is waiting. */
        if (PQputCopyData(session->conn, bytes.data + done, (int)size) != 1)
            return pg_await(session, err) && pg_connection_error(session, err);
        if (!pg_flush(session, err))
            return false;
    }
    return true;
}

bool pg_copy_end(PgSession *session, Error *err)
{
    bool sent = PQputCopyEnd(session->conn, NULL) == 1;
    return pg_await(session, err) && (sent || pg_connection_error(session, err));
}

bool pg_copy_get(PgSession *session, char **line, size_t *size, Error *err)
{
    int length = 0;
    while ((length = PQgetCopyData(session->conn, line, 1)) == 0)
        if (!pg_receive(session, SECOND, err))
            return false;
    if (length > 0) {
        *size = (size_t)length;
        return true;
    }
    *line = NULL;
    return length == -1 ? pg_await(session, err) : pg_connection_error(session, err);
}

static Cell unescape(char *field, size_t size)
{
    char *out = memchr(field, '\\', size);
    if (!out)
        return cell_of((Slice){field, size});
    if (size == 2 && field[1] == 'N')
        return NULL_CELL;
    static const char letters[] = "bfnrtv", controls[] = "\b\f\n\r\t\v";
    for (const char *in = out, *end = field + size; in < end; in++) {
        const char *letter = *in == '\\' && in + 1 < end ? strchr(letters, *++in) : NULL;
        *out++ = *(letter ? &controls[letter - letters] : in);
    }
    return cell_of((Slice){field, (size_t)(out - field)});
}

bool pg_copy_split(char *line, size_t size, Cell *cells, size_t count, Error *err)
{
    char *end = line + size - (size > 0); /* at the newline */
    for (size_t i = 0; i < count; i++) {
        char *tab = memchr(line, '\t', (size_t)(end - line));
        if ((tab == NULL) != (i + 1 == count))
            return error_set(err, ERROR_PERMANENT, "the server sent a row that has not %zu columns", count);
        cells[i] = unescape(line, (size_t)((tab ? tab : end) - line));
        line = tab ? tab + 1 : end;
    }
    return true;
}
