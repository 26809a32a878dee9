/* Crashes lose nothing that was synced, and damage is never delivered or cut away. */
#include "support/sample_log.h"

#include "log/head.h"
#include "log/record.h"
#include "log/segment.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
#include <xxhash.h>

static uint64_t read_whole_log(const char *log)
{
    LogReader *reader = sample_reader(log);
    uint64_t last = sample_read(reader);
    log_reader_close(reader);
    return last;
}

static bool try_reading(const char *log, Error *err)
{
    LogReader *reader = log_reader_open(log, err);
    bool ok = reader && log_seek_earliest(reader, err) && sample_try_read(reader, err);
    log_reader_close(reader);
    return ok;
}

/* Returns the last sequence that survived. The log must be sound and go on from there. */
static uint64_t recover_and_append(const char *log)
{
    LogWriter *writer = sample_writer(log, KEEP_ALL);
    uint64_t last = log_writer_state(writer)->last.sequence;
    assert_int_equal(number_in(log_writer_state(writer)->position.emitted), last);
    sample_write(writer, 1, 2);
    log_writer_close(writer);
    assert_int_equal(read_whole_log(log), last + 2);
    assert_int_equal(fsck_problems(log, NULL), 0);
    return last;
}

static void write_log(const char *log, Retention retention, size_t syncs, uint64_t tokens)
{
    LogWriter *writer = sample_writer(log, retention);
    for (size_t i = 0; i < syncs; i++)
        sample_write(writer, 1, tokens);
    assert_succeeds(log_seal(writer, &err));
    log_writer_close(writer);
}

static void a_tail_cut_anywhere_leaves_its_whole_transactions(void **state)
{
    (void)state;
    const char *log = scratch_path("log"), *copy = scratch_path("copy");
    uint64_t tokens[] = {5, 2, 3000, 1, 40}, sizes[COUNT_OF(tokens)], lasts[COUNT_OF(tokens)];
    LogWriter *writer = sample_writer(log, KEEP_ALL);
    for (size_t i = 0; i < COUNT_OF(tokens); i++) {
        sample_write(writer, 1, tokens[i]);
        sizes[i] = size_of_file(nth_file(log, ".seg", 0));
        lasts[i] = log_writer_state(writer)->last.sequence;
        if (i == 0)
            copy_file(scratch_path("log/head"), scratch_path("early_head"));
    }
    log_writer_close(writer);
    copy_file(scratch_path("early_head"), scratch_path("log/head"));

    uint64_t seed = 2;
    for (size_t i = 0; i + 1 < COUNT_OF(tokens); i++) {
        uint64_t span = sizes[i + 1] - sizes[i];
        uint64_t edges[] = {0, 1, BLOCK_HEADER_SIZE - 1, BLOCK_HEADER_SIZE, span - 1};
        for (size_t cut = 0; cut < 12; cut++) {
            copy_log(log, copy);
            uint64_t extra = cut < COUNT_OF(edges) ? edges[cut] : random_below(&seed, span);
            cut_file(nth_file(copy, ".seg", 0), sizes[i] + extra);
            assert_int_equal(read_whole_log(copy), lasts[0]);
            assert_int_equal(recover_and_append(copy), lasts[i]);
        }
    }
}

static void an_unfinished_transaction_and_its_definitions_vanish(void **state)
{
    (void)state;
    const char *log = scratch_path("log");
    LogWriter *writer = sample_writer(log, KEEP_ALL);
    sample_begin(writer, 5000);
    assert_succeeds(log_seal(writer, &err));
    log_writer_close(writer);

    writer = sample_writer(log, KEEP_ALL);
    assert_null(catalog_get(&log_writer_state(writer)->catalog, 1));
    assert_true(size_of_file(nth_file(log, ".seg", 0)) < 1000);
    log_writer_close(writer);
    assert_int_equal(recover_and_append(log), 0);
}

static void zeros_after_the_end_are_cut(void **state)
{
    (void)state;
    const char *log = scratch_path("log");
    write_log(log, KEEP_ALL, 2, 3);
    const char *segment = nth_file(log, ".seg", 0);
    cut_file(segment, size_of_file(segment) + 5000);
    assert_int_equal(recover_and_append(log), 6);
}

