#include "connectors/mysql/json_literal.h"

#include "apply/limits.h"
#include "connectors/mysql/session.h"

#include <ctype.h>

/* A string, a word, a number or one other character. */
static Slice token_at(Slice document, size_t start)
{
    const char *text = document.data;
    size_t end = start;
    if (text[start] == '"') {
        for (end++; end < document.size && text[end] != '"'; end++)
            end += text[end] == '\\';
        end = end < document.size ? end + 1 : document.size;
    } else {
        while (end < document.size &&
               (isalnum((unsigned char)text[end]) || (text[end] && strchr("+-.", text[end]))))
            end++;
    }
    return (Slice){text + start, end > start ? end - start : 1};
}

static bool needs_decimal(Slice token)
{
    size_t points = 0, sign = token.data[0] == '-';
    for (size_t i = sign; i < token.size; i++) {
        points += token.data[i] == '.';
        if (!isdigit((unsigned char)token.data[i]) && (token.data[i] != '.' || i == sign || points > 1))
            return false;
    }
    if (points && token.data[token.size - 1] == '0' && token.data[token.size - 2] != '.')
        return true;
    return limits_violation(&(ColumnLimits){.float_bits = 64, .keeps_integers = true}, TYPE_DECIMAL, token);
}

/* False if a bracket closes that never opened. */
static bool add_token(Buffer *sql, Slice token, int *depth)
{
    char first = token.data[0];
    if (first == '{' || first == '[') {
        buffer_add_text(sql, first == '{' ? "JSON_OBJECT(" : "JSON_ARRAY(");
        ++*depth;
    } else if (first == '}' || first == ']') {
        buffer_add_byte(sql, ')');
        return --*depth >= 0;
    } else if (first == ',' || first == ':') {
        buffer_add_byte(sql, ',');
    } else if (needs_decimal(token)) {
        buffer_add(sql, token.data, token.size);
    } else if (!isspace((unsigned char)first)) {
        buffer_add_text(sql, first == '"' ? "JSON_UNQUOTE(" : "CAST(");
        my_add_literal(sql, token);
        buffer_add_text(sql, first == '"' ? ")" : " AS JSON)");
    }
    return true;
}

bool my_add_json_with_decimals(Buffer *sql, Slice document)
{
    bool needed = false;
    for (size_t at = 0; at < document.size && !needed;) {
        Slice token = token_at(document, at);
        needed = needs_decimal(token);
        at += token.size;
    }
    if (!needed)
        return false;
    size_t start = sql->size;
    int depth = 0;
    buffer_add_text(sql, "CAST(");
    for (size_t at = 0; at < document.size;) {
        Slice token = token_at(document, at);
        if (!add_token(sql, token, &depth))
            break;
        at += token.size;
    }
    buffer_add_text(sql, " AS JSON)");
    if (depth != 0)
        sql->size = start;
    return depth == 0;
}
