#include "control/consumers.h"

#include "control/database.h"

#include <stdio.h>

#define SELECT_CONSUMERS "SELECT source, name, owner, sequence, epoch, seen FROM consumers "

HolderName consumer_holder(const char *name)
{
    HolderName holder;
    snprintf(holder.text, sizeof holder.text, "@%s", name);
    return holder;
}

typedef struct {
    Arena *arena;
    Consumers *consumers;
} ConsumerList;

static void add_consumer(void *context, sqlite3_stmt *row)
{
    ConsumerList *list = context;
    Consumer consumer = {
        .source = arena_text(list->arena, row_bytes(row, 0)),
        .name = arena_text(list->arena, row_bytes(row, 1)),
        .owner = arena_text(list->arena, row_bytes(row, 2)),
        .token = {row_number(row, 3), row_number(row, 4)},
        .seen = (Micros)row_number(row, 5),
    };
    ARRAY_PUSH(*list->consumers, consumer);
}

bool consumer_find(Control *control, const char *source, const char *name, Arena *arena, Consumer *consumer,
                   Error *err)
{
    Consumers found = {0};
    bool ok = database_query(control, err, add_consumer, &(ConsumerList){arena, &found},
                             SELECT_CONSUMERS "WHERE source = ? AND name = ?", "tt", source, name);
    *consumer = found.count ? found.items[0] : (Consumer){0};
    ARRAY_FREE(found);
    return ok;
}

bool consumer_list(Control *control, Arena *arena, Consumers *consumers, Error *err)
{
    return database_query(control, err, add_consumer, &(ConsumerList){arena, consumers},
                          SELECT_CONSUMERS "ORDER BY source, name", "");
}

bool consumer_create(Control *control, const Consumer *consumer, Error *err)
{
    bool ok = database_begin_durable(control, err) &&
              database_execute(control, err, "REPLACE INTO consumers VALUES (?, ?, ?, ?, ?, ?)", "tttnnn",
                               consumer->source, consumer->name, consumer->owner, consumer->token.sequence,
                               consumer->token.epoch, (uint64_t)consumer->seen) &&
              database_execute(control, err, "REPLACE INTO holds VALUES (?, '@' || ?, ?)", "ttn",
                               consumer->source, consumer->name, consumer->token.sequence);
    return database_end(control, ok, err);
}

bool consumer_set_owner(Control *control, const char *source, const char *name, const char *owner, Error *err)
{
    return database_execute(control, err, "UPDATE consumers SET owner = ? WHERE source = ? AND name = ?",
                            "ttt", owner, source, name);
}

/* In a transaction, after the consumer's requests have changed. */
static bool publish_requests(Control *control, const char *source, const char *name, Error *err)
{
    return database_execute(control, err,
                            "DELETE FROM consumer_refreshes WHERE source = ?1 AND name = ?2 AND id NOT IN "
                            "(SELECT id FROM refreshes WHERE source = ?1 AND addressee = '@' || ?2)",
                            "tt", source, name) &&
           database_execute(control, err, "REPLACE INTO refresh_versions VALUES (?, ?)", "tn", source,
                            random_id());
}

#define ENDED_REQUESTS                                                                                       \
    "SELECT id FROM consumer_refreshes WHERE source = ?1 AND name = ?2 AND passing AND ends_at <= ?3"

static bool remove_ended_requests(Control *control, const char *source, const char *name, uint64_t sequence,
                                  Error *err)
{
    uint64_t any = 0;
    if (!database_query(control, err, take_number, &any, ENDED_REQUESTS, "ttn", source, name, sequence))
        return false;
    if (!any)
        return true;
    bool ok = database_begin_durable(control, err) &&
              database_execute(control, err,
                               "DELETE FROM refreshes WHERE source = ?1 AND addressee = '@' || ?2 "
                               "AND id IN (" ENDED_REQUESTS ")",
                               "ttn", source, name, sequence) &&
              publish_requests(control, source, name, err);
    return database_end(control, ok, err);
}

bool consumer_acknowledge(Control *control, const char *source, const char *name, Token token, Error *err)
{
    bool held = false;
    uint64_t hold = 0;
    if (!control_get_hold(control, source, consumer_holder(name).text, &held, &hold, err))
        return false;
    /* Updates alone, so that no hold outlives a consumer that another process drops meanwhile. */
    bool ok = (token.sequence < hold ? database_begin_durable(control, err) : database_begin(control, err)) &&
              database_execute(control, err,
                               "UPDATE consumers SET sequence = ?3, epoch = ?4, seen = ?5 "
                               "WHERE source = ?1 AND name = ?2",
                               "ttnnn", source, name, token.sequence, token.epoch, (uint64_t)clock_now()) &&
              database_execute(control, err,
                               "UPDATE holds SET sequence = ?3 WHERE source = ?1 AND holder = '@' || ?2",
                               "ttn", source, name, token.sequence);
    return database_end(control, ok, err) &&
           remove_ended_requests(control, source, name, token.sequence, err);
}

