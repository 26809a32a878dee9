#include "connectors/mysql/source.h"
#include "connectors/mysql/source/check.h"
#include "connectors/mysql/source/scanner.h"
#include "connectors/mysql/source/sight.h"
#include "connectors/mysql/source/state.h"

#include <inttypes.h>
#include <stdio.h>

#define SHORTEST_TURN (20 * MILLISECOND)
#define LONGEST_TURN (200 * MILLISECOND)
#define MEASURING_INTERVAL (5 * SECOND)
#define BEHIND (2 * SECOND) /* MariaDB's times have no fractions */

enum { EVENTS_PER_GLANCE = 64 };

static bool validate(const SourceSettings *settings, Error *err)
{
    MyOptions options;
    return my_options_read(settings, 0, &options, err);
}

/* relog makes nothing in the server. */
static bool drop(const SourceSettings *settings, const LogState *log, Error *err)
{
    (void)settings, (void)log, (void)err;
    return true;
}

static void close_source(Source *self)
{
    my_stream_close(self->stream);
    my_relations_free(self);
    my_watch_free(&self->watch);
    collations_free(self->collations);
    my_close(&self->catalog);
    assembler_free(self->assembler);
    tagger_free(&self->tagger);
    my_position_free(&self->position);
    ARRAY_FREE(self->cells);
    ARRAY_FREE(self->documents);
    buffer_free(&self->transaction.prepared);
    buffer_free(&self->file_name);
    buffer_free(&self->scratch);
    buffer_free(&self->text);
    buffer_free(&self->position_bytes);
    arena_free(&self->arena);
    free(self);
}

static bool first_problem(const Findings *findings, Error *err)
{
    for (size_t i = 0; i < findings->count; i++)
        if (findings->items[i].is_problem) {
            *err = findings->items[i].detail;
            return false;
        }
    return true;
}

static bool require_settings(Source *self, Error *err)
{
    Findings findings = {0};
    bool ok = my_check_server(&self->catalog, &findings, err) && first_problem(&findings, err);
    ARRAY_FREE(findings);
    return ok;
}

static bool record_site(Source *self, Error *err)
{
    const SourceSettings *settings = self->options.settings;
    const char *name = settings->site
                           ? settings->site
                           : arena_format(&self->arena, "%s%s/%s", self->catalog.is_mariadb ? "mariadb-" : "",
                                          self->server.identity, self->catalog.database);
    return log_site(self->log, (Site){name, slice_of(settings->refresh_only ? "" : "binlog")}, err);
}

static bool find_start(Source *self, Error *err)
{
    return my_first_position(&self->catalog, &self->options, &self->server, &self->position, err) &&
           (!self->catalog.is_mariadb || text_equal(self->options.settings->start, "earliest") ||
            xa_list_lingering(&self->catalog, &self->position.unknown_xa, err));
}

/* The position comes before the tables, so that no change to them lies between the two unseen. */
static bool set_up(Source *self, Error *err)
{
    MySurvey *survey = &self->watch.survey;
    return (self->options.settings->refresh_only || find_start(self, err)) &&
           my_survey(&self->catalog, self->collations, &self->options, log_writer_state(self->log), survey,
                     err) &&
           first_problem(&survey->findings, err) && record_site(self, err) && my_watch_conclude(self, err) &&
           log_seal(self->log, err);
}

static bool resume(Source *self, Error *err)
{
    const LogState *log = log_writer_state(self->log);
    bool refresh_only = self->options.settings->refresh_only;
    my_position_decode(log->position.emitted, &self->position);
    if (refresh_only != !log->site.identity.size) {
        error_write(err, ERROR_GAP, "`capture` has changed since the source was set up");
        return my_gap(&self->options, err);
    }
    if (refresh_only)
        return true;
    Buffer file = {0};
    self->place = self->trusted_from = (BinlogPlace){.server = self->server.hash};
    self->checksums = self->server.checksums;
    self->transaction.phase = BETWEEN;
    self->file_created = 0;
    my_relations_free(self);
    bool ok = my_plan_resume(&self->catalog, &self->options, &self->server, &self->position, &file, err) &&
              (file.size || my_binlog_end(&self->catalog, &self->server, &self->trusted_from, err)) &&
              (self->stream = my_stream_open(&self->options, &self->server, &self->position,
                                             buffer_slice(&file), self->stop, err));
    buffer_free(&file);
    return ok;
}

static Source *open_source(const SourceSettings *settings, LogWriter *log, const char *who, const Stop *stop,
                           Error *err)
{
    Source *self = NEW(Source);
    char *directory = control_log_directory(settings->data_dir, settings->name);
    self->log = log;
    self->who = who;
    self->stop = stop;
    self->assembler = assembler_new(directory);
    self->alterations = 1; /* a statement may have come after the last survey */
    free(directory);
    if (my_options_read(settings, log_writer_state(log)->log_id, &self->options, err) &&
        my_connect(&self->catalog, settings->url, stop, err) &&
        my_read_server(&self->catalog, &self->server, err) &&
        (self->collations = collations_read(&self->catalog, err)) &&
        (settings->refresh_only || require_settings(self, err)) &&
        (log_writer_state(log)->position.emitted.size || set_up(self, err)) && resume(self, err))
        return self;
    close_source(self);
    return NULL;
}

