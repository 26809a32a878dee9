/* What `relog check` can say of a SQL target's tables without knowing the database. */
#include "apply/applier.h"
#include "apply/evolve.h"

static void check_columns(const Target *target, const TargetTable *table, const StoredTable *stored,
                          Findings *findings)
{
    const Table *shape = table->spec.shape;
    Error finding;
    for (size_t i = 0; i < stored->column_count; i++) {
        const StoredColumn *column = &stored->columns[i];
        bool written = false;
        for (size_t j = 0; j < shape->columns.count && !written; j++)
            written = stored_find(target->dialect, stored, shape->columns.items[j].name) == column;
        if (written || !column->not_null || column->fills_itself)
            continue;
        error_set(&finding, ERROR_PERMANENT,
                  "table %s: column %s needs a value, and the source gives it none", table_label(shape).text,
                  column->name);
        error_remedy(&finding, "Give it a default, let it be NULL, or fill it with `add` in a mapping");
        if (table->traits.has_triggers)
            findings_warning(findings, &finding);
        else
            findings_problem(findings, &finding);
    }
    for (size_t i = 0; i < shape->columns.count; i++) {
        if (table->columns[i].generated || !limits_narrow(&table->columns[i].limits))
            continue;
        error_set(
            &finding, ERROR_PERMANENT,
            "table %s: column %s may be too narrow for the source's values, and relog will not round or "
            "cut them",
            table_label(shape).text, shape->columns.items[i].name);
        error_remedy(&finding, "Widen the column, or choose what happens with `on_bad_value`");
        findings_warning(findings, &finding);
    }
}

static void check_speed(const TargetTable *table, Findings *findings)
{
    TableLabel label = table_label(table->spec.shape);
    Error finding;
    if (!table_is_keyless(table) && !table->traits.key_is_indexed && table->spec.mode != WRITE_APPEND) {
        error_set(&finding, ERROR_PERMANENT, "table %s has no index on its key, so changes read all its rows",
                  label.text);
        error_remedy(&finding, "Add a primary key or a unique index on the key's columns");
        findings_warning(findings, &finding);
    }
    if (table->traits.has_triggers) {
        error_set(&finding, ERROR_PERMANENT, "table %s has triggers that will fire for relog's changes",
                  label.text);
        error_remedy(&finding, "Make sure that they do not repeat what the source's triggers have done");
        findings_warning(findings, &finding);
    }
}

static bool check_empty(Target *target, TargetTable *table, Error *err)
{
    bool empty = true;
    if (!applier_is_empty(target, table, &empty, err))
        return false;
    if (empty)
        return true;
    error_set(err, ERROR_PERMANENT, "table %s already has rows in the target",
              table_label(table->spec.shape).text);
    return error_remedy(err, "Empty it, overwrite it with `relog refresh`, or set `initial_load: false`");
}

static bool check_by_dialect(Target *target, const TableSpec *spec, const TargetTable *table, bool first_load,
                             Findings *findings, Error *err)
{
    return !target->dialect->check_table ||
           target->dialect->check_table(target, spec, table, first_load, findings, err);
}

static bool check_existing(Target *target, const TableSpec *spec, const StoredTable *stored, bool first_load,
                           Findings *findings, Error *err)
{
    /* The table is still as it was last prepared, and `run` will alter it. */
    if (spec->previous && !table_same_definition(spec->previous, spec->shape))
        return true;
    TableFacts facts;
    TargetTable *table = applier_prepare(target, spec, &facts, err);
    if (!table)
        return false;
    check_columns(target, table, stored, findings);
    check_speed(table, findings);
    bool ok = check_by_dialect(target, spec, table, first_load, findings, err) &&
              (!first_load || spec->mode == WRITE_APPEND || check_empty(target, table, err));
    Error ignored;
    applier_release(target, table, &ignored);
    return ok;
}

static bool check_name_is_free(Map *seen, const Table *shape, const char *name, Error *err)
{
    MapEntry *entry = map_entry(seen, slice_of(name));
    const Table *other = entry->value;
    entry->value = (void *)shape;
    return !other || require_same_name(other, shape, err);
}

void applier_check(Target *target, const TableSpec *specs, const bool *first_load, size_t count,
                   Findings *findings)
{
    Map seen = {0};
    for (size_t i = 0; i < count; i++) {
        const Table *shape = specs[i].shape;
        Arena arena = {0};
        StoredTable stored = {0};
        Error err;
        bool ok = (require_distinct_names(target->dialect, shape, &err) &&
                   target->dialect->describe(target, shape, &arena, &stored, &err)) ||
                  error_context(&err, "table %s", table_label(shape).text);
        ok = ok && check_name_is_free(&seen, shape, stored.name, &err) &&
             (stored.exists ? check_existing(target, &specs[i], &stored, first_load[i], findings, &err)
                            : check_by_dialect(target, &specs[i], NULL, first_load[i], findings, &err));
        arena_free(&arena);
        if (ok)
            continue;
        findings_problem(findings, &err);
        if (err.kind == ERROR_TRANSIENT || err.kind == ERROR_STOPPED)
            break;
    }
    map_free(&seen);
}
