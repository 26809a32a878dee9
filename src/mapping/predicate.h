/* A condition on one row of a table, as in `refresh --where` and `owns`. One thread at a time. */
#pragma once

#include "model/table.h"

typedef struct Predicate Predicate;

/* Strings are copied, and may be NULL. */
typedef struct {
    const char *hash_secret;
    const char *site, *table; /* for @site and @table */
} PredicateContext;

/* Retains `table`. A mistake in `text`, or a use of old values or a change's variables, is ERROR_USAGE. */
Predicate *predicate_new(const Table *table, const char *text, PredicateContext context, Error *err);
void predicate_free(Predicate *predicate); /* accepts NULL */
bool predicate_reads(const Predicate *predicate, size_t column);
/* Fits a target's RowFilter. An absent cell that it needs is ERROR_DATA. */
bool predicate_matches(void *predicate, const Cell *row, bool *matches, Error *err);
