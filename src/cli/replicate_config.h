/* The configuration that `replicate` stands for, as YAML. Any thread. */
#pragma once

#include "base/buffer.h"

#define SAVED_HEADING "# Written by `relog replicate`, which replaces it at every start.\n"

typedef struct {
    const char *source_url, *target_url;
    const char *data_dir;
    const char *tables, *keyless; /* NULL if not given */
    const char *working_dir;
} Replication;

typedef enum {
    CONFIG_TO_RUN,   /* as given */
    CONFIG_TO_PRINT, /* with variables for the passwords */
    CONFIG_TO_SAVE,  /* without passwords, for a file inside the data directory */
} ConfigPurpose;

void replication_yaml(const Replication *replication, ConfigPurpose purpose, Buffer *out);
