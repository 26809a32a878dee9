/* How far a refresh has come. It is stored in each of the refresh's events, so it needs no other store.
 * It owns its bytes; zeroed is the start. One thread at a time. */
#pragma once

#include "base/codec.h"
#include "base/map.h"

typedef struct {
    Buffer after;   /* the last key read; empty before the first */
    bool scanned;   /* the table's end was reached */
    Map pending;    /* keys still to read by themselves, each with a value that is not NULL */
    uint64_t limit; /* the rows to ask for next, or 0 */
} RefreshCursor;

bool progress_decode(RefreshCursor *cursor, Slice bytes);
void progress_encode(const RefreshCursor *cursor, Buffer *out);
void progress_free(RefreshCursor *cursor);

void progress_add_pending(RefreshCursor *cursor, Slice key);
/* The first pending keys, at most `most`. They borrow from the cursor. */
size_t progress_list_pending(const RefreshCursor *cursor, Slice *keys, size_t most);
bool progress_finished(const RefreshCursor *cursor);
