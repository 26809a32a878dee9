#include "base/url.h"
#include "cli/commands.h"

static bool drop_source(const Config *config, const char *name, Error *err)
{
    const SourceSettings *source = config_source(config, name, err);
    Control *control = source ? control_open(config->data_dir, err) : NULL;
    File claim = {0};
    bool ok = control && status_claim(control, WORKER_SOURCE, name, &claim, err) &&
              source_drop(source, err) && control_forget_source(control, name, err);
    file_close(&claim);
    control_close(control);
    return ok;
}

/* One that was taken out of the file first would otherwise hold the change log for ever. */
static bool is_left_over(Control *control, const char *name)
{
    WorkerStatus status;
    bool running = false;
    Error ignored;
    return status_read(control, WORKER_SUBSCRIPTION, name, &status, &running, &ignored) &&
           status.updated != 0;
}

static bool drop_subscription(const Config *config, const char *name, Error *err)
{
    const SubscriptionSettings *subscription = config_subscription(config, name, err);
    if (!subscription && !control_exists(config->data_dir))
        return false;
    Control *control = control_open(config->data_dir, err);
    File claim = {0};
    bool ok = control && (subscription || is_left_over(control, name)) &&
              status_claim(control, WORKER_SUBSCRIPTION, name, &claim, err) &&
              (!subscription || subscription_drop(subscription, err)) &&
              control_forget_subscription(control, name, err);
    file_close(&claim);
    control_close(control);
    if (ok && !subscription)
        message(LEVEL_WARNING, NULL, "drop",
                "%s is not in the configuration, so its bookmark stays in its target", name);
    return ok;
}

ExitStatus cli_drop(const Arguments *arguments, const Config *config)
{
    const char *kind = arguments->operands[0], *name = arguments->operands[1];
    Error err;
    bool ok = false;
    if (text_equal(kind, "source"))
        ok = drop_source(config, name, &err);
    else if (text_equal(kind, "subscription"))
        ok = drop_subscription(config, name, &err);
    else
        error_write(&err, ERROR_USAGE, "relog can drop a source or a subscription, not \"%s\"",
                    safe_text(kind).text);
    if (!ok)
        return cli_fail(&err);
    message(LEVEL_INFO, NULL, "drop",
            "dropped %s %s. If it is in the configuration, the next run starts it anew", kind, name);
    return EXIT_DONE;
}
