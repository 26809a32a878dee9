/* Turns a change log into JSON lines, without refreshes. A feed belongs to its reader's thread. */
#pragma once

#include "log/reader.h"
#include "model/pattern.h"

typedef struct JsonFeed JsonFeed;

/* Borrows `reader`, which has been positioned, and `tables`. With none, every table is shown; otherwise
 * `last` marks the last line shown of a transaction. */
JsonFeed *json_feed_new(LogReader *reader, const char *source, Patterns tables);
void json_feed_free(JsonFeed *feed); /* accepts NULL */
/* Makes the end of the next transaction count as the log's. */
void json_feed_end_at_commit(JsonFeed *feed);
/* Adds whole lines, possibly none, for a bounded stretch of the log; also those before an error. `*at_end`
 * says that the log has no more for now. */
bool json_feed_next(JsonFeed *feed, Buffer *out, bool *at_end, Error *err);
