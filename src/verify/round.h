/* One look at both sides of one table, for this folder only. One thread. */
#pragma once

#include "capture/source.h"
#include "deliver/binding.h"
#include "verify/verify.h"

/* Borrows all that it points to. */
typedef struct {
    const Verification *verification;
    const char *log_directory, *site;
    Scanner *scanner; /* NULL if the source has none */
    Target *target;
    const Table *source;
    Binding *binding;
    TargetTable *table;
    Token bookmark; /* the target had all up to it before the round began */
} Subject;

/* Compares the rows of `keys`, or all if that is NULL, and adds what it finds to `comparison`. Sets
 * `*disturbed` to a reason if the table changed in a way that leaves any row in doubt, and then adds no
 * difference. */
bool round_run(const Subject *subject, const KeyList *keys, Comparison *comparison, const char **disturbed,
               Error *err);
