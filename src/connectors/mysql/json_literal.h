/* JSON documents as SQL for MySQL's JSON type. Any thread. */
#pragma once

#include "base/buffer.h"

/* MySQL reads each fraction in a document's text as a double. If that would change one, as it would 1.50,
 * this adds an expression that builds the document with decimals. Otherwise it adds nothing, and is false. */
bool my_add_json_with_decimals(Buffer *sql, Slice document);
