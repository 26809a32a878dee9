/* What the files of the SQLite target share. Ownership and threads are as in apply/dialect.h. */
#pragma once

#include "apply/dialect.h"

#include <sqlite3.h>

/* Stands in the definition of the tables that relog made, and so may rebuild. */
#define MADE_BY_RELOG "/* made by relog */"

typedef struct {
    Target base;
    sqlite3 *db;
    char *path;
    const Stop *stop;
    char *subscription, *stream;
    Buffer bytes;
} SqliteTarget;

typedef enum { AFFINITY_NONE, AFFINITY_TEXT, AFFINITY_NUMERIC, AFFINITY_REAL } Affinity;

typedef enum { SLOT_NEW, SLOT_OLD, SLOT_IS_ABSENT, SLOT_OWNED } SlotKind;

/* What one ? of a statement stands for. */
typedef struct {
    SlotKind kind;
    size_t column;
} Slot;

typedef struct {
    sqlite3_stmt *handle; /* NULL until prepared */
    ARRAY(Slot) slots;
    TablePhase phase; /* the table's, when it was prepared */
    uint64_t marks_id;
} Statement;

typedef struct {
    size_t *columns; /* indexes into the shape's */
    const char **collations;
    size_t count;
} UniqueIndex;

/* Strings are in the TargetTable's arena. */
struct DialectTable {
    const char *name;  /* in SQL */
    const char *rowid; /* a name for it that no column hides */
    Affinity *affinities;
    ARRAY(UniqueIndex) other_unique;
    bool key_is_unique;
    Statement statements[ROW_ACTION_COUNT];
};

static inline SqliteTarget *sqlite_of(Target *target)
{
    return (SqliteTarget *)target;
}

static inline void sqlite_add_name(Buffer *sql, const char *name)
{
    buffer_add_quoted(sql, slice_of(name), '"');
}

/* connection.c */
bool sqlite_connect(SqliteTarget *target, Error *err);
/* Reports the connection's last failure. */
bool sqlite_error(SqliteTarget *target, Error *err);
bool sqlite_run(SqliteTarget *target, const char *sql, Error *err);
/* Binds the NULL-terminated `texts`, which must outlast it, or nothing if that is NULL. The caller finalizes.
 */
sqlite3_stmt *sqlite_prepare(SqliteTarget *target, const char *sql, const char *const *texts, Error *err);
/* False after the last row, and then `*ok` says whether all went well. Does nothing once `*ok` is false. */
bool sqlite_next(SqliteTarget *target, sqlite3_stmt *statement, bool *ok, Error *err);
/* Runs a statement, which may be NULL, to its end and finalizes it. */
bool sqlite_finish(SqliteTarget *target, sqlite3_stmt *statement, Error *err);
/* "" for NULL. */
const char *sqlite_text(sqlite3_stmt *statement, int column);

#define TEXTS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* values.c */
const char *sqlite_type_of(const Column *column);
Affinity sqlite_affinity(const char *declared_type);
ColumnLimits sqlite_limits(const Column *source, Affinity affinity);
/* Borrows the cell until the statement is reset. */
bool sqlite_bind_cell(SqliteTarget *target, sqlite3_stmt *statement, int place, ValueType type,
                      Affinity affinity, Cell cell, Error *err);
/* In canonical form; valid until the next step or reset of `arena`. */
Cell sqlite_read_cell(SqliteTarget *target, sqlite3_stmt *statement, int place, const Column *column,
                      Arena *arena);

/* catalog.c */
/* The caller frees it. */
char *sqlite_table_name(const Table *shape);
bool sqlite_describe(Target *base, const Table *shape, Arena *arena, StoredTable *stored, Error *err);
bool sqlite_bind(Target *base, TargetTable *table, Error *err);
void sqlite_unbind(Target *base, TargetTable *table);

/* ddl.c */
bool sqlite_create(Target *base, const TableSpec *spec, Error *err);
bool sqlite_alter(Target *base, const TableSpec *spec, const Alteration *alteration, bool *inexact,
                  Error *err);
bool sqlite_create_marks(Target *base, const TargetTable *table, Error *err);
bool sqlite_drop_marks(Target *base, uint64_t marks_id, Error *err);

/* rows.c */
void sqlite_statement_free(Statement *statement);
bool sqlite_apply(Target *base, TargetTable *table, RowSet set, uint64_t *affected, Error *err);
bool sqlite_truncate(Target *base, TargetTable *const *tables, size_t count, Error *err);
bool sqlite_sweep(Target *base, TargetTable *table, uint64_t unmarked_by, Cell deleted_value, Error *err);
bool sqlite_scan(Target *base, TargetTable *table, RowScope scope, RowVisitor visit, void *context,
                 Error *err);
