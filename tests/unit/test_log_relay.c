/* A relayed log has its original's tokens and changes, wherever its streams start and break off. */
#include "log/relay.h"
#include "support/sample_log.h"

static const char *wanted_by_far(void *context, uint64_t refresh_id)
{
    (void)context;
    return refresh_id == 7 ? "far" : NULL;
}

/* The caller frees it. */
static Buffer stream_after(const char *log, uint64_t sequence, Choice choice)
{
    Buffer bytes = {0};
    LogReader *reader = unplaced_reader(log);
    assert_succeeds(log_seek_sequence(reader, sequence, &err));
    RelaySender *sender = relay_sender_new(reader, choice, "@near");
    for (bool at_end = false; !at_end;)
        assert_succeeds(relay_sender_next(sender, &bytes, &at_end, &err));
    assert_true(relay_sender_is_between(sender));
    relay_sender_free(sender);
    log_reader_close(reader);
    return bytes;
}

static void create_copy(const char *log, const char *copy, uint64_t sequence, Choice choice)
{
    Buffer bytes = stream_after(log, sequence, choice);
    RelayReceiver *receiver = relay_receiver_new(NULL, NULL, NULL, NULL);
    assert_succeeds(relay_receive(receiver, buffer_slice(&bytes), &err));
    assert_succeeds(log_create(copy, relay_opening(receiver), &err));
    relay_receiver_free(receiver);
    buffer_free(&bytes);
}

/* Takes at most `most` bytes of one stream, in pieces. Returns the copy's last token. */
static Token relay(const char *log, const char *copy, Choice choice, size_t most, uint64_t *seed)
{
    LogWriter *writer = sample_writer(copy, SMALL_SEGMENTS);
    Buffer bytes = stream_after(log, log_writer_state(writer)->last.sequence, choice);
    RelayReceiver *receiver = relay_receiver_new(copy, writer, wanted_by_far, NULL);
    Decoder in = decoder_of((Slice){bytes.data, most < bytes.size ? most : bytes.size});
    while (decoder_left(&in)) {
        uint64_t piece = 1 + random_below(seed, random_below(seed, 2) ? 20 : 50000);
        assert_succeeds(relay_receive(
            receiver, decode_raw(&in, piece < decoder_left(&in) ? piece : decoder_left(&in)), &err));
    }
    assert_succeeds(log_sync(writer, &err));
    Token last = log_writer_state(writer)->last;
    relay_receiver_free(receiver);
    log_writer_close(writer);
    buffer_free(&bytes);
    return last;
}

/* In two epochs, with transactions that span blocks. */
static Token write_original(const char *log, uint64_t *seed)
{
    Token last = {0};
    for (int epoch = 0; epoch < 2; epoch++) {
        LogWriter *writer = sample_writer(log, (Retention){HOUR, 4 << 20, false});
        for (int i = 0; i < 20; i++)
            sample_write(writer, 1 + random_below(seed, 3), 1 + random_below(seed, i % 10 == 3 ? 3000 : 30));
        last = log_writer_state(writer)->last;
        log_writer_close(writer);
    }
    return last;
}

static void streams_that_break_off_anywhere(void **state)
{
    (void)state;
    uint64_t seed = 11;
    const char *log = scratch_path("log"), *copy = scratch_path("copy");
    Token end = write_original(log, &seed);
    create_copy(log, copy, 0, (Choice){0});
    unsigned streams = 1;
    while (!token_equal(relay(log, copy, (Choice){0}, random_below(&seed, 400000), &seed), end))
        streams++;
    assert_true(streams > 2);
    LogReader *reader = sample_reader(copy);
    assert_int_equal(sample_read(reader), end.sequence);
    log_reader_close(reader);
    assert_int_equal(fsck_problems(copy, NULL), 0);
}

static void starting_anywhere(void **state)
{
    (void)state;
    uint64_t seed = 12;
    const char *log = scratch_path("log");
    Token end = write_original(log, &seed);
    for (int i = 0; i < 12; i++) {
        const char *copy = scratch_path("copy%d", i);
        uint64_t start = i == 0 ? end.sequence : 1 + random_below(&seed, end.sequence - 1);
        create_copy(log, copy, start, (Choice){0});
        assert_true(token_equal(relay(log, copy, (Choice){0}, SIZE_MAX, &seed), end));
        LogReader *reader = unplaced_reader(copy);
        assert_succeeds(log_seek_sequence(reader, 0, &err));
        assert_int_equal(log_reader_state(reader)->last.sequence, start);
        if (i > 0) {
            next_entry(reader, ENTRY_BEGIN);
            assert_int_equal(number_in(cell_slice(next_entry(reader, ENTRY_CHANGE).change.after[0])),
                             start + 1);
        }
        log_reader_close(reader);
        assert_int_equal(fsck_problems(copy, NULL), 0);
    }
}

