#include "cli/request.h"
#include "cli/signals.h"
#include "cli/verify_report.h"
#include "deliver/command.h"
#include "engine/catch_up.h"

typedef struct {
    Request *request;
    size_t tables[VERDICT_UNKNOWN + 1];
    size_t repairs;
    bool any_in_flight;
} Outcome;

/* A subscription that has failed may have done so on a row that is in flight, and wrong as well. */
static bool ask_for_repair(Outcome *outcome, const TableVerdict *verdict, Error *err)
{
    const Request *request = outcome->request;
    const KeyList *differing = &verdict->comparison.differing, *changing = &verdict->comparison.changing;
    bool with_changing = request->status.state == STATE_FAILED;
    if (verdict->reason || !(differing->count || (with_changing && changing->count)))
        return true;
    Buffer keys = {0};
    if (verdict->shape->key.count && verdict->source->key.count && !differing->overflowed &&
        !(with_changing && changing->overflowed)) {
        buffer_set(&keys, buffer_slice(&differing->bytes));
        buffer_add(&keys, changing->bytes.data, with_changing ? changing->bytes.size : 0);
    }
    Repair repair = {verdict->source->id, verdict->ordinal, verdict->shape, buffer_slice(&keys)};
    bool ok = command_repair(request->subscription, request->control, repair, err);
    buffer_free(&keys);
    outcome->repairs++;
    return ok;
}

static bool take_verdict(void *context, const TableVerdict *verdict, Error *err)
{
    Outcome *outcome = context;
    const char *const *options = outcome->request->arguments->options;
    if (!request_look(outcome->request, err))
        return false;
    TableVerdict shown = *verdict;
    if (shown.verdict == VERDICT_EQUAL && shown.comparison.in_flight &&
        outcome->request->status.state == STATE_FAILED) {
        shown.verdict = VERDICT_UNKNOWN;
        shown.reason = "rows differ whose changes the failed subscription has not delivered";
    }
    Buffer out = {0};
    (options[OPTION_JSON] ? verdict_add_json : verdict_add_text)(&shown, &out);
    fputs(buffer_string(&out), stdout);
    fflush(stdout);
    buffer_free(&out);
    outcome->tables[shown.verdict]++;
    outcome->any_in_flight |= verdict->comparison.in_flight > 0;
    return !options[OPTION_REPAIR] || ask_for_repair(outcome, verdict, err);
}

static bool conclude(const Outcome *outcome, Error *err)
{
    const Request *request = outcome->request;
    const char *name = request->subscription->name;
    WorkerState state = request->status.state;
    size_t different = outcome->tables[VERDICT_DIFFERENT], unknown = outcome->tables[VERDICT_UNKNOWN];
    if (outcome->any_in_flight && state != STATE_STREAMING && state != STATE_LOADING)
        message(LEVEL_WARNING, NULL, "verify", "rows stay in flight while subscription %s is %s", name,
                worker_state_name(state));
    if (outcome->repairs)
        request_announce(request, "repair");
    if (different) {
        error_write(err, ERROR_PERMANENT, "%zu %s", different,
                    different == 1 ? "table differs" : "tables differ");
        return !outcome->repairs &&
               error_remedy(err, "`relog verify %s --repair` refreshes those rows", name);
    }
    if (!unknown)
        return true;
    error_write(err, ERROR_PERMANENT, "%zu table%s could not be compared", unknown, unknown == 1 ? "" : "s");
    if (state == STATE_FAILED && !outcome->repairs)
        return error_remedy(err, "`relog status` says why subscription %s has failed", name);
    return error_remedy(err, "Verify again once `relog wait %s` returns", name);
}

static bool verify(Request *request, Error *err)
{
    Outcome outcome = {.request = request};
    CatchUp catch_up = {
        .source = config_source(request->config, request->subscription->source, err),
        .subscription = request->subscription,
        .control = request->control,
        .stop = signals_catch_stop(),
    };
    Verification verification = {
        .source = catch_up.source,
        .subscription = request->subscription,
        .stop = catch_up.stop,
        .await_capture = catch_up_capture,
        .await_delivery = catch_up_delivery,
        .waiter = &catch_up,
        .report = take_verdict,
        .listener = &outcome,
    };
    bool ok = request_tables(request, &verification.tables, err) && verify_run(&verification, err);
    catch_up_end(&catch_up);
    return ok && request_look(request, err) && conclude(&outcome, err);
}

ExitStatus cli_verify(const Arguments *arguments, const Config *config)
{
    return request_run(arguments, config, verify);
}
