/* Uses the writer, the assembler and chunks in the order that capture and its connectors do. */
#include "processes.h"

#include "capture/assembler.h"
#include "log/reader.h"
#include "log/writer.h"

/* Every prepared transaction has this name, as an application may use one again. */
#define XA_NAME slice_of("xa")

enum { BEYOND_MEMORY = 5 << 20 };

static struct {
    LogWriter *log;
    Assembler *assembler;
    size_t position;
    bool is_assembled; /* the next step waits in the assembler */
    Scratch scratch;
} self;

static void end(void)
{
    assembler_free(self.assembler);
    log_writer_close(self.log);
    buffer_free(&self.scratch.payload);
    memset(&self, 0, sizeof self);
}

static bool chance(unsigned percent)
{
    return dice_percent(&machine.dice, percent);
}

static void check_shown_is_refused(void)
{
    const Step *step = &script.steps[script.shown - 1];
    Error err;
    LogReader *reader = log_reader_open(LOG_DIRECTORY, &err);
    if (reader && log_seek(reader, (Token){step->last, step->epoch}, &err))
        machine_note_violation("the log takes a token of step %zu, which it has lost", step->number);
    log_reader_close(reader);
    machine.tally.reported_flips = 1;
    machine.has_ended = true;
}

static void check_recovered(void)
{
    const LogState *state = log_writer_state(self.log);
    for (size_t i = 0; i < state->position.emitted.size; i++)
        self.position = 10 * self.position + (size_t)(state->position.emitted.data[i] - '0');
    machine_trace("goes on after step %zu", self.position);
    if (self.position > script.count || state->last.sequence != script_sequence_at(self.position))
        machine_note_violation("position %zu does not match the log's last token", self.position);
    else if (self.position < script.acknowledged)
        machine_note_violation("step %zu was acknowledged, and the log ends after %zu", script.acknowledged,
                               self.position);
    else if (self.position < script.shown && flip_was_cut_off())
        check_shown_is_refused();
    else if (self.position < script.shown)
        machine_note_violation("step %zu was shown to a reader, and the log ends after %zu", script.shown,
                               self.position);
}

static bool start(Error *err)
{
    static const Micros keeps[] = {SECOND, 10 * SECOND, HOUR};
    Retention retention = {.keep = DICE_PICK(&machine.dice, keeps), .max_size = 256 * 1024};
    if (!(self.log = log_writer_open(LOG_DIRECTORY, &retention, err)))
        return false;
    self.assembler = assembler_new(LOG_DIRECTORY);
    if (!machine_is_running())
        return true;
    script.has_log = true;
    check_recovered();
    machine_give_turn(&inspecting);
    return true;
}

static bool confirm(Error *err)
{
    if (!log_seal(self.log, err))
        return false;
    if (machine_is_running()) {
        script.acknowledged = self.position;
        machine_trace("acknowledges step %zu", self.position);
    }
    return true;
}

static bool retain(Error *err)
{
    LogUsage usage;
    return log_retain(self.log, &(LogHold){SUBSCRIPTION, script.delivered}, 1, &usage, err);
}

static SourcePosition position_after(const Step *step)
{
    Slice text = step_position(step, &self.scratch);
    return (SourcePosition){text, text};
}

static Slice record_of(const Change *change)
{
    return change->after ? buffer_slice(&self.scratch.payload) : slice_of("truncate");
}

static bool add_undone_record(Error *err)
{
    static const char zeros[BEYOND_MEMORY];
    assembler_savepoint(self.assembler, "undone");
    size_t size = dice_below(&machine.dice, 1000) == 0 ? sizeof zeros : 700;
    return assembler_add(self.assembler, (Slice){zeros, size}, err) &&
           (chance(50) || assembler_set_aside(self.assembler, err)) &&
           assembler_roll_back_to(self.assembler, "undone", err);
}

static bool assemble(const Step *step, Error *err)
{
    for (size_t row = 0; row < step->rows; row++) {
        Change change = step_change(step, row, &self.scratch);
        if (!assembler_add(self.assembler, record_of(&change), err) ||
            (chance(40) && !assembler_set_aside(self.assembler, err)) ||
            (chance(20) && !add_undone_record(err)))
            return false;
    }
    return true;
}

