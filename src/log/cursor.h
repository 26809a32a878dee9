/* Walks through one segment and keeps the log's state as of its place. Readers, recovery and fsck share it.
 * Private to log/. A Cursor belongs to one thread. `limit` is the offset at which the segment's durable part
 * ends. */
#pragma once

#include "log/reader.h"
#include "log/segment.h"
#include "log/state_store.h"

typedef struct {
    Segment segment;
    StateStore store;
    uint64_t sequence;    /* after the last record passed */
    uint64_t next_offset; /* of the block after `block` */
    Block block;
    Buffer records;
    Decoder unread; /* the rest of `records` */
    bool in_transaction;
    Transaction transaction;
    Arena transaction_arena;
    RowSpace rows;
} Cursor;

void cursor_init(Cursor *cursor, uint64_t log_id);
void cursor_free(Cursor *cursor);

/* Takes over `segment`, also on failure, and stands after its opening. */
bool cursor_enter(Cursor *cursor, Segment *segment, Error *err);
/* Between blocks: passes those that hold nothing after `sequence` and nothing committed at or after `time`.
 * It decompresses only the few that the state depends on. */
bool cursor_skip(Cursor *cursor, uint64_t limit, uint64_t sequence, Micros time, Error *err);

static inline bool cursor_has_record(const Cursor *cursor)
{
    return decoder_left(&cursor->unread) > 0;
}

/* Once no record is left, and `next_offset` is before `limit`. */
bool cursor_load_block(Cursor *cursor, uint64_t limit, Error *err);
/* Passes the rest of a block without BLOCK_HAS_STATE. Position and transaction are then out of date. */
void cursor_pass_block(Cursor *cursor);
/* How many tokens the next record takes. */
uint64_t cursor_peek_tokens(const Cursor *cursor);
/* Passes the next record. The entry is ENTRY_NONE for one that readers are not told of. */
bool cursor_step(Cursor *cursor, LogEntry *entry, Error *err);
/* At the limit: fails if a transaction is left open. */
bool cursor_check_end(const Cursor *cursor, Error *err);
/* At the end of its segment: fails unless `next` starts exactly there. */
bool cursor_check_successor(const Cursor *cursor, const Segment *next, Error *err);
