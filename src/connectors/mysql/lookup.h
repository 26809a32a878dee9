/* Reads rows for a mapping's `lookup`. */
#pragma once

#include "deliver/lookup_connector.h"

extern const LookupConnector mysql_lookup;
