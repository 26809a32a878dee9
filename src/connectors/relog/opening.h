/* Starting a stream of the other relog's blocks, and what needs only its opening. On the caller's thread. */
#pragma once

#include "connectors/relog/link.h"
#include "log/relay.h"

/* As the upstream's consumer, if it has one. */
void opening_start_stream(Link *link, const Upstream *upstream, const SourceSettings *settings,
                          const char *from, RelayReceiver *receiver);
/* For an error of a stream that started after `last`. A logger that is only behind is worth waiting for. */
bool opening_explain(const Upstream *upstream, const SourceSettings *settings, const LogState *log,
                     const Stop *stop, Error *err);

/* SourceConnector's functions of these names. */
bool opening_create_log(const SourceSettings *settings, const char *directory, const Stop *stop, Error *err);
bool opening_check(const SourceSettings *settings, const LogState *log, Catalog *tables, Findings *findings);
