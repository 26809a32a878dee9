/* Makes rows of the shape from rows of the source. */
#include "mapping/mapper_private.h"

bool row_failed(const Mapper *mapper, const Subject *subject, const char *what, Error *err)
{
    return error_context(err, "table %s, %s %s, %s", mapper->label, operation_name(subject->change->op),
                         subject->row ? key_label(mapper->source, subject->row).text : "of all rows", what);
}

bool refuse_unlogged(const Mapper *mapper, const Subject *subject, size_t column, const char *purpose,
                     Error *err)
{
    error_write(err, ERROR_DATA, "the source did not log the %svalue of column %s",
                subject->row[column].state == CELL_ABSENT && subject->change->op != OP_DELETE ? "unchanged "
                                                                                              : "old ",
                mapper->source->columns.items[column].name);
    advise_whole_rows(mapper->source,
                      mapper->mapping->mode == MODE_AUDIT ? ". Then pass this transaction with `relog skip`"
                                                          : ". Then `relog refresh` this table",
                      err);
    return row_failed(mapper, subject, purpose, err);
}

bool inputs_unchanged(const Subject *subject, const Expression *expression)
{
    const ExpressionFacts *facts = expression_facts(expression);
    if (subject->change->op != OP_UPDATE)
        return false;
    for (size_t i = 0; i < facts->inputs.count; i++) {
        Input input = facts->inputs.items[i];
        if (input.kind != INPUT_VARIABLE && subject->change->after[input.index].state != CELL_ABSENT &&
            !cell_equal(subject->row[input.index], subject->old[input.index]))
            return false;
    }
    return true;
}

/* The making of one row. */
typedef struct {
    Mapper *mapper;
    const Subject *subject;
    Scope scope;
    bool may_leave_absent; /* a value that the update did not change */
    bool is_old_row;
} Projection;

static const char *describe_column(Mapper *mapper, size_t column)
{
    return arena_format(&mapper->values, "target column %s", mapper->shape->columns.items[column].name);
}

static bool compute(const Projection *projection, size_t column, Expression *expression, ValueType type,
                    Cell *cell, Error *err)
{
    Mapper *mapper = projection->mapper;
    const Subject *subject = projection->subject;
    Outcome outcome = expression_value(expression, &projection->scope, type, &mapper->values, cell, err);
    if (outcome == OUTCOME_DONE)
        return true;
    if (outcome == OUTCOME_BAD_VALUE && mapper->plan.null_bad_values &&
        !table_is_key(mapper->shape, column)) {
        *cell = NULL_CELL;
        mapper->bad_values += !projection->is_old_row;
        return true;
    }
    if (outcome != OUTCOME_ABSENT)
        return row_failed(mapper, subject, describe_column(mapper, column), err);
    *cell = ABSENT_CELL;
    if (projection->may_leave_absent && !table_is_key(mapper->shape, column) && is_reproducible(expression) &&
        inputs_unchanged(subject, expression))
        return true;
    return refuse_unlogged(mapper, subject, evaluator_missed(mapper->evaluator).index,
                           describe_column(mapper, column), err);
}

static bool refuse_missing_row(const Projection *projection, const BoundLookup *bound, const Cell *values,
                               Error *err)
{
    const Table *wanted = bound->lookup.wanted;
    error_write(err, ERROR_DATA, "%s has no row %s", table_label(wanted).text,
                key_label(wanted, values).text);
    error_write_remedy(err, "Add the row, or give the lookup `on_missing: set_null`");
    return row_failed(projection->mapper, projection->subject, "`lookup`", err);
}

static bool look_up(const Projection *projection, BoundLookup *bound, Cell *out, Error *err)
{
    Mapper *mapper = projection->mapper;
    const LookupSpec *spec = bound->lookup.spec;
    Cell *values = arena_zero(&mapper->values, spec->match.count, sizeof *values);
    bool has_null = false, has_absent = false, unchanged = true;
    for (size_t i = 0; i < spec->match.count; i++) {
        Expression *match = bound->match[i];
        if (!compute(projection, bound->first_column, match, bound->lookup.wanted->columns.items[i].type,
                     &values[i], err))
            return false;
        has_null = has_null || values[i].state == CELL_NULL;
        has_absent = has_absent || values[i].state == CELL_ABSENT;
        unchanged = unchanged && is_reproducible(match) && inputs_unchanged(projection->subject, match);
    }
    if (has_absent && !unchanged)
        return refuse_unlogged(mapper, projection->subject, evaluator_missed(mapper->evaluator).index,
                               "`lookup`", err);
    const Cell *found = NULL;
    if (!has_null && !has_absent) {
        if (!lookup_find(&bound->lookup, values, clock_steady(), &found, err))
            return row_failed(mapper, projection->subject, "`lookup`", err);
        /* What a deleted row referred to may well have gone with it. */
        if (!found && !spec->null_if_missing && projection->subject->change->op != OP_DELETE)
            return refuse_missing_row(projection, bound, values, err);
    }
    for (size_t i = 0; i < spec->columns.count; i++)
        out[i] = found ? found[i] : has_absent ? ABSENT_CELL : NULL_CELL;
    return true;
}

