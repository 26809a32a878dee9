/* Changes of one kind to one table, and their writing. A Step borrows its table and cells. One thread at a
 * time. */
#pragma once

#include "apply/queue.h"

typedef struct {
    TargetTable *table;
    RowAction action;
    Expectation expect;
    bool one_by_one;
    ARRAY(RowChange) rows;
} Step;

bool step_write(Target *target, const Step *step, Error *err);
/* Reports a change that did not find the table as it must be. */
bool step_conflict(const TargetTable *table, const char *verb, const Cell *row, bool row_exists, Error *err);
