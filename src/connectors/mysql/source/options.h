/* The source's own configuration keys, and which tables it captures. Any thread. */
#pragma once

#include "capture/capture.h"

extern const char *const my_source_keys[];

typedef struct {
    const SourceSettings *settings;
    uint64_t chunk_rows;
    uint64_t server_id; /* under which it reads the binlog */
} MyOptions;

bool my_options_read(const SourceSettings *settings, uint64_t log_id, MyOptions *options, Error *err);
/* `database` is the URL's. A pattern must name any other for its tables to be selected. */
bool my_table_is_selected(const MyOptions *options, const char *database, const char *schema,
                          const char *name);
/* Gives the gap in `err` its remedy, and is false. */
bool my_gap(const MyOptions *options, Error *err);
