/* A table as the stream describes it. The catalog only knows the present, so during a backlog the definition
 * is pieced together from the stream, the previous definition and the catalog. On the session's thread. */
#pragma once

#include "connectors/postgres/source/describe.h"

typedef struct {
    const char *name;
    uint32_t type_oid;
    int32_t typmod;
    bool in_identity;
} PgLoggedColumn;

typedef struct {
    uint32_t oid;
    bool full_identity;
    PgLoggedColumn *columns;
    size_t column_count;
} PgLoggedTable;

/* Whether `table`, whose notes these are, has those columns and that identity. */
bool pg_logged_matches(const PgLoggedTable *logged, const Table *table, const PgTableNotes *notes);

/* `previous` may be NULL, or `now->table`, but not both. */
bool pg_describe_historic(PgSession *session, const PgLoggedTable *logged, const Table *previous,
                          const PgDescription *now, PgDescription *description, Error *err);
