#include "cli/request.h"
#include "cli/signals.h"
#include "deliver/command.h"

#define POLL_INTERVAL (10 * MILLISECOND)

/* Whoever pauses a subscription is about to work on its target, so this returns only once it has let go. */
static bool pause_and_wait(Request *request, Error *err)
{
    const char *name = request->subscription->name;
    const Stop *stop = signals_catch_stop();
    if (!control_set_paused(request->control, name, true, err))
        return false;
    for (; request_look(request, err); stop_sleep(stop, POLL_INTERVAL)) {
        if (!request->running || request->status.state == STATE_PAUSED ||
            request->status.state == STATE_FAILED) {
            message(LEVEL_INFO, NULL, "pause",
                    "paused. The change log keeps its changes until `relog resume %s`", name);
            return true;
        }
        if (stop_requested(stop))
            return error_set(err, ERROR_STOPPED, "stopped waiting; %s pauses after its present transaction",
                             name);
    }
    return false;
}

static bool resume(Request *request, Error *err)
{
    const char *name = request->subscription->name;
    if (!command_resume(request->subscription, request->control, err))
        return false;
    message(LEVEL_INFO, NULL, "resume", "%s goes on%s", name,
            request->running ? "" : " at the next `relog run`");
    return true;
}

ExitStatus cli_pause(const Arguments *arguments, const Config *config)
{
    return request_run(arguments, config, pause_and_wait);
}

ExitStatus cli_resume(const Arguments *arguments, const Config *config)
{
    return request_run(arguments, config, resume);
}
