#include "testing.h"

#include "base/arena.h"
#include "base/file.h"

#include <stdio.h>

static Arena scratch_names;
static char *scratch_directory;

void fail_with(const char *call, const Error *err, const char *file, int line)
{
    print_error("%s: %s\n", call, err->message);
    _fail(file, line);
    abort();
}

void check_failure(bool succeeded, const Error *err, ErrorKind kind, const char *part, const char *file,
                   int line)
{
    if (!succeeded && err->kind == kind && strstr(err->message, part))
        return;
    print_error("expected an error of kind %d with \"%s\"\n", kind, part);
    if (!succeeded)
        print_error("got one of kind %d: %s\n", err->kind, err->message);
    _fail(file, line);
}

void check_slice(Slice actual, const char *expected, const char *file, int line)
{
    if (slice_equal(actual, slice_of(expected)))
        return;
    print_error("\"%.*s\" != \"%s\"\n", SLICE_ARG(actual), expected);
    _fail(file, line);
}

int scratch_setup(void **state)
{
    (void)state;
    const char *parent = getenv("TMPDIR");
    scratch_directory = arena_format(&scratch_names, "%s/relog-unit-XXXXXX", parent ? parent : "/tmp");
    return mkdtemp(scratch_directory) ? 0 : -1;
}

int scratch_teardown(void **state)
{
    (void)state;
    Error err;
    bool removed = directory_remove(scratch_directory, &err);
    arena_free(&scratch_names);
    return removed ? 0 : -1;
}

const char *scratch_path(const char *format, ...)
{
    char name[512];
    va_list args;
    va_start(args, format);
    vsnprintf(name, sizeof name, format, args);
    va_end(args);
    return arena_format(&scratch_names, "%s/%s", scratch_directory, name);
}

uint64_t random_below(uint64_t *seed, uint64_t limit)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (*seed >> 24) % limit;
}