/* No data stands for the end. */
static bool check_next_record(const Step *step, Slice expected, Error *err)
{
    Slice record;
    if (!assembler_next(self.assembler, &record, err))
        return false;
    if (record.data && expected.data ? !slice_equal(record, expected) : record.data != expected.data)
        machine_note_violation("the assembler gives a wrong record of step %zu", step->number);
    return true;
}

static bool log_rows(const Step *step, Error *err)
{
    bool is_assembled = step->kind != STEP_DIRECT;
    for (size_t row = 0; row < step->rows; row++) {
        Change change = step_change(step, row, &self.scratch);
        if ((is_assembled && !check_next_record(step, record_of(&change), err)) ||
            !log_change(self.log, &change, err) || (chance(5) && !log_sync(self.log, err)))
            return false;
    }
    if (is_assembled && !check_next_record(step, (Slice){0}, err))
        return false;
    assembler_clear(self.assembler);
    return true;
}

static bool log_transaction(const Step *step, Error *err)
{
    Transaction transaction = step_transaction(step, &self.scratch);
    bool ok = log_begin(self.log, &transaction, err);
    for (size_t i = 0; step->kind == STEP_TABLES && i < TABLE_COUNT; i++)
        ok = ok && log_table(self.log, script.tables[i], err);
    return ok && log_rows(step, err) && log_commit(self.log, position_after(step), err);
}

static bool commit_prepared(const Step *step, Error *err)
{
    bool found = false;
    if (!assembler_recall(self.assembler, XA_NAME, &found, err))
        return false;
    if (!found)
        machine_note_violation("the prepared transaction of step %zu is lost", step->number);
    return log_transaction(step, err) && log_seal(self.log, err) &&
           assembler_forget(self.assembler, XA_NAME, err);
}

static bool log_chunk(const Step *step, Error *err)
{
    ChunkWriter *chunk = chunk_writer_open(LOG_DIRECTORY, err);
    RefreshEvent event = {
        .step = REFRESH_CHUNK, .id = 1, .addressee = SUBSCRIPTION, .scope = "", .reason = ""};
    bool ok = chunk != NULL;
    for (size_t row = 0; ok && row < step->rows; row++) {
        Change change = step_change(step, row, &self.scratch);
        event.table_id = change.table->id;
        ok = chunk_write(chunk, &change, err) && (!chance(20) || chunk_finish(chunk, err));
    }
    if (!ok)
        chunk_discard(chunk);
    return ok && log_refresh(self.log, &event, chunk, err) &&
           log_checkpoint(self.log, position_after(step), err);
}

static bool log_step(const Step *step, Error *err)
{
    switch (step->kind) {
    case STEP_PREPARE:
        return assembler_prepare(self.assembler, XA_NAME, err) &&
               log_checkpoint(self.log, position_after(step), err);
    case STEP_COMMIT_PREPARED:
        return commit_prepared(step, err);
    case STEP_CHUNK:
        return log_chunk(step, err);
    case STEP_IDLE:
        return log_checkpoint(self.log, position_after(step), err);
    default:
        return log_transaction(step, err);
    }
}

/* Assembling has a turn of its own, so that a bit can flip in the spill. */
static bool advance(Error *err)
{
    const Step *step = &script.steps[self.position];
    machine_trace("takes step %zu, of kind %d", step->number, step->kind);
    if (!self.is_assembled && (step->kind == STEP_ASSEMBLED || step->kind == STEP_PREPARE)) {
        self.is_assembled = true;
        return assemble(step->commit ? step->commit : step, err);
    }
    self.is_assembled = false;
    self.position++;
    return log_step(step, err);
}

static bool work(Error *err)
{
    if (!self.log)
        return start(err);
    if (self.position == script.count)
        return confirm(err) && retain(err);
    if (stage.is_winding_down)
        return advance(err);
    return advance(err) && (chance(40) || log_sync(self.log, err)) && (chance(70) || retain(err)) &&
           (chance(75) || confirm(err));
}

static void turn(void)
{
    Error err;
    if (!work(&err))
        process_fail(&err);
}

bool capturing_complete(void)
{
    return self.log && script.acknowledged == script.count;
}

Process capturing = {.name = "capture", .turn = turn, .exit = end};
