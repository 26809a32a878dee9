/* Folds a table's changes to their net effect per key. The rows live in the queue's arena. For the Target's
 * thread. */
#pragma once

#include "apply/queue.h"

/* An insert, update, upsert or delete that leaves the key as it is. Fails if it expects what the changes
 * before it rule out. */
bool fold_add(Target *target, TargetTable *table, RowAction action, Expectation expect, const Cell *row,
              Error *err);
/* Queues the net effect and empties the fold: deletes, then updates, then inserts, so that each finds free
 * the unique values that those before it gave up. */
void fold_seal(Queue *queue, TargetTable *table);
