#include "capture/refresher.h"

#include "base/message.h"
#include "capture/placement.h"
#include "capture/reconcile.h"

enum { MOST_WAITING_FILES = 256, MOST_WAITING_BYTES = 64 << 20, PATIENT_TRIES = 4 };

#define POLL_INTERVAL (20 * MILLISECOND)

/* A refresh whose last chunks were postponed for doubt of what their snapshots saw. */
typedef struct {
    uint64_t id;
    unsigned tries;
    Evidence evidence;
} Doubted;

struct Refresher {
    const SourceSettings *settings;
    const SourceConnector *connector;
    const char *log_directory, *who;
    Control *control;
    LogWriter *log;
    Source *source;
    Loader *loader;

    Arena arena; /* of `requests` */
    RefreshRequests requests;
    Map barriers; /* by the id of a request, a uint64_t in `arena`: the barrier that it begins after */
    uint64_t version;
    Micros next_poll;

    ARRAY(Doubted) doubted;
    LoadJob job;
    uint64_t job_id; /* the refresh it is for; 0 while there is no job */
    size_t turn;     /* where the search for the next job starts, so that addressees take turns */
    Micros not_before, rest_at;
};

Refresher *refresher_new(const SourceSettings *settings, const char *log_directory, const char *who,
                         Control *control, LogWriter *log, Source *source)
{
    Refresher *self = NEW(Refresher);
    *self = (Refresher){
        .settings = settings,
        .connector = settings->connector,
        .log_directory = log_directory,
        .who = who,
        .control = control,
        .log = log,
        .source = source,
        .loader = loader_new(settings, log_directory, log_writer_state(log)->log_id),
    };
    return self;
}

void refresher_free(Refresher *refresher)
{
    if (!refresher)
        return;
    loader_free(refresher->loader);
    load_job_clear(&refresher->job);
    for (size_t i = 0; i < refresher->doubted.count; i++)
        evidence_free(&refresher->doubted.items[i].evidence);
    ARRAY_FREE(refresher->doubted);
    map_free(&refresher->barriers);
    arena_free(&refresher->arena);
    free(refresher);
}

static const RefreshState *state_of(const Refresher *self, uint64_t id)
{
    return log_state_refresh(log_writer_state(self->log), id);
}

/* Added if new. Valid until the next call of this or the next function. */
static Doubted *doubted_of(Refresher *self, uint64_t id)
{
    for (size_t i = 0; i < self->doubted.count; i++)
        if (self->doubted.items[i].id == id)
            return &self->doubted.items[i];
    ARRAY_PUSH(self->doubted, (Doubted){.id = id});
    return &self->doubted.items[self->doubted.count - 1];
}

static void forget_doubts(Refresher *self, uint64_t id)
{
    Doubted *doubted = doubted_of(self, id);
    evidence_free(&doubted->evidence);
    *doubted = self->doubted.items[--self->doubted.count];
}

/* The refresh's next event, with strings that outlive a call on the log's writer. */
static RefreshEvent next_event(const RefreshState *refresh, RefreshStep step, Arena *arena)
{
    RefreshEvent event = refresh->latest;
    event.step = step;
    event.time = clock_now();
    event.addressee = arena_string(arena, event.addressee);
    event.scope = arena_string(arena, event.scope);
    event.chunk_changes = 0;
    event.progress = (Slice){0};
    event.reason = "";
    return event;
}

/* An end, or with a reason an abort. */
static bool finish(Refresher *self, uint64_t id, const char *reason, Error *err)
{
    Arena arena = {0};
    RefreshEvent event = next_event(state_of(self, id), reason ? REFRESH_ABORT : REFRESH_END, &arena);
    event.reason = reason ? reason : "";
    forget_doubts(self, id);
    bool ok = log_refresh(self->log, &event, NULL, err);
    arena_free(&arena);
    return ok;
}

static const RefreshRequest *find_request(const Refresher *self, uint64_t id)
{
    for (size_t i = 0; i < self->requests.count; i++)
        if (self->requests.items[i].id == id)
            return &self->requests.items[i];
    return NULL;
}

/* A source that is behind may call for a refresh before its log has come to the cause, such as a rewrite of
 * the keys. The changes up to there must not count as part of the refresh, or their rows would outlast it. */
static void set_barriers(Refresher *self, Arena *arena)
{
    Map barriers = {0};
    uint64_t asked = 0;
    for (size_t i = 0; i < self->requests.count; i++) {
        uint64_t id = self->requests.items[i].id;
        const uint64_t *earlier = map_get(&self->barriers, KEY_OF(id));
        if (!earlier && !asked)
            asked = self->connector->ask_barrier(self->source);
        uint64_t *barrier = arena_alloc(arena, sizeof *barrier);
        *barrier = earlier ? *earlier : asked;
        map_put(&barriers, KEY_OF(id), barrier);
    }
    map_free(&self->barriers);
    self->barriers = barriers;
}

