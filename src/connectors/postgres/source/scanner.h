/* Reads a table's present rows with COPY; capture/source.h gives the contract. A Scanner belongs to one
 * thread. */
#pragma once

#include "capture/source.h"

Scanner *pg_scanner_open(const SourceSettings *settings, uint64_t log_id, const Stop *stop, Error *err);
void pg_scanner_close(Scanner *scanner);
bool pg_scan(Scanner *scanner, const ScanRequest *request, ScanResult *result, Error *err);
