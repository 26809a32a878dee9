/* Runs a subscription: one Delivery after another, for as long as a refused batch is being narrowed down. */
#include "base/message.h"
#include "control/offsets.h"
#include "deliver/conflict/conflict.h"

#include <sys/param.h>

#define PAUSE_POLL (50 * MILLISECOND)

enum { MOST_RACES = 5 };

static bool starting_sequence(const SubscriptionSettings *settings, uint64_t *sequence, Error *err)
{
    Token token = {0};
    bool fixed = token_parse(settings->start, &token) || text_equal(settings->start, "earliest");
    char *directory = control_log_directory(settings->data_dir, settings->source);
    LogReader *reader = NULL;
    LogEnd end = {.last.sequence = token.sequence};
    bool ok = fixed || !log_exists(directory) ||
              ((reader = log_reader_open(directory, err)) && log_end(reader, &end, err));
    *sequence = end.last.sequence;
    log_reader_close(reader);
    free(directory);
    return ok;
}

bool subscription_register(const SubscriptionSettings *settings, Control *control, Error *err)
{
    bool held = false;
    uint64_t sequence = 0;
    if (settings->source_is_partitioned &&
        !control_expect_offsets(control, settings->source, settings->name, err))
        return false;
    return control_get_hold(control, settings->source, settings->name, &held, &sequence, err) &&
           (held || (starting_sequence(settings, &sequence, err) &&
                     control_set_hold(control, settings->source, settings->name, sequence, err)));
}

/* After ERROR_DATA: first the batch is repeated with care, and then what went before the guilty transaction
 * is committed. False once that is the next. */
static bool plan_replay(const Delivery *failed, Replay *replay)
{
    uint64_t bookmark = failed->bookmark.sequence, passed = failed->position.sequence;
    if (failed->batch.trusted_inserts) /* a new Delivery is not calm, and so looks first */
        return true;
    /* Without a batch there is nothing to be careful about, but transactions may have been passed over. */
    if (!failed->batch.open && passed > bookmark && passed != replay->commit_at) {
        replay->commit_at = passed;
        return true;
    }
    if (!failed->batch.careful) {
        uint64_t until = MAX(failed->in_hand.sequence, passed + 1);
        bool further = until > replay->careful_until;
        replay->careful_until = until;
        return further;
    }
    if (failed->docket.may_have_raced) {
        replay->races = replay->raced_at == failed->in_hand.sequence ? replay->races + 1 : 1;
        replay->raced_at = failed->in_hand.sequence;
    }
    bool narrower = passed > bookmark && passed != replay->commit_at;
    replay->commit_at = passed;
    return narrower || (failed->docket.may_have_raced && replay->races < MOST_RACES);
}

static void explain(const Delivery *failed, Error *err)
{
    if (err->kind == ERROR_DATA && failed->in_hand.sequence > failed->position.sequence) {
        Token first = {failed->position.sequence + 1, failed->in_hand.epoch};
        error_write_context(err, "stopped at the transaction that starts with %s", token_text(first).text);
        if (!failed->in_refresh && token_equal(failed->position, failed->bookmark))
            reporter_status(failed->reporter)->stopped_after = failed->position;
    } else if (err->kind == ERROR_GAP) {
        error_write_context(err, "the target cannot go on from where it is");
        error_write_remedy(err, "Run `relog refresh %s`, which loads every table again",
                           failed->settings->name);
    }
}

/* What was committed before a fault that will not pass must not wait for the remedy. That fault is the one to
 * report. */
static void finish_failed_target(Delivery *self, const Error *fault)
{
    Error ignored;
    if (fault->kind != ERROR_STOPPED && fault->kind != ERROR_TRANSIENT && self->target &&
        self->connector->finish)
        self->connector->finish(self->target, &ignored);
}

/* It replaces the stop by the target's failure. */
static void finish_target(Delivery *self, Error *err)
{
    Error failure;
    if (err->kind != ERROR_STOPPED || !self->target || !self->connector->finish ||
        self->connector->finish(self->target, &failure))
        return;
    *err = failure;
    if (err->kind == ERROR_TRANSIENT && stop_requested(self->stop))
        err->kind = ERROR_PERMANENT;
}

static void announce_start(const Delivery *self)
{
    message(LEVEL_INFO, reporter_who(self->reporter), "start", "delivering to %s after %s",
            self->settings->target->name, token_text(self->position).text);
}

static bool sit_out_pause(const char *name, Control *control, Reporter *reporter, const Stop *stop,
                          Error *err)
{
    WorkerStatus *status = reporter_status(reporter);
    bool paused = false;
    for (; control_is_paused(control, name, &paused, err) && stop_check(stop, err);
         stop_sleep(stop, PAUSE_POLL)) {
        if (paused != (status->state == STATE_PAUSED)) {
            message(LEVEL_INFO, reporter_who(reporter), paused ? "pause" : "resume",
                    paused ? "paused" : "resumed");
            status->state = paused ? STATE_PAUSED : STATE_STARTING;
            status->settled = false;
            reporter_publish(reporter, true);
        }
        if (!paused)
            return true;
    }
    return false;
}

bool subscription_run(const SubscriptionSettings *settings, Reporter *reporter, const Stop *stop, Error *err)
{
    Control *control = control_open(settings->data_dir, err);
    char *directory = control_log_directory(settings->data_dir, settings->source);
    Replay replay = {0};
    Ledger ledger = {0};
    Token doubted = {0};
    reporter_status(reporter)->stopped_after = (Token){0};
    reporter_status(reporter)->unsettled = 0;
    for (bool again = control != NULL;
         again && sit_out_pause(settings->name, control, reporter, stop, err);) {
        Delivery delivery = {
            .settings = settings,
            .connector = settings->target->connector,
            .reporter = reporter,
            .stop = stop,
            .control = control,
            .log_directory = directory,
            .replay = replay,
            .ledger = &ledger,
        };
        if (delivery_open(&delivery, err)) {
            if (!replay.careful_until && !replay.commit_at && !replay.ahead_from)
                announce_start(&delivery);
            delivery_stream(&delivery, err);
        }
        finish_target(&delivery, err);
        again = err->kind == ERROR_DATA && plan_replay(&delivery, &replay);
        if (again) {
            message(LEVEL_DEBUG, reporter_who(reporter), "replay", "repeating a batch: %s", err->message);
        } else if (delivery.group && err->kind == ERROR_PERMANENT &&
                   !token_equal(doubted, delivery.bookmark)) {
            /* Another member may have altered a table since this one prepared its statements. */
            again = true;
            doubted = delivery.bookmark;
        } else if (delivery.must_repeat) {
            again = true;
            replay = delivery.replay;
        } else if (err->kind == ERROR_STOPPED && delivery.must_reopen) {
            again = true;
            replay = (Replay){0};
            ledger_clear(&ledger);
            reporter_status(reporter)->unsettled = 0;
        } else {
            explain(&delivery, err);
            finish_failed_target(&delivery, err);
        }
        delivery_close(&delivery);
    }
    ledger_clear(&ledger);
    free(directory);
    control_close(control);
    return err->kind == ERROR_STOPPED;
}
