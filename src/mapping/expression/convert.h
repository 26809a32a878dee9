/* Gives text the canonical form of a type. Any thread. */
#pragma once

#include "model/value.h"

/* Adds the canonical text, or is false if `text` is no value of the type. JSON is not checked. */
bool convert_text(Slice text, ValueType type, Buffer *out);
