/* Builds tables and cells for tests. */
#pragma once

#include "model/change.h"

/* public.NAME from `columns` such as "*id:integer,name,total:decimal". A star puts a column in the key; the
 * type is text unless given. The caller may still change the table, and releases it. */
Table *test_table(uint32_t id, const char *name, const char *columns);

/* Borrows `text`; NULL gives a null cell. */
Cell test_cell(const char *text);