static void a_cut_before_the_recorded_end_is_an_error(void **state)
{
    (void)state;
    const char *log = scratch_path("log");
    write_log(log, KEEP_ALL, 3, 2);
    const char *segment = nth_file(log, ".seg", 0);
    for (uint64_t size = size_of_file(segment); size-- > 0;) {
        cut_file(segment, size);
        assert_fails(log_writer_open(log, &KEEP_ALL, &err), ERROR_PERMANENT, segment);
        assert_fails(try_reading(log, &err), ERROR_PERMANENT, segment);
        assert_int_equal(fsck_problems(log, segment), 1);
        assert_int_equal(size_of_file(segment), size);
    }
}

static void a_flipped_bit_in_any_byte_is_an_error(void **state)
{
    (void)state;
    const char *log = scratch_path("log");
    write_log(log, KEEP_ALL, 3, 2);
    const char *segment = nth_file(log, ".seg", 0);
    uint64_t size = size_of_file(segment), seed = 3;
    for (uint64_t byte = 0; byte < size; byte++) {
        uint64_t bit = 8 * byte + random_below(&seed, 8);
        flip_bit(segment, bit);
        assert_fails(log_writer_open(log, &KEEP_ALL, &err), ERROR_PERMANENT, "damaged at offset");
        assert_fails(try_reading(log, &err), ERROR_PERMANENT, "damaged at offset");
        assert_int_equal(fsck_problems(log, segment), 1);
        flip_bit(segment, bit);
    }
    assert_int_equal(recover_and_append(log), 6);
}

static void an_older_segment_cut_between_blocks_or_missing_is_an_error(void **state)
{
    (void)state;
    const char *log = scratch_path("log");
    write_log(log, SMALL_SEGMENTS, 1, 1000);
    const char *second = nth_file(log, ".seg", 1);
    uint64_t opening_only = size_of_file(second);
    write_log(log, SMALL_SEGMENTS, 2, 1000);

    cut_file(second, opening_only);
    assert_fails(try_reading(log, &err), ERROR_PERMANENT, second);
    assert_int_equal(fsck_problems(log, second), 1);
    assert_succeeds(file_remove(second, &err));
    assert_fails(try_reading(log, &err), ERROR_PERMANENT, "segment 0000000000000002 is missing");
    assert_int_equal(fsck_problems(log, "segment 0000000000000002 is missing"), 1);
}

static void a_missing_head_or_newest_segment_is_never_a_fresh_start(void **state)
{
    (void)state;
    const char *log = scratch_path("log"), *copy = scratch_path("copy");
    write_log(log, KEEP_ALL, 1, 3);
    copy_log(log, copy);
    assert_succeeds(file_remove(scratch_path("log/head"), &err));
    assert_fails(log_writer_open(log, &KEEP_ALL, &err), ERROR_PERMANENT, "`head` is missing");
    assert_succeeds(file_remove(nth_file(copy, ".seg", 0), &err));
    assert_fails(log_writer_open(copy, &KEEP_ALL, &err), ERROR_PERMANENT, "newest segment is missing");
    assert_fails(try_reading(copy, &err), ERROR_PERMANENT, "newest segment is missing");
    assert_int_equal(fsck_problems(copy, "is missing"), 1);
}

static void an_interrupted_creation_or_rotation_is_finished(void **state)
{
    (void)state;
    const char *log = scratch_path("log"), *head = scratch_path("log/head");
    write_log(log, KEEP_ALL, 0, 0);
    assert_succeeds(file_remove(head, &err));
    write_log(log, SMALL_SEGMENTS, 1, 3);

    copy_file(head, scratch_path("early_head"));
    write_log(log, SMALL_SEGMENTS, 1, 1000);
    assert_int_equal(count_files(log, ".seg"), 2);
    copy_file(scratch_path("early_head"), head);
    assert_int_equal(recover_and_append(log), 1003);
}

