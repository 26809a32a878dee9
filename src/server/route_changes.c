/* The route that streams a change log: what is asked for, and where it starts. */
#include "base/url.h"
#include "server/access.h"
#include "server/routes.h"
#include "server/stream.h"

static bool read_switch(Exchange *exchange, const char *name, const char *off, const char *on, bool *value)
{
    const char *text = exchange_parameter(exchange, name);
    *value = text && text_equal(text, on);
    return !text || *value || text_equal(text, off) ||
           exchange_refuse(exchange, REFUSE_BAD_REQUEST, "", "%s must be %s or %s, not \"%s\"", name, off, on,
                           safe_text(text).text);
}

static bool read_place(Exchange *exchange, const char *consumer_name, Place *place)
{
    Roster *roster = exchange->service->roster;
    Consumer consumer = {0};
    if (consumer_name) {
        access_find_consumer(exchange, roster_lock(roster), consumer_name, &consumer);
        roster_unlock(roster);
    }
    *place = (Place){.kind = consumer.name ? PLACE_TOKEN : PLACE_EARLIEST, .token = consumer.token};
    const char *from = exchange_parameter(exchange, "from");
    return !exchange->refusal &&
           (!from || place_parse("from", from, place, &exchange->error) || exchange_fail(exchange));
}

void route_stream_changes(Exchange *exchange)
{
    const char *consumer = exchange_parameter(exchange, "consumer");
    StreamOptions options = {.consumer = consumer ? arena_string(&exchange->arena, consumer) : NULL};
    Place place;
    if (!read_switch(exchange, "follow", "false", "true", &options.follow) ||
        !read_switch(exchange, "format", "json", "blocks", &options.as_blocks) ||
        !access_choice(exchange, &options.choice) || !read_place(exchange, consumer, &place))
        return;
    LogReader *reader = access_log_at(exchange, place);
    if (reader)
        stream_answer(exchange, reader, options);
}
