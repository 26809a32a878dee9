/* Another relog as a source: relog://USER:PASSWORD@HOST:PORT/SOURCE. */
#pragma once

#include "capture/source.h"

extern const SourceConnector relog_source;
