/* What a logged statement does to tables. Only names and the first words of clauses are read: the columns
 * come from the binlog's own descriptions, and whatever is not understood leaves the table's rows in doubt.
 * Any thread. */
#pragma once

#include "connectors/mysql/source/words.h"

typedef struct {
    const char *schema, *name;
} TableName;

typedef enum {
    EFFECT_CREATE,
    EFFECT_DROP,
    EFFECT_DROP_SCHEMA,
    EFFECT_RENAME, /* to `other` */
    EFFECT_TRUNCATE,
    EFFECT_ALTER,          /* its definition may have changed, and its rows have not */
    EFFECT_REWRITE,        /* its rows may have changed too */
    EFFECT_ADD_NULLS,      /* `column` is new, and NULL in every row */
    EFFECT_DROP_COLUMN,    /* `column` */
    EFFECT_RENAME_COLUMN,  /* `column` to `other.name` */
    EFFECT_END_OF_COLUMNS, /* the renames before it happen at once */
    EFFECT_WRITE, /* rows are changed by the statement itself; of any table if `table.name` is NULL */
} EffectKind;

typedef struct {
    EffectKind kind;
    TableName table, other;
    const char *column;
} Effect;

typedef ARRAY(Effect) Effects;

/* Adds them in order. Their names borrow from the words' arena, and from `schema`, which is the statement's
 * default. */
void statement_effects(Words words, const char *schema, Effects *effects);
