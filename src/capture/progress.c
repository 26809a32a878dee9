#include "capture/progress.h"

/* Every event and every segment repeats the pending keys. */
enum { MOST_PENDING_BYTES = 4 << 20 };

bool progress_decode(RefreshCursor *cursor, Slice bytes)
{
    progress_free(cursor);
    Decoder in = decoder_of(bytes);
    buffer_set(&cursor->after, decode_bytes(&in));
    cursor->scanned = decode_number(&in) != 0;
    cursor->limit = decode_number(&in);
    for (Decoder keys = decoder_of(decode_bytes(&in)); decoder_left(&keys);)
        progress_add_pending(cursor, decode_bytes(&keys));
    return !in.failed;
}

void progress_encode(const RefreshCursor *cursor, Buffer *out)
{
    Buffer keys = {0};
    for (size_t i = 0; i < cursor->pending.entries.count; i++)
        if (cursor->pending.entries.items[i].value)
            encode_bytes(&keys, cursor->pending.entries.items[i].key);
    encode_bytes(out, buffer_slice(&cursor->after));
    encode_number(out, cursor->scanned);
    encode_number(out, cursor->limit);
    encode_bytes(out, buffer_slice(&keys));
    buffer_free(&keys);
}

void progress_free(RefreshCursor *cursor)
{
    buffer_free(&cursor->after);
    map_free(&cursor->pending);
    *cursor = (RefreshCursor){0};
}

void progress_add_pending(RefreshCursor *cursor, Slice key)
{
    /* Reading the table again from its start also reads all those keys. */
    if (map_memory(&cursor->pending) > MOST_PENDING_BYTES)
        progress_free(cursor);
    if (cursor->scanned || cursor->after.size)
        map_put(&cursor->pending, key, cursor);
}

size_t progress_list_pending(const RefreshCursor *cursor, Slice *keys, size_t most)
{
    size_t count = 0;
    for (size_t i = 0; i < cursor->pending.entries.count && count < most; i++)
        if (cursor->pending.entries.items[i].value)
            keys[count++] = cursor->pending.entries.items[i].key;
    return count;
}

bool progress_finished(const RefreshCursor *cursor)
{
    Slice key;
    return cursor->scanned && progress_list_pending(cursor, &key, 1) == 0;
}
