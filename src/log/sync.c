/* Takes the writer's records to disk: blocks, syncs, the head and new segments. */
#include "log/writer_private.h"

#include <assert.h>
#include <fcntl.h>

enum { SMALLEST_SEGMENT = 64 * 1024, LARGEST_SEGMENT = 32 * 1024 * 1024 };

bool writer_check_usable(const LogWriter *writer, Error *err)
{
    return !writer->failed ||
           error_set(err, ERROR_TRANSIENT, "the change log in %s must be opened again after an earlier error",
                     writer->directory);
}

bool writer_note_result(LogWriter *writer, bool ok)
{
    writer->failed |= !ok;
    return ok;
}

static void note_written(LogWriter *writer, const Block *block)
{
    writer->size = block_end(block);
    writer->written = block_last(block);
    if (!(block->flags & BLOCK_UNFINISHED))
        writer->whole = (DurableEnd){writer->segment.name.number, writer->size, writer->written, block->time};
}

bool writer_append_block(LogWriter *writer, Block *block, Slice stored, Error *err)
{
    block->offset = writer->size;
    if (!writer_check_usable(writer, err) ||
        !writer_note_result(writer, block_write_stored(&writer->segment.blocks, block, stored, err)))
        return false;
    note_written(writer, block);
    writer->in_transaction = block->flags & BLOCK_UNFINISHED;
    writer->store.state.last = writer->whole.last;
    writer->store.state.last_time = writer->whole.last_time;
    return true;
}

static bool write_block(LogWriter *writer, Unwritten *unwritten, Micros time, Error *err)
{
    Block block = {.after = writer->written.sequence,
                   .count = unwritten->tokens,
                   .epoch = unwritten->tokens ? writer->epoch : writer->written.epoch,
                   .time = time,
                   .flags = unwritten->flags,
                   .offset = writer->size};
    Slice records = buffer_slice(&unwritten->records);
    if (!writer_check_usable(writer, err) ||
        !writer_note_result(writer, block_write(&writer->segment.blocks, &block, records, err)))
        return false;
    note_written(writer, &block);
    buffer_reset(&unwritten->records, BLOCK_BUFFER_KEPT);
    unwritten->tokens = unwritten->flags = 0;
    return true;
}

bool writer_write_committed(LogWriter *writer, Error *err)
{
    Unwritten *committed = &writer->committed;
    if (writer->checkpoint_due) {
        record_encode_position(RECORD_CHECKPOINT, writer->store.state.position, &committed->records);
        committed->flags |= BLOCK_HAS_POSITION;
        writer->checkpoint_due = false;
    }
    return committed->records.size == 0 || write_block(writer, committed, writer->store.state.last_time, err);
}

bool writer_write_open(LogWriter *writer, bool finished, Error *err)
{
    Micros latest = writer->store.state.last_time;
    if (!finished)
        writer->open.flags |= BLOCK_UNFINISHED;
    if (!writer_write_committed(writer, err) ||
        !write_block(writer, &writer->open, writer->open_time > latest ? writer->open_time : latest, err))
        return false;
    if (!finished)
        writer->open.flags = BLOCK_CONTINUES;
    return true;
}

static bool sync_segment(LogWriter *writer, Error *err)
{
    File *file = &writer->segment.blocks.file;
    if (file_sync(file, err))
        return true;
    /* The kernel may keep the unwritten pages as clean, and recovery would then take them for durable. */
    Error ignored;
    file_truncate(file, writer->head.end.offset, &ignored);
    return false;
}

static bool publish_committed(LogWriter *writer, Error *err)
{
    if (!writer_check_usable(writer, err) || !writer_write_committed(writer, err))
        return false;
    if (writer->whole.offset == writer->head.end.offset)
        return true;
    writer->sealed = false;
    return writer_note_result(writer,
                              sync_segment(writer, err) && head_publish(&writer->head, writer->whole, err));
}

static bool seal_head(LogWriter *writer, Error *err)
{
    if (!writer->sealed)
        writer->sealed = writer_note_result(writer, head_seal(&writer->head, err));
    return writer->sealed;
}

bool log_sync(LogWriter *writer, Error *err)
{
    if (!publish_committed(writer, err))
        return false;
    if (!writer->in_transaction && (writer_segment_full(writer) || writer_segment_old(writer)))
        return writer_rotate(writer, err);
    return true;
}

bool log_seal(LogWriter *writer, Error *err)
{
    return log_sync(writer, err) && seal_head(writer, err);
}

static uint64_t used_bytes(const LogWriter *writer)
{
    return writer->size - block_end(&writer->segment.opening);
}

bool writer_segment_used(const LogWriter *writer)
{
    return used_bytes(writer) > 0;
}

bool writer_segment_full(const LogWriter *writer)
{
    uint64_t used = used_bytes(writer);
    return used >= SMALLEST_SEGMENT && (used >= LARGEST_SEGMENT || used >= writer->retention.max_size / 8);
}

bool writer_segment_old(const LogWriter *writer)
{
    Micros age = clock_now() - writer->segment.created;
    return writer_segment_used(writer) && age >= SECOND && (age >= HOUR || age >= writer->retention.keep / 4);
}

static bool start_segment(LogWriter *writer, Error *err)
{
    const LogState *state = &writer->store.state;
    ClosedSegment closed = {writer->segment.name, writer->size, 0};
    SegmentName name = {closed.name.number + 1, state->last.sequence};
    if (!file_modified(&writer->segment.blocks.file, &closed.modified, err) ||
        !segment_create(writer->directory, name.number, closed.size, state, err))
        return false;
    ARRAY_PUSH(writer->closed, closed);
    segment_close(&writer->segment);
    if (!segment_open(&writer->segment, writer->directory, name, state->log_id, O_RDWR, err))
        return false;
    writer->size = block_end(&writer->segment.opening);
    writer->whole = (DurableEnd){name.number, writer->size, state->last, state->last_time};
    writer->sealed = false;
    return head_publish(&writer->head, writer->whole, err);
}

/* Sealing keeps the head on disk from ever naming a segment that retention has dropped. */
bool writer_rotate(LogWriter *writer, Error *err)
{
    assert(!writer->in_transaction);
    return publish_committed(writer, err) && writer_note_result(writer, start_segment(writer, err)) &&
           seal_head(writer, err);
}
