/* Creates and alters tables. SQLite cannot change a type or a key in place, so relog rebuilds the tables that
 * it made, and leaves other people's as they are: their constraints would not survive. */
#include "connectors/sqlite/dialect.h"

#include <inttypes.h>

/* Runs the statements and frees them. */
static bool run_buffer(SqliteTarget *target, Buffer *sql, Error *err)
{
    bool ok = sqlite_run(target, buffer_string(sql), err);
    buffer_free(sql);
    if (!ok && err->kind == ERROR_DATA) {
        err->kind = ERROR_PERMANENT;
        error_remedy(
            err, "The target's rows do not fit the new definition: empty the table, then `relog refresh` it");
    }
    return ok;
}

static void add_table(Buffer *sql, const char *before, const Table *shape)
{
    char *name = sqlite_table_name(shape);
    buffer_add_text(sql, before);
    sqlite_add_name(sql, name);
    free(name);
}

static void add_primary_key(Buffer *sql, const Table *shape)
{
    for (size_t i = 0; i < shape->key.count; i++) {
        buffer_add_text(sql, i ? ", " : ", PRIMARY KEY (");
        sqlite_add_name(sql, shape->columns.items[shape->key.items[i]].name);
    }
    buffer_add_text(sql, shape->key.count ? ")" : "");
}

/* Without NOT NULL, which could not be taken back when the source drops it. */
bool sqlite_create(Target *base, const TableSpec *spec, Error *err)
{
    const Table *shape = spec->shape;
    if (shape->columns.count == 0) {
        error_set(err, ERROR_PERMANENT, "SQLite has no tables without columns");
        return error_remedy(err, "Name it in `exclude_tables`");
    }
    Buffer sql = {0};
    add_table(&sql, "CREATE TABLE ", shape);
    for (size_t i = 0; i < shape->columns.count; i++) {
        buffer_add_text(&sql, i ? ", " : " (" MADE_BY_RELOG " ");
        sqlite_add_name(&sql, shape->columns.items[i].name);
        buffer_format(&sql, " %s", sqlite_type_of(&shape->columns.items[i]));
    }
    add_primary_key(&sql, shape);
    buffer_add_byte(&sql, ')');
    return run_buffer(sqlite_of(base), &sql, err);
}

/* Adds the first value of each row, with `separator` between them. */
static bool add_results(SqliteTarget *target, Buffer *out, const char *sql, const char *const *texts,
                        const char *separator, Error *err)
{
    sqlite3_stmt *query = sqlite_prepare(target, sql, texts, err);
    bool ok = query != NULL;
    for (size_t i = 0; sqlite_next(target, query, &ok, err); i++)
        buffer_format(out, "%s%s", i ? separator : "", sqlite_text(query, 0));
    sqlite3_finalize(query);
    return ok;
}

static bool add_present_key(SqliteTarget *target, Buffer *sql, const char *name, Error *err)
{
    Buffer key = {0};
    bool ok = add_results(target, &key,
                          "SELECT printf('\"%w\"', name) FROM pragma_table_xinfo(?) WHERE pk ORDER BY pk",
                          TEXTS(name), ", ", err);
    if (key.size)
        buffer_format(sql, ", PRIMARY KEY (%s)", buffer_string(&key));
    buffer_free(&key);
    return ok;
}

/* Makes the new table, in which `column` has its new type or, if that is NULL, the key is the shape's. */
static bool create_rebuilt(SqliteTarget *target, const Table *shape, const char *name, const Column *column,
                           Error *err)
{
    static const char columns[] =
        "SELECT printf('\"%w\" %s%s%s', name, CASE WHEN name = ?2 COLLATE NOCASE THEN ?3 ELSE type END,"
        " CASE WHEN \"notnull\" THEN ' NOT NULL' END, ' DEFAULT ' || dflt_value) FROM pragma_table_xinfo(?1)";
    Buffer sql = {0};
    buffer_add_text(&sql, "CREATE TABLE relog_rebuilt (" MADE_BY_RELOG " ");
    bool ok = add_results(target, &sql, columns,
                          TEXTS(name, column ? column->name : NULL, column ? sqlite_type_of(column) : NULL),
                          ", ", err) &&
              (!column || add_present_key(target, &sql, name, err));
    if (!column)
        add_primary_key(&sql, shape);
    buffer_add_byte(&sql, ')');
    ok = ok && run_buffer(target, &sql, err);
    buffer_free(&sql);
    return ok;
}

/* Of rows that a refresh will replace, those that do not fit the new key are left behind. */
static bool add_move(SqliteTarget *target, Buffer *sql, const TableSpec *spec, const char *name, Error *err)
{
    static const char integers_only[] =
        "SELECT printf(' WHERE CAST(\"%w\" AS INTEGER) IS \"%w\"', name, name)"
        " FROM pragma_table_xinfo('relog_rebuilt') WHERE pk GROUP BY NULL HAVING count(*) = 1 AND type = "
        "'INTEGER'";
    static const char dependents[] = "SELECT sql || char(10) FROM sqlite_master WHERE tbl_name = ? COLLATE "
                                     "NOCASE AND type <> 'table' AND sql IS NOT NULL";
    const Table *shape = spec->shape;
    bool lenient = rows_will_be_replaced(spec);
    buffer_add_text(sql, lenient ? "INSERT OR IGNORE" : "INSERT");
    add_table(sql, " INTO relog_rebuilt SELECT * FROM ", shape);
    if (lenient && !add_results(target, sql, integers_only, NULL, "", err))
        return false;
    add_table(sql, "; DROP TABLE ", shape);
    /* The legacy way does not stumble over views whose table is missing for the moment. */
    add_table(sql, "; PRAGMA legacy_alter_table = ON; ALTER TABLE relog_rebuilt RENAME TO ", shape);
    buffer_add_text(sql, "; PRAGMA legacy_alter_table = OFF;");
    return add_results(target, sql, dependents, TEXTS(name), ";", err);
}

