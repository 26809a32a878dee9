#include "verify/log_scan.h"

#include "control/visitor.h"
#include "log/chunk.h"
#include "log/reader.h"

#define POLL_INTERVAL (50 * MILLISECOND)
#define LONGEST_SILENCE (2 * SECOND)

typedef struct {
    const Subject *subject;
    const ScanRequest *request;
    bool (*changed)(void *context, const Change *change, const Transaction *transaction, Error *err);
    const char *source;
    Control *control;
    Visitor visitor;
    LogReader *reader;
    uint64_t id;
    bool ended, postponed;
} LogScan;

static bool hold_here(LogScan *self, Error *err)
{
    return control_set_hold(self->control, self->source, self->visitor.name,
                            log_reader_state(self->reader)->last.sequence, err);
}

static bool ask(LogScan *self, Error *err)
{
    const ScanRequest *request = self->request;
    Buffer keys = {0};
    for (size_t i = 0; i < request->key_count; i++)
        encode_bytes(&keys, request->keys[i]);
    RefreshRequest refresh = {.id = self->id,
                              .table_id = request->table->id,
                              .whole = request->table->key.count == 0,
                              .keys = buffer_slice(&keys)};
    bool ok = control_set_refreshes(self->control, self->source, self->visitor.name,
                                    (RefreshRequests){&refresh, 1}, err);
    buffer_free(&keys);
    return ok;
}

static bool take_chunk(LogScan *self, const LogEntry *entry, Error *err)
{
    const ScanRequest *request = self->request;
    Transaction transaction = {.commit_time = entry->refresh->time};
    ChunkReader *chunk = chunk_reader_open(self->subject->log_directory, self->visitor.name, entry->refresh,
                                           entry->token, request->table, err);
    bool ok = chunk != NULL;
    Change change;
    while (ok && (ok = chunk_next(chunk, &change, NULL, err)) && change.table)
        ok = change.op == OP_LOAD ? request->visit(request->context, change.after, err)
                                  : self->changed(request->context, &change, &transaction, err);
    chunk_reader_close(chunk);
    return ok && hold_here(self, err);
}

static bool take_event(LogScan *self, const LogEntry *entry, Error *err)
{
    const RefreshEvent *event = entry->refresh;
    const Table *now = catalog_get(&log_reader_state(self->reader)->catalog, event->table_id);
    self->postponed = !now || !table_same_definition(now, self->request->table);
    self->ended = self->postponed || event->step == REFRESH_END;
    if (self->ended || event->step == REFRESH_BEGIN)
        return true;
    if (event->step == REFRESH_CHUNK)
        return take_chunk(self, entry, err);
    return error_set(err, ERROR_PERMANENT, "the source cannot be read: %s", event->reason);
}

static bool follow(LogScan *self, Error *err)
{
    const Verification *verification = self->subject->verification;
    Micros next_look = 0;
    LogEntry entry;
    while (!self->ended) {
        if (!log_next(self->reader, &entry, err) ||
            (entry.kind == ENTRY_REFRESH && entry.refresh->id == self->id && !take_event(self, &entry, err)))
            return false;
        if (entry.kind != ENTRY_NONE)
            continue;
        /* This starts capture if need be, and fails if that cannot work. */
        if (!stop_check(verification->stop, err) ||
            (clock_due(&next_look, LONGEST_SILENCE) &&
             !(hold_here(self, err) && verification->await_capture(verification->waiter, err))))
            return false;
        log_wait(self->reader, POLL_INTERVAL);
    }
    return true;
}

bool log_scan(const Subject *subject, const ScanRequest *request,
              bool (*changed)(void *context, const Change *change, const Transaction *transaction,
                              Error *err),
              bool *postponed, Error *err)
{
    const SourceSettings *source = subject->verification->source;
    LogScan self = {.subject = subject,
                    .request = request,
                    .changed = changed,
                    .source = source->name,
                    .id = random_id()};
    bool ok = (self.control = control_open(source->data_dir, err)) &&
              visitor_open(self.control, &self.visitor, err) &&
              (self.reader = log_reader_open(subject->log_directory, err)) &&
              log_seek_end(self.reader, err) && hold_here(&self, err) && ask(&self, err) &&
              follow(&self, err);
    *postponed = self.postponed;
    log_reader_close(self.reader);
    visitor_close(self.control, &self.visitor);
    control_close(self.control);
    return ok;
}
