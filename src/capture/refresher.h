/* Turns addressees' requests into refresh events in the change log, one chunk at a time and at each
 * addressee's pace. It belongs to the capture thread and borrows all that it is given. */
#pragma once

#include "capture/source.h"

typedef struct Refresher Refresher;

Refresher *refresher_new(const SourceSettings *settings, const char *log_directory, const char *who,
                         Control *control, LogWriter *log, Source *source);
void refresher_free(Refresher *refresher); /* accepts NULL */

/* Between transactions: does what can be done without waiting. */
bool refresher_step(Refresher *refresher, Error *err);
/* Whether a chunk is on its way, so that the next step should come soon. */
bool refresher_busy(const Refresher *refresher);
/* The sequence after which the log is needed to reconcile chunks, or UINT64_MAX. */
uint64_t refresher_needs(const Refresher *refresher);

/* Whether so few chunks wait for the addressee that it should get more. */
bool addressee_keeps_up(const LogWriter *log, const char *addressee);
