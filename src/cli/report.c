#include "cli/commands.h"

ExitStatus cli_fail(const Error *err)
{
    message_error(LEVEL_ERROR, NULL, "failed", err);
    return err->kind == ERROR_USAGE ? EXIT_USAGE : EXIT_FAILED;
}

void cli_print_findings(const char *who, const Findings *findings)
{
    if (findings->count == 0)
        printf("%s: ok\n", who);
    for (size_t i = 0; i < findings->count; i++) {
        const Finding *finding = &findings->items[i];
        printf("%s: %s: %s\n", who, finding->is_problem ? "problem" : "warning", finding->detail.message);
        if (*finding->detail.remedy)
            printf("  fix: %s\n", finding->detail.remedy);
    }
    fflush(stdout);
}

bool cli_configure_messages(const Arguments *arguments, const Config *config, Error *err)
{
    int level = config ? config->log_level : LEVEL_INFO, format = config ? config->log_format : LOG_AS_TEXT;
    bool ok = arguments_choice(arguments, OPTION_LOG_FORMAT, log_format_names, &format, err) &&
              arguments_choice(arguments, OPTION_LOG_LEVEL, log_level_names, &level, err);
    message_configure((MessageLevel)level, format == LOG_AS_JSON);
    return ok;
}
