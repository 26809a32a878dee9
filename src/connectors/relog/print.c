#include "connectors/relog/print.h"

#include "base/message.h"
#include "connectors/relog/link.h"

#define POLL_INTERVAL (100 * MILLISECOND)
#define RETRY_DELAY SECOND
/* How each kind of line starts. */
#define TOKEN_START "{\"token\":\""
#define HEARTBEAT_START "{\"op\":\"heartbeat\""
#define ERROR_START "{\"op\":\"error\""

enum { KEPT_BYTES = 1024 * 1024 };

typedef struct {
    const PrintRequest *request;
    Buffer lines;      /* the start of one, between calls */
    TokenText reached; /* "" until a line has given one */
    bool printed;      /* from the latest stream */
} Printer;

static bool starts_with(Slice line, const char *start)
{
    return line.size >= strlen(start) && memcmp(line.data, start, strlen(start)) == 0;
}

static bool take_notice(Printer *self, Slice line, Error *err)
{
    char *text = mem_format("%.*s", SLICE_ARG(line));
    json_object *notice = json_tokener_parse(text);
    const char *token = json_object_get_string(json_object_object_get(notice, "token"));
    Token parsed;
    bool ok = !starts_with(line, ERROR_START) || link_take_error(notice, err);
    if (ok && token && token_parse(token, &parsed))
        self->reached = token_text(parsed);
    json_object_put(notice);
    free(text);
    return ok;
}

static bool print_run(Printer *self, const char *start, const char *end, Error *err)
{
    self->printed = self->printed || start != end;
    return start == end || self->request->write((Slice){start, (size_t)(end - start)}, err);
}

/* Only whole lines are printed, so that a stream which breaks off can go on from the last. */
static bool take_bytes(void *context, Slice bytes, Error *err)
{
    Printer *self = context;
    Buffer *lines = &self->lines;
    buffer_add(lines, bytes.data, bytes.size);
    if (!memchr(bytes.data, '\n', bytes.size))
        return true;
    const char *at = lines->data, *end = at + lines->size, *unprinted = at;
    for (const char *line_end = NULL; (line_end = memchr(at, '\n', (size_t)(end - at))); at = line_end + 1) {
        Slice line = {at, (size_t)(line_end - at)};
        size_t token_size = sizeof self->reached.text - 1;
        if (starts_with(line, TOKEN_START) && line.size > strlen(TOKEN_START) + token_size)
            memcpy(self->reached.text, at + strlen(TOKEN_START), token_size);
        if (!starts_with(line, HEARTBEAT_START) && !starts_with(line, ERROR_START))
            continue;
        if (!print_run(self, unprinted, at, err) || !take_notice(self, line, err))
            return false;
        unprinted = line_end + 1;
    }
    bool ok = print_run(self, unprinted, at, err);
    lines->size = (size_t)(end - at);
    memmove(lines->data, at, lines->size);
    if (lines->size == 0)
        buffer_reset(lines, KEPT_BYTES);
    return ok;
}

static bool print_stream(Printer *self, Link *link, Error *err)
{
    const PrintRequest *request = self->request;
    Buffer route = {0};
    buffer_format(&route, "/changes?follow=%s", request->follow ? "true" : "false");
    route_add_parameter(&route, "from", *self->reached.text ? self->reached.text : request->from);
    route_add_patterns(&route, "tables", request->tables);
    self->lines.size = 0;
    self->printed = false;
    link_open(link, buffer_string(&route), take_bytes, self);
    buffer_free(&route);
    for (bool ended = false; !ended;)
        if (!stop_check(request->stop, err) || !link_pump(link, POLL_INTERVAL, &ended, err))
            return false;
    return !request->follow || error_set(err, ERROR_TRANSIENT, "the other relog has ended the stream");
}

bool upstream_print(const PrintRequest *request, Error *err)
{
    Upstream upstream;
    Printer printer = {.request = request};
    Link *link = upstream_from_url(request->url, &upstream, err) ? link_new(&upstream, request->stop) : NULL;
    bool ok = false;
    /* Until a token is known, a second try could start somewhere else. A batch goes on while it gets further,
     * since the listener closes the stream of a slow reader, such as a pager. */
    while (link && !(ok = print_stream(&printer, link, err)) && err->kind == ERROR_TRANSIENT &&
           (request->follow || printer.printed) && *printer.reached.text) {
        message_error(LEVEL_WARNING, NULL, "retry", err);
        stop_sleep(request->stop, RETRY_DELAY);
    }
    link_free(link);
    upstream_free(&upstream);
    buffer_free(&printer.lines);
    return ok;
}
