/* The tables of a log at one point, by id; zeroed is empty. It retains them. One thread at a time. */
#pragma once

#include "model/table.h"

typedef struct {
    ARRAY(const Table *) tables; /* table N is at N - 1; NULL where there is none */
} Catalog;

static inline const Table *catalog_get(const Catalog *catalog, uint64_t id)
{
    return id >= 1 && id <= catalog->tables.count ? catalog->tables.items[id - 1] : NULL;
}

/* Replaces the table of the same id. */
void catalog_put(Catalog *catalog, const Table *table);
void catalog_copy(Catalog *to, const Catalog *from);
void catalog_free(Catalog *catalog);

static inline uint32_t catalog_next_id(const Catalog *catalog)
{
    return (uint32_t)catalog->tables.count + 1;
}
