/* A token names one change. Plain values; any thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t sequence; /* counts a log's changes from 1; 0 is the place before the first */
    uint64_t epoch;    /* random for each start of the writer; at sequence 0 the log's id. Never 0 */
} Token;

typedef struct {
    char text[34];
} TokenText;

/* Sixteen hex digits of each part with a hyphen between, so that the text sorts in log order. */
TokenText token_text(Token token);
bool token_parse(const char *text, Token *token);

static inline bool token_is_set(Token token)
{
    return token.epoch != 0;
}

static inline bool token_equal(Token a, Token b)
{
    return a.sequence == b.sequence && a.epoch == b.epoch;
}
