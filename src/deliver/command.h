/* Users' requests to a subscription. They wait in the control database until it runs. Each function works on
 * the caller's thread, and a request that cannot be carried out is refused here where possible. */
#pragma once

#include "deliver/subscription.h"

/* Stored, with these arguments. */
#define REFRESH_VERB "refresh" /* see overwrite.h */
#define PARTIAL_VERB "partial" /* bytes: tables, as for a refresh; bytes: the condition */
#define REPAIR_VERB "repair"   /* numbers: table id, ordinal; word: hash of the shape; bytes: keys, or none */
#define RESUME_VERB "resume"   /* nothing */
#define SKIP_VERB "skip"       /* text: the token before the transaction */
#define SEEK_VERB "seek"       /* text: a token */

/* Asks for the present rows of `tables`, or of all if there are none. This is what lets relog overwrite a
 * table that it did not load, and, for all tables, what gets a subscription past a gap. */
bool command_refresh(const SubscriptionSettings *settings, Control *control, Patterns tables, Error *err);
/* The same for just the rows that meet `where`, in tables that are loaded already. */
bool command_refresh_where(const SubscriptionSettings *settings, Control *control, Patterns tables,
                           const char *where, Error *err);

typedef struct {
    uint32_t table_id, ordinal;
    const Table *shape;
    Slice keys; /* each as counted bytes of row_identity; none for all rows */
} Repair;

bool command_repair(const SubscriptionSettings *settings, Control *control, Repair repair, Error *err);
/* Ends a pause, and starts a failed subscription again. */
bool command_resume(const SubscriptionSettings *settings, Control *control, Error *err);
bool command_skip(const SubscriptionSettings *settings, Control *control, Token after, Error *err);
bool command_seek(const SubscriptionSettings *settings, Control *control, Token token, Error *err);

/* Keys mean the same rows only under the same shape. */
uint64_t shape_hash(const Table *shape);
