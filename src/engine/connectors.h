/* Which connector serves which URL. Any thread. */
#pragma once

#include "capture/capture.h"
#include "deliver/target.h"

/* Each is NULL for a URL that none serves; the error lists those that are served, and never shows the URL. */
const SourceConnector *connector_for_source(const char *url, Error *err);
const TargetConnector *connector_for_target(const char *url, Error *err);
