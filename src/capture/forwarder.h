/* Stands in for the refresher where the log is relayed: it passes this relog's requests on to the one that
 * reads the database. It belongs to the capture thread, and borrows all that it is given. */
#pragma once

#include "capture/source.h"

typedef struct Forwarder Forwarder;

Forwarder *forwarder_new(const SourceSettings *settings, const char *who, Control *control, LogWriter *log,
                         Source *source);
void forwarder_free(Forwarder *forwarder); /* accepts NULL */
/* Between transactions, and once before the source is first pumped. */
bool forwarder_step(Forwarder *forwarder, Error *err);
/* Why requests are not being taken, or "". */
const char *forwarder_warning(const Forwarder *forwarder);