static bool rebuild(SqliteTarget *target, const TableSpec *spec, const Column *column, Error *err)
{
    static const char needed[] =
        "SELECT 1 FROM sqlite_master WHERE name = ?1 COLLATE NOCASE AND instr(sql, '" MADE_BY_RELOG "')"
        " AND NOT EXISTS (SELECT 1 FROM pragma_table_xinfo(?1)"
        "  WHERE hidden OR (name = ?2 COLLATE NOCASE AND type = ?3))";
    char *name = sqlite_table_name(spec->shape);
    Buffer answer = {0}, sql = {0};
    bool ok =
        add_results(target, &answer, needed,
                    TEXTS(name, column ? column->name : NULL, column ? sqlite_type_of(column) : NULL), "",
                    err) &&
        (answer.size == 0 || (create_rebuilt(target, spec->shape, name, column, err) &&
                              add_move(target, &sql, spec, name, err) && run_buffer(target, &sql, err)));
    buffer_free(&answer);
    buffer_free(&sql);
    free(name);
    return ok;
}

static bool add_column(SqliteTarget *target, const Table *shape, const Column *column, Error *err)
{
    Buffer sql = {0};
    add_table(&sql, "ALTER TABLE ", shape);
    buffer_add_text(&sql, " ADD ");
    sqlite_add_name(&sql, column->name);
    buffer_format(&sql, " %s", sqlite_type_of(column));
    if (!run_buffer(target, &sql, err))
        return false;
    if (column->fill.state != CELL_VALUE)
        return true;
    add_table(&sql, "UPDATE ", shape);
    buffer_add_text(&sql, " SET ");
    sqlite_add_name(&sql, column->name);
    buffer_add_text(&sql, " = ?");
    sqlite3_stmt *fill = sqlite_prepare(target, buffer_string(&sql), NULL, err);
    bool ok = fill && sqlite_bind_cell(target, fill, 1, column->type, sqlite_affinity(sqlite_type_of(column)),
                                       column->fill, err);
    sqlite_next(target, fill, &ok, err);
    sqlite3_finalize(fill);
    buffer_free(&sql);
    return ok;
}

bool sqlite_alter(Target *base, const TableSpec *spec, const Alteration *alteration, bool *inexact,
                  Error *err)
{
    SqliteTarget *target = sqlite_of(base);
    Buffer sql = {0};
    switch (alteration->kind) {
    case ALTER_RENAME_TABLE: /* by way of a third name, in case only the letter case changes */
        add_table(&sql, "ALTER TABLE ", spec->previous);
        add_table(&sql, " RENAME TO relog_rebuilt; ALTER TABLE relog_rebuilt RENAME TO ", spec->shape);
        return run_buffer(target, &sql, err);
    case ALTER_RENAME_COLUMN:
        add_table(&sql, "ALTER TABLE ", spec->shape);
        buffer_add_text(&sql, " RENAME ");
        sqlite_add_name(&sql, alteration->name);
        buffer_add_text(&sql, " TO ");
        sqlite_add_name(&sql, alteration->new_name);
        return run_buffer(target, &sql, err);
    case ALTER_ADD_COLUMN:
        *inexact = *inexact || alteration->column->fill.state == CELL_ABSENT;
        return add_column(target, spec->shape, alteration->column, err);
    case ALTER_RETYPE:
    case ALTER_KEY:
        return rebuild(target, spec, alteration->column, err);
    default: /* only the table's owner can have declared NOT NULL, and an insert that breaks it is refused */
        return true;
    }
}

/* With the key's affinities, so that a mark compares as the row's own key does. */
bool sqlite_create_marks(Target *base, const TargetTable *table, Error *err)
{
    static const char *const types[] = {[AFFINITY_NONE] = "BLOB",
                                        [AFFINITY_TEXT] = "TEXT",
                                        [AFFINITY_NUMERIC] = "NUMERIC",
                                        [AFFINITY_REAL] = "REAL"};
    const Table *shape = table->spec.shape;
    Buffer sql = {0};
    buffer_format(&sql, "CREATE TABLE IF NOT EXISTS relog_marks_%" PRIu64 " (", table->marks_id);
    for (size_t i = 0; i < shape->key.count; i++)
        buffer_format(&sql, "key%zu %s, ", i + 1, types[table->bound->affinities[shape->key.items[i]]]);
    for (size_t i = 0; i < shape->key.count; i++)
        buffer_format(&sql, "%skey%zu", i ? ", " : "PRIMARY KEY (", i + 1);
    buffer_add_text(&sql, ")) WITHOUT ROWID");
    return run_buffer(sqlite_of(base), &sql, err);
}

bool sqlite_drop_marks(Target *base, uint64_t marks_id, Error *err)
{
    Buffer sql = {0};
    buffer_format(&sql, "DROP TABLE IF EXISTS relog_marks_%" PRIu64, marks_id);
    return run_buffer(sqlite_of(base), &sql, err);
}
