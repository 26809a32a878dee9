/* Faults at chosen calls, each of which does harm only with a second one or in one place. */
#include "../unit/support/testing.h"

#include "capture/assembler.h"
#include "log/reader.h"
#include "outlet/keeper.h"
#include "processes.h"
#include "schedule.h"

#define DIRECTORY "/simulated"

static const BookmarkKey KEY = {SUBSCRIPTION, SITE, SOURCE};

/* For the calls that a test makes itself. */
static Process tester = {.name = "test"};

static void set_up(size_t steps, const char *target_options)
{
    schedule_set_up(1);
    script_write(&machine.dice, steps, false);
    machine.loses_all = true;
    machine.process = &tester;
    tester.is_dead = false;
    stage.target_options = target_options;
    assert_succeeds(directory_create(DIRECTORY, &err));
}

static void plan(FaultKind kind, const char *call, const char *path_end)
{
    machine.fault = (Fault){.kind = kind, .call = call, .path_end = path_end};
}

static void run_into_fault(Process *process)
{
    for (size_t turn = 0; turn < MOST_STEPS && machine.fault.kind; turn++)
        machine_give_turn(process);
    assert_int_equal(machine.fault.kind, FAULT_NONE);
}

static void capture_all(void)
{
    while (!capturing_complete() && !machine.has_ended)
        machine_give_turn(&capturing);
}

static void assert_all_arrives(void)
{
    schedule_wind_down();
    assert_string_equal(machine.violation, "");
}

static void a_directory_whose_maker_died_is_synced_by_the_next(void **state)
{
    (void)state;
    set_up(2, NULL);
    Error ignored;
    plan(FAULT_KILL, "sync", DIRECTORY);
    assert_false(directory_create(DIRECTORY "/made", &ignored));
    tester.is_dead = false;
    assert_succeeds(directory_create(DIRECTORY "/made/inner", &err));
    machine_boot();
    assert_true(file_exists(DIRECTORY "/made/inner"));
}

static Keeper *open_keeper(Token *bookmark, Error *err)
{
    return keeper_open(DIRECTORY, KEY, false, bookmark, NULL, NULL, err);
}

static void a_bookmark_that_was_read_does_not_go_back(void **state)
{
    (void)state;
    set_up(2, NULL);
    Error ignored;
    Token bookmark;
    Keeper *keeper = open_keeper(&bookmark, &ignored);
    plan(FAULT_KILL, "sync", DIRECTORY);
    assert_false(keeper_commit(keeper, (Token){7, 1}, (Slice){0}, &ignored));
    keeper_close(keeper);
    tester.is_dead = false;
    for (int start = 0; start < 2; start++) {
        assert_succeeds(keeper = open_keeper(&bookmark, &err));
        assert_int_equal(bookmark.sequence, 7);
        keeper_close(keeper);
        machine_boot();
    }
}

static void a_file_that_cannot_be_looked_up_is_not_missing(void **state)
{
    (void)state;
    set_up(2, NULL);
    Token bookmark;
    Keeper *keeper = NULL;
    assert_succeeds((keeper = open_keeper(&bookmark, &err)) &&
                    keeper_commit(keeper, (Token){7, 1}, (Slice){0}, &err));
    keeper_close(keeper);
    plan(FAULT_IO_ERROR, "access", ".bookmark");
    assert_succeeds(keeper = open_keeper(&bookmark, &err));
    assert_int_equal(bookmark.sequence, 7);
    keeper_close(keeper);

    Assembler *assembler = assembler_new(DIRECTORY);
    bool found = false;
    plan(FAULT_IO_ERROR, "access", ".prepared");
    assert_succeeds(assembler_add(assembler, slice_of("row"), &err) &&
                    assembler_prepare(assembler, slice_of("xa"), &err) &&
                    assembler_recall(assembler, slice_of("xa"), &found, &err));
    assert_true(found);
    assembler_free(assembler);

    capture_all();
    machine_end_process(&capturing);
    plan(FAULT_IO_ERROR, "access", "/head");
    run_into_fault(&capturing);
    assert_all_arrives();
}

static void an_unreadable_tail_is_no_gap(void **state)
{
    (void)state;
    set_up(2, NULL);
    capture_all();
    LogReader *reader = NULL;
    assert_succeeds(reader = log_reader_open(LOG_DIRECTORY, &err));
    uint64_t spared = 0;
    for (bool has_struck = true; has_struck; spared++) {
        plan(FAULT_IO_ERROR, "read", ".seg");
        machine.fault.spared = spared;
        Error err;
        assert_false(log_seek_sequence(reader, 1000, &err));
        has_struck = !machine.fault.kind;
        assert_int_equal(err.kind, has_struck ? ERROR_PERMANENT : ERROR_GAP);
    }
    assert_true(spared > 1);
    log_reader_close(reader);
}

/* The disk also refuses to cut off what it has not stored. */
static void what_a_failed_sync_lost_is_written_again(void **state)
{
    (void)state;
    set_up(6, NULL);
    machine_give_turn(&capturing);
    plan(FAULT_BROKEN_DISK, "sync", ".seg");
    run_into_fault(&capturing);
    machine.lasting_calls = 0;
    capture_all();
    schedule_reboot();
    assert_all_arrives();
}

/* The other may have been torn by the last loss of power. */
static void recovery_risks_one_slot_of_the_head_at_first(void **state)
{
    (void)state;
    set_up(2, NULL);
    capture_all();
    schedule_reboot();
    plan(FAULT_KILL, "sync", "/head");
    run_into_fault(&capturing);
    assert_int_equal(disk_find(LOG_DIRECTORY "/head")->contents.unsynced.count, 1);
    assert_all_arrives();
}

static void a_cut_that_was_not_synced_does_not_come_undone(void **state)
{
    (void)state;
    set_up(20, "{format: json, max_rows: 1000}");
    capture_all();
    machine_give_turn(&delivering);
    while (script.delivered < script_sequence_at(4))
        machine_give_turn(&delivering);
    stage.is_winding_down = true;
    plan(FAULT_KILL, "rename to", ".bookmark");
    run_into_fault(&delivering);
    plan(FAULT_KILL, "sync", "-1.part");
    run_into_fault(&delivering);
    assert_all_arrives();
}

static void a_rename_may_outlast_an_earlier_one(void **state)
{
    (void)state;
    set_up(12, "{format: json, max_rows: 1000}");
    capture_all();
    stage.is_winding_down = true;
    plan(FAULT_POWER_LOSS, "sync", TARGET_DIRECTORY);
    machine.fault.spared = 1; /* that of its folder */
    run_into_fault(&delivering);
    const Entries *entries = &disk_find(TARGET_DIRECTORY)->entries;
    assert_int_equal(entries->count, 1 + TABLE_COUNT);
    disk_store_name(entries->items[TABLE_COUNT].node);
    schedule_reboot();
    assert_int_equal(entries->count, 2);
    assert_all_arrives();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_directory_whose_maker_died_is_synced_by_the_next),
        cmocka_unit_test(a_bookmark_that_was_read_does_not_go_back),
        cmocka_unit_test(a_file_that_cannot_be_looked_up_is_not_missing),
        cmocka_unit_test(an_unreadable_tail_is_no_gap),
        cmocka_unit_test(what_a_failed_sync_lost_is_written_again),
        cmocka_unit_test(recovery_risks_one_slot_of_the_head_at_first),
        cmocka_unit_test(a_cut_that_was_not_synced_does_not_come_undone),
        cmocka_unit_test(a_rename_may_outlast_an_earlier_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
