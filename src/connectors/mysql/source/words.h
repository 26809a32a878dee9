/* Splits a logged statement into words, without a grammar. Words live in the arena they were made in; any
 * thread. */
#pragma once

#include "base/arena.h"

typedef enum { WORD_END, WORD_BARE, WORD_QUOTED, WORD_STRING, WORD_SIGN } WordKind;

typedef struct {
    WordKind kind;
    const char *text; /* without its quotes; "" for a string */
} Word;

typedef struct {
    bool double_quotes_name;    /* ANSI_QUOTES */
    bool backslash_is_a_letter; /* NO_BACKSLASH_ESCAPES */
} Quoting;

/* The words are made as they are asked for, since most statements are judged by their first. */
typedef struct {
    const char *at, *end;
    Quoting quoting;
    Arena *arena;
    Word word; /* the next */
} Words;

Words words_of(Slice statement, Quoting quoting, Arena *arena);
Word words_take(Words *words);
/* Whether the next is one of these keywords or signs, which stand between blanks. Letter case does not count.
 */
bool words_see(const Words *words, const char *choices);
/* Takes it if so. */
bool words_accept(Words *words, const char *choices);
void words_skip(Words *words, const char *choices);

static inline bool words_see_name(const Words *words)
{
    return words->word.kind == WORD_BARE || words->word.kind == WORD_QUOTED;
}
