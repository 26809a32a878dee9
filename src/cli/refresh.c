#include "cli/commands.h"
#include "deliver/command.h"

static bool read_tables(Arena *arena, const Arguments *arguments, Patterns *tables, Error *err)
{
    Buffer list = {0};
    for (int i = 1; i < arguments->operand_count; i++)
        buffer_format(&list, "%s%s", i > 1 ? "," : "", arguments->operands[i]);
    bool ok = arguments->operand_count == 1 ||
              patterns_parse(arena, arena_string(arena, buffer_string(&list)), PATTERN_TABLE, tables, err);
    buffer_free(&list);
    return ok;
}

static bool request_refresh(const SubscriptionSettings *subscription, Patterns tables, Error *err)
{
    WorkerStatus status;
    bool running = false;
    Control *control = control_open(subscription->data_dir, err);
    bool ok = control &&
              status_read(control, WORKER_SUBSCRIPTION, subscription->name, &status, &running, err) &&
              command_refresh(subscription, control, tables, err);
    control_close(control);
    if (ok && running)
        message(LEVEL_INFO, NULL, "refresh", "requested. `relog wait %s` returns when it is done",
                subscription->name);
    else if (ok)
        message(LEVEL_INFO, NULL, "refresh", "requested. It starts when %s next runs", subscription->name);
    return ok;
}

ExitStatus cli_refresh(const Arguments *arguments, const Config *config)
{
    Error err;
    Arena arena = {0};
    Patterns tables = {0};
    const SubscriptionSettings *subscription = config_subscription(config, arguments->operands[0], &err);
    bool ok = subscription && read_tables(&arena, arguments, &tables, &err) &&
              request_refresh(subscription, tables, &err);
    arena_free(&arena);
    return ok ? EXIT_DONE : cli_fail(&err);
}
