/* Commits that a target needs before it can alter a table. For the subscription's thread.
 *
 * They fall between source transactions, unless one transaction both writes a table and alters it. Then the
 * position and the bookmark stand inside that transaction for a moment, after its last change before the
 * alteration. */
#pragma once

#include "deliver/delivery.h"

/* `between`: no transaction is in hand. It may fail with `must_repeat` set. */
bool boundary_before_altering(Delivery *self, bool between, Error *err);
