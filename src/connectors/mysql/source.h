/* MySQL and MariaDB as a source. */
#pragma once

#include "capture/source.h"

extern const SourceConnector mysql_source;
