#include "connectors/mysql/source/check.h"

#include "connectors/mysql/column.h"
#include "connectors/mysql/source/stream.h"
#include "connectors/mysql/source/survey.h"

typedef struct {
    MyOptions options;
    MySession session;
    MyServer server;
    Findings *findings;
} Checker;

static bool warn_of_cascades(Checker *self, Error *err)
{
    MYSQL_RES *rows = my_query(
        &self->session,
        "SELECT DISTINCT constraint_schema, table_name FROM information_schema.referential_constraints"
        " WHERE delete_rule IN ('CASCADE', 'SET NULL') OR update_rule IN ('CASCADE', 'SET NULL')",
        err);
    for (MYSQL_ROW row; rows && (row = mysql_fetch_row(rows));) {
        Error warning;
        error_write(&warning, ERROR_PERMANENT,
                    "a foreign key of %s.%s cascades, and what it does to rows is not in the binlog", row[0],
                    row[1]);
        error_write_remedy(&warning,
                           "Set `refresh_every` for it, or run `relog verify --repair`. A PostgreSQL target "
                           "can do the same with such a key of its own and `fire_triggers: true`");
        if (my_table_is_selected(&self->options, self->session.database, row[0], row[1]))
            findings_warning(self->findings, &warning);
    }
    mysql_free_result(rows);
    return rows != NULL;
}

static void warn_of_unordered_commits(Checker *self)
{
    Error warning;
    error_write(
        &warning, ERROR_PERMANENT,
        "the server commits in no order and without GTIDs, so a load waits for a pause in its commits");
    error_write_remedy(&warning, "Run SET PERSIST binlog_order_commits = ON, or turn gtid_mode on");
    findings_warning(self->findings, &warning);
}

/* Under an id of its own, or the server would take it for a running source's successor and cut that off. */
static bool try_stream(Checker *self, const LogState *log, Error *err)
{
    MyPosition position = {0};
    MyOptions options = self->options;
    options.server_id = (random_id() & 0x3fffffff) | 0x40000000;
    Buffer file = {0};
    Slice event;
    if (log)
        my_position_decode(log->position.emitted, &position);
    bool ok = (log || my_first_position(&self->session, &options, &self->server, &position, err)) &&
              my_plan_resume(&self->session, &options, &self->server, &position, &file, err);
    MyStream *stream =
        ok ? my_stream_open(&options, &self->server, &position, buffer_slice(&file), NULL, err) : NULL;
    ok = stream &&
         (my_stream_next(stream, SECOND, &event, err) || (err->kind == ERROR_GAP && my_gap(&options, err)));
    my_stream_close(stream);
    buffer_free(&file);
    my_position_free(&position);
    return ok;
}

/* No setting tells whether a server logs them, and only a write could find out, so this goes by the version.
 */
static bool check_generated(Checker *self, const Catalog *tables, Error *err)
{
    enum { FIRST_IN_DOUBT = 110000, FIRST_KNOWN = 110809, LAST_KNOWN = 110899 };
    unsigned long version = self->session.version;
    if (!self->session.is_mariadb || version < FIRST_IN_DOUBT || self->options.settings->refresh_only)
        return true;
    bool is_known = version >= FIRST_KNOWN && version <= LAST_KNOWN;
    for (size_t i = 0; i < tables->tables.count; i++) {
        const Table *table = tables->tables.items[i];
        if (!table || table->dropped)
            continue;
        Arena arena = {0};
        MyColumns columns = {0};
        Buffer names = {0};
        bool ok = my_read_columns(&self->session, table->schema, table->name, &arena, &columns, err);
        for (size_t j = 0; j < columns.count; j++)
            if (columns.items[j].generated && table_find_column(table, columns.items[j].name) >= 0)
                buffer_format(&names, "%s%s.%s", names.size ? ", " : "", table->name, columns.items[j].name);
        Error why;
        error_write(
            &why, ERROR_PERMANENT,
            "this MariaDB %s generated columns out of updates, so capture would stop at the first one of %s",
            is_known ? "leaves" : "may leave", table_label(table).text);
        error_write_remedy(&why,
                           "Add %s to the source's `exclude_columns`. In targets that have them, drop them "
                           "or make them generated, or they keep old values",
                           buffer_string(&names));
        if (names.size)
            ARRAY_PUSH(*self->findings, (Finding){is_known, why});
        buffer_free(&names);
        arena_free(&arena);
        if (!ok)
            return false;
    }
    return true;
}

static bool check_tables(Checker *self, const LogState *log, Catalog *tables, Error *err)
{
    MySurvey survey = {0};
    if (log)
        catalog_copy(tables, &log->catalog);
    Collations *collations = collations_read(&self->session, err);
    bool ok = collations &&
              my_survey(&self->session, collations, &self->options, log ? log : &(LogState){0}, &survey, err);
    for (size_t i = 0; i < survey.findings.count; i++)
        ARRAY_PUSH(*self->findings, survey.findings.items[i]);
    for (size_t i = 0; i < survey.changes.count; i++) {
        Table *table = survey.changes.items[i].next;
        table->id = table->id ? table->id : catalog_next_id(tables);
        catalog_put(tables, table);
    }
    my_survey_free(&survey);
    collations_free(collations);
    return ok;
}

bool my_source_check(const SourceSettings *settings, const LogState *log, Catalog *tables, Findings *findings)
{
    Checker self = {.findings = findings};
    Error err;
    log = log && log->position.emitted.size ? log : NULL;
    bool ok = my_options_read(settings, 0, &self.options, &err) &&
              my_connect(&self.session, settings->url, NULL, &err) &&
              my_read_server(&self.session, &self.server, &err);
    if (ok && !settings->refresh_only &&
        !(my_check_server(&self.session, findings, &err) && try_stream(&self, log, &err) &&
          warn_of_cascades(&self, &err)))
        findings_problem(findings, &err);
    if (ok && !settings->refresh_only && !self.server.has_gtids && !self.server.orders_commits)
        warn_of_unordered_commits(&self);
    ok = ok && check_tables(&self, log, tables, &err) && check_generated(&self, tables, &err);
    if (!ok)
        findings_problem(findings, &err);
    my_close(&self.session);
    return ok;
}
