/* What `check` found. One thread at a time; zeroed is empty. */
#pragma once

#include "base/memory.h"

typedef struct {
    bool is_problem; /* otherwise a warning: relog would run */
    Error detail;
} Finding;

typedef ARRAY(Finding) Findings;

static inline void findings_problem(Findings *findings, const Error *detail)
{
    ARRAY_PUSH(*findings, (Finding){true, *detail});
}

static inline void findings_warning(Findings *findings, const Error *detail)
{
    ARRAY_PUSH(*findings, (Finding){false, *detail});
}
