#include "engine/check.h"
#include "cli/commands.h"

ExitStatus cli_check(const Arguments *arguments, const Config *config)
{
    (void)arguments;
    return check_configuration(config, cli_print_findings) == 0 ? EXIT_DONE : EXIT_FAILED;
}
