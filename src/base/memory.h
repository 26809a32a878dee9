/* Allocation. Running out of memory ends the process, which relog survives like any other kill. */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdlib.h>

#define NEVER_NULL __attribute__((returns_nonnull))

/* All are released with free(). */
NEVER_NULL void *mem_alloc(size_t size);
NEVER_NULL void *mem_zero(size_t count, size_t size);
NEVER_NULL void *mem_resize(void *block, size_t size);
NEVER_NULL char *mem_string(const char *text);
NEVER_NULL char *mem_format(const char *format, ...) PRINTF_LIKE(1);

#define NEW(Type) ((Type *)mem_zero(1, sizeof(Type)))

/* A growable array; zeroed is empty. */
#define ARRAY(Type)                                                                                          \
    struct {                                                                                                 \
        Type *items;                                                                                         \
        size_t count, capacity;                                                                              \
    }

NEVER_NULL void *array_grow(void *items, size_t count, size_t *capacity, size_t item_size);

#define ARRAY_PUSH(array, ...)                                                                               \
    do {                                                                                                     \
        (array).items = array_grow((array).items, (array).count, &(array).capacity, sizeof *(array).items);  \
        (array).items[(array).count] = (__VA_ARGS__);                                                        \
        (array).count++;                                                                                     \
    } while (0)

#define ARRAY_FREE(array) (free((array).items), (array).items = NULL, (array).count = (array).capacity = 0)