/* As after a failed sync, when the kernel drops the page that it could not write. */
static void a_follower_reads_on_after_the_head_lost_revisions(void **state)
{
    (void)state;
    const char *log = scratch_path("log");
    File head;
    char early[8192];
    size_t size = 0;
    LogWriter *writer = sample_writer(log, KEEP_ALL);
    assert_succeeds(file_open(&head, scratch_path("log/head"), O_RDWR, &err) &&
                    file_read_at(&head, 0, early, sizeof early, &size, &err));
    for (int i = 0; i < 20; i++)
        sample_write(writer, 1, 2);
    LogReader *reader = sample_reader(log);
    assert_int_equal(sample_read(reader), 40);
    log_writer_close(writer);
    assert_succeeds(file_write_at(&head, 0, (Slice){early, size}, &err));

    write_log(log, KEEP_ALL, 1, 2);
    assert_int_equal(sample_read(reader), 42);
    log_reader_close(reader);
    file_close(&head);
}

static void either_slot_of_the_head_is_enough(void **state)
{
    (void)state;
    const char *log = scratch_path("log"), *head = scratch_path("log/head");
    uint64_t slots[] = {0, 4096};
    write_log(log, KEEP_ALL, 1, 2);
    for (size_t i = 0; i < COUNT_OF(slots); i++) {
        flip_bit(head, 8 * (slots[i] + 30));
        assert_int_equal(fsck_problems(log, head), 1);
        assert_int_equal(read_whole_log(log), 2 + 2 * i);
        assert_int_equal(recover_and_append(log), 2 + 2 * i);
        write_log(log, KEEP_ALL, 0, 0);
    }
    for (size_t i = 0; i < COUNT_OF(slots); i++)
        flip_bit(head, 8 * (slots[i] + 30));
    assert_fails(log_writer_open(log, &KEEP_ALL, &err), ERROR_PERMANENT, head);
}

static void a_segment_of_another_log_is_refused(void **state)
{
    (void)state;
    const char *log = scratch_path("log"), *other = scratch_path("other");
    write_log(log, KEEP_ALL, 1, 3);
    write_log(other, KEEP_ALL, 1, 3);
    copy_file(nth_file(other, ".seg", 0), nth_file(log, ".seg", 0));
    assert_fails(try_reading(log, &err), ERROR_PERMANENT, "another change log");
    assert_fails(log_writer_open(log, &KEEP_ALL, &err), ERROR_PERMANENT, "another change log");
}

static void a_newer_format_is_refused(void **state)
{
    (void)state;
    const char *log = scratch_path("log");
    write_log(log, KEEP_ALL, 1, 3);
    File file;
    uint64_t label[LABEL_SIZE / 8];
    size_t got = 0;
    assert_succeeds(file_open(&file, nth_file(log, ".seg", 0), O_RDWR, &err) &&
                    file_read_at(&file, 0, label, sizeof label, &got, &err));
    label[1] = htole64(FORMAT_VERSION + 1);
    label[COUNT_OF(label) - 1] = htole64(XXH3_64bits(label, sizeof label - 8));
    assert_succeeds(file_write_at(&file, 0, (Slice){(const char *)label, sizeof label}, &err));
    file_close(&file);
    assert_fails(try_reading(log, &err), ERROR_PERMANENT, "newer relog");
    assert_fails(log_writer_open(log, &KEEP_ALL, &err), ERROR_PERMANENT, "newer relog");
}

/* Adds a block as a later version might write it: a record of `type`, and a lengthened checkpoint. */
static void append_future_block(const char *log, uint64_t type)
{
    Buffer records = {0};
    encode_number(&records, type);
    encode_text(&records, "unknown");
    encode_number(&records, RECORD_CHECKPOINT);
    encode_text(&records, "\001r\0013extension");
    Head head;
    Segment segment;
    assert_succeeds(head_open(&head, log, true, &err) &&
                    segment_open(&segment, log, (SegmentName){1, 0}, 0, O_RDWR, &err));
    DurableEnd end = head.end;
    Block block = {.after = end.last.sequence,
                   .epoch = end.last.epoch,
                   .time = end.last_time,
                   .flags = BLOCK_HAS_POSITION | (uint64_t)1 << 40,
                   .offset = end.offset};
    assert_succeeds(block_write(&segment.blocks, &block, buffer_slice(&records), &err));
    end.offset = block_end(&block);
    assert_succeeds(head_publish(&head, end, &err));
    segment_close(&segment);
    head_close(&head);
    buffer_free(&records);
}

