#include "log/fsck.h"
#include "base/units.h"
#include "cli/commands.h"

#include <inttypes.h>

static bool check_log(const char *who, const char *directory)
{
    if (!file_exists(directory)) {
        printf("%s: no change log yet\n", who);
        return true;
    }
    LogSummary summary = {0};
    Findings findings = {0};
    log_fsck(directory, &summary, &findings);
    bool sound = true;
    for (size_t i = 0; i < findings.count; i++)
        sound = sound && !findings.items[i].is_problem;
    cli_print_findings(who, &findings);
    if (sound)
        printf("  %" PRIu64 " changes, %" PRIu64 " transactions, %" PRIu64 " segments, %" PRIu64
               " refresh chunks, %s\n",
               summary.changes, summary.transactions, summary.segments, summary.chunks,
               size_text(summary.bytes).text);
    ARRAY_FREE(findings);
    return sound;
}

ExitStatus cli_fsck(const Arguments *arguments, const Config *config)
{
    Error err;
    const char *only = arguments->operand_count ? arguments->operands[0] : NULL;
    if (only && !config_source(config, only, &err))
        return cli_fail(&err);
    bool sound = true;
    for (size_t i = 0; i < config->source_count; i++) {
        const char *name = config->sources[i].name;
        if (only && !text_equal(name, only))
            continue;
        char *who = mem_format("source %s", name);
        char *directory = control_log_directory(config->data_dir, name);
        sound = check_log(who, directory) && sound;
        free(directory);
        free(who);
    }
    return sound ? EXIT_DONE : EXIT_FAILED;
}
