#include "connectors/relog/opening.h"

#define POLL_INTERVAL (50 * MILLISECOND)

static bool take_frames(void *receiver, Slice bytes, Error *err)
{
    return relay_receive(receiver, bytes, err);
}

void opening_start_stream(Link *link, const Upstream *upstream, const SourceSettings *settings,
                          const char *from, RelayReceiver *receiver)
{
    Buffer route = {0};
    buffer_add_text(&route, "/changes?format=blocks&follow=true");
    route_add_parameter(&route, "from", from);
    if (upstream->consumer)
        route_add_parameter(&route, "consumer", upstream->consumer);
    route_add_patterns(&route, "tables", settings->tables.include);
    route_add_patterns(&route, "exclude_tables", settings->tables.exclude);
    route_add_patterns(&route, "exclude_columns", settings->exclude_columns);
    link_open(link, buffer_string(&route), take_frames, receiver);
    buffer_free(&route);
}

/* For the caller to free; NULL on failure. */
static RelayReceiver *fetch(const Upstream *upstream, const SourceSettings *settings, const char *from,
                            const Stop *stop, Error *err)
{
    RelayReceiver *receiver = relay_receiver_new(NULL, NULL, NULL, NULL);
    Link *link = link_new(upstream, stop);
    opening_start_stream(link, upstream, settings, from, receiver);
    bool ok = true, ended = false;
    while (ok && !ended && !relay_opening(receiver))
        ok = stop_check(stop, err) && link_pump(link, POLL_INTERVAL, &ended, err);
    link_free(link);
    if (relay_opening(receiver))
        return receiver;
    if (ok)
        error_write(err, ERROR_TRANSIENT, "relog://%s: the stream ended before it began", upstream->label);
    relay_receiver_free(receiver);
    return NULL;
}

/* Without registering the consumer. */
static RelayReceiver *peek(const Upstream *upstream, const SourceSettings *settings, const char *from,
                           const Stop *stop, Error *err)
{
    Upstream nameless = *upstream;
    nameless.consumer = NULL;
    return fetch(&nameless, settings, from, stop, err);
}

bool opening_explain(const Upstream *upstream, const SourceSettings *settings, const LogState *log,
                     const Stop *stop, Error *err)
{
    if (err->kind != ERROR_GAP)
        return false;
    Error ignored;
    RelayReceiver *end = peek(upstream, settings, "now", stop, &ignored);
    const LogState *theirs = end ? relay_opening(end) : NULL;
    bool behind = theirs && theirs->log_id == log->log_id && theirs->last.sequence < log->last.sequence;
    if (behind)
        error_write(err, ERROR_TRANSIENT, "relog://%s is at %s, which is behind this relog's %s",
                    upstream->label, token_text(theirs->last).text, token_text(log->last).text);
    relay_receiver_free(end);
    return error_remedy(err, "%s `relog drop source %s`, then `relog refresh` for each of its subscriptions",
                        behind ? "Wait for it to catch up. If it was restored from a backup, run"
                               : "To start afresh, run",
                        settings->name);
}

bool opening_create_log(const SourceSettings *settings, const char *directory, const Stop *stop, Error *err)
{
    Upstream upstream;
    RelayReceiver *receiver = NULL;
    bool ok = upstream_from_settings(settings, &upstream, err) &&
              upstream_find_consumer(&upstream, settings, true, err) &&
              (receiver = fetch(&upstream, settings, settings->start, stop, err)) &&
              log_create(directory, relay_opening(receiver), err);
    if (!ok && err->kind == ERROR_GAP)
        error_write_remedy(err, "Set the source's `start` to earliest or now");
    relay_receiver_free(receiver);
    upstream_free(&upstream);
    return ok;
}

static void check_selection(const SourceSettings *settings, const Catalog *tables, Findings *findings)
{
    Patterns include = settings->tables.include;
    for (const Pattern *pattern = include.items; pattern < include.items + include.count; pattern++) {
        bool matched = false;
        for (uint32_t id = 1; !matched && id < catalog_next_id(tables); id++) {
            const Table *table = catalog_get(tables, id);
            matched = table && !table->dropped && pattern_matches_table(pattern, table->schema, table->name);
        }
        Error warning;
        error_write(&warning, ERROR_PERMANENT,
                    "`tables` names %s, but the other relog captures no such table", pattern->text);
        error_write_remedy(&warning, "Correct the name, or add the table to the source there");
        if (!matched)
            findings_warning(findings, &warning);
    }
}

bool opening_check(const SourceSettings *settings, const LogState *log, Catalog *tables, Findings *findings)
{
    Upstream upstream;
    Error err;
    RelayReceiver *end = upstream_from_settings(settings, &upstream, &err)
                             ? peek(&upstream, settings, "now", NULL, &err)
                             : NULL;
    RelayReceiver *start = NULL;
    if (end) {
        catalog_copy(tables, &relay_opening(end)->catalog);
        check_selection(settings, tables, findings);
        start = peek(&upstream, settings, log ? token_text(log->last).text : settings->start, NULL, &err);
    }
    if (end && !start && log)
        opening_explain(&upstream, settings, log, NULL, &err);
    if (!start)
        findings_problem(findings, &err);
    bool reached = end != NULL;
    relay_receiver_free(start);
    relay_receiver_free(end);
    upstream_free(&upstream);
    return reached;
}
