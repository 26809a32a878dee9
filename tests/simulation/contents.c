#include "contents.h"

#include <sys/param.h>

enum { SECTOR_SIZE = 512, TORN_PERCENT = 25 };

static void resize(Buffer *bytes, uint64_t size)
{
    if (size > bytes->size)
        memset(buffer_reserve(bytes, size - bytes->size), 0, size - bytes->size);
    bytes->size = size;
}

static void put(Buffer *bytes, uint64_t offset, Slice piece)
{
    resize(bytes, MAX(bytes->size, offset + piece.size));
    if (piece.size)
        memcpy(bytes->data + offset, piece.data, piece.size);
}

static void apply_unsynced(const Contents *contents, Buffer *bytes)
{
    for (size_t i = 0; i < contents->unsynced.count; i++) {
        const UnsyncedWrite *write = &contents->unsynced.items[i];
        if (write->bytes.size)
            put(bytes, write->offset, buffer_slice(&write->bytes));
        else
            resize(bytes, write->offset);
    }
}

static void forget_unsynced(Contents *contents)
{
    for (size_t i = 0; i < contents->unsynced.count; i++)
        buffer_free(&contents->unsynced.items[i].bytes);
    contents->unsynced.count = 0;
}

void contents_free(Contents *contents)
{
    forget_unsynced(contents);
    ARRAY_FREE(contents->unsynced);
    buffer_free(&contents->cached);
    buffer_free(&contents->stored);
}

static bool covers_flip(const Contents *contents, uint64_t offset, size_t size)
{
    return contents->flipped_mask && contents->flipped_offset >= offset &&
           contents->flipped_offset < offset + size;
}

size_t contents_read(const Contents *contents, uint64_t offset, void *bytes, size_t size, bool *is_flipped)
{
    if (offset >= contents->cached.size)
        return 0;
    size = MIN(size, contents->cached.size - offset);
    memcpy(bytes, contents->cached.data + offset, size);
    if (covers_flip(contents, offset, size)) {
        ((unsigned char *)bytes)[contents->flipped_offset - offset] ^= contents->flipped_mask;
        *is_flipped = true;
    }
    return size;
}

void contents_write(Contents *contents, uint64_t offset, Slice bytes)
{
    if (!bytes.size)
        return;
    UnsyncedWrite write = {.offset = offset};
    buffer_set(&write.bytes, bytes);
    ARRAY_PUSH(contents->unsynced, write);
    put(&contents->cached, offset, bytes);
    if (covers_flip(contents, offset, bytes.size))
        contents->flipped_mask = 0;
}

void contents_resize(Contents *contents, uint64_t size)
{
    ARRAY_PUSH(contents->unsynced, (UnsyncedWrite){.offset = size});
    resize(&contents->cached, size);
    if (contents->flipped_mask && contents->flipped_offset >= size) {
        contents->flipped_mask = 0;
        contents->flip_was_cut_off = true;
    }
}

void contents_sync(Contents *contents)
{
    apply_unsynced(contents, &contents->stored);
    forget_unsynced(contents);
}

static void grow_unwritten(Buffer *stored, uint64_t size, Loss loss)
{
    size_t start = stored->size;
    resize(stored, MAX(start, size));
    Dice junk = {dice_word(loss.dice)};
    for (size_t i = start; loss.shows_junk && i < size; i++)
        stored->data[i] = (char)dice_word(&junk);
}

/* Sectors are kept, dropped or torn each by itself. But only one that is overwritten may tear: it is the one
 * that the disk was at. */
static void store_some(Buffer *stored, const UnsyncedWrite *write, Loss loss, uint64_t old_size,
                       bool *has_torn_old)
{
    uint64_t end = write->offset + write->bytes.size;
    for (uint64_t at = write->offset, next = 0; at < end; at = next) {
        next = MIN(end, (at / SECTOR_SIZE + 1) * SECTOR_SIZE);
        size_t size = next - at;
        if (!dice_percent(loss.dice, loss.sectors_kept)) {
            bool may_tear = loss.sectors_kept && !(at < old_size && *has_torn_old);
            if (!may_tear || !dice_percent(loss.dice, TORN_PERCENT))
                continue;
            *has_torn_old |= at < old_size;
            size = dice_below(loss.dice, size);
        }
        grow_unwritten(stored, at, loss);
        put(stored, at, (Slice){write->bytes.data + (at - write->offset), size});
    }
    if (dice_percent(loss.dice, loss.sizes_kept))
        grow_unwritten(stored, end, loss);
}

static void store_some_of_all(Contents *contents, Loss loss, bool has_torn_old)
{
    uint64_t old_size = contents->stored.size;
    for (size_t i = 0; i < contents->unsynced.count; i++) {
        const UnsyncedWrite *write = &contents->unsynced.items[i];
        if (write->bytes.size)
            store_some(&contents->stored, write, loss, old_size, &has_torn_old);
        else if (dice_percent(loss.dice, loss.sizes_kept))
            resize(&contents->stored, write->offset);
    }
    forget_unsynced(contents);
}

/* Sizes are the journal's affair, so they are not lost. An error tears nothing that was there. */
void contents_fail_sync(Contents *contents, Loss loss)
{
    loss.sizes_kept = 100;
    store_some_of_all(contents, loss, true);
    contents->has_lost_pages = true;
}

void contents_evict(Contents *contents)
{
    if (!contents->has_lost_pages)
        return;
    buffer_set(&contents->cached, buffer_slice(&contents->stored));
    apply_unsynced(contents, &contents->cached);
    contents->has_lost_pages = false;
}

void contents_lose_power(Contents *contents, Loss loss)
{
    contents->has_lost_pages |= contents->unsynced.count > 0;
    store_some_of_all(contents, loss, false);
    contents_evict(contents);
}
