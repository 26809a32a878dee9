/* The routes by which a consumer asks for tables' present rows. */
#include "base/map.h"
#include "base/message.h"
#include "base/url.h"
#include "formats/json_value.h"
#include "server/access.h"
#include "server/routes.h"

#include <inttypes.h>
#include <openssl/crypto.h>

#define HEX_DIGITS "0123456789abcdefABCDEF"

typedef ARRAY(RefreshRequest) RequestList;
typedef bool RequestStore(Control *control, const char *source, const char *name, RefreshRequests requests,
                          Error *err);

static bool check_right(Exchange *exchange)
{
    return exchange->user->can_refresh ||
           exchange_refuse(exchange, REFUSE_FORBIDDEN,
                           "Give that user `can_refresh: true` under listen.users",
                           "user %s may not ask for refreshes", exchange->user->name);
}

static bool refuse_member(Exchange *exchange, const char *name, const char *wanted)
{
    return exchange_refuse(exchange, REFUSE_BAD_REQUEST, "", "\"%s\" must be %s", name, wanted);
}

/* Chunks are kept only for a consumer that has a hold. `start` is for one that is new. */
static bool store(Exchange *exchange, RequestStore *write, const RequestList *list, Token start)
{
    Roster *roster = exchange->service->roster;
    Control *control = roster_lock(roster);
    bool ok = access_ensure_consumer(exchange, control, exchange->name, start) &&
              (write(control, exchange->source, exchange->name, (RefreshRequests){list->items, list->count},
                     &exchange->error) ||
               exchange_fail(exchange));
    roster_unlock(roster);
    return ok;
}

void route_list_refreshes(Exchange *exchange)
{
    Roster *roster = exchange->service->roster;
    Control *control = roster_lock(roster);
    Consumer consumer;
    RefreshRequests all = {0};
    bool ok = access_find_consumer(exchange, control, exchange->name, &consumer) &&
              (control_refreshes(control, exchange->source, &(uint64_t){0}, &exchange->arena, &all,
                                 &exchange->error) ||
               exchange_fail(exchange));
    roster_unlock(roster);
    if (!ok)
        return;
    Buffer out = {0};
    buffer_add_text(&out, "{\"refreshes\":[");
    for (size_t i = 0, shown = 0; i < all.count; i++)
        if (text_equal(all.items[i].addressee, consumer_holder(exchange->name).text))
            buffer_format(&out, "%s{\"id\":\"%016" PRIx64 "\",\"table_id\":%" PRIu32 "}", shown++ ? "," : "",
                          all.items[i].id, all.items[i].table_id);
    buffer_add_text(&out, "]}");
    exchange_answer(exchange, &out);
}

/* NULL unless it is a string without NUL. */
static const char *text_of(json_object *value)
{
    const char *text = json_object_is_type(value, json_type_string) ? json_object_get_string(value) : NULL;
    return text && strlen(text) == (size_t)json_object_get_string_len(value) ? text : NULL;
}

static bool is_captured(const Table *table, Patterns patterns)
{
    return table && !table->dropped &&
           (!patterns.count || patterns_match_table(patterns, table->schema, table->name));
}

static bool read_pattern(Exchange *exchange, json_object *item, const Catalog *catalog, Pattern *pattern)
{
    const char *text = text_of(item);
    if (!text)
        return refuse_member(exchange, "tables", "a list of names or patterns");
    if (!pattern_parse(&exchange->arena, text, PATTERN_TABLE, pattern, &exchange->error))
        return exchange_fail(exchange);
    for (size_t i = 0; i < catalog->tables.count; i++)
        if (is_captured(catalog->tables.items[i], (Patterns){pattern, 1}))
            return true;
    return exchange_refuse(exchange, REFUSE_NOT_FOUND, "The source's route `tables` lists them",
                           "source %s captures no table that matches \"%s\"", exchange->source,
                           safe_text(text).text);
}

static bool choose_tables(Exchange *exchange, json_object *body, const Catalog *catalog, RequestList *list)
{
    json_object *named = NULL;
    bool has_names = json_object_object_get_ex(body, "tables", &named);
    size_t count = json_object_is_type(named, json_type_array) ? json_object_array_length(named) : 0;
    if (has_names && count == 0)
        return refuse_member(exchange, "tables", "a list of names or patterns, or left out for all tables");
    Pattern *patterns = arena_zero(&exchange->arena, count, sizeof *patterns);
    for (size_t i = 0; i < count; i++)
        if (!read_pattern(exchange, json_object_array_get_idx(named, i), catalog, &patterns[i]))
            return false;
    for (size_t i = 0; i < catalog->tables.count; i++) {
        const Table *table = catalog->tables.items[i];
        if (is_captured(table, (Patterns){patterns, count}))
            ARRAY_PUSH(*list, (RefreshRequest){
                                  .id = random_id(), .table_id = table->id, .whole = !table->key.count});
    }
    return true;
}

