/* Retention drops what it may, and nothing that a holder needs unless told to evict. */
#include "support/sample_log.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>

enum { MAX_SIZE = 512 * 1024, SEGMENT_TOKENS = 1000 /* one such transaction fills a segment */ };

static void fill_segments(LogWriter *writer, int count)
{
    for (int i = 0; i < count; i++)
        sample_write(writer, 1, SEGMENT_TOKENS);
}

static LogUsage retain_after(LogWriter *writer, uint64_t sequence)
{
    LogHold holds[] = {{"ahead", log_writer_state(writer)->last.sequence}, {"behind", sequence}};
    LogUsage usage;
    assert_succeeds(log_retain(writer, holds, COUNT_OF(holds), &usage, &err));
    return usage;
}

/* Also checks that all from there on can be read. */
static uint64_t earliest_sequence(const char *log)
{
    LogReader *reader = sample_reader(log);
    uint64_t earliest = log_reader_state(reader)->last.sequence;
    sample_read(reader);
    log_reader_close(reader);
    return earliest;
}

static void segments_go_once_old_and_passed(void **state)
{
    (void)state;
    const char *log = scratch_path("log");
    Retention one_hour = {HOUR, MAX_SIZE, false};
    LogWriter *writer = sample_writer(log, one_hour);
    fill_segments(writer, 4);
    retain_after(writer, 4000);
    assert_int_equal(earliest_sequence(log), 0);
    log_writer_close(writer);

    struct timespec two_hours_ago[] = {{.tv_nsec = UTIME_OMIT}, {.tv_sec = time(NULL) - 7200}};
    for (size_t i = 0; i < 3; i++)
        assert_int_equal(utimensat(AT_FDCWD, nth_file(log, ".seg", i), two_hours_ago, 0), 0);
    writer = sample_writer(log, one_hour);
    retain_after(writer, 1999);
    assert_int_equal(earliest_sequence(log), 1000);
    retain_after(writer, 2000);
    assert_int_equal(earliest_sequence(log), 2000);
    retain_after(writer, 4000);
    assert_int_equal(earliest_sequence(log), 3000);
    assert_int_equal(fsck_problems(log, NULL), 0);
    log_writer_close(writer);
}

static void a_holder_fills_the_log_until_it_moves_on(void **state)
{
    (void)state;
    const char *log = scratch_path("log");
    LogWriter *writer = sample_writer(log, SMALL_SEGMENTS);
    fill_segments(writer, 4);
    assert_false(retain_after(writer, 0).full);
    fill_segments(writer, 4);
    LogUsage usage = retain_after(writer, 0);
    assert_true(usage.full && usage.bytes > MAX_SIZE);
    assert_int_equal(usage.held_bytes, usage.bytes);
    assert_int_equal(earliest_sequence(log), 0);

    usage = retain_after(writer, 7000);
    assert_false(usage.full);
    assert_in_range(usage.bytes, MAX_SIZE / 2, MAX_SIZE);
    assert_in_range(usage.held_bytes, SEGMENT_TOKENS * SAMPLE_ROW_SIZE, 2 * SEGMENT_TOKENS * SAMPLE_ROW_SIZE);
    assert_int_equal(earliest_sequence(log), 4000);
    log_writer_close(writer);
}

static void eviction_gives_the_slowest_a_gap(void **state)
{
    (void)state;
    const char *log = scratch_path("log");
    LogWriter *writer = sample_writer(log, (Retention){HOUR, MAX_SIZE, true});
    LogReader *slow = sample_reader(log);
    fill_segments(writer, 8);
    LogUsage usage = retain_after(writer, 0);
    assert_true(!usage.full && usage.bytes < MAX_SIZE);

    assert_fails(sample_try_read(slow, &err), ERROR_GAP, "retention has dropped");
    assert_int_equal(log_reader_state(slow)->last.sequence, 1000);
    assert_fails(log_seek_sequence(slow, 3999, &err), ERROR_GAP, "retention has dropped");
    assert_fails(log_seek_time(slow, 3001 * SECOND, &err), ERROR_GAP, "retention has dropped");
    assert_succeeds(log_seek_time(slow, 3001 * SECOND + 1, &err));
    assert_succeeds(log_seek_sequence(slow, 4000, &err));
    assert_int_equal(sample_read(slow), 8000);
    log_reader_close(slow);
    log_writer_close(writer);
}

