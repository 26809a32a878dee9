#include "engine/check.h"

#include "server/server.h"

static size_t hand_over(WorkerKind kind, const char *name, Findings *findings, CheckVisitor visit)
{
    char *who = mem_format("%s %s", worker_kind_name(kind), name);
    visit(who, findings);
    free(who);
    size_t problems = 0;
    for (size_t i = 0; i < findings->count; i++)
        problems += findings->items[i].is_problem;
    ARRAY_FREE(*findings);
    return problems;
}

static size_t check_listener(const ListenSettings *settings, CheckVisitor visit)
{
    Findings findings = {0};
    Error problem;
    bool unchanged = false, ok = server_check(settings, NULL, &unchanged, &problem);
    if (!ok)
        findings_problem(&findings, &problem);
    visit(LISTENER_NAME, &findings);
    ARRAY_FREE(findings);
    return !ok;
}

size_t check_configuration(const Config *config, CheckVisitor visit)
{
    size_t problems = 0;
    for (size_t i = 0; i < config->source_count; i++) {
        const SourceSettings *source = &config->sources[i];
        Catalog tables = {0};
        Findings findings = {0};
        bool tables_known = source_check(source, &tables, &findings);
        problems += hand_over(WORKER_SOURCE, source->name, &findings, visit);
        for (size_t j = 0; j < config->subscription_count; j++) {
            const SubscriptionSettings *subscription = &config->subscriptions[j];
            if (!text_equal(subscription->source, source->name))
                continue;
            subscription_check(subscription, tables_known ? &tables : NULL, &findings);
            problems += hand_over(WORKER_SUBSCRIPTION, subscription->name, &findings, visit);
        }
        catalog_free(&tables);
    }
    return problems + (config->listen ? check_listener(config->listen, visit) : 0);
}
