#include "model/catalog.h"

#include <assert.h>

void catalog_put(Catalog *catalog, const Table *table)
{
    assert(table->id >= 1);
    while (catalog->tables.count < table->id)
        ARRAY_PUSH(catalog->tables, NULL);
    const Table *replaced = catalog->tables.items[table->id - 1];
    catalog->tables.items[table->id - 1] = table_retain(table);
    table_release(replaced);
}

void catalog_copy(Catalog *to, const Catalog *from)
{
    catalog_free(to);
    for (size_t i = 0; i < from->tables.count; i++)
        if (from->tables.items[i])
            catalog_put(to, from->tables.items[i]);
}

void catalog_free(Catalog *catalog)
{
    for (size_t i = 0; i < catalog->tables.count; i++)
        table_release(catalog->tables.items[i]);
    ARRAY_FREE(catalog->tables);
}
