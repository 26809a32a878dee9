/* Compares the server's catalog with the change log's tables. On the session's thread. */
#pragma once

#include "base/map.h"
#include "connectors/mysql/source/definition.h"
#include "log/state.h"

typedef struct {
    const Table *previous; /* retained; NULL for a new table */
    Table *next;
} MyRedefinition;

/* Zeroed is empty. */
typedef struct {
    ARRAY(MyRedefinition) changes;
    Findings findings;
    Map listed; /* a uint64_t with the estimated rows of each selected table, by my_table_key */
    Arena arena;
} MySurvey;

/* It describes only the tables that are new, outdated or being refreshed, or all if the source's log is not
 * read. */
bool my_survey(MySession *session, Collations *collations, const MyOptions *options, const LogState *log,
               MySurvey *survey, Error *err);
void my_survey_free(MySurvey *survey);

/* The catalog hides what the user may not read, so that it looks dropped. If `*denied`, `err` says so. */
bool my_is_denied(MySession *session, const char *schema, const char *name, bool *denied, Error *err);

/* In `arena`. */
Slice my_table_key(Arena *arena, const char *schema, const char *name);
