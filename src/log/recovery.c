/* Opens a log for writing: creates it, or finds its last whole transaction and cuts off what follows. */
#include "log/cursor.h"
#include "log/writer_private.h"

#include <fcntl.h>

static bool take_lock(const char *directory, File *lock, Error *err)
{
    char *path = mem_format("%s/lock", directory);
    bool taken = false;
    bool ok = file_lock(lock, path, &taken, err);
    free(path);
    if (!ok || taken)
        return ok;
    error_set(err, ERROR_TRANSIENT, "another relog is writing the change log in %s", directory);
    return error_remedy(err, "Stop that one, or give this one another `data_dir`");
}

/* The head is made last, so only an unused first segment may be there without it. */
static bool check_nothing_logged(const char *directory, Error *err)
{
    SegmentNames names = {0};
    bool ok = segment_list(directory, &names, err);
    bool unused = names.count == 0;
    if (ok && names.count == 1 && names.items[0].number == 1) {
        Segment segment;
        uint64_t size = 0;
        ok = segment_open(&segment, directory, names.items[0], 0, O_RDONLY, err) &&
             file_size(&segment.blocks.file, &size, err);
        unused = ok && size == block_end(&segment.opening);
        segment_close(&segment);
    }
    ARRAY_FREE(names);
    return ok && (unused || error_missing(directory, "the file `head`", err));
}

/* An earlier attempt may have left a first segment that starts elsewhere. */
static bool remove_segments(const char *directory, Error *err)
{
    SegmentNames names = {0};
    bool ok = segment_list(directory, &names, err);
    for (size_t i = 0; ok && i < names.count; i++) {
        char *path = segment_path(directory, names.items[i]);
        ok = file_remove(path, err);
        free(path);
    }
    ARRAY_FREE(names);
    return ok;
}

static bool create_files(const char *directory, const LogState *state, Error *err)
{
    Segment first = {0};
    bool ok = check_nothing_logged(directory, err) && remove_segments(directory, err) &&
              segment_create(directory, 1, 0, state, err) &&
              segment_open(&first, directory, (SegmentName){1, state->last.sequence}, state->log_id, O_RDONLY,
                           err) &&
              head_create(directory, state->log_id,
                          (DurableEnd){1, block_end(&first.opening), state->last, state->last_time}, err);
    segment_close(&first);
    return ok;
}

static bool create_empty(const char *directory, Error *err)
{
    StateStore empty;
    store_init(&empty, random_id());
    bool ok = create_files(directory, &empty.state, err);
    store_free(&empty);
    return ok;
}

bool log_create(const char *directory, const LogState *state, Error *err)
{
    File lock = {0};
    bool ok = directory_create(directory, err) && take_lock(directory, &lock, err) &&
              (head_exists(directory) || create_files(directory, state, err));
    file_close(&lock);
    return ok;
}

static bool note_closed_segment(LogWriter *writer, SegmentName name, Error *err)
{
    ClosedSegment closed = {.name = name};
    char *path = segment_path(writer->directory, name);
    File file;
    bool ok = file_open(&file, path, O_RDONLY, err) && file_size(&file, &closed.size, err) &&
              file_modified(&file, &closed.modified, err);
    file_close(&file);
    free(path);
    if (ok)
        ARRAY_PUSH(writer->closed, closed);
    return ok;
}

static bool open_segments(LogWriter *writer, Error *err)
{
    SegmentNames names = {0};
    bool ok = segment_list(writer->directory, &names, err);
    if (ok && (names.count == 0 || names.items[names.count - 1].number < writer->head.end.segment))
        ok = error_missing(writer->directory, "its newest segment", err);
    for (size_t i = 0; ok && i + 1 < names.count; i++)
        ok = note_closed_segment(writer, names.items[i], err);
    ok = ok && segment_open(&writer->segment, writer->directory, names.items[names.count - 1],
                            writer->head.log_id, O_RDWR, err);
    ARRAY_FREE(names);
    return ok;
}

/* The head may lag behind what readers saw before a power cut, so whole transactions after it are kept too.
 */
