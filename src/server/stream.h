/* The body of a stream of changes. It is made on demand, a stretch at a time, so a client that does not read
 * costs one stretch. It belongs to its connection's thread. */
#pragma once

#include "log/reader.h"
#include "model/projection.h"
#include "server/exchange.h"

typedef struct {
    Choice choice;
    bool follow, as_blocks;
    const char *consumer; /* NULL for none */
} StreamOptions;

/* Takes over `reader`, which has been positioned, and the exchange's arena, in which the options are. Answers
 * or refuses. */
void stream_answer(Exchange *exchange, LogReader *reader, StreamOptions options);