static void extensions_are_skipped_unless_they_must_be_understood(void **state)
{
    (void)state;
    const char *log = scratch_path("log");
    write_log(log, KEEP_ALL, 1, 3);
    append_future_block(log, RECORD_FIRST_SKIPPABLE);
    assert_int_equal(recover_and_append(log), 3);
    append_future_block(log, RECORD_FIRST_SKIPPABLE - 1);
    assert_fails(try_reading(log, &err), ERROR_PERMANENT, "record type 63");
}

/* A limit on file size fails writes half way, as a full disk does. */
static void a_failed_write_loses_nothing_and_recovery_needs_no_room(void **state)
{
    (void)state;
    const char *log = scratch_path("log");
    write_log(log, KEEP_ALL, 1, 100);
    struct rlimit usual, tight;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &usual), 0);
    tight = (struct rlimit){size_of_file(nth_file(log, ".seg", 0)) + 500, usual.rlim_max};
    signal(SIGXFSZ, SIG_IGN);

    Error failure = {0}, refusal = {0}, reopening = {0};
    LogWriter *writer = sample_writer(log, KEEP_ALL);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &tight), 0);
    bool written = sample_try_write(writer, 1, 100, &failure);
    bool synced = log_sync(writer, &refusal);
    log_writer_close(writer);
    writer = log_writer_open(log, &KEEP_ALL, &reopening);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &usual), 0);

    check_failure(written, &failure, ERROR_PERMANENT, "cannot write", __FILE__, __LINE__);
    check_failure(synced, &refusal, ERROR_TRANSIENT, "opened again", __FILE__, __LINE__);
    assert_non_null(writer);
    log_writer_close(writer);
    assert_int_equal(recover_and_append(log), 100);
}

static _Noreturn void write_until_killed(const char *log, uint64_t seed)
{
    Error err;
    LogWriter *writer = log_writer_open(log, &SMALL_SEGMENTS, &err);
    while (writer && sample_try_write(writer, 1, 1 + random_below(&seed, 2000), &err))
        continue;
    _exit(1);
}

static void a_follower_reads_on_across_kills_of_the_writer(void **state)
{
    (void)state;
    const char *log = scratch_path("log");
    write_log(log, SMALL_SEGMENTS, 1, 1);
    LogReader *reader = sample_reader(log);
    uint64_t seed = 4;
    for (uint64_t round = 0; round < 15; round++) {
        pid_t child = fork();
        if (child == 0)
            write_until_killed(log, round);
        log_wait(reader, MINUTE);
        usleep((useconds_t)random_below(&seed, 20000));
        int status = 0;
        assert_int_equal(kill(child, SIGKILL), 0);
        assert_int_equal(waitpid(child, &status, 0), child);
        assert_true(WIFSIGNALED(status));
        sample_read(reader);
    }
    uint64_t last = recover_and_append(log);
    assert_int_equal(sample_read(reader), last + 2);
    log_reader_close(reader);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(a_tail_cut_anywhere_leaves_its_whole_transactions),
        scratch_test(an_unfinished_transaction_and_its_definitions_vanish),
        scratch_test(zeros_after_the_end_are_cut),
        scratch_test(a_cut_before_the_recorded_end_is_an_error),
        scratch_test(a_flipped_bit_in_any_byte_is_an_error),
        scratch_test(an_older_segment_cut_between_blocks_or_missing_is_an_error),
        scratch_test(a_missing_head_or_newest_segment_is_never_a_fresh_start),
        scratch_test(an_interrupted_creation_or_rotation_is_finished),
        scratch_test(a_follower_reads_on_after_the_head_lost_revisions),
        scratch_test(either_slot_of_the_head_is_enough),
        scratch_test(a_segment_of_another_log_is_refused),
        scratch_test(a_newer_format_is_refused),
        scratch_test(extensions_are_skipped_unless_they_must_be_understood),
        scratch_test(a_failed_write_loses_nothing_and_recovery_needs_no_room),
        scratch_test(a_follower_reads_on_across_kills_of_the_writer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
