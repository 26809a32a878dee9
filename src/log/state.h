/* What a change log knows at one point besides its changes. docs/log-format.md describes the files. */
#pragma once

#include "model/catalog.h"
#include "model/change.h"
#include "model/token.h"

/* Two places in the source's own log, which only its connector can read. */
typedef struct {
    Slice restart; /* where reading starts again: the oldest open transaction */
    Slice emitted; /* what the change log holds already */
} SourcePosition;

/* Stored in change logs: add at the end only. */
typedef enum { REFRESH_BEGIN, REFRESH_CHUNK, REFRESH_END, REFRESH_ABORT } RefreshStep;

/* One step of copying a table's present rows to one addressee. It stands alone between transactions. */
typedef struct {
    RefreshStep step;
    uint64_t id;
    uint32_t table_id;
    const char *addressee; /* the holder who asked */
    const char *scope;     /* the expression of a partial refresh, or "" */
    bool whole;            /* one chunk holds the table: one snapshot's rows, then the changes it missed */
    Micros time;
    uint64_t chunk_changes;         /* REFRESH_CHUNK: how many its file holds */
    uint64_t rows_done, rows_total; /* the total is an estimate */
    Slice progress;                 /* the producer's cursor */
    const char *reason;             /* REFRESH_ABORT: why; otherwise "" */
} RefreshEvent;

typedef struct {
    RefreshEvent latest;
    uint64_t begin_sequence, latest_sequence;
} RefreshState;

/* Accepts NULL. */
static inline bool refresh_is_active(const RefreshState *refresh)
{
    return refresh && (refresh->latest.step == REFRESH_BEGIN || refresh->latest.step == REFRESH_CHUNK);
}

/* The database that a log comes from, recorded at first use. */
typedef struct {
    const char *name; /* "" until recorded */
    Slice identity;   /* the connector's own notes: the server's identity, the slot */
} Site;

/* Owned by the writer or reader that gave it, and valid until the next call on that. */
typedef struct {
    uint64_t log_id;         /* random, fixed when the log was made */
    Token last;              /* of the last committed change */
    Micros last_time;        /* the latest commit time so far, or 0 */
    SourcePosition position; /* empty until the first commit or checkpoint */
    Site site;
    Catalog catalog;
    uint64_t restatements; /* rises when a definition changes without an entry, as it can in a relayed log */
    ARRAY(RefreshState) refreshes;
} LogState;

const RefreshState *log_state_refresh(const LogState *state, uint64_t id);
