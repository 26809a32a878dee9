/* Turns a change log into JSON lines. A feed belongs to its reader's thread. */
#pragma once

#include "formats/json_refresh.h"

typedef struct JsonFeed JsonFeed;

/* Borrows `reader`, which has been positioned, and `tables`. With none, every table is shown; otherwise
 * `last` marks the last line shown of a transaction. */
JsonFeed *json_feed_new(LogReader *reader, const char *source, Patterns tables);
/* The same with any choice of tables and columns. With a `ledger`, its refreshes are shown too. */
JsonFeed *json_feed_of_choice(LogReader *reader, const char *source, Choice choice,
                              const RefreshLedger *ledger);
void json_feed_free(JsonFeed *feed); /* accepts NULL */
/* Makes the end of the next transaction count as the log's. */
void json_feed_end_at_commit(JsonFeed *feed);
/* Makes the first place between transactions that is at or after `sequence` count as the log's end. */
void json_feed_end_after(JsonFeed *feed, uint64_t sequence);
/* Adds whole lines, possibly none, for a bounded stretch of the log; also those before an error. `*at_end`
 * says that the log has no more for now. */
bool json_feed_next(JsonFeed *feed, Buffer *out, bool *at_end, Error *err);
/* The token up to which all is shown; unset inside a transaction or a chunk. */
Token json_feed_place(const JsonFeed *feed);
