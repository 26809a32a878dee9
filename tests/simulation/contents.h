/* The bytes of a simulated file: what the kernel has cached, what the disk has stored, and the writes that
 * lie between. Zeroed is empty. The whole simulation has one thread. */
#pragma once

#include "base/buffer.h"
#include "dice.h"

typedef struct {
    uint64_t offset; /* the new size, if there are no `bytes` */
    Buffer bytes;
} UnsyncedWrite;

typedef struct {
    Buffer cached, stored;
    ARRAY(UnsyncedWrite) unsynced;
    bool has_lost_pages; /* the cache holds what a failed sync did not store */
    /* A flipped bit, which every read returns until its byte is written again or cut off. */
    uint64_t flipped_offset;
    unsigned char flipped_mask;
    bool flip_was_cut_off;
} Contents;

/* What becomes of unsynced writes. */
typedef struct {
    Dice *dice;
    unsigned sectors_kept, sizes_kept; /* in percent */
    bool shows_junk;                   /* space that was never written holds old bytes, not zeros */
} Loss;

void contents_free(Contents *contents);

/* Returns how many bytes there were, and sets `*is_flipped` if the flipped bit is among them. */
size_t contents_read(const Contents *contents, uint64_t offset, void *bytes, size_t size, bool *is_flipped);
void contents_write(Contents *contents, uint64_t offset, Slice bytes);
void contents_resize(Contents *contents, uint64_t size);

void contents_sync(Contents *contents);
/* As on Linux: what is not stored stays in the cache as if it were, and no later sync writes it. */
void contents_fail_sync(Contents *contents, Loss loss);
/* Drops from the cache what a failed sync has lost. */
void contents_evict(Contents *contents);
void contents_lose_power(Contents *contents, Loss loss);