static bool read_stream(Source *self, Micros timeout, Error *err)
{
    Micros start = clock_steady();
    for (unsigned count = 1;; count++) {
        TransactionPhase phase = self->transaction.phase;
        Slice event = {0};
        if (phase == LOGGING) {
            if (!my_log_next(self, err))
                return false;
        } else if (!my_stream_next(self->stream, count == 1 || phase != BETWEEN ? timeout : 0, &event, err)) {
            return err->kind == ERROR_GAP && my_gap(&self->options, err);
        } else if (!event.data) {
            return true;
        } else if (!my_take_event(self, event, err)) {
            return false;
        }
        self->has_heard = true;
        bool between = self->transaction.phase == BETWEEN;
        if ((between || count % EVENTS_PER_GLANCE == 0) &&
            clock_steady() - start >= (between ? SHORTEST_TURN : LONGEST_TURN))
            return true;
    }
}

/* At once when the stream comes to another file, since the last sum then says nothing. */
static bool measure_backlog(Source *self, Error *err)
{
    uint64_t file = self->position.place.file;
    return !file ||
           !(clock_due(&self->next_measurement, MEASURING_INTERVAL) || file != self->backlog.first_file) ||
           my_measure_backlog(&self->catalog, &self->server, file, &self->backlog, err);
}

/* A server that is silent is not asked, so that the stream's own limit ends the wait. */
static bool note_turn(Source *self, Error *err)
{
    if (!self->has_heard)
        return true;
    self->has_heard = false;
    self->heard_at = clock_now();
    return measure_backlog(self, err);
}

static bool pump(Source *self, Micros timeout, Error *err)
{
    if (self->options.settings->refresh_only)
        stop_sleep(self->stop, timeout);
    else if ((!self->stream && !resume(self, err)) || !read_stream(self, timeout, err) ||
             !note_turn(self, err))
        return false;
    return self->transaction.phase == LOGGING ||
           (my_watch_tables(self, err) && (!clock_due(&self->next_checkpoint, SECOND) ||
                                           log_checkpoint(self->log, my_stored_position(self), err)));
}

static bool idle(Source *self, Error *err)
{
    my_stream_close(self->stream);
    self->stream = NULL;
    return measure_backlog(self, err) && log_checkpoint(self->log, my_stored_position(self), err);
}

/* The server keeps its binlog by age, and takes no word from a reader. */
static bool confirm(Source *self, Error *err)
{
    (void)self, (void)err;
    return true;
}

static void report(Source *self, WorkerStatus *status)
{
    BinlogPlace place = self->position.place;
    const MyBacklog *backlog = &self->backlog;
    Micros commit_time = self->transaction.start.commit_time;
    *status->position = '\0';
    if (place.file)
        snprintf(status->position, sizeof status->position, "%06" PRIu64 ":%" PRIu64, place.file,
                 place.offset);
    snprintf(status->warning, sizeof status->warning, "%s", self->watch.announcer.warning);
    status->behind_since = self->behind && clock_now() - commit_time > BEHIND ? commit_time : 0;
    status->source_lag_bytes = place.file == backlog->first_file && place_before(place, backlog->end)
                                   ? backlog->bytes - place.offset
                                   : 0;
    status->retained = (SourceRetention){.is_known = backlog->is_known, .bytes = backlog->bytes};
    status->changes += self->changes;
    self->changes = 0;
}

/* An idle server sends ten heartbeats a second. */
static Pulse pulse(const Source *self)
{
    return (Pulse){self->heard_at, self->heard_at};
}

static uint64_t ask_barrier(Source *self)
{
    return ++self->watch.asked;
}

static uint64_t barriers_passed(const Source *self)
{
    return self->watch.passed;
}

/* A chunk is judged against its table's definition, which lags after a statement until the next survey. */
static bool reached(Source *self, Slice bound)
{
    return my_has_reached(self, place_decode((Decoder[]){decoder_of(bound)})) &&
           self->watch.settled == self->alterations;
}

static uint64_t estimate_rows(const Source *self, const Table *table)
{
    Arena arena = {0};
    const uint64_t *rows =
        map_get(&self->watch.last.listed, my_table_key(&arena, table->schema, table->name));
    arena_free(&arena);
    return rows ? *rows : 0;
}

static uint64_t chunk_rows(const Source *self)
{
    return self->options.chunk_rows;
}

const SourceConnector mysql_source = {
    .keys = my_source_keys,
    .validate = validate,
    .has_column = my_has_column,
    .check = my_source_check,
    .drop = drop,
    .open = open_source,
    .close = close_source,
    .pump = pump,
    .idle = idle,
    .confirm = confirm,
    .report = report,
    .pulse = pulse,
    .ask_barrier = ask_barrier,
    .barriers_passed = barriers_passed,
    .reached = reached,
    .estimate_rows = estimate_rows,
    .chunk_rows = chunk_rows,
    .open_scanner = my_scanner_open,
    .close_scanner = my_scanner_close,
    .scan = my_scan,
    .sees = my_snapshot_sees,
    .may_see = my_snapshot_may_see,
    .sees_up_to = my_snapshot_sees_up_to,
};
