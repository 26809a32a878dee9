/* Refresh events, and the chunk files that hold their rows. */
#include "support/sample_log.h"

#include <stdio.h>

static const Table *items_of(const LogWriter *writer)
{
    return catalog_get(&log_writer_state(writer)->catalog, 1);
}

static void add_rows(ChunkWriter *chunk, const Table *table, unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        char id[16];
        snprintf(id, sizeof id, "%u", (unsigned)chunk_changes(chunk));
        Cell row[] = {test_cell(id), test_cell("the same text in every row")};
        assert_succeeds(chunk_write(chunk, &(Change){OP_LOAD, table, NULL, row}, &err));
    }
    assert_succeeds(chunk_finish(chunk, &err));
}

static ChunkWriter *make_chunk(const char *log, const Table *table, unsigned rows)
{
    ChunkWriter *chunk = NULL;
    assert_succeeds(chunk = chunk_writer_open(log, &err));
    add_rows(chunk, table, rows);
    return chunk;
}

/* Returns the event as the log holds it. */
static RefreshEvent log_chunk(const char *log, LogWriter *writer, const char *addressee, unsigned rows)
{
    RefreshEvent event = {.step = REFRESH_CHUNK, .id = 7, .table_id = 1, .addressee = addressee};
    assert_succeeds(log_refresh(writer, &event, make_chunk(log, items_of(writer), rows), &err));
    event.chunk_changes = rows;
    return event;
}

/* Checks that there are `rows` rows, whose tokens follow `before`. Closes `reader`, which may be NULL. */
static bool read_rows(ChunkReader *reader, Token before, uint64_t rows, Error *err)
{
    bool ok = reader != NULL;
    for (uint64_t i = 0; ok && i <= rows; i++) {
        Change change;
        Token token;
        ok = chunk_next(reader, &change, &token, err);
        assert_true(!ok || (change.table != NULL) == (i < rows));
        if (ok && i < rows) {
            assert_int_equal(number_in(cell_slice(change.after[0])), i);
            assert_true(token_equal(token, (Token){before.sequence + i + 1, before.epoch}));
        }
    }
    chunk_reader_close(reader);
    return ok;
}

static bool read_logged(const char *log, const RefreshEvent *event, Token token, const Table *table,
                        Error *err)
{
    Token before = {token.sequence - event->chunk_changes - 1, token.epoch};
    return read_rows(chunk_reader_open(log, event->addressee, event, token, table, err), before,
                     event->chunk_changes, err);
}

static void a_refresh_travels_through_the_log(void **state)
{
    (void)state;
    const char *log = scratch_path("log");
    LogWriter *writer = sample_writer(log, KEEP_ALL);
    sample_write(writer, 1, 2);
    RefreshEvent event = {REFRESH_BEGIN, 7, 1,  "copy", "id > 5",           true,
                          HOUR,          0, 10, 20,     slice_of("cursor"), ""};
    assert_succeeds(log_refresh(writer, &event, NULL, &err));
    event.step = REFRESH_CHUNK;
    assert_succeeds(log_refresh(writer, &event, make_chunk(log, items_of(writer), 20000), &err) &&
                    log_sync(writer, &err));
    log_writer_close(writer);

    LogReader *reader = unplaced_reader(log);
    assert_succeeds(log_seek_sequence(reader, 2, &err));
    assert_int_equal(next_entry(reader, ENTRY_REFRESH).refresh->step, REFRESH_BEGIN);
    LogEntry entry = next_entry(reader, ENTRY_REFRESH);
    const RefreshEvent *seen = entry.refresh;
    assert_int_equal(entry.token.sequence, 20004);
    assert_true(seen->whole && seen->time == HOUR && seen->rows_done == 10 && seen->rows_total == 20);
    assert_string_equal(seen->scope, "id > 5");
    assert_slice_equal(seen->progress, "cursor");
    assert_int_equal(seen->chunk_changes, 20000);
    assert_succeeds(
        read_logged(log, seen, entry.token, catalog_get(&log_reader_state(reader)->catalog, 1), &err));

    assert_succeeds(log_seek(reader, (Token){500, entry.token.epoch}, &err));
    assert_int_equal(log_reader_state(reader)->last.sequence, 500);
    assert_true(token_equal(next_entry(reader, ENTRY_REFRESH).token, entry.token));
    log_reader_close(reader);

    writer = sample_writer(log, KEEP_ALL);
    const RefreshState *refresh = log_state_refresh(log_writer_state(writer), 7);
    assert_int_equal(refresh->begin_sequence, 3);
    assert_int_equal(refresh->latest_sequence, 20004);
    log_forget_refresh(writer, 7);
    assert_null(log_state_refresh(log_writer_state(writer), 7));
    log_writer_close(writer);
}

