/* What every unit test needs: cmocka, checks of results, a scratch directory and seeded randomness.
 * For the test's main thread. */
#pragma once

#include "base/buffer.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* These declare `err` for `call`, whose result is true or not NULL on success. */
#define assert_succeeds(call)                                                                                \
    do {                                                                                                     \
        Error err = {0};                                                                                     \
        if (!(call))                                                                                         \
            fail_with(#call, &err, __FILE__, __LINE__);                                                      \
    } while (0)

#define assert_fails(call, error_kind, part_of_message)                                                      \
    do {                                                                                                     \
        Error err = {0};                                                                                     \
        check_failure((call), &err, error_kind, part_of_message, __FILE__, __LINE__);                        \
    } while (0)

#define assert_slice_equal(slice, text) check_slice(slice, text, __FILE__, __LINE__)

_Noreturn void fail_with(const char *call, const Error *err, const char *file, int line);
void check_failure(bool succeeded, const Error *err, ErrorKind kind, const char *part, const char *file,
                   int line);
void check_slice(Slice actual, const char *expected, const char *file, int line);

/* A test that has an empty directory of its own. */
#define scratch_test(function) cmocka_unit_test_setup_teardown(function, scratch_setup, scratch_teardown)
int scratch_setup(void **state);
int scratch_teardown(void **state);
/* A path in that directory, valid until the test ends. */
const char *scratch_path(const char *format, ...) PRINTF_LIKE(1);

/* The same `*seed` gives the same numbers on every machine. */
uint64_t random_below(uint64_t *seed, uint64_t limit);
