/* The cache has two generations of half its size each. A row in use is carried over to the recent one, and
 * the older one is dropped whole. */
#include "mapping/lookup.h"

typedef struct {
    Micros read_at;
    const Cell *row;
} CachedRow;

static size_t generation_memory(const CacheGeneration *generation)
{
    return map_memory(&generation->rows) + generation->arena.used;
}

static void generation_free(CacheGeneration *generation)
{
    map_free(&generation->rows);
    arena_free(&generation->arena);
    *generation = (CacheGeneration){0};
}

static const CachedRow *find_fresh(const Lookup *lookup, const CacheGeneration *generation, Micros now)
{
    const CachedRow *cached = map_get(&generation->rows, buffer_slice(&lookup->key));
    return cached && now - cached->read_at < lookup->spec->cache_max_age ? cached : NULL;
}

static bool fetch(Lookup *lookup, const Cell *values, Micros now, CachedRow *entry, Error *err)
{
    Arena *arena = &lookup->recent.arena;
    const CachedRow *older = find_fresh(lookup, &lookup->older, now);
    if (!older) {
        *entry = (CachedRow){now, NULL};
        return lookup->reader.read(lookup->reader.context, lookup->spec, lookup->wanted, values, arena,
                                   &entry->row, err);
    }
    *entry = (CachedRow){older->read_at, cells_copy(arena, older->row, lookup->spec->columns.count)};
    return true;
}

bool lookup_find(Lookup *lookup, const Cell *values, Micros now, const Cell **row, Error *err)
{
    lookup->key.size = 0;
    key_encode(lookup->wanted, values, &lookup->key);
    const CachedRow *cached = find_fresh(lookup, &lookup->recent, now);
    if (cached) {
        *row = cached->row;
        return true;
    }
    if (generation_memory(&lookup->recent) >= lookup->spec->cache_size / 2) {
        generation_free(&lookup->older);
        lookup->older = lookup->recent;
        lookup->recent = (CacheGeneration){0};
    }
    CachedRow *entry = arena_alloc(&lookup->recent.arena, sizeof *entry);
    if (!fetch(lookup, values, now, entry, err))
        return false;
    /* A miss is not kept: the row may be inserted together with the next change that refers to it. */
    if (entry->row && lookup->spec->cache_size > 0)
        map_put(&lookup->recent.rows, buffer_slice(&lookup->key), entry);
    *row = entry->row;
    return true;
}

size_t lookup_memory(const Lookup *lookup)
{
    return generation_memory(&lookup->recent) + generation_memory(&lookup->older);
}

void lookup_free(Lookup *lookup)
{
    generation_free(&lookup->recent);
    generation_free(&lookup->older);
    buffer_free(&lookup->key);
    table_release(lookup->wanted);
}
