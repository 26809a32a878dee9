/* What signals mean to the process. The main thread only. */
#pragma once

#include "base/stop.h"

/* Turns a closed pipe and the limit on file size into errors of the call that met them. */
void signals_ignore_write_faults(void);
/* From now on SIGTERM and SIGINT raise the result, which lasts as long as the process. The same signal a
 * second time kills it. */
const Stop *signals_catch_stop(void);
void signals_catch_hangup(void);
/* Whether a SIGHUP has come since the last call. */
bool signals_take_hangup(void);
