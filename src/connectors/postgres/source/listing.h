/* The tables that a database has now, cheaply enough to ask every few seconds. It takes no table locks.
 * On the session's thread. */
#pragma once

#include "connectors/postgres/session.h"
#include "connectors/postgres/source/options.h"

typedef enum { PUBLISHED_NOT, PUBLISHED_ALL, PUBLISHED_INSERTS } PgPublished;

typedef struct {
    uint32_t oid;
    const char *schema, *name;
    const char *fingerprint; /* changes with anything that its definition is read from */
    bool partitioned, unlogged, readable, owned;
    bool row_security; /* it would hide rows from this user */
    PgPublished published;
    uint32_t membership;
    bool filtered; /* the publication leaves out rows or columns */
    uint64_t rows; /* an estimate */
} PgListed;

typedef struct {
    PgListed *items;
    size_t count;
} PgListing;

/* A connection for the catalog and for scans, on which every name is qualified. */
bool pg_connect_catalog(PgSession *session, const char *url, const Stop *stop, Error *err);

/* Users' tables, without partitions, by name; or only that of `oid` unless it is 0. */
bool pg_list_tables(PgSession *session, const PgOptions *options, uint32_t oid, Arena *arena,
                    PgListing *listing, Error *err);
