/* Checks every checksum and record of a change log, also while it is written. Changes nothing. */
#pragma once

#include "base/findings.h"
#include "model/token.h"

typedef struct {
    uint64_t segments, blocks, chunks, transactions, changes, bytes;
    Token last;
} LogSummary;

/* Adds a problem for each damaged file. */
void log_fsck(const char *directory, LogSummary *summary, Findings *findings);
