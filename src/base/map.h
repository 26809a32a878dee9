/* A hash map from bytes to a pointer, iterated in the order of insertion; zeroed is empty. It copies its keys
 * and does not own its values. An entry whose value is NULL counts as absent. One thread at a time. */
#pragma once

#include "base/arena.h"

#include <stdint.h>

typedef struct {
    Slice key;
    void *value;
} MapEntry;

typedef struct MapSlot MapSlot;

typedef struct {
    ARRAY(MapEntry) entries;
    MapSlot *slots;
    size_t slot_count;
    Arena keys;
} Map;

uint64_t hash_bytes(Slice bytes);

void *map_get(const Map *map, Slice key);
/* The entry of `key`, added with a NULL value if new. Valid until the next map_entry or map_put. */
NEVER_NULL MapEntry *map_entry(Map *map, Slice key);
void map_put(Map *map, Slice key, void *value);
size_t map_memory(const Map *map);
void map_free(Map *map);

/* The bytes of a number, as a key. */
#define KEY_OF(variable) ((Slice){(const char *)&(variable), sizeof(variable)})
