/* Prepares a user's text for a statement. SQLite itself says what lies within quotes and comments. */
#include "base/spelling.h"
#include "mapping/expression/evaluator.h"
#include "mapping/expression/number.h"

#include <ctype.h>

static bool is_name_part(char character)
{
    return isalnum((unsigned char)character) || character == '_' || (character & 0x80);
}

/* Whether `at` is outside quotes and comments, given that `from` is. */
static bool is_code(const char *from, const char *at)
{
    char *statement = mem_format("SELECT %.*s;", (int)(at - from), from);
    bool complete = sqlite3_complete(statement);
    free(statement);
    return complete;
}

/* The length of the word, number or character at `at`. */
static size_t piece_length(const char *at)
{
    bool is_number = isdigit((unsigned char)*at) || (*at == '.' && isdigit((unsigned char)at[1]));
    size_t length = 1;
    if (is_number || *at == '@' || is_name_part(*at))
        while (is_name_part(at[length]) || (is_number && at[length] == '.'))
            length++;
    return length;
}

static bool is_long_number(Slice piece)
{
    int64_t integer;
    Decimal decimal;
    if (piece.size <= DOUBLE_DIGITS || integer_scan(piece, &integer))
        return false;
    /* A signed exponent is a piece of its own. */
    piece.size -= tolower((unsigned char)piece.data[piece.size - 1]) == 'e';
    return decimal_parse(piece, &decimal) && decimal.digit_count > DOUBLE_DIGITS;
}

static bool add_variable(Slice piece, Buffer *sql, Error *err)
{
    char *typed = mem_format("%.*s", SLICE_ARG(piece));
    Spelling spelling = {.typed = typed};
    bool known = false;
    for (Variable variable = 0; variable < VARIABLE_COUNT; variable++) {
        known = known || sqlite3_stricmp(typed, variable_name(variable)) == 0;
        spelling_consider(&spelling, variable_name(variable));
    }
    if (known) {
        buffer_format(sql, " \"%s\" ", typed);
    } else {
        error_write(err, ERROR_USAGE, "there is no variable %s", typed);
        error_write_remedy(err, "Did you mean %s?", spelling.nearest);
    }
    free(typed);
    return known;
}

bool text_enclose(const char *text, Buffer *sql, Slice *long_number, Error *err)
{
    const char *last_code = text;
    int depth = 0;
    *long_number = (Slice){0};
    buffer_add_byte(sql, '(');
    for (const char *at = text; *at;) {
        Slice piece = {at, piece_length(at)};
        bool matters = (strchr("();@", *at) || is_long_number(piece)) && is_code(last_code, at);
        char mark = matters ? *at : '\0';
        last_code = matters ? at : last_code;
        at += piece.size;
        depth += (mark == '(') - (mark == ')');
        if (mark == ';')
            return error_set(err, ERROR_USAGE, "it must be one expression, without a semicolon");
        if (depth < 0)
            return error_set(err, ERROR_USAGE, "it closes a parenthesis that it did not open");
        if (mark == '.' || isdigit((unsigned char)mark))
            *long_number = piece;
        if (mark != '@')
            buffer_add(sql, piece.data, piece.size);
        else if (!add_variable(piece, sql, err))
            return false;
    }
    /* The line break ends a comment. */
    buffer_add_text(sql, "\n)");
    return depth == 0 || error_set(err, ERROR_USAGE, "it leaves a parenthesis open");
}