static bool may_begin(const Refresher *self, uint64_t id)
{
    const uint64_t *barrier = map_get(&self->barriers, KEY_OF(id));
    return self->connector->barriers_passed(self->source) >= *barrier;
}

static bool poll_requests(Refresher *self, Error *err)
{
    Arena arena = {0};
    uint64_t known = self->version;
    bool ok =
        control_refreshes(self->control, self->settings->name, &self->version, &arena, &self->requests, err);
    if (!ok || self->version == known) {
        arena_free(&arena);
        return ok;
    }
    set_barriers(self, &arena);
    arena_free(&self->arena);
    self->arena = arena;
    for (size_t i = log_writer_state(self->log)->refreshes.count; ok && i-- > 0;) {
        const RefreshState *refresh = &log_writer_state(self->log)->refreshes.items[i];
        uint64_t id = refresh->latest.id;
        if (find_request(self, id))
            continue;
        ok = !refresh_is_active(refresh) || finish(self, id, "it is no longer wanted", err);
        log_forget_refresh(self->log, id);
    }
    return ok;
}

/* Of the request's table and the addressee's later ones, for a progress bar. */
static uint64_t rows_expected(const Refresher *self, const RefreshRequest *request, uint64_t rows_done)
{
    const Catalog *catalog = &log_writer_state(self->log)->catalog;
    const RefreshRequest *end = self->requests.items + self->requests.count;
    uint64_t total = 0;
    for (const RefreshRequest *at = request; at < end && text_equal(at->addressee, request->addressee);
         at++) {
        const Table *table = catalog_get(catalog, at->table_id);
        total += table && !at->keys.size ? self->connector->estimate_rows(self->source, table) : 0;
        if (at == request && total < rows_done)
            total = rows_done;
    }
    return total;
}

static bool begin(Refresher *self, const RefreshRequest *request, Error *err)
{
    RefreshCursor cursor = {.scanned = request->keys.size > 0};
    for (Decoder keys = decoder_of(request->keys); decoder_left(&keys);)
        map_put(&cursor.pending, decode_bytes(&keys), &cursor);
    Buffer progress = {0};
    progress_encode(&cursor, &progress);
    RefreshEvent event = {
        .step = REFRESH_BEGIN,
        .id = request->id,
        .table_id = request->table_id,
        .addressee = request->addressee,
        .scope = request->scope,
        .whole = request->whole,
        .time = clock_now(),
        .rows_total = rows_expected(self, request, 0),
        .progress = buffer_slice(&progress),
        .reason = "",
    };
    bool ok = log_refresh(self->log, &event, NULL, err);
    buffer_free(&progress);
    progress_free(&cursor);
    return ok;
}

static bool serve(Refresher *self, const RefreshRequest *request, Error *err)
{
    if (!state_of(self, request->id) && !begin(self, request, err))
        return false;
    const Table *table = catalog_get(&log_writer_state(self->log)->catalog, request->table_id);
    if (!table || table->dropped)
        return finish(self, request->id, "the table is no longer captured", err);
    if (self->connector->is_partitioned)
        return finish(self, request->id, "this source has changes only, and no rows to read", err);
    if (!request->whole && !table->key.count)
        return finish(self, request->id, "the table has lost its key", err);
    LoadJob *job = &self->job;
    bool readable = progress_decode(&job->cursor, state_of(self, request->id)->latest.progress);
    if (!readable || progress_finished(&job->cursor)) {
        load_job_clear(job);
        return finish(self, request->id, readable ? NULL : "its progress cannot be read", err);
    }
    job->table = table_retain(table);
    job->whole = request->whole;
    job->insist = doubted_of(self, request->id)->tries >= PATIENT_TRIES;
    job->most_rows = self->connector->chunk_rows(self->source);
    self->job_id = request->id;
    loader_start(self->loader, job);
    return true;
}

bool addressee_keeps_up(const LogWriter *log, const char *addressee)
{
    size_t files = 0;
    uint64_t bytes = 0;
    log_chunk_backlog(log, addressee, &files, &bytes);
    return files < MOST_WAITING_FILES && bytes < MOST_WAITING_BYTES;
}

/* Each addressee's first unfinished request is a candidate; the first at or after `turn` wins. */
static const RefreshRequest *choose_request(Refresher *self)
{
    const RefreshRequest *chosen = NULL;
    const char *served = NULL;
    size_t chosen_group = 0;
    for (size_t i = 0, group = 0; i < self->requests.count; i++) {
        const RefreshRequest *request = &self->requests.items[i];
        if (served && text_equal(served, request->addressee))
            continue;
        const RefreshState *refresh = state_of(self, request->id);
        if (request->held || (refresh && !refresh_is_active(refresh)))
            continue;
        served = request->addressee;
        if ((refresh || may_begin(self, request->id)) && addressee_keeps_up(self->log, served) &&
            (!chosen || (chosen_group < self->turn && group >= self->turn))) {
            chosen = request;
            chosen_group = group;
        }
        group++;
    }
    self->turn = chosen_group + 1;
    return chosen;
}

