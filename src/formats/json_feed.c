#include "formats/json_feed.h"

#include "formats/json_change.h"

enum { STRETCH_BYTES = 64 * 1024, STRETCH_ENTRIES = 4096, KEPT_BYTES = 1024 * 1024 };

struct JsonFeed {
    LogReader *reader;
    JsonEncoder *encoder;
    Patterns tables;
    bool ends_at_commit;
    Buffer open_line; /* waits to learn whether it is its transaction's last */
};

JsonFeed *json_feed_new(LogReader *reader, const char *source, Patterns tables)
{
    JsonFeed *feed = NEW(JsonFeed);
    *feed = (JsonFeed){.reader = reader, .encoder = json_encoder_new(source), .tables = tables};
    return feed;
}

void json_feed_free(JsonFeed *feed)
{
    if (!feed)
        return;
    json_encoder_free(feed->encoder);
    buffer_free(&feed->open_line);
    free(feed);
}

void json_feed_end_at_commit(JsonFeed *feed)
{
    feed->ends_at_commit = true;
}

static bool is_shown(const JsonFeed *feed, const Table *table)
{
    return feed->tables.count == 0 || patterns_match_table(feed->tables, table->schema, table->name);
}

static void close_line(JsonFeed *feed, bool last, Buffer *out)
{
    if (feed->open_line.size == 0)
        return;
    buffer_add(out, feed->open_line.data, feed->open_line.size);
    json_end_line(last, out);
    buffer_reset(&feed->open_line, KEPT_BYTES);
}

static void take_entry(JsonFeed *feed, const LogEntry *entry, Buffer *out)
{
    if (entry->kind == ENTRY_BEGIN) {
        json_encoder_begin(feed->encoder, entry->transaction);
    } else if (entry->kind == ENTRY_CHANGE && is_shown(feed, entry->change.table)) {
        close_line(feed, false, out);
        json_start_change(feed->encoder, &entry->change, entry->token, &feed->open_line);
    } else if (entry->kind == ENTRY_TABLE && is_shown(feed, entry->table)) {
        close_line(feed, false, out);
        json_start_schema(feed->encoder, entry->table, entry->token, &feed->open_line);
    } else if (entry->kind == ENTRY_COMMIT) {
        close_line(feed, true, out);
    }
}

bool json_feed_next(JsonFeed *feed, Buffer *out, bool *at_end, Error *err)
{
    size_t enough = out->size + STRETCH_BYTES;
    *at_end = false;
    for (int i = 0; i < STRETCH_ENTRIES && out->size < enough && !*at_end; i++) {
        LogEntry entry;
        if (!log_next(feed->reader, &entry, err))
            return false;
        take_entry(feed, &entry, out);
        *at_end = entry.kind == ENTRY_NONE || (entry.kind == ENTRY_COMMIT && feed->ends_at_commit);
    }
    return true;
}