static void tables_left_out_keep_their_tokens_and_can_be_added(void **state)
{
    (void)state;
    uint64_t seed = 13;
    Arena arena = {0};
    const char *log = scratch_path("log"), *copy = scratch_path("copy");
    Token end = write_original(log, &seed);
    Choice nothing = {0};
    assert_succeeds(patterns_parse(&arena, "*", PATTERN_TABLE, &nothing.tables.exclude, &err));
    create_copy(log, copy, 0, nothing);
    assert_true(token_equal(relay(log, copy, nothing, SIZE_MAX, &seed), end));

    LogReader *reader = sample_reader(copy);
    LogEntry entry;
    do {
        assert_succeeds(log_next(reader, &entry, &err));
        assert_true(entry.kind != ENTRY_CHANGE && entry.kind != ENTRY_TABLE);
    } while (entry.kind != ENTRY_NONE);
    assert_true(token_equal(entry.token, end));
    assert_null(catalog_get(&log_reader_state(reader)->catalog, 1));

    relay(log, copy, (Choice){0}, SIZE_MAX, &seed);
    next_entry(reader, ENTRY_NONE);
    assert_non_null(catalog_get(&log_reader_state(reader)->catalog, 1));
    assert_int_equal(log_reader_state(reader)->restatements, 1);
    assert_succeeds(log_seek_sequence(reader, end.sequence / 2, &err));
    log_reader_close(reader);
    assert_int_equal(fsck_problems(copy, NULL), 0);
    arena_free(&arena);
}

static void a_transaction_keeps_its_sites(void **state)
{
    (void)state;
    uint64_t seed = 15;
    const char *log = scratch_path("log"), *copy = scratch_path("copy");
    Table *table = test_table(2, "tags", "*id:integer");
    Slice sites[] = {slice_of("east"), slice_of("west")};
    Transaction passed_on = {.txid = slice_of("7"), .sites = sites, .site_count = 2};
    LogWriter *original = sample_writer(log, KEEP_ALL);
    sample_write(original, 1, 2);
    uint64_t before = log_writer_state(original)->last.sequence;
    assert_succeeds(log_begin(original, &passed_on, &err) && log_table(original, table, &err));
    assert_succeeds(log_commit(original, test_position("end"), &err) && log_sync(original, &err));
    log_writer_close(original);
    table_release(table);

    create_copy(log, copy, before, (Choice){0});
    relay(log, copy, (Choice){0}, SIZE_MAX, &seed);
    LogReader *reader = unplaced_reader(copy);
    assert_succeeds(log_seek_sequence(reader, before, &err));
    const Transaction *relayed = next_entry(reader, ENTRY_BEGIN).transaction;
    assert_int_equal(relayed->site_count, 2);
    assert_slice_equal(relayed->sites[0], "east");
    assert_slice_equal(relayed->sites[1], "west");
    log_reader_close(reader);
}

static void damage_on_the_way_is_never_logged(void **state)
{
    (void)state;
    uint64_t seed = 14;
    const char *log = scratch_path("log");
    LogWriter *original = sample_writer(log, KEEP_ALL);
    sample_write(original, 3, 5);
    log_writer_close(original);
    Buffer bytes = stream_after(log, 0, (Choice){0});
    for (int i = 0; i < 20; i++) {
        const char *copy = scratch_path("copy%d", i);
        create_copy(log, copy, 0, (Choice){0});
        LogWriter *writer = sample_writer(copy, KEEP_ALL);
        RelayReceiver *receiver = relay_receiver_new(copy, writer, wanted_by_far, NULL);
        char *byte = &bytes.data[random_below(&seed, bytes.size)];
        *byte ^= 4;
        Error ignored; /* a wrong size may only make it wait for more */
        relay_receive(receiver, buffer_slice(&bytes), &ignored);
        *byte ^= 4;
        assert_int_equal(log_writer_state(writer)->last.sequence, 0);
        relay_receiver_free(receiver);
        log_writer_close(writer);
    }
    buffer_free(&bytes);
}

static void a_stream_of_another_log_is_refused(void **state)
{
    (void)state;
    const char *log = scratch_path("log"), *other = scratch_path("other");
    log_writer_close(sample_writer(log, KEEP_ALL));
    Buffer bytes = stream_after(log, 0, (Choice){0});
    LogWriter *writer = sample_writer(other, KEEP_ALL);
    RelayReceiver *receiver = relay_receiver_new(other, writer, wanted_by_far, NULL);
    assert_fails(relay_receive(receiver, buffer_slice(&bytes), &err), ERROR_GAP, "another change log");
    relay_receiver_free(receiver);
    log_writer_close(writer);
    buffer_free(&bytes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(streams_that_break_off_anywhere),
        scratch_test(starting_anywhere),
        scratch_test(tables_left_out_keep_their_tokens_and_can_be_added),
        scratch_test(a_transaction_keeps_its_sites),
        scratch_test(damage_on_the_way_is_never_logged),
        scratch_test(a_stream_of_another_log_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
