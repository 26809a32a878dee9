/* Batch mode: follows each worker of a run to its goal. It belongs to the supervising thread. */
#pragma once

#include "engine/goal.h"

typedef struct {
    Goal goal;
    bool ended;
    Micros stalled_since; /* 0 while something may still move */
    uint64_t stalled_at;
} BatchItem;

typedef ARRAY(BatchItem) Batch; /* zeroed is empty */

/* Adds a source, or one of its subscriptions. Call it with all workers open and none started. Where no
 * process captures the source, the goal is the change log's present end. */
bool batch_add(Batch *batch, Control *control, const char *data_dir, const char *source,
               const char *subscription, Error *err);
/* `*finished` once each goal is reached or out of reach. Logs any cause that no worker has logged. */
bool batch_poll(Batch *batch, Control *control, bool *finished, Error *err);
bool batch_succeeded(const Batch *batch);
