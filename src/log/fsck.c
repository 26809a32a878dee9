#include "log/fsck.h"

#include "log/chunk.h"
#include "log/cursor.h"
#include "log/head.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

typedef struct {
    const char *directory;
    LogSummary *summary;
    Findings *findings;
    Head head; /* zeroed if it cannot be read */
    Cursor cursor;
    bool follows; /* the cursor is at the end of a sound segment */
} Check;

static bool read_chunk(ChunkReader *chunk, Error *err)
{
    Change change;
    do {
        if (!chunk_next(chunk, &change, NULL, err))
            return false;
    } while (change.table);
    return true;
}

static void check_chunk(Check *check, const LogEntry *entry)
{
    const Table *table = catalog_get(&check->cursor.store.state.catalog, entry->refresh->table_id);
    if (!table)
        return; /* a relayed log has the events of tables that it leaves out, but not their rows */
    Error err;
    ChunkReader *chunk = chunk_reader_open(check->directory, NULL, entry->refresh, entry->token, table, &err);
    if (!chunk && err.kind == ERROR_GAP)
        return; /* its addressee has had it */
    check->summary->chunks++;
    if (!chunk || !read_chunk(chunk, &err))
        findings_problem(check->findings, &err);
    chunk_reader_close(chunk);
}

static bool check_blocks(Check *check, uint64_t limit, Error *err)
{
    Cursor *cursor = &check->cursor;
    while (cursor->next_offset < limit) {
        if (!cursor_load_block(cursor, limit, err))
            return false;
        check->summary->blocks++;
        while (cursor_has_record(cursor)) {
            LogEntry entry;
            if (!cursor_step(cursor, &entry, err))
                return false;
            check->summary->changes += entry.kind == ENTRY_CHANGE;
            check->summary->transactions += entry.kind == ENTRY_COMMIT;
            if (entry.kind == ENTRY_REFRESH && entry.refresh->step == REFRESH_CHUNK)
                check_chunk(check, &entry);
        }
    }
    return cursor_check_end(cursor, err);
}

/* Takes over `segment`. */
static bool check_segment(Check *check, Segment *segment, Error *err)
{
    Cursor *cursor = &check->cursor;
    const DurableEnd *end = &check->head.end;
    if (check->follows && segment->name.number == cursor->segment.name.number + 1 &&
        !cursor_check_successor(cursor, segment, err))
        findings_problem(check->findings, err);

    bool has_head = segment->name.number == end->segment;
    uint64_t limit = end->offset;
    File *file = &cursor->segment.blocks.file;
    cursor->store.state.log_id = segment->log_id;
    if (!cursor_enter(cursor, segment, err) || (!has_head && !file_size(file, &limit, err)))
        return false;
    check->summary->blocks++;
    check->summary->bytes += limit;
    if (!check_blocks(check, limit, err))
        return false;
    check->summary->last = cursor->store.state.last;
    if (has_head && !token_equal(check->summary->last, end->last))
        return error_damaged(file->path, limit, "it does not match the file `head`", err);
    return true;
}

static void note_missing_segment(Check *check, uint64_t number)
{
    Error err;
    char what[64];
    snprintf(what, sizeof what, "segment %016" PRIx64, number);
    report_missing(check->directory, what, &err);
    findings_problem(check->findings, &err);
}

static void check_segments(Check *check, const SegmentNames *names)
{
    uint64_t newest = check->head.log_id ? check->head.end.segment : UINT64_MAX;
    for (size_t i = 0; i < names->count && names->items[i].number <= newest; i++) {
        SegmentName name = names->items[i];
        if (i > 0 && name.number != names->items[i - 1].number + 1 &&
            segment_exists(check->directory, names->items[i - 1]))
            note_missing_segment(check, names->items[i - 1].number + 1);
        Error err;
        Segment segment;
        bool opened = segment_open(&segment, check->directory, name, check->head.log_id, O_RDONLY, &err);
        bool dropped_meanwhile = !opened && !segment_exists(check->directory, name);
        check->follows = opened && check_segment(check, &segment, &err);
        check->summary->segments += !dropped_meanwhile;
        if (!check->follows && !dropped_meanwhile)
            findings_problem(check->findings, &err);
    }
    if (check->head.log_id && (names->count == 0 || names->items[names->count - 1].number < newest))
        note_missing_segment(check, newest);
}

static void check_head(Check *check)
{
    Error err;
    if (!head_exists(check->directory)) {
        report_missing(check->directory, "the file `head`", &err);
        findings_problem(check->findings, &err);
    } else if (!head_open(&check->head, check->directory, false, &err)) {
        check->head = (Head){0};
        findings_problem(check->findings, &err);
    } else if (!head_check_slots(&check->head, &err)) {
        error_remedy(&err, "Its other copy is sound, and the next `relog run` repairs this one");
        findings_problem(check->findings, &err);
    }
}

void log_fsck(const char *directory, LogSummary *summary, Findings *findings)
{
    *summary = (LogSummary){0};
    Check check = {.directory = directory, .summary = summary, .findings = findings};
    check_head(&check);
    cursor_init(&check.cursor, check.head.log_id);
    SegmentNames names = {0};
    Error err;
    if (segment_list(directory, &names, &err))
        check_segments(&check, &names);
    else
        findings_problem(findings, &err);
    ARRAY_FREE(names);
    cursor_free(&check.cursor);
    head_close(&check.head);
}
