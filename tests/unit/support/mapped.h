/* Runs changes, written as text, through a mapping, written as YAML. For the test's main thread.
 * A row is its cells between bars, where ~ is NULL and ? is absent. */
#pragma once

#include "mapping/mapper.h"
#include "tables.h"
#include "testing.h"

/* What these functions return lives until the test ends. */
#define mapped_test(function) cmocka_unit_test_teardown(function, mapped_teardown)
int mapped_teardown(void **state);

/* public.orders, as test_table makes it. With `whole_rows`, old values are logged. */
Table *orders_table(const char *columns, bool whole_rows);
const Mappings *try_mappings(const char *subscription_yaml, Error *err);
/* `keys` stand in the braces of a mapping of orders. */
const Mapping *try_mapping(const char *keys, Error *err);
Mapper *try_mapper(const Table *table, const char *keys, const LookupReader *lookups, Error *err);
Mapper *mapper_of(const Table *table, const char *keys);

const Cell *row_of(const char *text);
/* "update OLD > NEW", "delete OLD", "insert NEW", or "nothing"; NULL after an error. Rows may be NULL.
 * The transaction is 42, by ann, at 2026-01-05 10:00:00.5 UTC. */
const char *try_map(Mapper *mapper, Operation op, const char *before, const char *after, Error *err);
const char *map(Mapper *mapper, Operation op, const char *before, const char *after);
/* "schema.name(*id:integer,name:text)" */
const char *shape_text(const Mapper *mapper);
/* Each of mapper_check's findings as "problem: MESSAGE. REMEDY" or "warning: ...", on a line. */
const char *findings_text(const Mapper *mapper);
