#include "engine/engine.h"

#include "base/url.h"
#include "engine/batch.h"
#include "engine/worker.h"

#define NOT_CAPTURED "not captured"

typedef struct {
    const char *source;
    const char *subscription; /* NULL for the source itself */
    Worker *worker;
} Member;

struct Engine {
    const Config *config;
    EngineOptions options;
    Control *control;
    ARRAY(Member) members; /* sources first */
    Batch batch;
    bool batch_finished;
};

static bool check_selection(const Config *config, const char *const *only, Error *err)
{
    for (; only && *only; only++) {
        if (!config_source(config, *only, err) && !config_subscription(config, *only, err)) {
            error_write(err, ERROR_USAGE, "--only: there is no source or subscription named \"%s\"",
                        safe_text(*only).text);
            return error_remedy(err, "`relog status` lists the names");
        }
    }
    return true;
}

static bool is_selected(const Engine *engine, const char *name)
{
    const char *const *only = engine->options.only;
    while (only && *only && !text_equal(*only, name))
        only++;
    return !only || *only;
}

static bool add_member(Engine *engine, Member member)
{
    if (member.worker)
        ARRAY_PUSH(engine->members, member);
    return member.worker != NULL;
}

static bool open_workers(Engine *engine, Error *err)
{
    const Config *config = engine->config;
    Persistence persistence = engine->options.once               ? PERSIST_BRIEFLY
                              : engine->options.failure_ends_run ? PERSIST_UNTIL_FAILED
                                                                 : PERSIST_ALWAYS;
    for (size_t i = 0; i < config->source_count; i++) {
        const SourceSettings *source = &config->sources[i];
        if (is_selected(engine, source->name) &&
            !add_member(engine, (Member){source->name, NULL, worker_open_source(source, persistence, err)}))
            return false;
    }
    for (size_t i = 0; i < config->subscription_count; i++) {
        const SubscriptionSettings *subscription = &config->subscriptions[i];
        if (is_selected(engine, subscription->name) &&
            !add_member(engine, (Member){subscription->source, subscription->name,
                                         worker_open_subscription(subscription, persistence, err)}))
            return false;
    }
    return true;
}

Engine *engine_open(const Config *config, const EngineOptions *options, Error *err)
{
    if (!check_selection(config, options->only, err))
        return NULL;
    Engine *engine = NEW(Engine);
    engine->config = config;
    engine->options = *options;
    engine->control = control_open(config->data_dir, err);
    if (engine->control && open_workers(engine, err))
        return engine;
    engine_close(engine);
    return NULL;
}

bool engine_start(Engine *engine, Error *err)
{
    for (size_t i = 0; engine->options.once && i < engine->members.count; i++) {
        const Member *member = &engine->members.items[i];
        if (!batch_add(&engine->batch, engine->control, engine->config->data_dir, member->source,
                       member->subscription, err))
            return false;
    }
    for (size_t i = 0; i < engine->members.count; i++)
        if (!worker_start(engine->members.items[i].worker, err))
            return false;
    return true;
}

static RunState poll_batch(Engine *engine)
{
    Error err;
    if (!batch_poll(&engine->batch, engine->control, &engine->batch_finished, &err)) {
        message_error(LEVEL_ERROR, NULL, "failed", &err);
        engine->batch_finished = true;
    }
    if (!engine->batch_finished)
        return RUN_GOING;
    return batch_succeeded(&engine->batch) ? RUN_DONE : RUN_FAILED;
}

RunState engine_poll(Engine *engine)
{
    size_t sources = 0, failed_sources = 0;
    for (size_t i = 0; i < engine->members.count; i++) {
        const Member *member = &engine->members.items[i];
        bool failed = worker_has_failed(member->worker);
        if (failed && engine->options.failure_ends_run) {
            engine->batch_finished = true;
            return RUN_FAILED;
        }
        sources += !member->subscription;
        failed_sources += !member->subscription && failed;
    }
    if (engine->options.once)
        return poll_batch(engine);
    return sources > 0 && failed_sources == sources ? RUN_FAILED : RUN_GOING;
}

LoadProgress engine_load_progress(Engine *engine)
{
    LoadProgress sum = {0};
    for (size_t i = 0; i < engine->members.count; i++) {
        const char *name = engine->members.items[i].subscription;
        WorkerStatus status;
        bool running = false;
        Error ignored;
        if (!name || !status_read(engine->control, WORKER_SUBSCRIPTION, name, &status, &running, &ignored) ||
            status.state != STATE_LOADING)
            continue;
        sum.tables_done += status.load.tables_done;
        sum.tables_total += status.load.tables_total;
        sum.rows_done += status.load.rows_done;
        sum.rows_total += status.load.rows_total;
        memcpy(sum.table, status.load.table, sizeof sum.table);
    }
    return sum;
}

static bool captured_every_table(const Member *member, const WorkerStatus *status)
{
    if (member->subscription || strncmp(status->warning, NOT_CAPTURED, strlen(NOT_CAPTURED)) != 0)
        return true;
    char *who = mem_format("source %s", member->source);
    message(LEVEL_ERROR, who, "failed", "finished, but with tables %s", status->warning);
    free(who);
    return false;
}

bool engine_stop(Engine *engine)
{
    for (size_t i = 0; i < engine->members.count; i++)
        worker_request_stop(engine->members.items[i].worker);
    bool complete = batch_succeeded(&engine->batch), ok = complete;
    for (size_t i = 0; i < engine->members.count; i++) {
        const Member *member = &engine->members.items[i];
        const WorkerStatus *status = worker_join(member->worker);
        if (engine->options.once && complete &&
            (status->state == STATE_FAILED || !captured_every_table(member, status)))
            ok = false;
    }
    if (engine->options.once && !engine->batch_finished)
        message(LEVEL_WARNING, NULL, "stop",
                "stopped before all was delivered. The next run goes on from here");
    return ok;
}

void engine_close(Engine *engine)
{
    if (!engine)
        return;
    for (size_t i = 0; i < engine->members.count; i++)
        worker_close(engine->members.items[i].worker);
    ARRAY_FREE(engine->members);
    ARRAY_FREE(engine->batch);
    control_close(engine->control);
    free(engine);
}
