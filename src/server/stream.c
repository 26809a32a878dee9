#include "server/stream.h"

#include "base/message.h"
#include "formats/json_feed.h"
#include "log/relay.h"
#include "server/access.h"

#define HEARTBEAT_INTERVAL SECOND
#define WAIT_INTERVAL (100 * MILLISECOND)

enum { STRETCH_BYTES = 48 * 1024, KEPT_BYTES = 512 * 1024, PIECE_BYTES = 16 * 1024 };

typedef struct {
    const Service *service;
    Arena arena;
    StreamOptions options;
    Seat seat;
    HolderName holder;
    const char *description; /* for the message log; NULL until it has started */
    LogReader *reader;
    JsonFeed *feed; /* one of these two */
    RelaySender *sender;
    uint64_t goal; /* the log's end as of the request */

    Buffer out;
    size_t sent; /* of `out` */
    Micros heartbeat_due;
    bool at_end, finished, failed;
    Error error;
} Stream;

static bool find_wish(void *stream, uint64_t id, RefreshWish *wish, Error *err)
{
    const Stream *self = stream;
    Roster *roster = self->service->roster;
    ConsumerRefresh found;
    bool ok =
        consumer_refresh(roster_lock(roster), self->seat.source, self->options.consumer, id, &found, err);
    roster_unlock(roster);
    *wish = (RefreshWish){.wanted = found.wanted, .by_keys = found.by_keys, .broken = found.broken};
    return ok;
}

static bool note_broken(void *stream, uint64_t id, Error *err)
{
    const Stream *self = stream;
    Roster *roster = self->service->roster;
    bool ok = consumer_note_broken(roster_lock(roster), self->seat.source, self->options.consumer, id, err);
    roster_unlock(roster);
    return ok;
}

static bool note_end(void *stream, uint64_t id, uint64_t sequence, Error *err)
{
    const Stream *self = stream;
    Roster *roster = self->service->roster;
    bool ok =
        consumer_note_end(roster_lock(roster), self->seat.source, self->options.consumer, id, sequence, err);
    roster_unlock(roster);
    return ok;
}

static bool add_heartbeat(Stream *self, Error *err)
{
    if (self->sender)
        return relay_add_heartbeat(self->sender, &self->out, err);
    LogEnd end;
    if (!log_end(self->reader, &end, err))
        return false;
    Token place = json_feed_place(self->feed);
    buffer_add_text(&self->out, "{\"op\":\"heartbeat\"");
    if (token_is_set(place))
        buffer_format(&self->out, ",\"token\":\"%s\"", token_text(place).text);
    buffer_format(&self->out, ",\"end\":\"%s\"}\n", token_text(end.last).text);
    return true;
}

static void add_error(Stream *self)
{
    access_explain_gap(&self->error);
    if (self->sender) {
        relay_add_error(&self->error, &self->out);
        return;
    }
    bool gone = self->seat.source_removed || self->seat.consumer_dropped;
    buffer_add_text(&self->out, "{\"op\":\"error\",");
    refusal_add_json(gone ? REFUSE_NOT_FOUND : refusal_of(&self->error), &self->error, &self->out);
    buffer_add_text(&self->out, "}\n");
}

static bool check_still_served(Stream *self, Error *err)
{
    if (self->seat.source_removed)
        return error_set(err, ERROR_PERMANENT, "source %s has been taken out of the server's configuration",
                         self->seat.source);
    if (self->seat.consumer_dropped) {
        error_write(err, ERROR_PERMANENT, "consumer %s has been dropped", self->options.consumer);
        return error_remedy(err, "If it is still wanted, %s",
                            self->sender ? "restart the relog that reads as it"
                                         : "connect again from its bookmark");
    }
    if (!stop_requested(self->service->stop))
        return true;
    error_write(err, ERROR_STOPPED, "the listener is stopping");
    return error_remedy(err, "Connect again");
}

static bool read_stretch(Stream *self, Error *err)
{
    if (self->feed)
        return json_feed_next(self->feed, &self->out, &self->at_end, err);
    if (!relay_sender_next(self->sender, &self->out, &self->at_end, err))
        return false;
    if (!self->options.follow && relay_sender_is_between(self->sender) &&
        log_reader_state(self->reader)->last.sequence >= self->goal)
        self->at_end = true;
    return true;
}

/* Returns with something to send. A long stretch of which nothing is shown has heartbeats too. */
static bool produce(Stream *self, Error *err)
{
    do {
        if (self->at_end)
            log_wait(self->reader, WAIT_INTERVAL);
        if (!check_still_served(self, err) || !read_stretch(self, err))
            return false;
        self->finished = self->at_end && !self->options.follow;
        if (self->finished || (self->out.size == 0 && clock_steady() >= self->heartbeat_due))
            return add_heartbeat(self, err);
    } while (self->out.size == 0 ||
             (!self->at_end && self->out.size < STRETCH_BYTES && clock_steady() < self->heartbeat_due));
    return true;
}

/* It may block, since the connection has a thread of its own. */
static ssize_t on_read(void *stream, uint64_t offset, char *piece, size_t room)
{
    (void)offset;
    Stream *self = stream;
    if (self->sent == self->out.size) {
        if (self->finished)
            return MHD_CONTENT_READER_END_OF_STREAM;
        buffer_reset(&self->out, KEPT_BYTES);
        self->sent = 0;
        if (!produce(self, &self->error)) {
            self->finished = self->failed = true;
            add_error(self);
        }
        self->heartbeat_due = clock_steady() + HEARTBEAT_INTERVAL;
    }
    size_t size = self->out.size - self->sent < room ? self->out.size - self->sent : room;
    memcpy(piece, self->out.data + self->sent, size);
    self->sent += size;
    return (ssize_t)size;
}