static void a_transaction_larger_than_the_log_gets_through(void **state)
{
    (void)state;
    for (int evict = 0; evict <= 1; evict++) {
        const char *log = scratch_path("log%d", evict);
        LogWriter *writer = sample_writer(log, (Retention){HOUR, MAX_SIZE, evict});
        sample_begin(writer, 10000);
        sample_commit(writer);
        assert_int_equal(retain_after(writer, 0).full, !evict);
        sample_write(writer, 1, 1);
        retain_after(writer, 0);
        assert_int_equal(earliest_sequence(log), 0);

        LogUsage usage = retain_after(writer, 10001);
        assert_true(!usage.full && usage.bytes < MAX_SIZE);
        assert_int_equal(usage.held_bytes, 0);
        log_writer_close(writer);
    }
}

static void a_log_that_is_dropped_whole_keeps_its_state(void **state)
{
    (void)state;
    const char *log = scratch_path("log");
    Retention nothing = {0, MAX_SIZE, false};
    LogWriter *writer = sample_writer(log, nothing);
    RefreshEvent event = {.step = REFRESH_BEGIN, .id = 9, .table_id = 1, .addressee = "copy"};
    sample_write(writer, 1, 3);
    assert_succeeds(log_site(writer, (Site){"shop", slice_of("id")}, &err) &&
                    log_refresh(writer, &event, NULL, &err));
    Token last = log_writer_state(writer)->last;
    retain_after(writer, last.sequence);
    log_writer_close(writer);
    assert_int_equal(count_files(log, ".seg"), 1);
    assert_int_equal(earliest_sequence(log), 4);

    writer = sample_writer(log, nothing);
    const LogState *kept = log_writer_state(writer);
    assert_true(token_equal(kept->last, last));
    assert_int_equal(kept->last_time, SECOND);
    assert_slice_equal(kept->position.emitted, "3");
    assert_string_equal(kept->site.name, "shop");
    assert_string_equal(catalog_get(&kept->catalog, 1)->name, "items");
    assert_int_equal(log_state_refresh(kept, 9)->begin_sequence, 4);
    log_writer_close(writer);
}

static void dropping_segments_of_checkpoints_is_no_gap(void **state)
{
    (void)state;
    const char *log = scratch_path("log");
    LogWriter *writer = sample_writer(log, (Retention){0, MAX_SIZE, false});
    sample_write(writer, 1, 3);
    LogReader *reader = sample_reader(log);
    sample_read(reader);
    const Table *table = table_retain(catalog_get(&log_reader_state(reader)->catalog, 1));
    for (int i = 0; i < 3; i++) {
        assert_succeeds(log_checkpoint(writer, test_position(i % 2 ? "odd" : "even"), &err) &&
                        log_sync(writer, &err));
        retain_after(writer, 3);
    }
    assert_non_null(strstr(nth_file(log, ".seg", 0), "0000000000000004-"));
    sample_write(writer, 1, 2);
    assert_int_equal(sample_read(reader), 5);
    assert_ptr_equal(catalog_get(&log_reader_state(reader)->catalog, 1), table);
    table_release(table);
    log_reader_close(reader);
    log_writer_close(writer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(segments_go_once_old_and_passed),
        scratch_test(a_holder_fills_the_log_until_it_moves_on),
        scratch_test(eviction_gives_the_slowest_a_gap),
        scratch_test(a_transaction_larger_than_the_log_gets_through),
        scratch_test(a_log_that_is_dropped_whole_keeps_its_state),
        scratch_test(dropping_segments_of_checkpoints_is_no_gap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
