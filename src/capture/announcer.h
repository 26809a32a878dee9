/* Puts what a source keeps finding wrong with its tables in the message log, once each. It belongs to the
 * capture thread; zeroed is empty. */
#pragma once

#include "base/findings.h"
#include "base/map.h"

typedef struct {
    Map announced;
    char warning[1024]; /* for the status: the first problem, or "" */
} Announcer;

/* `findings` are all that hold now. A problem is a table that is not captured. */
void announce_findings(Announcer *announcer, const char *who, const Findings *findings);
void announcer_free(Announcer *announcer);