static void log_stop(const Stream *self)
{
    const char *why = self->failed                                     ? self->error.message
                      : self->finished && self->sent == self->out.size ? "it reached the end"
                      : stop_requested(self->service->stop)            ? "the listener is stopping"
                                                            : "the client left, or stopped reading";
    bool is_fault = self->failed && self->error.kind != ERROR_STOPPED;
    message(is_fault ? LEVEL_WARNING : LEVEL_INFO, LISTENER_NAME, "stream_stop",
            "stream stops at %s, since %s: %s", token_text(log_reader_state(self->reader)->last).text, why,
            self->description);
}

static void stream_free(void *stream)
{
    Stream *self = stream;
    if (self->description)
        log_stop(self);
    roster_unseat(self->service->roster, &self->seat);
    json_feed_free(self->feed);
    relay_sender_free(self->sender);
    log_reader_close(self->reader);
    buffer_free(&self->out);
    arena_free(&self->arena);
    free(self);
}

static void add_patterns(const char *label, Patterns patterns, Buffer *out)
{
    for (size_t i = 0; i < patterns.count; i++)
        buffer_format(out, "%s%s", i ? "," : label, patterns.items[i].text);
}

static const char *describe(Exchange *exchange, const StreamOptions *options)
{
    const Choice *choice = &options->choice;
    Buffer text = {0};
    buffer_format(&text, "source %s, client %s", exchange->source, exchange->client);
    if (*exchange->user->name)
        buffer_format(&text, ", user %s", exchange->user->name);
    if (options->consumer)
        buffer_format(&text, ", consumer %s", options->consumer);
    buffer_format(&text, ", format %s%s", options->as_blocks ? "blocks" : "json",
                  choice->tables.include.count ? "" : ", all tables");
    add_patterns(", tables ", choice->tables.include, &text);
    add_patterns(", without tables ", choice->tables.exclude, &text);
    add_patterns(", columns ", choice->columns, &text);
    add_patterns(", without columns ", choice->exclude_columns, &text);
    const char *description = arena_text(&exchange->arena, buffer_slice(&text));
    buffer_free(&text);
    return description;
}

static void open_feed(Stream *self, Exchange *exchange)
{
    char *directory = control_log_directory(self->service->data_dir, exchange->source);
    RefreshLedger ledger = {
        arena_string(&exchange->arena, directory), self->holder.text, self, find_wish, note_broken, note_end};
    free(directory);
    self->feed = json_feed_of_choice(self->reader, exchange->source, self->options.choice,
                                     self->options.consumer ? &ledger : NULL);
    if (!self->options.follow)
        json_feed_end_after(self->feed, self->goal);
}

/* The first bytes are made before the status line, which can then still tell of a failure. */
static bool open_encoding(Stream *self, Exchange *exchange)
{
    Error *err = &exchange->error;
    LogEnd end;
    if (!log_end(self->reader, &end, err))
        return exchange_fail(exchange);
    self->goal = end.last.sequence;
    self->heartbeat_due = clock_steady() + HEARTBEAT_INTERVAL;
    if (!self->options.as_blocks) {
        open_feed(self, exchange);
        return add_heartbeat(self, err) || exchange_fail(exchange);
    }
    self->sender = relay_sender_new(self->reader, self->options.choice,
                                    self->options.consumer ? self->holder.text : NULL);
    return relay_sender_next(self->sender, &self->out, &self->at_end, err) || exchange_fail(exchange);
}

static bool hold_log(Stream *self, Exchange *exchange, Token start)
{
    const char *name = self->options.consumer;
    Control *control = roster_lock(self->service->roster);
    bool ok = access_ensure_consumer(exchange, control, name, start) &&
              ((consumer_hold_back(control, exchange->source, name, start.sequence, &exchange->error) &&
                consumer_touch(control, exchange->source, name, &exchange->error)) ||
               exchange_fail(exchange));
    if (ok)
        self->seat.consumer = name;
    roster_unlock(self->service->roster);
    return ok;
}

static bool take_seat(Stream *self, Exchange *exchange)
{
    return roster_seat(self->service->roster, &self->seat) ||
           exchange_refuse(exchange, REFUSE_TOO_MANY, "Try again later, or raise listen.max_connections",
                           "the listener has as many streams as it may, which is %u",
                           self->service->settings->max_connections / 2);
}

void stream_answer(Exchange *exchange, LogReader *reader, StreamOptions options)
{
    Stream *self = NEW(Stream);
    *self = (Stream){.service = exchange->service,
                     .options = options,
                     .seat.source = exchange->source,
                     .holder = consumer_holder(options.consumer ? options.consumer : ""),
                     .reader = reader};
    Token start = log_reader_state(reader)->last;
    if (take_seat(self, exchange) && open_encoding(self, exchange) &&
        (!options.consumer || hold_log(self, exchange, start))) {
        exchange->response =
            MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, PIECE_BYTES, on_read, self, stream_free);
        if (!exchange->response)
            abort(); /* out of memory */
    }
    if (!exchange->response) {
        stream_free(self);
        return;
    }
    MHD_add_response_header(exchange->response, MHD_HTTP_HEADER_CONTENT_TYPE,
                            options.as_blocks ? "application/octet-stream" : "application/x-ndjson");
    self->description = describe(exchange, &options);
    self->arena = exchange->arena;
    exchange->arena = (Arena){0};
    message(LEVEL_INFO, LISTENER_NAME, "stream_start", "stream starts after %s: %s", token_text(start).text,
            self->description);
}
