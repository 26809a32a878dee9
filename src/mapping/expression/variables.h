/* What a change brings besides its row: the @variables of expressions. All is borrowed; any thread. */
#pragma once

#include "model/change.h"
#include "model/token.h"

typedef struct {
    const Transaction *transaction; /* NULL where there is none, as for a row that verify reads */
    Token token;                    /* may be unset */
    Slice site;                     /* the source's */
} ChangeOrigin;

/* Those before VARIABLE_SITE differ between changes of one table. */
typedef enum {
    VARIABLE_OP,
    VARIABLE_COMMIT_TIME,
    VARIABLE_TXID,
    VARIABLE_USER,
    VARIABLE_TOKEN,
    VARIABLE_SITE,
    VARIABLE_TABLE,
    VARIABLE_COUNT,
} Variable;

typedef struct {
    Operation op;
    const ChangeOrigin *origin;
    Slice table;
} Variables;

/* With its @. */
const char *variable_name(Variable variable);
ValueType variable_type(Variable variable);
/* In canonical form. It may borrow from `scratch`, whose contents it replaces. */
Cell variable_value(const Variables *variables, Variable variable, Buffer *scratch);
