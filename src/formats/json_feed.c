#include "formats/json_feed.h"

enum { STRETCH_BYTES = 64 * 1024, STRETCH_ENTRIES = 4096, KEPT_BYTES = 1024 * 1024 };

struct JsonFeed {
    LogReader *reader;
    JsonEncoder *encoder;
    Projection *projection;
    JsonRefreshes *refreshes; /* NULL if none are shown */
    bool ends_at_commit, in_transaction;
    uint64_t ends_after;
    Catalog tables; /* as they were before the definition that is read next */
    uint64_t restatements;
    Buffer open_line; /* waits to learn whether it is its transaction's last */
};

JsonFeed *json_feed_of_choice(LogReader *reader, const char *source, Choice choice,
                              const RefreshLedger *ledger)
{
    JsonFeed *feed = NEW(JsonFeed);
    *feed = (JsonFeed){.reader = reader,
                       .encoder = json_encoder_new(source),
                       .projection = projection_new(choice),
                       .ends_after = UINT64_MAX};
    if (ledger)
        feed->refreshes = json_refreshes_new(reader, feed->encoder, feed->projection, *ledger);
    return feed;
}

JsonFeed *json_feed_new(LogReader *reader, const char *source, Patterns tables)
{
    return json_feed_of_choice(reader, source, (Choice){.tables.include = tables}, NULL);
}

void json_feed_free(JsonFeed *feed)
{
    if (!feed)
        return;
    json_refreshes_free(feed->refreshes);
    projection_free(feed->projection);
    json_encoder_free(feed->encoder);
    catalog_free(&feed->tables);
    buffer_free(&feed->open_line);
    free(feed);
}

void json_feed_end_at_commit(JsonFeed *feed)
{
    feed->ends_at_commit = true;
}

void json_feed_end_after(JsonFeed *feed, uint64_t sequence)
{
    feed->ends_after = sequence;
}

Token json_feed_place(const JsonFeed *feed)
{
    bool between = !feed->in_transaction && !json_refreshes_in_chunk(feed->refreshes);
    return between ? log_reader_state(feed->reader)->last : (Token){0};
}

static void close_line(JsonFeed *feed, bool last, Buffer *out)
{
    if (feed->open_line.size == 0)
        return;
    buffer_add(out, feed->open_line.data, feed->open_line.size);
    json_end_line(last, out);
    buffer_reset(&feed->open_line, KEPT_BYTES);
}

static void take_change(JsonFeed *feed, const LogEntry *entry, Buffer *out)
{
    const Change *change = projection_change(feed->projection, &entry->change);
    if (!change)
        return;
    close_line(feed, false, out);
    json_start_change(feed->encoder, change, entry->token, &feed->open_line);
}

static void take_table(JsonFeed *feed, const LogEntry *entry, Buffer *out)
{
    const Table *table = projection_redefinition(
        feed->projection, catalog_get(&feed->tables, entry->table->id), entry->table, entry->token.sequence);
    catalog_put(&feed->tables, entry->table);
    if (!table)
        return;
    close_line(feed, false, out);
    json_start_schema(feed->encoder, table, entry->token, &feed->open_line);
    table_release(table);
}

/* Tables also change between transactions, with no entry to say so. */
static void recall_tables(JsonFeed *feed)
{
    const LogState *state = log_reader_state(feed->reader);
    if (feed->tables.tables.count && feed->restatements == state->restatements)
        return;
    catalog_copy(&feed->tables, &state->catalog);
    feed->restatements = state->restatements;
}

static bool take_entry(JsonFeed *feed, Buffer *out, bool *at_end, Error *err)
{
    LogEntry entry;
    if (!log_next(feed->reader, &entry, err))
        return false;
    *at_end = entry.kind == ENTRY_NONE || (entry.kind == ENTRY_COMMIT && feed->ends_at_commit);
    if (entry.kind == ENTRY_BEGIN) {
        feed->in_transaction = true;
        recall_tables(feed);
        json_encoder_begin(feed->encoder, entry.transaction);
    } else if (entry.kind == ENTRY_CHANGE) {
        take_change(feed, &entry, out);
    } else if (entry.kind == ENTRY_TABLE) {
        take_table(feed, &entry, out);
    } else if (entry.kind == ENTRY_COMMIT) {
        feed->in_transaction = false;
        close_line(feed, true, out);
    } else if (entry.kind == ENTRY_REFRESH && feed->refreshes) {
        return json_refreshes_take(feed->refreshes, &entry, out, err);
    }
    return true;
}

bool json_feed_next(JsonFeed *feed, Buffer *out, bool *at_end, Error *err)
{
    size_t enough = out->size + STRETCH_BYTES;
    *at_end = false;
    for (int i = 0; i < STRETCH_ENTRIES && out->size < enough && !*at_end; i++) {
        if (json_refreshes_in_chunk(feed->refreshes) ? !json_refreshes_next_row(feed->refreshes, out, err)
                                                     : !take_entry(feed, out, at_end, err))
            return false;
        *at_end = *at_end || (!feed->in_transaction && json_feed_place(feed).sequence >= feed->ends_after);
    }
    return true;
}
