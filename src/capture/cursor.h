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

bool cursor_decode(RefreshCursor *cursor, Slice bytes);
void cursor_encode(const RefreshCursor *cursor, Buffer *out);
void cursor_free(RefreshCursor *cursor);

void cursor_add_pending(RefreshCursor *cursor, Slice key);
/* The first pending keys, at most `most`. They borrow from the cursor. */
size_t cursor_list_pending(const RefreshCursor *cursor, Slice *keys, size_t most);
bool cursor_finished(const RefreshCursor *cursor);
