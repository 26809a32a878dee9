#include "model/pattern.h"

#include <ctype.h>

static bool malformed(const char *text, const char *why, Error *err)
{
    error_set(err, ERROR_USAGE, "cannot read the name `%s`: %s", text, why);
    return error_remedy(err, "Write it like schema.table or schema.*, with double quotes around a part that "
                             "has a dot or a comma");
}

static const char *skip_blanks(const char *at)
{
    return at + strspn(at, " \t\r\n");
}

/* Reads one part into `out`. Returns what follows it, or NULL if a quote is not closed. */
static const char *read_part(const char *at, Buffer *out, bool *quoted)
{
    out->size = 0;
    at = skip_blanks(at);
    *quoted = *at == '"';
    if (!*quoted) {
        size_t length = strcspn(at, ".,");
        buffer_add(out, at, length);
        while (out->size && isspace((unsigned char)out->data[out->size - 1]))
            out->size--;
        return at + length;
    }
    for (at++; *at && (*at != '"' || at[1] == '"'); at += *at == '"' ? 2 : 1)
        buffer_add_byte(out, *at);
    return *at ? skip_blanks(at + 1) : NULL;
}

/* Reads up to a comma or the end, and moves `*cursor` there. */
static bool read_pattern(Arena *arena, const char **cursor, int most_parts, Pattern *pattern, Error *err)
{
    const char *start = skip_blanks(*cursor), *at = start, *why = NULL;
    Buffer part = {0};
    *pattern = (Pattern){0};
    for (int count = 1; !why; count++, at++) {
        bool quoted = false;
        at = read_part(at, &part, &quoted);
        if (!at || (*at && *at != '.' && *at != ','))
            why = "its double quotes do not enclose a whole part";
        else if (part.size == 0)
            why = "a part is empty";
        else if (count > most_parts)
            why = "it has too many dots";
        if (why)
            break;
        memmove(pattern->parts + 1, pattern->parts, (PATTERN_COLUMN - 1) * sizeof *pattern->parts);
        memmove(pattern->quoted + 1, pattern->quoted, (PATTERN_COLUMN - 1) * sizeof *pattern->quoted);
        pattern->parts[0] = arena_text(arena, buffer_slice(&part));
        pattern->quoted[0] = quoted;
        if (*at != '.')
            break;
    }
    buffer_free(&part);
    if (why)
        return malformed(start, why, err);
    pattern->text = arena_text(arena, (Slice){start, (size_t)(at - start)});
    *cursor = at;
    return true;
}

bool pattern_parse(Arena *arena, const char *text, int most_parts, Pattern *pattern, Error *err)
{
    const char *at = text;
    return read_pattern(arena, &at, most_parts, pattern, err) &&
           (!*at || malformed(text, "one name is expected, without a comma", err));
}

typedef ARRAY(Pattern) PatternList;

static bool read_patterns(Arena *arena, const char *text, int most_parts, PatternList *list, Error *err)
{
    static const char separators[] = ", \t\r\n";
    size_t before = list->count;
    for (const char *at = text + strspn(text, separators); *at; at += strspn(at, separators)) {
        Pattern pattern;
        if (!read_pattern(arena, &at, most_parts, &pattern, err))
            return false;
        ARRAY_PUSH(*list, pattern);
    }
    return list->count > before || malformed(text, "it is empty", err);
}

static Patterns keep_patterns(Arena *arena, PatternList *list)
{
    Slice copy = arena_slice(arena, (Slice){(const char *)list->items, list->count * sizeof(Pattern)});
    Patterns patterns = {(const Pattern *)copy.data, list->count};
    ARRAY_FREE(*list);
    return patterns;
}

bool patterns_parse(Arena *arena, const char *text, int most_parts, Patterns *patterns, Error *err)
{
    PatternList list = {0};
    bool ok = read_patterns(arena, text, most_parts, &list, err);
    *patterns = keep_patterns(arena, &list);
    return ok;
}

bool patterns_from_setting(Arena *arena, const Setting *map, const char *key, int most_parts,
                           Patterns *patterns, Error *err)
{
    const Setting *setting = setting_find(map, key);
    bool is_list = setting && setting->kind == SETTING_LIST;
    size_t count = is_list ? setting->child_count : setting != NULL;
    PatternList list = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        const Setting *item = is_list ? &setting->children[i] : setting;
        if (item->kind != SETTING_TEXT)
            ok =
                setting_error(item, err, "`%s` takes a list of names, such as [public.orders, sales.*]", key);
        else if (!read_patterns(arena, item->text, most_parts, &list, err))
            ok = error_context(err, "%s:%d", item->file, item->line);
    }
    *patterns = keep_patterns(arena, &list);
    return ok;
}

bool selection_from_setting(Arena *arena, const Setting *map, TableSelection *selection, Error *err)
{
    if (!patterns_from_setting(arena, map, "tables", PATTERN_TABLE, &selection->include, err))
        return false;
    const Setting *tables = setting_find(map, "tables");
    if (tables && selection->include.count == 0)
        return setting_error(tables, err, "`tables` is empty: name some, or leave the key out for all");
    return patterns_from_setting(arena, map, "exclude_tables", PATTERN_TABLE, &selection->exclude, err);
}

bool pattern_has_wildcard(const Pattern *pattern)
{
    for (int i = 0; i < PATTERN_COLUMN && pattern->parts[i]; i++)
        if (!pattern->quoted[i] && strchr(pattern->parts[i], '*'))
            return true;
    return false;
}

static bool glob_matches(const char *glob, const char *text)
{
    const char *after_star = NULL, *retry = NULL;
    while (*text) {
        if (*glob == '*') {
            after_star = ++glob;
            retry = text;
        } else if (tolower((unsigned char)*glob) == tolower((unsigned char)*text)) {
            glob++;
            text++;
        } else if (after_star) {
            glob = after_star;
            text = ++retry;
        } else {
            return false;
        }
    }
    return glob[strspn(glob, "*")] == '\0';
}

static bool part_matches(const Pattern *pattern, int part, const char *name)
{
    const char *wanted = pattern->parts[part];
    return !wanted || (pattern->quoted[part] ? text_equal(wanted, name) : glob_matches(wanted, name));
}

bool pattern_matches_table(const Pattern *pattern, const char *schema, const char *name)
{
    return part_matches(pattern, 0, name) && part_matches(pattern, 1, schema);
}

bool patterns_match_table(Patterns patterns, const char *schema, const char *name)
{
    for (size_t i = 0; i < patterns.count; i++)
        if (pattern_matches_table(&patterns.items[i], schema, name))
            return true;
    return false;
}

bool patterns_match_column(Patterns patterns, const char *schema, const char *name, const char *column)
{
    for (size_t i = 0; i < patterns.count; i++) {
        const Pattern *pattern = &patterns.items[i];
        if (part_matches(pattern, 0, column) && part_matches(pattern, 1, name) &&
            part_matches(pattern, 2, schema))
            return true;
    }
    return false;
}

bool selection_matches(const TableSelection *selection, const char *schema, const char *name)
{
    return (selection->include.count == 0 || patterns_match_table(selection->include, schema, name)) &&
           !patterns_match_table(selection->exclude, schema, name);
}
