/* A status in its stored form, for this folder only. */
#pragma once

#include "control/status.h"

void status_encode(const WorkerStatus *status, Buffer *out);
/* Fields that the bytes end before are zero, so new ones can be added at the end. */
void status_decode(Slice bytes, WorkerStatus *status);
