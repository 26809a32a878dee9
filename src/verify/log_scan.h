/* Reads a source's rows by asking for a refresh, where only the change log reaches this relog. One thread. */
#pragma once

#include "verify/round.h"

/* As a connector's `scan`, without a snapshot: every change that the rows may lack is in the log after the
 * call began, or is passed to `changed`. A row that such a change touches may be left out, or come twice. */
bool log_scan(const Subject *subject, const ScanRequest *request,
              bool (*changed)(void *context, const Change *change, const Transaction *transaction,
                              Error *err),
              bool *postponed, Error *err);
