#include "model/token.h"

#include <stdlib.h>
#include <string.h>

enum { PART_DIGITS = 16 };

static void write_part(char *text, uint64_t part)
{
    for (int i = PART_DIGITS - 1; i >= 0; i--, part >>= 4)
        text[i] = "0123456789abcdef"[part & 15];
}

TokenText token_text(Token token)
{
    TokenText out = {0};
    write_part(out.text, token.sequence);
    out.text[PART_DIGITS] = '-';
    write_part(out.text + PART_DIGITS + 1, token.epoch);
    return out;
}

bool token_parse(const char *text, Token *token)
{
    static const char digits[] = "0123456789abcdefABCDEF";
    if (strlen(text) != 2 * PART_DIGITS + 1 || text[PART_DIGITS] != '-')
        return false;
    const char *epoch = text + PART_DIGITS + 1;
    if (strspn(text, digits) != PART_DIGITS || strspn(epoch, digits) != PART_DIGITS)
        return false;
    *token = (Token){strtoull(text, NULL, 16), strtoull(epoch, NULL, 16)};
    return token_is_set(*token);
}