static bool require_cell(const Projection *projection, size_t column, Cell cell, Error *err)
{
    Mapper *mapper = projection->mapper;
    return cell.state != CELL_ABSENT ||
           refuse_unlogged(mapper, projection->subject, mapper->fills.items[column].index,
                           describe_column(mapper, column), err);
}

static Cell new_value(const Subject *subject, size_t column)
{
    return subject->row && subject->change->op != OP_DELETE ? subject->row[column] : NULL_CELL;
}

static Cell old_value(const Subject *subject, size_t column)
{
    return subject->old ? subject->old[column] : NULL_CELL;
}

static Cell audit_variable(Mapper *mapper, const Subject *subject, Variable variable)
{
    Cell value = variable_value(&subject->variables, variable, &mapper->scratch);
    return value.size ? cell_of(arena_slice(&mapper->values, cell_slice(value))) : NULL_CELL;
}

static bool fill_cell(const Projection *projection, size_t column, Cell *cell, Error *err)
{
    Mapper *mapper = projection->mapper;
    const Subject *subject = projection->subject;
    const Fill *fill = &mapper->fills.items[column];
    switch (fill->kind) {
    case FILL_COPY:
        *cell = new_value(subject, fill->index);
        if (cell->state != CELL_ABSENT)
            return true;
        return (projection->may_leave_absent && !table_is_key(mapper->shape, column)) ||
               require_cell(projection, column, *cell, err);
    case FILL_CONSTANT:
        *cell = fill->constant;
        return true;
    case FILL_EXPRESSION:
        return compute(projection, column, fill->expression, mapper->shape->columns.items[column].type, cell,
                       err);
    case FILL_LOOKUP: {
        BoundLookup *bound = &mapper->lookups.items[fill->index];
        return column != bound->first_column || look_up(projection, bound, cell, err);
    }
    case FILL_VARIABLE:
        *cell = audit_variable(mapper, subject, fill->index);
        return true;
    case FILL_BEFORE:
        *cell = old_value(subject, fill->index);
        return require_cell(projection, column, *cell, err);
    case FILL_CHANGED:
        *cell = cell_of(slice_of(
            cell_equal(old_value(subject, fill->index), new_value(subject, fill->index)) ? "f" : "t"));
        return true;
    default:
        *cell = NULL_CELL;
        return true;
    }
}

bool project_row(Mapper *mapper, const Subject *subject, bool whole, Error *err)
{
    Projection projection = {mapper, subject, scope_of_row(subject), .may_leave_absent = !whole};
    for (size_t i = 0; i < mapper->fills.count; i++)
        if (!fill_cell(&projection, i, &mapper->after[i], err))
            return false;
    return true;
}

/* Only the cells that find the row must be known. The others are there for whoever reads the change. */
bool project_old_row(Mapper *mapper, const Subject *subject, Error *err)
{
    Projection projection = {mapper, subject, scope_of_old_row(subject), .is_old_row = true};
    const Table *shape = mapper->shape;
    for (size_t i = 0; i < mapper->fills.count; i++) {
        const Fill *fill = &mapper->fills.items[i];
        bool is_needed = shape->key.count == 0 || table_is_key(shape, i);
        Cell *cell = &mapper->before[i];
        *cell = fill->kind == FILL_COPY ? subject->old[fill->index] : fill->constant;
        if (fill->kind == FILL_COPY && is_needed && !require_cell(&projection, i, *cell, err))
            return false;
        if (fill->kind != FILL_EXPRESSION || !mapper->plan.reproducible[i])
            continue;
        ValueType type = shape->columns.items[i].type;
        Error ignored;
        if (is_needed && !compute(&projection, i, fill->expression, type, cell, err))
            return false;
        if (!is_needed && expression_value(fill->expression, &projection.scope, type, &mapper->values, cell,
                                           &ignored) != OUTCOME_DONE)
            *cell = ABSENT_CELL;
    }
    return true;
}

/* The row keeps its values, except for those that describe its last change. */
bool project_tombstone(Mapper *mapper, const Subject *subject, Error *err)
{
    Projection projection = {mapper, subject, scope_of_old_row(subject), .may_leave_absent = false};
    const Transaction *transaction = subject->variables.origin->transaction;
    if (!project_old_row(mapper, subject, err))
        return false;
    for (size_t i = 0; i < mapper->fills.count; i++) {
        const Fill *fill = &mapper->fills.items[i];
        mapper->after[i] = table_is_key(mapper->shape, i) ? mapper->before[i] : fill->constant;
        if (fill->kind == FILL_EXPRESSION && !mapper->plan.reproducible[i] &&
            !fill_cell(&projection, i, &mapper->after[i], err))
            return false;
    }
    mapper->after[mapper->plan.deleted_column] =
        mapper_deleted_value(mapper, transaction ? transaction->commit_time : clock_now());
    return true;
}
