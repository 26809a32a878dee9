/* PostgreSQL as a source, on pgoutput. */
#pragma once

#include "capture/capture.h"

extern const SourceConnector postgres_source;
