/* One reader's refreshes as JSON lines. It belongs to the log reader's thread. */
#pragma once

#include "formats/json_change.h"
#include "log/reader.h"
#include "model/projection.h"

typedef struct {
    bool wanted;  /* this reader asked for it */
    bool by_keys; /* it is not for all rows */
    bool broken;  /* one of its chunks was found gone */
} RefreshWish;

/* Knows the reader's requests by their ids, and remembers from one stream to the next what became of them. */
typedef struct {
    const char *log_directory, *addressee;
    void *context;
    bool (*find)(void *context, uint64_t id, RefreshWish *wish, Error *err);
    bool (*note_broken)(void *context, uint64_t id, Error *err);
    bool (*note_end)(void *context, uint64_t id, uint64_t sequence, Error *err);
} RefreshLedger;

typedef struct JsonRefreshes JsonRefreshes;

/* Borrows its arguments. `reader` has been positioned and not yet read. */
JsonRefreshes *json_refreshes_new(const LogReader *reader, JsonEncoder *encoder, Projection *projection,
                                  RefreshLedger ledger);
void json_refreshes_free(JsonRefreshes *refreshes); /* accepts NULL */

/* For each ENTRY_REFRESH. If it opens a chunk, the log must not be read on until that is done. */
bool json_refreshes_take(JsonRefreshes *refreshes, const LogEntry *entry, Buffer *out, Error *err);
bool json_refreshes_in_chunk(const JsonRefreshes *refreshes); /* accepts NULL */
/* Adds the chunk's next line, unless the reader started after it. */
bool json_refreshes_next_row(JsonRefreshes *refreshes, Buffer *out, Error *err);
