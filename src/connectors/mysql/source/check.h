/* SourceConnector's `check`. */
#pragma once

#include "capture/source.h"

bool my_source_check(const SourceSettings *settings, const LogState *log, Catalog *tables,
                     Findings *findings);
