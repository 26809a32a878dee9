#include "connectors/mysql/source/statement.h"

typedef struct {
    Words words;
    const char *schema;
    Effects *effects;
} Parser;

static bool see(const Parser *self, const char *choices)
{
    return words_see(&self->words, choices);
}

static bool accept(Parser *self, const char *choices)
{
    return words_accept(&self->words, choices);
}

static const char *take(Parser *self)
{
    return words_take(&self->words).text;
}

static bool at_end(const Parser *self)
{
    return self->words.word.kind == WORD_END;
}

static void skip_condition(Parser *self)
{
    if (accept(self, "IF"))
        words_skip(&self->words, "NOT EXISTS");
}

static void skip_wait(Parser *self)
{
    if (accept(self, "WAIT"))
        take(self);
    accept(self, "NOWAIT");
}

static TableName take_table(Parser *self)
{
    const char *first = take(self);
    return accept(self, ".") ? (TableName){first, take(self)} : (TableName){self->schema, first};
}

static void note(Parser *self, EffectKind kind, TableName table)
{
    ARRAY_PUSH(*self->effects, (Effect){.kind = kind, .table = table});
}

static void note_column(Parser *self, EffectKind kind, TableName table, const char *column,
                        const char *new_name)
{
    ARRAY_PUSH(*self->effects, (Effect){kind, table, {.name = new_name}, column});
}

static void note_each(Parser *self, EffectKind kind)
{
    do
        note(self, kind, take_table(self));
    while (accept(self, ","));
}

/* Up to its comma. Says whether one of `notable` stands in it, outside brackets. */
static bool finish_clause(Parser *self, const char *notable)
{
    bool found = false;
    for (int depth = 0; !at_end(self) && (depth > 0 || !see(self, ",")); take(self)) {
        found = found || (depth == 0 && see(self, notable));
        depth += see(self, "(") - see(self, ")");
    }
    return found;
}

#define INDEX_WORDS "INDEX KEY UNIQUE PRIMARY FULLTEXT SPATIAL FOREIGN CONSTRAINT CHECK"

static void read_add(Parser *self, TableName table)
{
    if (see(self, INDEX_WORDS " PARTITION ("))
        return;
    if (see(self, "SYSTEM PERIOD")) {
        note(self, EFFECT_REWRITE, table);
        return;
    }
    accept(self, "COLUMN");
    /* With IF NOT EXISTS the column may be an older one, with values. */
    if (see(self, "IF") || !words_see_name(&self->words))
        return;
    const char *column = take(self);
    if (!finish_clause(self, "DEFAULT NOT AS AUTO_INCREMENT SERIAL KEY TIMESTAMP"))
        note_column(self, EFFECT_ADD_NULLS, table, column, NULL);
}

static void read_drop(Parser *self, TableName table)
{
    if (see(self, "PARTITION SYSTEM PERIOD")) {
        note(self, EFFECT_REWRITE, table);
    } else if (!see(self, INDEX_WORDS)) {
        accept(self, "COLUMN");
        skip_condition(self);
        note_column(self, EFFECT_DROP_COLUMN, table, take(self), NULL);
    }
}

static void read_rename(Parser *self, TableName table, TableName *new_name)
{
    if (accept(self, "COLUMN")) {
        skip_condition(self);
        const char *column = take(self);
        accept(self, "TO");
        note_column(self, EFFECT_RENAME_COLUMN, table, column, take(self));
    } else if (!see(self, "INDEX KEY")) {
        accept(self, "TO AS =");
        *new_name = take_table(self);
    }
}

static void read_change(Parser *self, TableName table)
{
    accept(self, "COLUMN");
    skip_condition(self);
    const char *column = take(self);
    note_column(self, EFFECT_RENAME_COLUMN, table, column, take(self));
    note(self, EFFECT_REWRITE, table);
}

/* EXCHANGE PARTITION and CONVERT TABLE move the rows of a second table. */
static void read_unknown_clause(Parser *self, TableName table)
{
    note(self, EFFECT_REWRITE, table);
    while (!at_end(self) && !see(self, ", (") && !accept(self, "TABLE"))
        take(self);
    if (words_see_name(&self->words))
        note(self, EFFECT_REWRITE, take_table(self));
}

/* An ALTER COLUMN can give a default to a column that the same statement adds. */
static void doubt_added_nulls(Parser *self)
{
    for (size_t i = 0; i < self->effects->count; i++)
        if (self->effects->items[i].kind == EFFECT_ADD_NULLS)
            self->effects->items[i].kind = EFFECT_ALTER;
}

