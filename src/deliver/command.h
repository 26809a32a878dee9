/* Users' requests to a subscription. They wait in the control database until it runs. */
#pragma once

#include "deliver/subscription.h"

/* Asks for the present rows of `tables`, or of all if there are none. This is what lets relog overwrite a
 * table that it did not load, and, for all tables, what gets a subscription past a gap. */
bool command_refresh(const SubscriptionSettings *settings, Control *control, Patterns tables, Error *err);
