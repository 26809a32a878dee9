#include "connectors/mysql/source/stream.h"

#include "connectors/mysql/source/wire.h"

#include <fcntl.h>
#include <mysqld_error.h>
#include <pthread.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#define LONGEST_SILENCE (30 * SECOND)

enum { MOST_WAITING = 1 << 20, LARGEST_EVENT = 1 << 30, DUMP = 18, DUMP_BY_GTIDS = 30, END_MARK = 0xfe };

struct MyStream {
    MySession session;
    pthread_t thread;
    bool running;
    int socket; /* a duplicate, since the library closes its own when the connection fails */

    pthread_mutex_t lock;
    pthread_cond_t changed;
    Buffer arrived; /* events as counted bytes */
    bool closing, failed;
    Error failure;

    Buffer taken;
    Decoder unread;
    Micros waited;
};

static bool read_failed(MyStream *self, Error *err)
{
    my_error(&self->session, err);
    unsigned code = mysql_errno(self->session.conn);
    if (code == ER_MASTER_FATAL_ERROR_READING_BINLOG)
        err->kind = strstr(err->message, "same server_") ? ERROR_TRANSIENT : ERROR_GAP;
    if (code == ER_SPECIFIC_ACCESS_DENIED_ERROR)
        error_write_remedy(err, "Run GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO this user");
    return error_context(err, "reading the binlog");
}

static bool read_event(MyStream *self, Slice *event, Error *err)
{
    MYSQL *conn = self->session.conn;
    unsigned long size = mysql_net_read_packet(conn);
    if (size == packet_error || size == 0)
        return read_failed(self, err);
    *event = (Slice){(const char *)conn->net.read_pos + 1, size - 1};
    return conn->net.read_pos[0] != END_MARK ||
           error_set(err, ERROR_TRANSIENT, "the server has ended the stream, as it does when it shuts down");
}

static void *read_events(void *stream)
{
    MyStream *self = stream;
    for (bool going = true; going;) {
        Slice event = {0};
        Error err;
        bool ok = read_event(self, &event, &err);
        pthread_mutex_lock(&self->lock);
        if (self->arrived.size == 0)
            pthread_cond_broadcast(&self->changed);
        if (ok)
            encode_bytes(&self->arrived, event);
        else
            self->failure = err;
        self->failed = !ok;
        while (ok && self->arrived.size >= MOST_WAITING && !self->closing)
            pthread_cond_wait(&self->changed, &self->lock);
        going = ok && !self->closing;
        pthread_mutex_unlock(&self->lock);
    }
    return NULL;
}

/* A heartbeat, in nanoseconds, also says how far the server has come past what it does not send. */
static bool set_up_session(MyStream *self, const MyServer *server, const MyPosition *position, bool by_gtids,
                           Error *err)
{
    Buffer sql = {0};
    const char *checksum = server->checksums ? "CRC32" : "NONE";
    buffer_format(
        &sql,
        "SET @master_binlog_checksum = '%s', @source_binlog_checksum = '%s', @master_heartbeat_period = 1e8,"
        " @source_heartbeat_period = 1e8, @mariadb_slave_capability = 4",
        checksum, checksum);
    if (by_gtids && position->mariadb) {
        buffer_add_text(&sql, ", @slave_connect_state = '");
        gtid_set_add_text(&position->gtids, true, &sql);
        buffer_add_byte(&sql, '\'');
    }
    return my_run_built(&self->session, &sql, err);
}