static void a_finished_chunk_can_be_read_back_and_extended(void **state)
{
    (void)state;
    const char *log = scratch_path("log");
    LogWriter *writer = sample_writer(log, KEEP_ALL);
    sample_write(writer, 1, 1);
    const Table *table = items_of(writer);
    ChunkWriter *chunk = make_chunk(log, table, 0);
    for (uint64_t rows = 0; rows < 15000; rows += 5000) {
        assert_succeeds(read_rows(chunk_reader_of(chunk, table, &err), (Token){0}, rows, &err));
        add_rows(chunk, table, 5000);
    }
    chunk_discard(chunk);
    assert_int_equal(count_files(scratch_path("log/chunks"), ""), 0);
    log_writer_close(writer);
}

static void damage_to_any_byte_of_a_chunk_is_found(void **state)
{
    (void)state;
    const char *log = scratch_path("log");
    LogWriter *writer = sample_writer(log, KEEP_ALL);
    sample_write(writer, 1, 1);
    RefreshEvent event = log_chunk(log, writer, "copy", 20);
    assert_succeeds(log_sync(writer, &err));
    Token token = log_writer_state(writer)->last;
    const char *path = nth_file(scratch_path("log/chunks"), ".chunk", 0);
    assert_int_equal(fsck_problems(log, NULL), 0);
    for (uint64_t byte = 0; byte < size_of_file(path); byte++) {
        flip_bit(path, 8 * byte + byte % 8);
        assert_fails(read_logged(log, &event, token, items_of(writer), &err), ERROR_PERMANENT, path);
        assert_int_equal(fsck_problems(log, path), 1);
        flip_bit(path, 8 * byte + byte % 8);
    }
    for (uint64_t size = size_of_file(path); size-- > 0;) {
        cut_file(path, size);
        assert_fails(read_logged(log, &event, token, items_of(writer), &err), ERROR_PERMANENT, "cut off");
    }
    log_writer_close(writer);
}

static size_t backlog_of(const LogWriter *writer, const char *addressee)
{
    size_t files = 0;
    uint64_t raw_bytes = 0;
    log_chunk_backlog(writer, addressee, &files, &raw_bytes);
    assert_in_range(raw_bytes, files * 300, files * 400);
    return files;
}

static void a_chunk_is_kept_until_its_addressee_has_it(void **state)
{
    (void)state;
    const char *log = scratch_path("log");
    LogWriter *writer = sample_writer(log, KEEP_ALL);
    sample_write(writer, 1, 1);
    RefreshEvent event = log_chunk(log, writer, "copy", 10);
    Token first = log_writer_state(writer)->last;
    log_chunk(log, writer, "copy", 10);
    log_chunk(log, writer, "gone", 10);
    assert_succeeds(log_sync(writer, &err));
    log_writer_close(writer);

    writer = sample_writer(log, KEEP_ALL);
    assert_int_equal(backlog_of(writer, "gone"), 1);
    LogUsage usage;
    LogHold holds[] = {{"other", 0}, {"copy", first.sequence - 1}};
    assert_succeeds(log_retain(writer, holds, 2, &usage, &err));
    assert_int_equal(backlog_of(writer, "gone"), 0);
    assert_int_equal(backlog_of(writer, "copy"), 2);
    holds[1].sequence++;
    assert_succeeds(log_retain(writer, holds, 2, &usage, &err));
    assert_int_equal(backlog_of(writer, "copy"), 1);
    assert_int_equal(count_files(scratch_path("log/chunks"), ""), 1);
    assert_fails(read_logged(log, &event, first, items_of(writer), &err), ERROR_GAP, "no longer kept");
    assert_int_equal(fsck_problems(log, NULL), 0);
    log_writer_close(writer);
}

static void recovery_removes_chunks_that_the_log_does_not_name(void **state)
{
    (void)state;
    const char *log = scratch_path("log"), *chunks = scratch_path("log/chunks");
    LogWriter *writer = sample_writer(log, KEEP_ALL);
    sample_write(writer, 1, 1);
    ChunkWriter *unfinished = make_chunk(log, items_of(writer), 3);
    log_chunk(log, writer, "copy", 10);
    log_writer_close(writer);
    assert_int_equal(count_files(chunks, ""), 2);
    log_writer_close(sample_writer(log, KEEP_ALL));
    assert_int_equal(count_files(chunks, ""), 0);
    chunk_discard(unfinished);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(a_refresh_travels_through_the_log),
        scratch_test(a_finished_chunk_can_be_read_back_and_extended),
        scratch_test(damage_to_any_byte_of_a_chunk_is_found),
        scratch_test(a_chunk_is_kept_until_its_addressee_has_it),
        scratch_test(recovery_removes_chunks_that_the_log_does_not_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
