#include "cli/arguments.h"
#include "cli/progress.h"
#include "support/testing.h"

#define PARSE(arguments, err, ...)                                                                           \
    arguments_parse(COUNT_OF(((char *[]){"relog", __VA_ARGS__})), (char *[]){"relog", __VA_ARGS__},          \
                    arguments, err)

static void options_stand_anywhere(void **state)
{
    (void)state;
    char *words[] = {"relog", "-c", "a.yaml", "wait", "--timeout=5s", "replica"};
    Arguments arguments;
    assert_succeeds(arguments_parse(COUNT_OF(words), words, &arguments, &err));
    assert_string_equal(arguments.command, "wait");
    assert_string_equal(arguments.options[OPTION_CONFIG], "a.yaml");
    assert_string_equal(arguments.options[OPTION_TIMEOUT], "5s");
    assert_int_equal(arguments.operand_count, 1);
    assert_string_equal(arguments.operands[0], "replica");
    assert_fails(arguments_check_options(&arguments, WITH(OPTION_CONFIG), &err), ERROR_USAGE,
                 "does not take --timeout");
}

static void wrong_options_are_named_without_their_value(void **state)
{
    (void)state;
    Arguments arguments;
    assert_fails(PARSE(&arguments, &err, "run", "--password=hunter2"), ERROR_USAGE, "option --password...");
    assert_fails(PARSE(&arguments, &err, "run", "-c"), ERROR_USAGE, "--config needs a value");
    assert_fails(PARSE(&arguments, &err, "run", "--only", ""), ERROR_USAGE, "--only needs a value");
    assert_fails(PARSE(&arguments, &err, "run", "--once=yes"), ERROR_USAGE, "--once takes no value");
    assert_fails(PARSE(&arguments, &err, "--only", "a", "--only", "b"), ERROR_USAGE, "given twice");
}

static void time_left_follows_the_pace_of_this_run(void **state)
{
    (void)state;
    Progress progress = {0};
    Buffer line = {0};
    LoadProgress resumed = {
        .tables_total = 2, .rows_done = 400, .rows_total = 1000, .table = "public.\xc3\xa9"};
    progress_line(&progress, &resumed, HOUR, 80, &line);
    assert_null(strstr(buffer_string(&line), "left"));

    resumed.rows_done = 500;
    progress_line(&progress, &resumed, HOUR + 20 * SECOND, 80, &line);
    assert_string_equal(buffer_string(&line),
                        "[##########..........] 50% 500 rows, 1m40s left, table 1/2 public.\xc3\xa9");
    size_t whole = line.size;
    progress_line(&progress, &resumed, HOUR + 20 * SECOND, whole - 1, &line);
    assert_int_equal(line.size, whole - 2);

    resumed.rows_done = 1200;
    progress_line(&progress, &resumed, HOUR + 30 * SECOND, 80, &line);
    assert_non_null(strstr(buffer_string(&line), "99% 1200 rows, table"));
    progress_line(&progress, &(LoadProgress){0}, HOUR + 40 * SECOND, 80, &line);
    assert_int_equal(line.size, 0);
    buffer_free(&line);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(options_stand_anywhere),
        cmocka_unit_test(wrong_options_are_named_without_their_value),
        cmocka_unit_test(time_left_follows_the_pace_of_this_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