static void answer_requests(Exchange *exchange, const RequestList *list, const Catalog *catalog)
{
    Buffer out = {0};
    buffer_add_text(&out, "{\"refreshes\":[");
    for (size_t i = 0; i < list->count; i++) {
        TableLabel label = table_label(catalog_get(catalog, list->items[i].table_id));
        buffer_format(&out, "%s{\"id\":\"%016" PRIx64 "\",\"table\":", i ? "," : "", list->items[i].id);
        json_add_string(&out, slice_of(label.text));
        buffer_add_byte(&out, '}');
        message(LEVEL_INFO, LISTENER_NAME, "refresh", "consumer %s of %s asks for a refresh of %s",
                exchange->name, exchange->source, label.text);
    }
    buffer_add_text(&out, "]}");
    exchange_answer(exchange, &out);
}

void route_add_refreshes(Exchange *exchange)
{
    json_object *body =
        check_right(exchange) ? exchange_json(exchange, (const char *const[]){"tables", NULL}) : NULL;
    LogReader *reader = body ? access_log_at(exchange, (Place){.kind = PLACE_NOW}) : NULL;
    const LogState *state = reader ? log_reader_state(reader) : NULL;
    RequestList list = {0};
    if (state && choose_tables(exchange, body, &state->catalog, &list) &&
        store(exchange, consumer_add_refreshes, &list, state->last))
        answer_requests(exchange, &list, &state->catalog);
    ARRAY_FREE(list);
    log_reader_close(reader);
    json_object_put(body);
}

static bool read_flag(Exchange *exchange, json_object *item, const char *name, bool *flag)
{
    json_object *value = json_object_object_get(item, name);
    *flag = json_object_get_boolean(value);
    return !value || json_object_is_type(value, json_type_boolean) ||
           refuse_member(exchange, name, "true or false");
}

static bool read_optional_text(Exchange *exchange, json_object *item, const char *name, const char **text)
{
    json_object *value = json_object_object_get(item, name);
    *text = value ? text_of(value) : "";
    return *text || refuse_member(exchange, name, "a string");
}

static bool decode_keys(Exchange *exchange, const char *hex, Slice *keys)
{
    size_t size = strlen(hex) / 2;
    unsigned char *bytes = arena_alloc(&exchange->arena, size + 1);
    *keys = (Slice){(const char *)bytes, size};
    bool ok = OPENSSL_hexstr2buf_ex(bytes, size, NULL, hex, '\0');
    Decoder counted = decoder_of(*keys);
    while (ok && decoder_left(&counted))
        decode_bytes(&counted);
    return (ok && !counted.failed) || refuse_member(exchange, "keys", "counted keys in hex digits");
}

static bool read_request(Exchange *exchange, json_object *item, RefreshRequest *request)
{
    enum { ID_DIGITS = 16 };
    const char *id = text_of(json_object_object_get(item, "id")), *keys = NULL;
    request->id = id && strlen(id) == ID_DIGITS && !id[strspn(id, HEX_DIGITS)] ? strtoull(id, NULL, 16) : 0;
    if (!request->id)
        return refuse_member(exchange, "id", "16 hex digits, not all 0");
    json_object *table = json_object_object_get(item, "table_id");
    int64_t table_id = json_object_is_type(table, json_type_int) ? json_object_get_int64(table) : 0;
    if (table_id < 1 || table_id > UINT32_MAX)
        return refuse_member(exchange, "table_id", "a table's id");
    request->table_id = (uint32_t)table_id;
    return read_flag(exchange, item, "whole", &request->whole) &&
           read_flag(exchange, item, "held", &request->held) &&
           read_optional_text(exchange, item, "scope", &request->scope) &&
           read_optional_text(exchange, item, "keys", &keys) && decode_keys(exchange, keys, &request->keys);
}

/* The requests borrow from `body`. */
static bool read_requests(Exchange *exchange, json_object *body, RequestList *list)
{
    json_object *items = json_object_object_get(body, "refreshes");
    if (!json_object_is_type(items, json_type_array))
        return refuse_member(exchange, "refreshes", "a list");
    Map ids = {0};
    bool ok = json_object_array_length(items) == 0 || check_right(exchange);
    for (size_t i = 0; ok && i < json_object_array_length(items); i++) {
        RefreshRequest request = {0};
        ok = read_request(exchange, json_object_array_get_idx(items, i), &request) &&
             (!map_get(&ids, KEY_OF(request.id)) || refuse_member(exchange, "id", "different for each"));
        map_put(&ids, KEY_OF(request.id), list);
        ARRAY_PUSH(*list, request);
    }
    map_free(&ids);
    return ok;
}

static void set_requests(Exchange *exchange, const RequestList *list)
{
    Roster *roster = exchange->service->roster;
    Consumer consumer;
    bool ok = access_find_consumer(exchange, roster_lock(roster), exchange->name, &consumer);
    roster_unlock(roster);
    if (ok && consumer.name) {
        store(exchange, consumer_set_refreshes, list, consumer.token);
    } else if (ok && list->count) {
        LogReader *reader = access_log_at(exchange, (Place){.kind = PLACE_NOW});
        if (reader)
            store(exchange, consumer_set_refreshes, list, log_reader_state(reader)->last);
        log_reader_close(reader);
    }
}

void route_set_refreshes(Exchange *exchange)
{
    json_object *body = exchange_json(exchange, (const char *const[]){"refreshes", NULL});
    RequestList list = {0};
    if (body && read_requests(exchange, body, &list))
        set_requests(exchange, &list);
    ARRAY_FREE(list);
    json_object_put(body);
}
