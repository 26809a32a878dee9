#include "deliver/mapping.h"

uint32_t mapping_count(const SubscriptionSettings *settings, const Table *source)
{
    return source && !source->dropped && selection_matches(&settings->tables, source->schema, source->name);
}

Mapping mapping_bind(const Table *source)
{
    Table *shape = table_copy(source);
    shape->source_state = (Slice){0};
    return (Mapping){.spec = {.shape = shape, .mode = WRITE_EXACT, .deleted_column = -1}};
}

void mapping_free(Mapping *mapping)
{
    table_release(mapping->spec.shape);
    *mapping = (Mapping){0};
}
