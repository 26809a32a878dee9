/* SourceConnector's functions for reading tables. */
#pragma once

#include "capture/source.h"

Scanner *my_scanner_open(const SourceSettings *settings, uint64_t log_id, const Stop *stop, Error *err);
void my_scanner_close(Scanner *scanner);
bool my_scan(Scanner *scanner, const ScanRequest *request, ScanResult *result, Error *err);
