/* What reading and seeking share. Private to log/. */
#pragma once

#include "log/cursor.h"
#include "log/head.h"

struct LogReader {
    char *directory;
    Head head;
    Cursor cursor;
    bool placed;       /* by a seek; an error takes that away */
    bool repeat_begin; /* the seek ended inside a transaction */
    uint64_t limit;    /* the durable end within the cursor's segment, as last seen */
};

/* Brings `limit` up to the head as last read. */
bool reader_update_limit(LogReader *reader, Error *err);
/* Leaves the cursor with a record, or without one at the log's end. */
bool reader_fill(LogReader *reader, Error *err);
/* Reads the head again. ERROR_GAP if the log has been removed. */
bool reader_refresh_head(LogReader *reader, Error *err);
