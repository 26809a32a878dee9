/* What a database offers a mapping's `lookup`. A connection only reads, and belongs to one thread. */
#pragma once

#include "base/stop.h"
#include "model/change.h"
#include "model/pattern.h"

typedef struct LookupConnection LookupConnection; /* each kind of database defines it */
typedef struct LookupConnector LookupConnector;

/* A source or a target that a lookup names. */
typedef struct {
    const char *name;
    const LookupConnector *connector;
    const char *url;
    const char *base_dir; /* what relative paths start from */
} LookupDatabase;

struct LookupConnector {
    LookupConnection *(*open)(const LookupDatabase *database, const Stop *stop, Error *err);
    void (*close)(LookupConnection *connection);
    /* The columns of a table or a view, for the caller to release. A missing one is ERROR_USAGE. */
    const Table *(*describe)(LookupConnection *connection, const Pattern *name, Error *err);
    /* As LookupReader's `read`, but `*several` says that more than one row matched. */
    bool (*read)(LookupConnection *connection, const Table *wanted, const Cell *values, Arena *arena,
                 const Cell **row, bool *several, Error *err);
};
