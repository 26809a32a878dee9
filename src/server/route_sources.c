/* The routes that describe a source, and its barriers. */
#include "formats/json_change.h"
#include "formats/json_value.h"
#include "server/access.h"
#include "server/routes.h"

#include <errno.h>
#include <inttypes.h>

/* Null for a source that has no log yet, or whose log cannot be read: its other routes say which. */
static void add_tokens(const char *data_dir, const char *source, Buffer *out)
{
    char *directory = control_log_directory(data_dir, source);
    Error ignored;
    LogEnd end;
    LogReader *reader = log_reader_open(directory, &ignored);
    if (reader && log_seek_earliest(reader, &ignored) && log_end(reader, &end, &ignored))
        buffer_format(out, ",\"earliest\":\"%s\",\"end\":\"%s\"",
                      token_text(log_reader_state(reader)->last).text, token_text(end.last).text);
    else
        buffer_add_text(out, ",\"earliest\":null,\"end\":null");
    log_reader_close(reader);
    free(directory);
}

void route_list_sources(Exchange *exchange)
{
    Names sources = roster_sources(exchange->service->roster, &exchange->arena);
    Buffer out = {0};
    buffer_add_text(&out, "{\"sources\":[");
    for (size_t i = 0, shown = 0; i < sources.count; i++) {
        if (!user_may_read(exchange->user, sources.items[i]))
            continue;
        buffer_format(&out, "%s{\"name\":\"%s\"", shown++ ? "," : "", sources.items[i]);
        add_tokens(exchange->service->data_dir, sources.items[i], &out);
        buffer_add_byte(&out, '}');
    }
    buffer_add_text(&out, "]}");
    exchange_answer(exchange, &out);
}

static void add_table(const Table *table, Buffer *out)
{
    buffer_format(out, "{\"id\":%" PRIu32 ",\"table\":", table->id);
    json_add_string(out, slice_of(table_label(table).text));
    buffer_add_text(out, ",\"schema\":");
    json_add_string(out, slice_of(table->schema));
    buffer_add_text(out, ",\"name\":");
    json_add_string(out, slice_of(table->name));
    buffer_format(out, ",\"inserts_only\":%s", table->inserts_only ? "true" : "false");
    json_add_definition(table, out);
    buffer_add_byte(out, '}');
}

void route_list_tables(Exchange *exchange)
{
    Choice choice;
    LogReader *reader =
        access_choice(exchange, &choice) ? access_log_at(exchange, (Place){.kind = PLACE_NOW}) : NULL;
    if (!reader)
        return;
    const LogState *state = log_reader_state(reader);
    Projection *projection = projection_new(choice);
    Buffer out = {0};
    buffer_format(&out, "{\"token\":\"%s\",\"tables\":[", token_text(state->last).text);
    for (size_t i = 0, shown = 0; i < state->catalog.tables.count; i++) {
        const Table *table = state->catalog.tables.items[i];
        table = table && !table->dropped ? projection_table(projection, table) : NULL;
        if (!table)
            continue;
        buffer_add_text(&out, shown++ ? "," : "");
        add_table(table, &out);
    }
    buffer_add_text(&out, "]}");
    projection_free(projection);
    log_reader_close(reader);
    exchange_answer(exchange, &out);
}

static bool ask_barrier(Exchange *exchange, uint64_t *ticket)
{
    Roster *roster = exchange->service->roster;
    bool ok = control_ask_barrier(roster_lock(roster), exchange->source, ticket, &exchange->error);
    roster_unlock(roster);
    return ok || exchange_fail(exchange);
}

void route_ask_barrier(Exchange *exchange)
{
    uint64_t ticket = 0;
    if (!ask_barrier(exchange, &ticket))
        return;
    Buffer out = {0};
    buffer_format(&out, "{\"ticket\":\"%" PRIu64 "\"}", ticket);
    exchange_answer(exchange, &out);
}

static bool parse_ticket(Exchange *exchange, uint64_t *ticket)
{
    errno = 0;
    *ticket = strtoull(exchange->name, NULL, 10);
    return (!errno && *ticket && !exchange->name[strspn(exchange->name, "0123456789")]) ||
           exchange_refuse(exchange, REFUSE_BAD_REQUEST, "Use one that a POST to barriers gave",
                           "a ticket is a decimal number");
}

static bool read_barriers(Exchange *exchange, Barriers *barriers)
{
    Roster *roster = exchange->service->roster;
    bool ok = control_barriers(roster_lock(roster), exchange->source, barriers, &exchange->error);
    roster_unlock(roster);
    return ok || exchange_fail(exchange);
}

void route_show_barrier(Exchange *exchange)
{
    uint64_t ticket = 0, again = 0;
    Barriers barriers;
    if (!parse_ticket(exchange, &ticket) || !read_barriers(exchange, &barriers))
        return;
    /* A power cut may have lost the request. Any later one answers it too, since tickets rise. */
    if (barriers.asked < ticket && !ask_barrier(exchange, &again))
        return;
    bool reached = barriers.answered >= ticket;
    Buffer out = {0};
    buffer_format(&out, "{\"reached\":%s,\"sequence\":%" PRIu64 "}", reached ? "true" : "false",
                  reached ? barriers.sequence : 0);
    exchange_answer(exchange, &out);
}
