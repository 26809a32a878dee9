/* Decides who a request is from, before anything else looks at it. On the connection's thread. */
#pragma once

#include "server/exchange.h"

/* Sets `exchange->user`, or refuses. Without users, everyone is an admin whose name is "". */
bool gate_admit(Exchange *exchange);
