#include "mapping/predicate.h"

#include "mapping/expression/expression.h"

struct Predicate {
    const Table *table; /* retained by the evaluator */
    Evaluator *evaluator;
    Expression *condition;
    const char *text;
    ChangeOrigin origin;
    Variables variables;
    Arena arena;
};

static Slice keep(Predicate *predicate, const char *text)
{
    return slice_of(arena_string(&predicate->arena, text ? text : ""));
}

Predicate *predicate_new(const Table *table, const char *text, PredicateContext context, Error *err)
{
    Predicate *predicate = NEW(Predicate);
    predicate->table = table;
    predicate->text = keep(predicate, text).data;
    predicate->origin.site = keep(predicate, context.site);
    predicate->variables = (Variables){OP_LOAD, &predicate->origin, keep(predicate, context.table)};
    predicate->evaluator =
        evaluator_new(table, context.hash_secret ? keep(predicate, context.hash_secret).data : NULL);
    predicate->condition = condition_compile(predicate->evaluator, text, err);
    if (predicate->condition && !expression_facts(predicate->condition)->reads_change)
        return predicate;
    if (predicate->condition) {
        error_write(err, ERROR_USAGE, "it judges a row, which has no old values and belongs to no change");
        error_write_remedy(err, "Use only columns, @site and @table");
    }
    error_write_context(err, "table %s, `%.200s`", table_label(table).text, text);
    predicate_free(predicate);
    return NULL;
}

void predicate_free(Predicate *predicate)
{
    if (!predicate)
        return;
    evaluator_free(predicate->evaluator);
    arena_free(&predicate->arena);
    free(predicate);
}

bool predicate_reads(const Predicate *predicate, size_t column)
{
    const ExpressionFacts *facts = expression_facts(predicate->condition);
    for (size_t i = 0; i < facts->inputs.count; i++)
        if (facts->inputs.items[i].kind == INPUT_COLUMN && facts->inputs.items[i].index == column)
            return true;
    return false;
}

bool predicate_matches(void *context, const Cell *row, bool *matches, Error *err)
{
    Predicate *predicate = context;
    const Table *table = predicate->table;
    Outcome outcome =
        condition_holds(predicate->condition, &(Scope){row, NULL, &predicate->variables}, matches, err);
    if (outcome == OUTCOME_DONE)
        return true;
    if (outcome == OUTCOME_ABSENT)
        error_write(err, ERROR_DATA, "the source did not log column %s",
                    table->columns.items[evaluator_missed(predicate->evaluator).index].name);
    return error_context(err, "table %s, row %s, `%.200s`", table_label(table).text,
                         key_label(table, row).text, predicate->text);
}
