/* The connection that the binlog comes over. The client library can only wait for a whole event, so a thread
 * of the stream's own reads them. The rest is for the thread that opened it. */
#pragma once

#include "connectors/mysql/source/server.h"

typedef struct MyStream MyStream;

/* From `position`'s offset in `file`, or after its GTIDs if `file` is empty. */
MyStream *my_stream_open(const MyOptions *options, const MyServer *server, const MyPosition *position,
                         Slice file, const Stop *stop, Error *err);
void my_stream_close(MyStream *stream); /* accepts NULL */

/* Waits up to `timeout`, after which `event->data` is NULL. The event is valid until the next call. ERROR_GAP
 * if the server cannot send what was asked for. */
bool my_stream_next(MyStream *stream, Micros timeout, Slice *event, Error *err);
