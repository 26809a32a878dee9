/* Borrowed bytes. A Slice owns nothing and is not NUL-terminated. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

typedef struct {
    const char *data;
    size_t size;
} Slice;

/* For "%.*s". */
#define SLICE_ARG(slice) (int)(slice).size, (slice).size ? (slice).data : ""

static inline Slice slice_of(const char *text)
{
    return (Slice){text, strlen(text)};
}

static inline bool slice_equal(Slice a, Slice b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool text_equal(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}
