/* Finds the mapping that each of a source table's routes stands for. Mappings have no names, and the file may
 * have been edited and reordered since the routes' notes were written. Any thread. */
#pragma once

#include "deliver/binding.h"
#include "deliver/notes.h"

typedef struct {
    const RouteNote *note;
    const Mapping *mapping; /* NULL if none is left for it */
} Pair;

typedef ARRAY(Pair) Pairs;

/* Sets each pair's mapping. */
void pair_with_mappings(const SubscriptionSettings *settings, const Table *source, Pair *pairs, size_t count);
/* The same for all the routes of `source` in `notes`, which they borrow from. The caller frees the array. */
Pairs pair_notes(const SubscriptionSettings *settings, const Table *source, const Notes *notes);

/* An error if the mapping has changed so that the rows delivered so far are wrong, and no refresh is on its
 * way. */
bool pair_check(const SubscriptionSettings *settings, const Table *source, Pair pair, Error *err);
/* Whether the mapping has changed into one that must not take the route's table along. */
bool pair_leaves_table(const Table *source, Pair pair);
