#include "connectors/mysql/source/words.h"

#include <ctype.h>
#include <strings.h>

static bool comes(const Words *self, const char *text)
{
    size_t size = strlen(text);
    return (size_t)(self->end - self->at) >= size && memcmp(self->at, text, size) == 0;
}

static void pass_beyond(Words *self, const char *text)
{
    const char *found = memmem(self->at, (size_t)(self->end - self->at), text, strlen(text));
    self->at = found ? found + strlen(text) : self->end;
}

/* The server runs what a comment with a version holds, and blanks the mark of one that it did not run. */
static void pass_space(Words *self)
{
    while (self->at < self->end) {
        if (isspace((unsigned char)*self->at)) {
            self->at++;
        } else if (comes(self, "/*!") || comes(self, "/*M!")) {
            pass_beyond(self, "!");
            while (self->at < self->end && isdigit((unsigned char)*self->at))
                self->at++;
        } else if (comes(self, "/*")) {
            self->at += 2;
            pass_beyond(self, "*/");
        } else if (comes(self, "*/")) {
            self->at += 2;
        } else if (comes(self, "#") || (comes(self, "--") &&
                                        (self->at + 2 == self->end || isspace((unsigned char)self->at[2])))) {
            pass_beyond(self, "\n");
        } else {
            return;
        }
    }
}

static Word read_quoted(Words *self)
{
    char quote = *self->at++;
    bool is_name = quote == '`' || (quote == '"' && self->quoting.double_quotes_name);
    const char *start = self->at;
    for (; self->at < self->end; self->at++) {
        bool has_next = self->at + 1 < self->end;
        if (*self->at == quote && !(has_next && self->at[1] == quote))
            break;
        self->at += has_next && (*self->at == quote ||
                                 (*self->at == '\\' && !is_name && !self->quoting.backslash_is_a_letter));
    }
    Slice inside = {start, (size_t)(self->at - start)};
    self->at += self->at < self->end;
    if (!is_name)
        return (Word){WORD_STRING, ""};
    char *name = arena_text(self->arena, inside), *out = name;
    for (size_t i = 0; i < inside.size; i += inside.data[i] == quote ? 2 : 1)
        *out++ = inside.data[i];
    *out = '\0';
    return (Word){WORD_QUOTED, name};
}

static bool is_letter(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_' || byte == '$' || (byte & 0x80);
}

static Word read_word(Words *self)
{
    pass_space(self);
    if (self->at == self->end)
        return (Word){WORD_END, ""};
    if (*self->at == '`' || *self->at == '"' || *self->at == '\'')
        return read_quoted(self);
    const char *start = self->at++;
    while (is_letter(*start) && self->at < self->end && is_letter(*self->at))
        self->at++;
    return (Word){is_letter(*start) ? WORD_BARE : WORD_SIGN,
                  arena_text(self->arena, (Slice){start, (size_t)(self->at - start)})};
}

Words words_of(Slice statement, Quoting quoting, Arena *arena)
{
    Words words = {statement.data, statement.data + statement.size, quoting, arena, {WORD_END, ""}};
    words_take(&words);
    return words;
}

Word words_take(Words *words)
{
    Word word = words->word;
    words->word = read_word(words);
    return word;
}

bool words_see(const Words *words, const char *choices)
{
    size_t length = strlen(words->word.text);
    if (words->word.kind != WORD_BARE && words->word.kind != WORD_SIGN)
        return false;
    for (size_t size = 0; *choices; choices += size + (choices[size] == ' ')) {
        size = strcspn(choices, " ");
        if (size == length && strncasecmp(choices, words->word.text, size) == 0)
            return true;
    }
    return false;
}

bool words_accept(Words *words, const char *choices)
{
    bool seen = words_see(words, choices);
    if (seen)
        words_take(words);
    return seen;
}

void words_skip(Words *words, const char *choices)
{
    while (words_accept(words, choices))
        continue;
}
