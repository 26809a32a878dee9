/* Guesses what a mistyped word was meant to be. Any thread. */
#pragma once

#include <stddef.h>

/* Zeroed but for `typed`, it has considered nothing yet. It borrows the words. */
typedef struct {
    const char *typed;
    const char *nearest;
    size_t distance;
} Spelling;

void spelling_consider(Spelling *spelling, const char *word);
