/* Strings and cells as JSON. Each adds to `out`; any thread. */
#pragma once

#include "model/value.h"

/* `text` is UTF-8. */
void json_add_string(Buffer *out, Slice text);
/* Integers, finite floats and booleans are bare, bytes base64, times ISO 8601, and the rest strings. */
void json_add_cell(Buffer *out, ValueType type, Cell cell);
