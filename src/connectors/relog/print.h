/* `relog read relog://...`. On the caller's thread. */
#pragma once

#include "capture/capture.h"

bool upstream_print(const PrintRequest *request, Error *err);