static void read_alter(Parser *self, bool loses_rows)
{
    static const char harmless[] =
        "ALGORITHM LOCK ENGINE COMMENT AUTO_INCREMENT ALTER FORCE ROW_FORMAT DEFAULT CHARACTER "
        "CHARSET COLLATE ENABLE DISABLE KEY_BLOCK_SIZE STATS_PERSISTENT STATS_AUTO_RECALC "
        "STATS_SAMPLE_PAGES ANALYZE OPTIMIZE REBUILD ORDER";
    skip_condition(self);
    TableName table = take_table(self), new_name = {0};
    skip_wait(self);
    note(self, loses_rows ? EFFECT_REWRITE : EFFECT_ALTER, table);
    bool alters_column = false;
    do {
        alters_column = alters_column || see(self, "ALTER");
        if (accept(self, "ADD"))
            read_add(self, table);
        else if (accept(self, "DROP"))
            read_drop(self, table);
        else if (accept(self, "RENAME"))
            read_rename(self, table, &new_name);
        else if (accept(self, "CHANGE"))
            read_change(self, table);
        else if (!see(self, harmless) && !at_end(self))
            read_unknown_clause(self, table);
        if (finish_clause(self, "BLACKHOLE"))
            note(self, EFFECT_REWRITE, table);
    } while (accept(self, ","));
    if (alters_column)
        doubt_added_nulls(self);
    note(self, EFFECT_END_OF_COLUMNS, table);
    if (new_name.name)
        ARRAY_PUSH(*self->effects, (Effect){EFFECT_RENAME, table, new_name, NULL});
}

static void read_renames(Parser *self)
{
    skip_condition(self);
    do {
        TableName table = take_table(self);
        skip_wait(self);
        accept(self, "TO");
        TableName new_name = take_table(self);
        ARRAY_PUSH(*self->effects, (Effect){EFFECT_RENAME, table, new_name, NULL});
    } while (accept(self, ","));
}

/* A unique index may become the key, or stop being it. */
static void read_index(Parser *self)
{
    while (!at_end(self) && !accept(self, "ON"))
        take(self);
    note(self, EFFECT_ALTER, take_table(self));
}

static void read_create(Parser *self)
{
    bool replaces = accept(self, "OR") && accept(self, "REPLACE");
    if (see(self, "UNIQUE")) {
        read_index(self);
    } else if (accept(self, "TABLE")) {
        skip_condition(self);
        TableName table = take_table(self);
        if (replaces)
            note(self, EFFECT_DROP, table);
        note(self, EFFECT_CREATE, table);
    } else if (replaces && accept(self, "DATABASE SCHEMA")) {
        note(self, EFFECT_DROP_SCHEMA, (TableName){take(self), NULL});
    }
}

static void read_drops(Parser *self)
{
    if (see(self, "INDEX")) {
        read_index(self);
    } else if (accept(self, "TABLE TABLES")) {
        skip_condition(self);
        note_each(self, EFFECT_DROP);
    } else if (accept(self, "DATABASE SCHEMA")) {
        skip_condition(self);
        note(self, EFFECT_DROP_SCHEMA, (TableName){take(self), NULL});
    }
}

/* Any table that UPDATE or DELETE names before its values may be written. */
static void read_written_tables(Parser *self)
{
    words_skip(&self->words, "LOW_PRIORITY QUICK IGNORE HISTORY FROM");
    for (bool table_comes = true; !at_end(self) && !see(self, "SET WHERE");) {
        if (table_comes && words_see_name(&self->words))
            note(self, EFFECT_WRITE, take_table(self));
        table_comes = see(self, ", ( JOIN STRAIGHT_JOIN FROM USING");
        if (!see(self, "SET WHERE"))
            take(self);
    }
}

static void read_writes(Parser *self)
{
    if (accept(self, "INSERT REPLACE")) {
        words_skip(&self->words, "LOW_PRIORITY DELAYED HIGH_PRIORITY IGNORE INTO");
        note(self, EFFECT_WRITE, take_table(self));
    } else if (accept(self, "LOAD")) {
        while (!at_end(self) && !accept(self, "TABLE"))
            take(self);
        note(self, EFFECT_WRITE, take_table(self));
    } else if (accept(self, "UPDATE DELETE")) {
        read_written_tables(self);
    } else if (see(self, "SELECT DO CALL WITH")) {
        note(self, EFFECT_WRITE, (TableName){0});
    }
}

void statement_effects(Words words, const char *schema, Effects *effects)
{
    Parser parser = {words, schema, effects}, *self = &parser;
    if (accept(self, "SET") && accept(self, "STATEMENT"))
        while (!at_end(self) && !accept(self, "FOR"))
            take(self);
    if (accept(self, "ALTER")) {
        accept(self, "ONLINE");
        bool loses_rows = accept(self, "IGNORE");
        if (accept(self, "TABLE"))
            read_alter(self, loses_rows);
    } else if (accept(self, "RENAME")) {
        if (accept(self, "TABLE TABLES"))
            read_renames(self);
    } else if (accept(self, "TRUNCATE")) {
        accept(self, "TABLE");
        note(self, EFFECT_TRUNCATE, take_table(self));
    } else if (accept(self, "REPAIR")) {
        if (accept(self, "TABLE TABLES"))
            note_each(self, EFFECT_REWRITE);
    } else if (accept(self, "CREATE")) {
        read_create(self);
    } else if (accept(self, "DROP")) {
        read_drops(self);
    } else {
        read_writes(self);
    }
}
