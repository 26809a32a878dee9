/* What appending, syncing, recovery and retention share. Private to log/. */
#pragma once

#include "log/chunk_files.h"
#include "log/head.h"
#include "log/segment.h"
#include "log/state_store.h"
#include "log/writer.h"

/* Records that are not in a block yet. */
typedef struct {
    Buffer records;
    uint64_t tokens;
    uint64_t flags; /* for their block */
} Unwritten;

typedef struct {
    SegmentName name;
    uint64_t size;
    Micros modified;
} ClosedSegment;

struct LogWriter {
    char *directory;
    Retention retention;
    File lock;
    Head head;
    bool sealed; /* the head is on disk as it stands */
    bool failed;
    uint64_t epoch;
    StateStore store;

    ARRAY(ClosedSegment) closed; /* oldest first */
    ChunkFiles chunks;
    Segment segment;
    uint64_t size;    /* of `segment` */
    Token written;    /* the last token in it */
    DurableEnd whole; /* where its last whole transaction ends */

    Unwritten committed;
    bool checkpoint_due; /* the state's position is in no record yet */

    bool in_transaction;
    Unwritten open;       /* the open transaction's; with BLOCK_CONTINUES once it has overflowed a block */
    size_t begin_size;    /* of its first record */
    uint64_t open_tokens; /* also those already written */
    Micros open_time;
};

/* An error leaves the writer's memory and its files in disagreement, so it refuses all further work. */
bool writer_check_usable(const LogWriter *writer, Error *err);
/* Returns `ok`. */
bool writer_note_result(LogWriter *writer, bool ok);

/* Each writes one block and syncs nothing. `writer_write_open` first writes what is committed. */
bool writer_write_committed(LogWriter *writer, Error *err);
bool writer_write_open(LogWriter *writer, bool finished, Error *err);

/* Takes over and frees `chunk`, also on failure. */
bool writer_adopt_chunk(LogWriter *writer, ChunkWriter *chunk, uint64_t sequence, const char *addressee,
                        Error *err);

/* For a relayed log. Between these two calls, the caller gives the state the block's records. */
bool writer_ready_for_block(LogWriter *writer, Error *err);
bool writer_append_block(LogWriter *writer, Block *block, Slice stored, Error *err);
/* Between transactions: changes the catalog without taking a token. */
bool writer_restate_table(LogWriter *writer, const Table *table, Error *err);

/* Whether the segment holds more than its opening. */
bool writer_segment_used(const LogWriter *writer);
bool writer_segment_full(const LogWriter *writer);
bool writer_segment_old(const LogWriter *writer);
/* Between transactions: syncs, and goes on in a new segment. */
bool writer_rotate(LogWriter *writer, Error *err);
