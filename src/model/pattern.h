/* Names as users write them: parts between dots, in which * stands for any text. A bare part matches in any
 * letter case, one in double quotes only as written. Leading parts may be left out: `orders` is that table in
 * every schema. Patterns live in the arena they were parsed into and never change; any thread. */
#pragma once

#include "base/setting.h"
#include "model/table.h"

enum { PATTERN_TABLE = 2, PATTERN_COLUMN = 3 }; /* the most parts that each has */

typedef struct {
    const char *text;                  /* as written */
    const char *parts[PATTERN_COLUMN]; /* last part first; NULL where left out */
    bool quoted[PATTERN_COLUMN];
} Pattern;

typedef struct {
    const Pattern *items;
    size_t count;
} Patterns;

typedef struct {
    Patterns include; /* none means every table */
    Patterns exclude;
} TableSelection;

bool pattern_parse(Arena *arena, const char *text, int most_parts, Pattern *pattern, Error *err);
/* Patterns between commas. */
bool patterns_parse(Arena *arena, const char *text, int most_parts, Patterns *patterns, Error *err);
/* A list, or text with commas; none where the key is missing. */
bool patterns_from_setting(Arena *arena, const Setting *map, const char *key, int most_parts,
                           Patterns *patterns, Error *err);
/* From the keys `tables` and `exclude_tables`. */
bool selection_from_setting(Arena *arena, const Setting *map, TableSelection *selection, Error *err);

bool pattern_has_wildcard(const Pattern *pattern);
bool pattern_matches_table(const Pattern *pattern, const char *schema, const char *name);
bool patterns_match_table(Patterns patterns, const char *schema, const char *name);
bool patterns_match_column(Patterns patterns, const char *schema, const char *name, const char *column);
bool selection_matches(const TableSelection *selection, const char *schema, const char *name);
