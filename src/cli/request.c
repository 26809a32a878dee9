#include "cli/request.h"

bool request_look(Request *request, Error *err)
{
    return status_read(request->control, WORKER_SUBSCRIPTION, request->subscription->name, &request->status,
                       &request->running, err);
}

ExitStatus request_run(const Arguments *arguments, const Config *config, bool (*make)(Request *, Error *))
{
    Error err;
    Request request = {.arguments = arguments,
                       .config = config,
                       .subscription = config_subscription(config, arguments->operands[0], &err)};
    bool ok = request.subscription && (request.control = control_open(config->data_dir, &err)) &&
              request_look(&request, &err) && make(&request, &err);
    control_close(request.control);
    arena_free(&request.arena);
    return ok ? EXIT_DONE : cli_fail(&err);
}

bool request_tables(Request *request, Patterns *tables, Error *err)
{
    const Arguments *arguments = request->arguments;
    Buffer list = {0};
    for (int i = 1; i < arguments->operand_count; i++)
        buffer_format(&list, "%s%s", i > 1 ? "," : "", arguments->operands[i]);
    *tables = (Patterns){0};
    bool ok = arguments->operand_count == 1 ||
              patterns_parse(&request->arena, arena_string(&request->arena, buffer_string(&list)),
                             PATTERN_TABLE, tables, err);
    buffer_free(&list);
    return ok;
}

void request_announce(const Request *request, const char *event)
{
    const char *name = request->subscription->name;
    if (request->status.state == STATE_PAUSED)
        message(LEVEL_INFO, NULL, event, "%s requested. It starts after `relog resume %s`", event, name);
    else if (request->running)
        message(LEVEL_INFO, NULL, event, "%s requested. `relog wait %s` returns when it is done", event,
                name);
    else
        message(LEVEL_INFO, NULL, event, "%s requested. It starts when %s next runs", event, name);
}
