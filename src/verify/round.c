/* The two sides are read at different moments. A row that differs is in flight if the change log has a change
 * of it that either reading may have missed, and wrong only if it has none. */
#include "verify/round.h"

#include "deliver/identity.h"
#include "log/reader.h"
#include "verify/log_scan.h"

enum { KEYS_PER_READ = 500, ROWS_PER_GLANCE = 4096 };

typedef struct {
    const Subject *subject;
    const SourceConnector *source_connector;
    Tally *tally;
    uint64_t rows[SIDE_LOG + 1];
    Map wanted; /* the keys being compared; empty for all */
    Buffer key;
    Buffer snapshot; /* the source's first, so later ones see all that it sees */
    Transaction loading;
    const char *disturbed;
} Round;

static bool add_row(Round *self, Side side, const Cell *row, Error *err)
{
    if (self->wanted.entries.count) {
        self->key.size = 0;
        row_identity(self->subject->binding->spec.shape, row, &self->key);
        if (!map_get(&self->wanted, buffer_slice(&self->key)))
            return true;
    }
    return tally_add(self->tally, side, row, err) &&
           (++self->rows[side] % ROWS_PER_GLANCE || stop_check(self->subject->verification->stop, err));
}

static bool map_change(Round *self, const Change *change, const Transaction *transaction,
                       const Change **mapped, Error *err)
{
    const Subject *subject = self->subject;
    ChangeOrigin origin = {transaction, subject->bookmark, slice_of(subject->site)};
    *mapped = change;
    return subject->binding->plan.is_identity ||
           mapper_apply(subject->binding->mapper, change, &origin, mapped, err);
}

static bool take_source_row(void *context, const Cell *row, Error *err)
{
    Round *self = context;
    const Change *mapped = NULL;
    Change change = {OP_LOAD, self->subject->source, NULL, row};
    return map_change(self, &change, &self->loading, &mapped, err) &&
           (!mapped || add_row(self, SIDE_SOURCE, mapped->after, err));
}

static bool take_target_row(void *context, const Cell *row, Error *err)
{
    Round *self = context;
    Predicate *owns = self->subject->binding->owns;
    bool owned = true;
    return (!owns || predicate_matches(owns, row, &owned, err)) &&
           (!owned || add_row(self, SIDE_TARGET, row, err));
}

static bool note_change(void *context, const Change *change, const Transaction *transaction, Error *err)
{
    Round *self = context;
    const Change *mapped = NULL;
    if (change->op == OP_TRUNCATE) {
        self->disturbed = "it has been truncated";
        return true;
    }
    if (!map_change(self, change, transaction, &mapped, err)) {
        self->disturbed = "it has a change that its mapping cannot deliver";
        return err->kind == ERROR_DATA;
    }
    return !mapped || ((!mapped->before || add_row(self, SIDE_LOG, mapped->before, err)) &&
                       (!mapped->after || add_row(self, SIDE_LOG, mapped->after, err)));
}

static bool read_source(Round *self, const Slice *keys, size_t count, Error *err)
{
    ScanRequest request = {.table = self->subject->source,
                           .keys = keys,
                           .key_count = count,
                           .visit = take_source_row,
                           .context = self};
    ScanResult result = {0};
    bool ok = self->subject->scanner
                  ? self->source_connector->scan(self->subject->scanner, &request, &result, err)
                  : log_scan(self->subject, &request, note_change, &result.postponed, err);
    if (result.postponed)
        self->disturbed = "it is locked in the source, or was altered there and not yet in the target";
    if (!self->snapshot.size)
        buffer_set(&self->snapshot, buffer_slice(&result.snapshot));
    buffer_free(&result.snapshot);
    buffer_free(&result.bound);
    return ok;
}

static bool read_target(Round *self, const Cell *const *keys, size_t count, Error *err)
{
    const Subject *subject = self->subject;
    return self->disturbed || subject->verification->subscription->target->connector->scan(
                                  subject->target, subject->table, keys, count, take_target_row, self, err);
}

static bool read_some_keys(Round *self, Decoder *in, Error *err)
{
    const Table *shape = self->subject->binding->spec.shape;
    const char *start = in->at;
    Arena arena = {0};
    const Cell *rows[KEYS_PER_READ];
    size_t count = 0;
    while (count < KEYS_PER_READ && decoder_left(in)) {
        Slice key = decode_bytes(in);
        Cell *row = arena_zero(&arena, shape->columns.count, sizeof *row);
        key_decode(shape, key, row);
        map_put(&self->wanted, key, self);
        rows[count++] = row;
    }
    Buffer bytes = {0};
    identities_to_source_keys(shape, self->subject->source, (Slice){start, (size_t)(in->at - start)}, &bytes);
    Slice keys[KEYS_PER_READ];
    Decoder source_keys = decoder_of(buffer_slice(&bytes));
    for (size_t i = 0; i < count; i++)
        keys[i] = decode_bytes(&source_keys);
    bool ok = read_source(self, keys, count, err) && read_target(self, rows, count, err);
    buffer_free(&bytes);
    arena_free(&arena);
    map_free(&self->wanted);
    return ok;
}

