/* Compares a database's tables with a change log's, which is how new, dropped and altered tables are noticed
 * when the stream does not show them. On the session's thread; zeroed is empty. */
#pragma once

#include "connectors/postgres/source/admit.h"

typedef struct {
    const Table *previous; /* retained; NULL for a new table */
    Table *next;           /* a new table has no id yet */
} PgRedefinition;

typedef struct {
    ARRAY(PgRedefinition) changes;
    Findings findings; /* each problem is a table that should be captured and is not */
    bool incomplete;   /* a table was locked; the last warning says which */
    PgListing listing;
    Arena arena;
} PgSurvey;

typedef struct {
    const PgOptions *options;
    const Catalog *known;
    bool first_run; /* a name in `tables` that matches nothing is then a problem */
    bool alter;     /* publish and unpublish tables, rather than only look */
    const char *who;
} PgSurveyRequest;

bool pg_survey(PgSession *session, const PgSurveyRequest *request, PgSurvey *survey, Error *err);
void pg_survey_free(PgSurvey *survey);

/* The table's next definition, noting which writers are too old to have been captured. */
Table *pg_next_definition(PgSession *session, const Table *previous, const PgDescription *description,
                          Error *err);
Table *pg_dropped_definition(const Table *table);
/* The captured table of this oid, or NULL. */
const Table *pg_find_table(const Catalog *catalog, uint32_t oid);
/* The same, or else the last that had this oid. */
const Table *pg_find_last_table(const Catalog *catalog, uint32_t oid);
