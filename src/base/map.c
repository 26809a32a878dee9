#include "base/map.h"

#include <xxhash.h>

struct MapSlot {
    uint32_t hash;
    uint32_t entry; /* index plus one; 0 is free */
};

uint64_t hash_bytes(Slice bytes)
{
    return XXH3_64bits(bytes.data, bytes.size);
}

static MapSlot *find_slot(const Map *map, Slice key, uint32_t hash)
{
    size_t mask = map->slot_count - 1;
    for (size_t i = hash & mask;; i = (i + 1) & mask) {
        MapSlot *slot = &map->slots[i];
        if (!slot->entry || (slot->hash == hash && slice_equal(map->entries.items[slot->entry - 1].key, key)))
            return slot;
    }
}

static void grow(Map *map)
{
    size_t count = map->slot_count ? 2 * map->slot_count : 16;
    MapSlot *slots = mem_zero(count, sizeof *slots);
    for (size_t i = 0; i < map->slot_count; i++) {
        if (!map->slots[i].entry)
            continue;
        size_t at = map->slots[i].hash & (count - 1);
        while (slots[at].entry)
            at = (at + 1) & (count - 1);
        slots[at] = map->slots[i];
    }
    free(map->slots);
    map->slots = slots;
    map->slot_count = count;
}

void *map_get(const Map *map, Slice key)
{
    if (!map->slot_count)
        return NULL;
    const MapSlot *slot = find_slot(map, key, (uint32_t)hash_bytes(key));
    return slot->entry ? map->entries.items[slot->entry - 1].value : NULL;
}

MapEntry *map_entry(Map *map, Slice key)
{
    if (2 * map->entries.count >= map->slot_count)
        grow(map);
    uint32_t hash = (uint32_t)hash_bytes(key);
    MapSlot *slot = find_slot(map, key, hash);
    if (!slot->entry) {
        ARRAY_PUSH(map->entries, (MapEntry){arena_slice(&map->keys, key), NULL});
        *slot = (MapSlot){hash, (uint32_t)map->entries.count};
    }
    return &map->entries.items[slot->entry - 1];
}

void map_put(Map *map, Slice key, void *value)
{
    map_entry(map, key)->value = value;
}

size_t map_memory(const Map *map)
{
    return map->entries.capacity * sizeof(MapEntry) + map->slot_count * sizeof(MapSlot) + map->keys.used;
}

void map_free(Map *map)
{
    free(map->entries.items);
    free(map->slots);
    arena_free(&map->keys);
    *map = (Map){0};
}