static bool find_whole_end(Segment *segment, const DurableEnd *recorded, uint64_t *end, Error *err)
{
    BlockFile *blocks = &segment->blocks;
    uint64_t size = 0;
    if (!file_size(&blocks->file, &size, err))
        return false;
    uint64_t offset = *end = block_end(&segment->opening);
    bool has_head = recorded->segment == segment->name.number;
    uint64_t promised = has_head ? recorded->offset : offset;
    bool promise_met =
        offset == promised && (!has_head || token_equal(block_last(&segment->opening), recorded->last));

    Buffer records = {0};
    ReadResult result = READ_OK;
    while (offset < size || offset < promised) {
        Block block;
        result = block_read_header(blocks, offset, size, &block, err);
        if (result == READ_OK)
            result = block_read_records(blocks, &block, &records, err);
        if (result != READ_OK)
            break;
        offset = block_end(&block);
        if (!(block.flags & BLOCK_UNFINISHED))
            *end = offset;
        if (*end == promised && offset == promised)
            promise_met = token_equal(block_last(&block), recorded->last);
    }
    buffer_free(&records);
    if (result == READ_FAILED || (result == READ_DAMAGED && offset < promised))
        return false;
    return promise_met ||
           error_damaged(blocks->file.path, promised, "it does not match the file `head`", err);
}

/* After a failed sync the kernel can still show pages that the disk lacks, and no later sync writes them. So
 * what the head does not vouch for is written again. It may drop them meanwhile, and `*end` then moves back.
 */
static bool rewrite_tail(Segment *segment, const DurableEnd *recorded, uint64_t *end, Error *err)
{
    Buffer scratch = {0};
    uint64_t limit = *end;
    *end = recorded->segment == segment->name.number ? recorded->offset : block_end(&segment->opening);
    ReadResult result = READ_OK;
    for (uint64_t offset = *end; offset < limit;) {
        Block block;
        result = block_read_header(&segment->blocks, offset, limit, &block, err);
        if (result == READ_OK)
            result = block_rewrite(&segment->blocks, &block, &scratch, err);
        if (result != READ_OK)
            break;
        offset = block_end(&block);
        if (!(block.flags & BLOCK_UNFINISHED))
            *end = offset;
    }
    buffer_free(&scratch);
    return result != READ_FAILED;
}

static bool restore_state(LogWriter *writer, uint64_t end, Error *err)
{
    Cursor cursor;
    cursor_init(&cursor, writer->head.log_id);
    bool ok =
        cursor_enter(&cursor, &writer->segment, err) && cursor_skip(&cursor, end, UINT64_MAX, INT64_MAX, err);
    writer->segment = cursor.segment;
    writer->store = cursor.store;
    cursor.segment = (Segment){0};
    store_init(&cursor.store, 0);
    cursor_free(&cursor);

    const LogState *state = &writer->store.state;
    writer->size = end;
    writer->written = state->last;
    writer->whole = (DurableEnd){writer->segment.name.number, end, state->last, state->last_time};
    return ok;
}

/* Only shortens and overwrites files, so it works on a full disk. */
static bool recover(LogWriter *writer, Error *err)
{
    uint64_t end = 0, size = 0;
    File *file = &writer->segment.blocks.file;
    if (!head_open(&writer->head, writer->directory, true, err) || !open_segments(writer, err) ||
        !find_whole_end(&writer->segment, &writer->head.end, &end, err) ||
        !rewrite_tail(&writer->segment, &writer->head.end, &end, err) || !restore_state(writer, end, err) ||
        !file_size(file, &size, err))
        return false;
    /* The last writer may have died between making a segment and syncing its name. The first seal mends a
     * slot that a power cut has torn, before the next one can tear the other. */
    writer->sealed = (size == end || file_truncate(file, end, err)) && file_sync(file, err) &&
                     directory_sync(writer->directory, err) && head_seal(&writer->head, err) &&
                     head_publish(&writer->head, writer->whole, err) && head_seal(&writer->head, err);
    return writer->sealed &&
           chunk_files_recover(writer->directory, writer->written.sequence, &writer->chunks, err);
}

LogWriter *log_writer_open(const char *directory, const Retention *retention, Error *err)
{
    LogWriter *writer = NEW(LogWriter);
    writer->directory = mem_string(directory);
    writer->retention = *retention;
    writer->epoch = random_id();
    if (directory_create(directory, err) && take_lock(directory, &writer->lock, err) &&
        remove_unfinished_files(directory, err) && (head_exists(directory) || create_empty(directory, err)) &&
        recover(writer, err))
        return writer;
    log_writer_close(writer);
    return NULL;
}

void log_writer_close(LogWriter *writer)
{
    if (!writer)
        return;
    segment_close(&writer->segment);
    head_close(&writer->head);
    file_close(&writer->lock);
    store_free(&writer->store);
    buffer_free(&writer->committed.records);
    buffer_free(&writer->open.records);
    ARRAY_FREE(writer->closed);
    ARRAY_FREE(writer->chunks);
    free(writer->directory);
    free(writer);
}