bool consumer_hold_back(Control *control, const char *source, const char *name, uint64_t sequence, Error *err)
{
    bool held = false;
    uint64_t hold = 0;
    if (!control_get_hold(control, source, consumer_holder(name).text, &held, &hold, err))
        return false;
    if (hold <= sequence)
        return true;
    bool ok = database_begin_durable(control, err) &&
              database_execute(control, err,
                               "UPDATE holds SET sequence = ?3 WHERE source = ?1 AND holder = '@' || ?2",
                               "ttn", source, name, sequence);
    return database_end(control, ok, err);
}

bool consumer_touch(Control *control, const char *source, const char *name, Error *err)
{
    return database_execute(control, err, "UPDATE consumers SET seen = ? WHERE source = ? AND name = ?",
                            "ntt", (uint64_t)clock_now(), source, name);
}

bool consumer_forget(Control *control, const char *source, const char *name, Error *err)
{
    static const char *const statements[] = {
        "DELETE FROM consumers WHERE source = ? AND name = ?",
        "DELETE FROM holds WHERE source = ? AND holder = '@' || ?",
        "DELETE FROM refreshes WHERE source = ? AND addressee = '@' || ?",
    };
    bool ok = database_begin_durable(control, err);
    for (size_t i = 0; ok && i < COUNT_OF(statements); i++)
        ok = database_execute(control, err, statements[i], "tt", source, name);
    return database_end(control, ok && publish_requests(control, source, name, err), err);
}

bool consumer_set_refreshes(Control *control, const char *source, const char *name, RefreshRequests requests,
                            Error *err)
{
    return control_set_refreshes(control, source, consumer_holder(name).text, requests, err) &&
           database_end(control, database_begin(control, err) && publish_requests(control, source, name, err),
                        err);
}

static bool add_request(Control *control, const char *source, const char *name, const RefreshRequest *request,
                        Error *err)
{
    return database_execute(
               control, err,
               "DELETE FROM refreshes WHERE source = ? AND addressee = '@' || ? AND table_id = ?", "ttn",
               source, name, (uint64_t)request->table_id) &&
           database_execute(
               control, err,
               "INSERT INTO refreshes SELECT ?1, '@' || ?2, coalesce(max(place) + 1, 0), ?3, ?4, "
               "?5, '', x'', 0 FROM refreshes WHERE source = ?1 AND addressee = '@' || ?2",
               "ttnnn", source, name, request->id, (uint64_t)request->table_id, (uint64_t)request->whole) &&
           database_execute(control, err, "REPLACE INTO consumer_refreshes VALUES (?, ?, ?, 1, 0, NULL)",
                            "ttn", source, name, request->id);
}

bool consumer_add_refreshes(Control *control, const char *source, const char *name, RefreshRequests requests,
                            Error *err)
{
    bool ok = database_begin_durable(control, err);
    for (size_t i = 0; ok && i < requests.count; i++)
        ok = add_request(control, source, name, &requests.items[i], err);
    return database_end(control, ok && publish_requests(control, source, name, err), err);
}

static void take_refresh(void *context, sqlite3_stmt *row)
{
    *(ConsumerRefresh *)context = (ConsumerRefresh){true, row_number(row, 0) != 0, row_number(row, 1) != 0};
}

bool consumer_refresh(Control *control, const char *source, const char *name, uint64_t id,
                      ConsumerRefresh *refresh, Error *err)
{
    *refresh = (ConsumerRefresh){0};
    return database_query(control, err, take_refresh, refresh,
                          "SELECT length(keys), (SELECT broken FROM consumer_refreshes "
                          "WHERE source = ?1 AND name = ?2 AND id = ?3) "
                          "FROM refreshes WHERE source = ?1 AND addressee = '@' || ?2 AND id = ?3",
                          "ttn", source, name, id);
}

bool consumer_note_broken(Control *control, const char *source, const char *name, uint64_t id, Error *err)
{
    bool ok = database_begin_durable(control, err) &&
              database_execute(control, err,
                               "INSERT INTO consumer_refreshes VALUES (?, ?, ?, 0, 1, NULL) "
                               "ON CONFLICT DO UPDATE SET broken = 1",
                               "ttn", source, name, id);
    return database_end(control, ok, err);
}

bool consumer_note_end(Control *control, const char *source, const char *name, uint64_t id, uint64_t sequence,
                       Error *err)
{
    bool ok =
        database_begin_durable(control, err) && database_execute(control, err,
                                                                 "UPDATE consumer_refreshes SET ends_at = ? "
                                                                 "WHERE source = ? AND name = ? AND id = ?",
                                                                 "nttn", sequence, source, name, id);
    return database_end(control, ok, err);
}
