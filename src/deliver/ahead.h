/* Keeps a transaction whole in a target that cannot alter a table that its batch has written. The tables get
 * their last definitions of that transaction first, and its earlier changes are recast to fit those. For the
 * subscription's thread. */
#pragma once

#include "deliver/delivery.h"

/* Within a transaction, before any of its alterations: makes `self->forecast` that of this transaction. */
bool ahead_foresee(Delivery *self, Error *err);
/* At the transaction's begin. A table whose earlier rows cannot be recast is refreshed instead. Where a
 * mapping keeps changes, a column stays until the transaction drops it; if they cannot be recast even so,
 * nothing is done ahead. */
bool ahead_begin(Delivery *self, Error *err);
/* While `self->ahead.active`, for the definition in hand. */
void ahead_pass_definition(Delivery *self);
/* While `self->ahead.active`. False if the change is not needed. Its rows are valid until the next call. */
bool ahead_recast(Delivery *self, Change *change);
void ahead_end(Delivery *self);
/* At the bookmark: the next transaction's tables may have been altered already, so it is read ahead too. */
void ahead_resume(Delivery *self);
