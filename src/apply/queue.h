/* The changes that a Target has taken and not yet written, as steps in the order of writing. Once enough have
 * gathered a helper thread writes them, while the Target's own thread gathers more. Every function is for the
 * Target's thread, which may call the dialect only between queue_drain and the next queue_advance. */
#pragma once

#include "apply/dialect.h"

typedef enum {
    EXPECT_ANY,
    EXPECT_ALL,       /* each row is affected */
    EXPECT_NONE,      /* none is there */
    EXPECT_OR_INSERT, /* a row that is not there is inserted */
} Expectation;

Queue *queue_new(Target *target);
/* Waits for the helper, and discards the rest. */
void queue_free(Queue *queue);

/* For the cells of queued rows, which it keeps until they are written. */
Arena *queue_arena(Queue *queue);
/* Says that the table's fold has gained an entry, which takes this much outside the arena. */
void queue_count_folded(Queue *queue, TargetTable *table, size_t bytes);
/* Adds a change after all that it may depend on. A table's fold must be sealed first. */
void queue_add(Queue *queue, TargetTable *table, RowAction action, Expectation expect, RowChange change);
/* The same for rows that are known to be different ones, and need no order among themselves. */
void queue_add_distinct(Queue *queue, TargetTable *table, RowAction action, Expectation expect,
                        const Cell *row);
/* Marks need no order among the changes. */
void queue_add_mark(Queue *queue, TargetTable *table, const Cell *row);

/* Call between changes: starts the helper if that is due, and waits for it if memory is short. */
bool queue_advance(Queue *queue, Error *err);
/* Writes everything. */
bool queue_drain(Queue *queue, Error *err);

/* Whether the order of its changes can matter to another TargetTable. */
static inline bool table_is_linked(const TargetTable *table)
{
    return table->shared || table->traits.has_triggers || table->traits.has_foreign_keys;
}