static bool log_chunk(Refresher *self, Error *err)
{
    LoadJob *job = &self->job;
    Arena arena = {0};
    Buffer progress = {0};
    progress_encode(&job->cursor, &progress);
    RefreshEvent event = next_event(state_of(self, self->job_id), REFRESH_CHUNK, &arena);
    event.progress = buffer_slice(&progress);
    event.chunk_changes = chunk_changes(job->chunk);
    event.rows_done += event.chunk_changes;
    event.rows_total = rows_expected(self, find_request(self, self->job_id), event.rows_done);
    bool ok = log_refresh(self->log, &event, job->chunk, err);
    job->chunk = NULL;
    forget_doubts(self, self->job_id);
    buffer_free(&progress);
    arena_free(&arena);
    return ok && (!progress_finished(&job->cursor) || finish(self, self->job_id, NULL, err));
}

/* A table that cannot be read stops those who want it, and not capture. */
static bool job_failed(Refresher *self, Error *err)
{
    Error *cause = &self->job.error;
    if (cause->kind == ERROR_TRANSIENT) {
        error_write_context(cause, "reading %s", table_label(self->job.table).text);
        message_error(LEVEL_WARNING, self->who, "retry", cause);
        self->not_before = clock_steady() + SECOND;
        return true;
    }
    char *reason = mem_format("%s%s%s", cause->message, *cause->remedy ? ". " : "", cause->remedy);
    bool ok = finish(self, self->job_id, reason, err);
    free(reason);
    return ok;
}

static bool bring_up_to_date(Refresher *self, Error *err)
{
    LoadJob *job = &self->job;
    if (job->whole && self->connector->may_see &&
        !place_snapshot(self->connector, self->log_directory, &doubted_of(self, self->job_id)->evidence, job,
                        err))
        return false;
    if (job->scan.postponed)
        return true;
    LogReader *reader = loader_reconciling_reader(self->loader, err);
    return reader &&
           reconcile(self->connector, self->log_directory, reader, state_of(self, self->job_id), job, err);
}

static bool settle_job(Refresher *self, Error *err)
{
    LoadJob *job = &self->job;
    if (job->failed)
        return job_failed(self, err);
    const Table *now = catalog_get(&log_writer_state(self->log)->catalog, job->table->id);
    if (!table_same_definition(now, job->table))
        return true;
    if (!job->scan.postponed) {
        if (!log_sync(self->log, err))
            return false;
        if (!bring_up_to_date(self, err))
            return err->kind == ERROR_GAP &&
                   finish(self, self->job_id, "retention dropped changes that it needed", err);
    }
    if (!job->scan.postponed)
        return log_chunk(self, err);
    if (job->in_doubt && ++doubted_of(self, self->job_id)->tries > PATIENT_TRIES) {
        error_write(&job->error, ERROR_TRANSIENT, "cannot tell which of its latest changes a snapshot holds");
        error_write_remedy(&job->error, "%s", job->scan.advice);
        return job_failed(self, err);
    }
    self->connector->ask_barrier(self->source);
    self->not_before = clock_steady() + (200 * MILLISECOND);
    return true;
}

static bool job_can_settle(Refresher *self)
{
    const LoadJob *job = &self->job;
    return loader_done(self->loader) &&
           (job->failed || job->scan.postponed ||
            self->connector->reached(self->source, buffer_slice(&job->scan.bound)));
}

bool refresher_step(Refresher *refresher, Error *err)
{
    Refresher *self = refresher;
    if (clock_due(&self->next_poll, POLL_INTERVAL) && !poll_requests(self, err))
        return false;
    if (self->job_id) {
        if (!job_can_settle(self))
            return true;
        bool ok = !refresh_is_active(state_of(self, self->job_id)) || settle_job(self, err);
        load_job_clear(&self->job);
        self->job_id = 0;
        self->rest_at = clock_steady() + (10 * SECOND);
        if (!ok)
            return false;
    }
    if (clock_steady() > self->rest_at)
        loader_rest(self->loader);
    const RefreshRequest *request = clock_steady() >= self->not_before ? choose_request(self) : NULL;
    return !request || serve(self, request, err);
}

bool refresher_busy(const Refresher *refresher)
{
    return refresher->job_id != 0;
}

uint64_t refresher_needs(const Refresher *refresher)
{
    const LogState *state = log_writer_state(refresher->log);
    uint64_t sequence = UINT64_MAX;
    for (size_t i = 0; i < state->refreshes.count; i++)
        if (refresh_is_active(&state->refreshes.items[i]) &&
            state->refreshes.items[i].latest_sequence < sequence)
            sequence = state->refreshes.items[i].latest_sequence;
    return sequence;
}
