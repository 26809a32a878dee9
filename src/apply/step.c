#include "apply/step.h"

#include <inttypes.h>

static const char *const verbs[ROW_ACTION_COUNT] = {
    [ROWS_INSERT] = "insert",       [ROWS_UPDATE] = "update", [ROWS_MOVE] = "update",
    [ROWS_UPSERT] = "write",        [ROWS_DELETE] = "delete", [ROWS_DISPLACE] = "make room for",
    [ROWS_EVICT] = "make room for", [ROWS_MARK] = "mark",
};

static bool suggest_refresh(Error *err)
{
    return error_remedy(err,
                        "The target no longer matches the source: run `relog refresh` for this table, or "
                        "pass over the transaction with `relog skip`");
}

bool step_conflict(const TargetTable *table, const char *verb, const Cell *row, bool row_exists, Error *err)
{
    const Table *shape = table->spec.shape;
    error_set(err, ERROR_DATA, "table %s: cannot %s row %s: the target %s", table_label(shape).text, verb,
              key_label(shape, row).text, row_exists ? "already has a row with that key" : "has no such row");
    return suggest_refresh(err);
}

static bool explain(const TargetTable *table, RowSet set, Error *err)
{
    const Table *shape = table->spec.shape;
    if (err->kind == ERROR_DATA && !err->remedy[0])
        error_remedy(err, "Correct the target's table or its rows, run `relog refresh` for it, or pass over "
                          "the transaction with `relog skip`");
    if (set.count == 1)
        return error_context(err, "table %s: cannot %s row %s", table_label(shape).text, verbs[set.action],
                             key_label(shape, set.rows[0].old).text);
    return error_context(err, "table %s: cannot %s %zu rows", table_label(shape).text, verbs[set.action],
                         set.count);
}

static bool run(Target *target, TargetTable *table, RowSet set, uint64_t *affected, Error *err)
{
    *affected = 0;
    return target->dialect->apply(target, table, set, affected, err) || explain(table, set, err);
}

static bool run_as(Target *target, TargetTable *table, RowAction action, RowSet set, Error *err)
{
    uint64_t ignored = 0;
    set.action = action;
    return run(target, table, set, &ignored, err);
}

static bool miscounted(const Step *step, RowSet set, uint64_t affected, Error *err)
{
    bool inserts = set.action == ROWS_INSERT || step->expect == EXPECT_NONE;
    if (set.count == 1 && affected <= 1)
        return step_conflict(step->table, inserts ? "insert" : verbs[set.action], set.rows[0].old, inserts,
                             err);
    error_set(err, ERROR_DATA, "%" PRIu64 " rows of the target were affected", affected);
    suggest_refresh(err);
    return explain(step->table, set, err);
}

/* Marks come first, so that no row which is about to be written counts as stale. */
static bool prepare_stale_table(Target *target, TargetTable *table, RowSet set, Error *err)
{
    bool refreshing = table->phase == PHASE_REFRESH;
    if ((!refreshing && table->phase != PHASE_STALE) || table_is_keyless(table) ||
        set.action == ROWS_DELETE || set.action == ROWS_DISPLACE || set.action == ROWS_MARK)
        return true;
    return (!refreshing || run_as(target, table, ROWS_MARK, set, err)) &&
           (!table->traits.has_other_unique || table->spec.mode == WRITE_APPEND ||
            run_as(target, table, ROWS_EVICT, set, err));
}

static bool write_set(Target *target, const Step *step, RowSet set, Error *err)
{
    uint64_t affected = 0;
    if (!prepare_stale_table(target, step->table, set, err) || !run(target, step->table, set, &affected, err))
        return false;
    switch (step->expect) {
    case EXPECT_ALL:
        return affected == set.count || miscounted(step, set, affected, err);
    case EXPECT_NONE:
        return affected == 0 || miscounted(step, set, affected, err);
    case EXPECT_OR_INSERT:
        return affected > 0 || run_as(target, step->table, ROWS_INSERT, set, err);
    default:
        return true;
    }
}

bool step_write(Target *target, const Step *step, Error *err)
{
    size_t stride = step->one_by_one ? 1 : step->rows.count;
    for (size_t i = 0; i < step->rows.count; i += stride)
        if (!write_set(target, step, (RowSet){step->action, step->rows.items + i, stride}, err))
            return false;
    return true;
}
