/* One table as the catalog has it now. On the session's thread. */
#pragma once

#include "connectors/postgres/source/listing.h"
#include "connectors/postgres/source/notes.h"

/* All its parts live in its table's arena. */
typedef struct {
    Table *table; /* without an id; a column for each of the notes' */
    PgTableNotes notes;
    PgListed listed;
    bool has_identity;        /* the server can log its updates and deletes */
    bool has_virtual_columns; /* which rule out a full identity */
    bool any_full_identity;
    const char **not_full; /* it and its partitions, as SQL, where they have no full identity */
    size_t not_full_count;
    bool *brings_rows;          /* for each storage: it was attached with rows of its own */
    const char **key_operators; /* for each key column, the schema that has its comparisons */
    uint32_t highest_dropped;   /* attnum */
    bool uncertain; /* pieced together, in a way that may have mistaken a column or its earlier values */
} PgDescription;

/* From one snapshot: its own, or that of the session's open transaction. `description->table` is NULL if the
 * table is gone. `known` is its last definition, or NULL: its partitions are not looked into, and its
 * excluded columns stay so. */
bool pg_describe(PgSession *session, const PgOptions *options, uint32_t oid, const Table *known,
                 PgDescription *description, Error *err);
void pg_description_free(PgDescription *description);
