/* The tables that `relog refresh` named: a run of counted patterns, in which an empty one stands for all
 * tables. It is the command's argument. It is also kept as a note until the subscription has read all that
 * the source had then, since a table may be named before the subscription has come to its definition. Any
 * thread. */
#pragma once

#include "model/pattern.h"

void overwrite_encode(Patterns tables, Buffer *out);
bool overwrite_covers(Slice list, const Table *source);
bool overwrite_covers_all(Slice list);
