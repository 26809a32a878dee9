/* Adds to the shape the columns of `constants`, `add` and `lookup`. */
#include "mapping/mapper_private.h"

static Column added_column(const char *name, ValueType type)
{
    Column column = column_blank();
    column.id = added_column_id(name);
    column.name = name;
    column.type = type;
    column.precision = type == TYPE_INTEGER || type == TYPE_FLOAT ? 64 : -1;
    return column;
}

static Column added_column_like(const char *name, const Column *model, bool keep_native_type)
{
    Column column = added_column(name, model->type);
    column.native_type = keep_native_type ? model->native_type : "";
    column.precision = model->precision;
    column.scale = model->scale;
    return column;
}

static bool add_constant(Mapper *mapper, const Assignment *constant, Error *err)
{
    Column column = added_column(constant->name, constant->type);
    column.fill = cell_of(slice_of(constant->text));
    column.old_value_logged = true;
    return shape_add(mapper, column, (Fill){.kind = FILL_CONSTANT, .constant = column.fill}, constant->at,
                     err);
}

static bool add_expression(Mapper *mapper, const Assignment *added, Error *err)
{
    Expression *expression = expression_compile(mapper->evaluator, added->text, err);
    if (!expression)
        return bind_failed(mapper, added->at, arena_format(&mapper->arena, "column %s", added->name), err);
    const ExpressionFacts *facts = expression_facts(expression);
    Column column =
        added_column(added->name, added->has_type ? added->type : expression_guess_type(expression));
    if (facts->is_plain && !added->has_type) {
        Input input = facts->inputs.items[0];
        column = input.kind == INPUT_VARIABLE
                     ? added_column(added->name, variable_type(input.index))
                     : added_column_like(added->name, &mapper->source->columns.items[input.index], true);
    }
    return shape_add(mapper, column, (Fill){.kind = FILL_EXPRESSION, .expression = expression}, added->at,
                     err);
}

static bool want_column(Table *wanted, const Table *other, const char *name, const Setting *at, Error *err)
{
    int index = find_named_column(other, name);
    if (index < 0)
        return no_such_column(other, name, at, err);
    ARRAY_PUSH(wanted->columns, column_copy(wanted, &other->columns.items[index]));
    return true;
}

static bool bind_lookup(Mapper *mapper, const LookupSpec *spec, const LookupReader *reader,
                        const Table *other, Error *err)
{
    Table *wanted = table_copy(other);
    wanted->columns.count = wanted->computed.count = wanted->key.count = 0;
    Expression **match = arena_zero(&mapper->arena, spec->match.count, sizeof *match);
    Fill fill = {.kind = FILL_LOOKUP, .index = (uint32_t)mapper->lookups.count};
    ARRAY_PUSH(
        mapper->lookups,
        (BoundLookup){{.spec = spec, .reader = *reader, .wanted = wanted}, match, mapper->fills.count});
    for (uint32_t i = 0; i < spec->match.count; i++) {
        const Assignment *item = &spec->match.items[i];
        if (!want_column(wanted, other, item->name, item->at, err))
            return false;
        ARRAY_PUSH(wanted->key, i);
        match[i] = expression_compile(mapper->evaluator, item->text, err);
        if (!match[i])
            return bind_failed(mapper, item->at, "`match`", err);
    }
    for (size_t i = 0; i < spec->columns.count; i++) {
        const Assignment *item = &spec->columns.items[i];
        if (!want_column(wanted, other, item->text, item->at, err))
            return false;
        /* A native type would need that table's engine, and its own enums and domains. */
        Column column =
            added_column_like(item->name, &wanted->columns.items[wanted->columns.count - 1], false);
        if (!shape_add(mapper, column, fill, item->at, err))
            return false;
    }
    return true;
}

static bool add_lookup(Mapper *mapper, const LookupSpec *spec, const LookupReader *reader, Error *err)
{
    if (!reader)
        return setting_error(spec->at, err, "there is no connection to look up %s with", spec->table.text);
    const Table *other = reader->describe(reader->context, spec, err);
    if (!other)
        return bind_failed(mapper, spec->at, "`lookup`", err);
    bool ok = bind_lookup(mapper, spec, reader, other, err);
    table_release(other);
    return ok;
}

bool shape_add_computed(Mapper *mapper, const LookupReader *lookups, Error *err)
{
    const Mapping *mapping = mapper->mapping;
    bool ok = true;
    for (size_t i = 0; ok && i < mapping->constants.count; i++)
        ok = add_constant(mapper, &mapping->constants.items[i], err);
    for (size_t i = 0; ok && i < mapping->add.count; i++)
        ok = add_expression(mapper, &mapping->add.items[i], err);
    for (size_t i = 0; ok && i < mapping->lookup_count; i++)
        ok = add_lookup(mapper, &mapping->lookups[i], lookups, err);
    return ok;
}