static bool ask_for_binlog(MyStream *self, const MyOptions *options, const MyPosition *position, Slice file,
                           Error *err)
{
    enum { FIRST_EVENT = 4, THROUGH_GTIDS = 4 };
    Buffer request = {0}, gtids = {0};
    bool by_mysql_gtids = !file.size && !position->mariadb;
    if (by_mysql_gtids) {
        gtid_set_add_wire(&position->gtids, &gtids);
        add_little(&request, THROUGH_GTIDS, 2);
        add_little(&request, options->server_id, 4);
        add_little(&request, 0, 4); /* no file */
        add_little(&request, FIRST_EVENT, 8);
        add_little(&request, gtids.size, 4);
        buffer_add(&request, gtids.data, gtids.size);
    } else {
        /* An offset has 32 bits here. From the start of a larger file, what is logged already is passed over.
         */
        add_little(&request,
                   file.size && position->place.offset <= UINT32_MAX ? position->place.offset : FIRST_EVENT,
                   4);
        add_little(&request, 0, 2);
        add_little(&request, options->server_id, 4);
        buffer_add(&request, file.data, file.size);
    }
    MYSQL *conn = self->session.conn;
    conn->net.max_packet_size = 2UL * LARGEST_EVENT;
    bool ok =
        conn->methods->db_command(conn, (enum enum_server_command)(by_mysql_gtids ? DUMP_BY_GTIDS : DUMP),
                                  request.data, request.size, 1, NULL) == 0;
    buffer_free(&request);
    buffer_free(&gtids);
    return ok || read_failed(self, err);
}

MyStream *my_stream_open(const MyOptions *options, const MyServer *server, const MyPosition *position,
                         Slice file, const Stop *stop, Error *err)
{
    MyStream *self = NEW(MyStream);
    self->socket = -1;
    pthread_mutex_init(&self->lock, NULL);
    pthread_cond_init(&self->changed, NULL);
    if (my_connect(&self->session, options->settings->url, stop, err) &&
        set_up_session(self, server, position, !file.size, err) &&
        ask_for_binlog(self, options, position, file, err)) {
        self->socket = fcntl(mysql_get_socket(self->session.conn), F_DUPFD_CLOEXEC, 0);
        self->running = self->socket >= 0 && pthread_create(&self->thread, NULL, read_events, self) == 0;
        if (self->running)
            return self;
        error_write(err, ERROR_TRANSIENT, "cannot start reading the binlog: out of threads or open files");
    }
    my_stream_close(self);
    return NULL;
}

void my_stream_close(MyStream *stream)
{
    if (!stream)
        return;
    if (stream->running) {
        pthread_mutex_lock(&stream->lock);
        stream->closing = true;
        pthread_cond_broadcast(&stream->changed);
        pthread_mutex_unlock(&stream->lock);
        shutdown(stream->socket, SHUT_RDWR);
        pthread_join(stream->thread, NULL);
    }
    if (stream->socket >= 0)
        close(stream->socket);
    my_close(&stream->session);
    pthread_mutex_destroy(&stream->lock);
    pthread_cond_destroy(&stream->changed);
    buffer_free(&stream->arrived);
    buffer_free(&stream->taken);
    free(stream);
}

static bool take_arrived(MyStream *self, Micros timeout, Error *err)
{
    Micros began = clock_steady();
    struct timespec until = {(began + timeout) / SECOND, (began + timeout) % SECOND * 1000};
    buffer_reset(&self->taken, 4 * (size_t)MOST_WAITING);
    pthread_mutex_lock(&self->lock);
    if (self->arrived.size == 0 && !self->failed && timeout > 0)
        pthread_cond_clockwait(&self->changed, &self->lock, CLOCK_MONOTONIC, &until);
    Buffer emptied = self->taken;
    self->taken = self->arrived;
    self->arrived = emptied;
    bool failed = self->failed && self->taken.size == 0;
    if (failed)
        *err = self->failure;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
    self->unread = decoder_of(buffer_slice(&self->taken));
    self->waited = self->taken.size ? 0 : self->waited + clock_steady() - began;
    return !failed && (self->waited < LONGEST_SILENCE ||
                       error_set(err, ERROR_TRANSIENT, "the server has sent nothing for %d seconds",
                                 (int)(LONGEST_SILENCE / SECOND)));
}

bool my_stream_next(MyStream *stream, Micros timeout, Slice *event, Error *err)
{
    if (!decoder_left(&stream->unread) && !take_arrived(stream, timeout, err))
        return false;
    *event = decoder_left(&stream->unread) ? decode_bytes(&stream->unread) : (Slice){0};
    return true;
}
