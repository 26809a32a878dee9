#include "connectors/mysql/source/survey.h"

#include <mysqld_error.h>
#include <strings.h>

typedef struct {
    MySession *session;
    Collations *collations;
    const MyOptions *options;
    const LogState *log;
    MySurvey *survey;
    Map unvisited;
} Surveyor;

Slice my_table_key(Arena *arena, const char *schema, const char *name)
{
    return slice_of(arena_format(arena, "%zu.%s.%s", strlen(schema), schema, name));
}

/* The problem of a table whose layout is unsupported. */
static Error my_refusal(const MyLayout *layout)
{
    Error why;
    error_write(&why, ERROR_PERMANENT, "%s.%s cannot be captured: %s", layout->schema, layout->name,
                layout->unsupported);
    error_write_remedy(&why, "Alter the table, or name it in `exclude_tables`");
    return why;
}

bool my_is_denied(MySession *session, const char *schema, const char *name, bool *denied, Error *err)
{
    Buffer sql = {0};
    buffer_add_text(&sql, "SELECT * FROM ");
    my_add_qualified(&sql, schema, name);
    buffer_add_text(&sql, " LIMIT 0");
    bool ran = my_run_built(session, &sql, err);
    unsigned code = mysql_errno(session->conn);
    *denied = code == ER_TABLEACCESS_DENIED_ERROR || code == ER_COLUMNACCESS_DENIED_ERROR;
    if (!*denied)
        return ran || err->kind == ERROR_PERMANENT;
    error_write(err, ERROR_PERMANENT, "%s.%s cannot be loaded: the user may not read all of it", schema,
                name);
    error_write_remedy(err, "Grant SELECT on the table, or name it in `exclude_tables`");
    return true;
}

/* MySQL sends a statement to the binlog's readers before its catalog shows it, and reading the catalog takes
 * no lock. This does wait for the statement's lock, but not behind one that is only asked for. */
static bool await_definition(Surveyor *self, const char *schema, const char *name, Error *err)
{
    if (self->session->is_mariadb)
        return true;
    Buffer sql = {0};
    buffer_add_text(&sql, "SHOW CREATE TABLE ");
    my_add_qualified(&sql, schema, name);
    return my_run_built(self->session, &sql, err) || err->kind == ERROR_PERMANENT;
}

static void add_change(Surveyor *self, const Table *previous, Table *next)
{
    ARRAY_PUSH(self->survey->changes, (MyRedefinition){previous ? table_retain(previous) : NULL, next});
}

static void add_drop(Surveyor *self, const Table *previous)
{
    Table *dropped = table_copy(previous);
    dropped->dropped = true;
    add_change(self, previous, dropped);
}

/* The binlog still has the changes of a table that the user may no longer read. */
static bool drop_unless_hidden(Surveyor *self, const Table *table, Error *err)
{
    bool denied = false;
    if (my_table_is_selected(self->options, self->session->database, table->schema, table->name) &&
        !my_is_denied(self->session, table->schema, table->name, &denied, err))
        return false;
    if (denied)
        findings_warning(&self->survey->findings, err);
    else
        add_drop(self, table);
    return true;
}

static void warn_of_excluded_key(Surveyor *self, const MyLayout *layout)
{
    for (size_t i = 0; i < layout->key_count; i++) {
        const char *name = layout->columns[layout->key[i]].name;
        if (!patterns_match_column(self->options->settings->exclude_columns, layout->schema, layout->name,
                                   name))
            continue;
        Error why;
        error_write(&why, ERROR_PERMANENT,
                    "`exclude_columns` names %s, which is in the key of %s.%s and so is captured", name,
                    layout->schema, layout->name);
        error_write_remedy(&why, "Name the table in `exclude_tables` if that must not be");
        findings_warning(&self->survey->findings, &why);
    }
}

static bool describe(Surveyor *self, const char *schema, const char *name, const Table *previous, Error *err)
{
    MyLayout layout = {0};
    bool ok = layout_from_catalog(self->session, self->collations, schema, name, &layout, err);
    if (ok && layout.unsupported) {
        ARRAY_PUSH(self->survey->findings, (Finding){true, my_refusal(&layout)});
        if (previous)
            add_drop(self, previous);
    } else if (ok && layout.column_count) {
        warn_of_excluded_key(self, &layout);
        Table *next = my_next_definition(self->options, self->session->database, previous, &layout);
        if (previous && table_equal(previous, next))
            table_release(next);
        else
            add_change(self, previous, next);
    }
    layout_free(&layout);
    return ok;
}

static void warn_of_engine(Surveyor *self, MYSQL_ROW row)
{
    Error why;
    if (!row[3] || strcasecmp(row[3], "InnoDB") == 0)
        return;
    error_write(&why, ERROR_PERMANENT,
                "%s.%s is in %s, which has no snapshots, so a load blocks its writers and may go wrong while "
                "they write",
                row[0], row[1], row[3]);
    error_write_remedy(&why, "Run ALTER TABLE ... ENGINE = InnoDB, or `relog verify` after the load");
    findings_warning(&self->survey->findings, &why);
}