static bool read_both_sides(Round *self, const KeyList *keys, Error *err)
{
    if (!keys)
        return read_source(self, NULL, 0, err) && read_target(self, NULL, 0, err);
    for (Decoder in = decoder_of(buffer_slice(&keys->bytes)); decoder_left(&in) && !self->disturbed;)
        if (!read_some_keys(self, &in, err))
            return false;
    return true;
}

static bool snapshot_sees_up_to(const void *context, SourcePosition position)
{
    const Round *self = context;
    return self->source_connector->sees_up_to(buffer_slice(&self->snapshot), position);
}

/* A commit can reach the target before the source's snapshots see it, so the bookmark alone is not enough. */
static bool seek_first_in_doubt(Round *self, LogReader *reader, Error *err)
{
    Token bookmark = self->subject->bookmark;
    if (!self->subject->scanner)
        return log_seek(reader, bookmark, err);
    return log_seek_position(reader, snapshot_sees_up_to, self, err) &&
           (log_reader_state(reader)->last.sequence <= bookmark.sequence || log_seek(reader, bookmark, err));
}

static bool note_changes_up_to(Round *self, LogReader *reader, uint64_t end, Error *err)
{
    const Subject *subject = self->subject;
    const Table *alike = table_retain(subject->source); /* saves comparing definitions for each change */
    bool ok = true, unseen = false;
    LogEntry entry;
    while (ok && !self->disturbed && (ok = log_next(reader, &entry, err)) && entry.kind != ENTRY_NONE &&
           entry.token.sequence <= end) {
        const Table *table = entry.kind == ENTRY_CHANGE  ? entry.change.table
                             : entry.kind == ENTRY_TABLE ? entry.table
                                                         : NULL;
        if (entry.kind == ENTRY_BEGIN)
            unseen = subject->scanner &&
                     !self->source_connector->sees(buffer_slice(&self->snapshot), entry.transaction);
        if (!table || table->id != alike->id ||
            (!unseen && entry.token.sequence <= subject->bookmark.sequence))
            continue;
        if (table != alike && !table_same_definition(table, alike)) {
            self->disturbed = "it was altered in the source and not yet in the target";
        } else if (table != alike) {
            table_release(alike);
            alike = table_retain(table);
        }
        ok = self->disturbed || entry.kind != ENTRY_CHANGE ||
             note_change(self, &entry.change, entry.transaction, err);
    }
    table_release(alike);
    return ok;
}

static bool note_changes_in_flight(Round *self, Error *err)
{
    const Verification *verification = self->subject->verification;
    if (verification->source->refresh_only)
        return true;
    if (!verification->await_capture(verification->waiter, err))
        return false;
    LogEnd end;
    LogReader *reader = log_reader_open(self->subject->log_directory, err);
    bool ok = reader && log_end(reader, &end, err) && seek_first_in_doubt(self, reader, err) &&
              note_changes_up_to(self, reader, end.last.sequence, err);
    log_reader_close(reader);
    return ok;
}

bool round_run(const Subject *subject, const KeyList *keys, Comparison *comparison, const char **disturbed,
               Error *err)
{
    const Verification *verification = subject->verification;
    Round self = {
        .subject = subject,
        .source_connector = verification->source->connector,
        .tally = tally_new(&subject->binding->plan, verification->source->data_dir, verification->stop),
        .loading = {.commit_time = clock_now()},
    };
    bool any_left = false;
    bool ok = read_both_sides(&self, keys, err) &&
              (self.disturbed || tally_narrow(self.tally, &any_left, err)) &&
              (!any_left || (note_changes_in_flight(&self, err) &&
                             (self.disturbed || tally_finish(self.tally, comparison, err))));
    if (!keys) {
        comparison->source_rows = self.rows[SIDE_SOURCE];
        comparison->target_rows = self.rows[SIDE_TARGET];
    }
    *disturbed = self.disturbed;
    tally_free(self.tally);
    buffer_free(&self.key);
    buffer_free(&self.snapshot);
    return ok;
}
