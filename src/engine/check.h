/* Tests a configuration against its servers, and changes nothing. Runs on the caller's thread. */
#pragma once

#include "engine/config.h"

/* `who` is "source shop"; the findings are valid for the call. */
typedef void (*CheckVisitor)(const char *who, const Findings *findings);

/* Visits each source, then its subscriptions, and last the listener. Returns the number of problems. */
size_t check_configuration(const Config *config, CheckVisitor visit);
