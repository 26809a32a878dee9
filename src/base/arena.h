/* Many allocations that are freed at once; zeroed is empty. One thread at a time. */
#pragma once

#include "base/memory.h"
#include "base/slice.h"

typedef struct ArenaBlock ArenaBlock;

typedef struct {
    ArenaBlock *blocks;
    char *at;
    size_t left;
    size_t used; /* bytes handed out since the last reset */
} Arena;

/* Aligned for pointers and 64-bit numbers, and not zeroed. */
NEVER_NULL void *arena_alloc(Arena *arena, size_t size);
NEVER_NULL void *arena_zero(Arena *arena, size_t count, size_t size);
/* A copy with a NUL after it. */
NEVER_NULL char *arena_text(Arena *arena, Slice text);
NEVER_NULL char *arena_string(Arena *arena, const char *text);
NEVER_NULL char *arena_format(Arena *arena, const char *format, ...) PRINTF_LIKE(2);
Slice arena_slice(Arena *arena, Slice bytes);
/* Frees everything but one block, for reuse. */
void arena_reset(Arena *arena);
void arena_free(Arena *arena);
