/* Decides which segments and chunk files the writer drops. */
#include "log/writer_private.h"

#include <assert.h>

uint64_t log_size(const LogWriter *writer)
{
    uint64_t bytes = writer->size;
    for (size_t i = 0; i < writer->closed.count; i++)
        bytes += writer->closed.items[i].size;
    return bytes;
}

/* The sequence that segment `index` starts after; the one being written follows the closed ones. */
static uint64_t sequence_before(const LogWriter *writer, size_t index)
{
    return index < writer->closed.count ? writer->closed.items[index].name.after : writer->segment.name.after;
}

/* Eviction overlooks one segment that a huge transaction has swollen, which would else reach nobody. */
static uint64_t evictable_bytes(const LogWriter *writer)
{
    uint64_t largest = writer->size;
    for (size_t i = 0; i < writer->closed.count; i++)
        if (writer->closed.items[i].size > largest)
            largest = writer->closed.items[i].size;
    return log_size(writer) - (largest >= writer->retention.max_size / 2 ? largest : 0);
}

static bool may_drop_oldest(const LogWriter *writer, uint64_t needed_after)
{
    const Retention *retention = &writer->retention;
    if (needed_after < sequence_before(writer, 1))
        return retention->evict && evictable_bytes(writer) >= retention->max_size;
    return log_size(writer) >= retention->max_size ||
           clock_now() - writer->closed.items[0].modified >= retention->keep;
}

static uint64_t earliest_hold(const LogHold *holds, size_t hold_count)
{
    uint64_t earliest = UINT64_MAX;
    for (size_t i = 0; i < hold_count; i++)
        if (holds[i].sequence < earliest)
            earliest = holds[i].sequence;
    return earliest;
}

/* One at a time and durably, so that a power cut leaves no hole. */
static bool drop_segments(LogWriter *writer, uint64_t needed_after, Error *err)
{
    while (writer->closed.count > 0 && may_drop_oldest(writer, needed_after)) {
        ClosedSegment *oldest = writer->closed.items;
        char *path = segment_path(writer->directory, oldest->name);
        bool ok = file_remove(path, err) && directory_sync(writer->directory, err);
        free(path);
        if (!ok)
            return false;
        memmove(oldest, oldest + 1, --writer->closed.count * sizeof *oldest);
    }
    return true;
}

static bool chunk_is_awaited(ChunkFile chunk, const LogHold *holds, size_t hold_count)
{
    for (size_t i = 0; i < hold_count; i++)
        if (holds[i].sequence < chunk.sequence && chunk_addressee_hash(holds[i].holder) == chunk.addressee)
            return true;
    return false;
}

static bool drop_chunks(LogWriter *writer, const LogHold *holds, size_t hold_count, Error *err)
{
    bool ok = true;
    size_t kept = 0;
    for (size_t i = 0; i < writer->chunks.count; i++) {
        ChunkFile chunk = writer->chunks.items[i];
        bool event_kept = chunk.sequence > sequence_before(writer, 0);
        if (!ok || (event_kept && chunk_is_awaited(chunk, holds, hold_count)))
            writer->chunks.items[kept++] = chunk;
        else
            ok = chunk_file_remove(writer->directory, chunk, err);
    }
    writer->chunks.count = kept;
    return ok;
}

/* Only a closed segment can be dropped. */
static bool should_close_segment(const LogWriter *writer, uint64_t needed_after)
{
    const Retention *retention = &writer->retention;
    if (writer_segment_old(writer))
        return true;
    if (!writer_segment_used(writer) || needed_after < writer->store.state.last.sequence)
        return false;
    return log_size(writer) >= retention->max_size ||
           clock_now() - writer->segment.created >= retention->keep;
}

static LogUsage measure(const LogWriter *writer, uint64_t needed_after)
{
    LogUsage usage = {.bytes = log_size(writer)};
    bool held = needed_after < writer->store.state.last.sequence;
    if (held)
        usage.held_bytes = writer->size;
    for (size_t i = 0; i < writer->closed.count; i++)
        if (needed_after < sequence_before(writer, i + 1))
            usage.held_bytes += writer->closed.items[i].size;
    usage.full = held && !writer->retention.evict && usage.bytes >= writer->retention.max_size;
    return usage;
}

/* Dropping comes before anything that writes, since the disk may be full. */
bool log_retain(LogWriter *writer, const LogHold *holds, size_t hold_count, LogUsage *usage, Error *err)
{
    assert(!writer->in_transaction);
    uint64_t needed_after = earliest_hold(holds, hold_count);
    if (!writer_check_usable(writer, err) || !drop_segments(writer, needed_after, err) ||
        !drop_chunks(writer, holds, hold_count, err))
        return false;
    if (should_close_segment(writer, needed_after) &&
        !(writer_rotate(writer, err) && drop_segments(writer, needed_after, err)))
        return false;
    *usage = measure(writer, needed_after);
    /* Capture pauses when full, and holders cannot catch up with what they do not see. */
    return !usage->full || log_sync(writer, err);
}

void log_chunk_backlog(const LogWriter *writer, const char *addressee, size_t *files, uint64_t *raw_bytes)
{
    uint64_t hash = chunk_addressee_hash(addressee);
    *files = *raw_bytes = 0;
    for (size_t i = 0; i < writer->chunks.count; i++) {
        if (writer->chunks.items[i].addressee == hash) {
            ++*files;
            *raw_bytes += writer->chunks.items[i].raw_bytes;
        }
    }
}
