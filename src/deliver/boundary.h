/* Commits that a target needs before it can alter a table. For the subscription's thread.
 *
 * They fall between source transactions. One that both writes a table and alters it is repeated as ahead.h
 * says. Where that cannot be, the subscription stops. Under `on_split_transaction: allow`, the position and
 * the bookmark stand inside the transaction for a moment instead, after its last change before the
 * alteration. */
#pragma once

#include "deliver/delivery.h"

/* `between`: no transaction is in hand. It may fail with `must_repeat` set. */
bool boundary_before_altering(Delivery *self, bool between, Error *err);