/* Its rows cannot be read while its definition is wrong, as after an alteration that the binlog lacks. */
static bool is_being_read(const LogState *log, const Table *table)
{
    for (size_t i = 0; i < log->refreshes.count; i++)
        if (log->refreshes.items[i].latest.table_id == table->id &&
            refresh_is_active(&log->refreshes.items[i]))
            return true;
    return false;
}

static bool visit(Surveyor *self, MYSQL_ROW row, Error *err)
{
    MySurvey *survey = self->survey;
    const char *schema = row[0], *name = row[1];
    if (!my_table_is_selected(self->options, self->session->database, schema, name))
        return true;
    Slice key = my_table_key(&survey->arena, schema, name);
    uint64_t *rows = arena_alloc(&survey->arena, sizeof *rows);
    *rows = row[2] ? strtoull(row[2], NULL, 10) : 0;
    map_put(&survey->listed, key, rows);
    warn_of_engine(self, row);
    const Table *previous = map_get(&self->unvisited, key);
    map_put(&self->unvisited, key, NULL);
    if (!previous) /* it may be one that has just been dropped or renamed */
        return await_definition(self, schema, name, err) && describe(self, schema, name, NULL, err);
    bool is_current = !my_table_is_outdated(self->options, previous) && !is_being_read(self->log, previous) &&
                      !self->options->settings->refresh_only;
    return is_current || describe(self, schema, name, previous, err);
}

static void report_unmatched(Surveyor *self, MYSQL_RES *rows)
{
    Patterns include = self->options->settings->tables.include;
    for (const Pattern *pattern = include.items; pattern < include.items + include.count; pattern++) {
        bool matched = false;
        mysql_data_seek(rows, 0);
        for (MYSQL_ROW row; !matched && (row = mysql_fetch_row(rows));)
            matched = pattern_matches_table(pattern, row[0], row[1]);
        Error why;
        error_write(&why, ERROR_PERMANENT, "`tables` names %s, but the user sees no such table",
                    pattern->text);
        error_write_remedy(&why, "Correct or remove the name, or grant SELECT on the table");
        if (!matched)
            ARRAY_PUSH(self->survey->findings,
                       (Finding){!self->log->catalog.tables.count && !pattern_has_wildcard(pattern), why});
    }
}

/* MariaDB opens each table that it lists, so other databases are left alone unless a pattern may name them.
 */
static MYSQL_RES *list_tables(Surveyor *self, Error *err)
{
    Patterns include = self->options->settings->tables.include;
    const char *database = self->session->database;
    bool only_own = true;
    for (size_t i = 0; i < include.count; i++)
        only_own =
            only_own && (!include.items[i].parts[1] || text_equal(include.items[i].parts[1], database));
    Buffer sql = {0};
    buffer_add_text(&sql, "SELECT table_schema, table_name, table_rows, engine FROM information_schema.tables"
                          " WHERE table_type IN ('BASE TABLE', 'SYSTEM VERSIONED')");
    if (only_own) {
        buffer_add_text(&sql, " AND table_schema = ");
        my_add_literal(&sql, slice_of(database));
    }
    buffer_add_text(&sql, " ORDER BY 1, 2");
    return my_query_built(self->session, &sql, err);
}

bool my_survey(MySession *session, Collations *collations, const MyOptions *options, const LogState *log,
               MySurvey *survey, Error *err)
{
    Surveyor self = {
        .session = session, .collations = collations, .options = options, .log = log, .survey = survey};
    bool ok = true;
    for (size_t i = 0; ok && i < log->catalog.tables.count; i++) {
        const Table *table = log->catalog.tables.items[i];
        if (!table || table->dropped)
            continue;
        map_put(&self.unvisited, my_table_key(&survey->arena, table->schema, table->name), (void *)table);
        ok =
            !my_table_is_outdated(options, table) || await_definition(&self, table->schema, table->name, err);
    }
    MYSQL_RES *rows = ok ? list_tables(&self, err) : NULL;
    ok = rows != NULL;
    for (MYSQL_ROW row; ok && (row = mysql_fetch_row(rows));)
        ok = visit(&self, row, err);
    if (ok)
        report_unmatched(&self, rows);
    for (size_t i = 0; ok && i < self.unvisited.entries.count; i++)
        if (self.unvisited.entries.items[i].value)
            ok = drop_unless_hidden(&self, self.unvisited.entries.items[i].value, err);
    mysql_free_result(rows);
    map_free(&self.unvisited);
    return ok;
}

void my_survey_free(MySurvey *survey)
{
    for (size_t i = 0; i < survey->changes.count; i++) {
        table_release(survey->changes.items[i].previous);
        table_release(survey->changes.items[i].next);
    }
    ARRAY_FREE(survey->changes);
    ARRAY_FREE(survey->findings);
    map_free(&survey->listed);
    arena_free(&survey->arena);
    *survey = (MySurvey){0};
}
