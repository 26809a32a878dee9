#include "mapped.h"

#include "base/setting_yaml.h"

static Arena arena;
static ARRAY(Mapper *) mappers;
static ARRAY(Table *) tables;

int mapped_teardown(void **state)
{
    (void)state;
    for (size_t i = 0; i < mappers.count; i++)
        mapper_free(mappers.items[i]);
    for (size_t i = 0; i < tables.count; i++)
        table_release(tables.items[i]);
    ARRAY_FREE(mappers);
    ARRAY_FREE(tables);
    arena_free(&arena);
    arena = (Arena){0};
    return 0;
}

static const char *keep(Buffer *text)
{
    const char *kept = arena_text(&arena, buffer_slice(text));
    buffer_free(text);
    return kept;
}

Table *orders_table(const char *columns, bool whole_rows)
{
    Table *table = test_table(1, "orders", columns);
    table->engine = "postgres";
    for (size_t i = 0; whole_rows && i < table->columns.count; i++)
        table->columns.items[i].old_value_logged = true;
    ARRAY_PUSH(tables, table);
    return table;
}

const Mappings *try_mappings(const char *subscription_yaml, Error *err)
{
    Mappings *mappings = arena_zero(&arena, 1, sizeof *mappings);
    const Setting *subscription = setting_parse(&arena, "relog.yaml", slice_of(subscription_yaml), err);
    return subscription && mappings_from_setting(&arena, subscription, mappings, err) ? mappings : NULL;
}

const Mapping *try_mapping(const char *keys, Error *err)
{
    const Mappings *mappings = try_mappings(
        arena_format(&arena, "hash_secret: 0123456789abcdef\nmappings:\n- {table: orders, %s}", keys), err);
    return mappings ? mappings->items : NULL;
}

Mapper *try_mapper(const Table *table, const char *keys, const LookupReader *lookups, Error *err)
{
    const Mapping *mapping = try_mapping(keys, err);
    Mapper *mapper = mapping ? mapper_new(mapping, table, lookups, err) : NULL;
    ARRAY_PUSH(mappers, mapper);
    return mapper;
}

Mapper *mapper_of(const Table *table, const char *keys)
{
    Mapper *mapper = NULL;
    assert_succeeds(mapper = try_mapper(table, keys, NULL, &err));
    return mapper;
}

const Cell *row_of(const char *text)
{
    if (!text)
        return NULL;
    Cell *row = arena_zero(&arena, strlen(text) + 1, sizeof *row), *cell = row;
    for (char *rest = arena_string(&arena, text); rest; cell++) {
        const char *part = strsep(&rest, "|");
        *cell = text_equal(part, "?") ? ABSENT_CELL : test_cell(text_equal(part, "~") ? NULL : part);
    }
    return row;
}

static void add_row(Buffer *text, const char *lead, const Cell *row, size_t width)
{
    for (size_t i = 0; row && i < width; i++) {
        buffer_add_text(text, i ? "|" : lead);
        if (row[i].state == CELL_VALUE)
            buffer_add(text, row[i].data, row[i].size);
        else
            buffer_add_byte(text, row[i].state == CELL_NULL ? '~' : '?');
    }
}

const char *try_map(Mapper *mapper, Operation op, const char *before, const char *after, Error *err)
{
    Transaction transaction = {.txid = slice_of("42"),
                               .commit_time = 1767607200 * SECOND + 500 * MILLISECOND,
                               .user = slice_of("ann")};
    ChangeOrigin origin = {&transaction, {0}, slice_of("shop")};
    const Change *mapped = NULL;
    if (!mapper_apply(mapper, &(Change){op, NULL, row_of(before), row_of(after)}, &origin, &mapped, err))
        return NULL;
    if (!mapped)
        return "nothing";
    Buffer text = {0};
    buffer_add_text(&text, operation_name(mapped->op));
    add_row(&text, " ", mapped->before, mapped->table->columns.count);
    add_row(&text, mapped->before ? " > " : " ", mapped->after, mapped->table->columns.count);
    return keep(&text);
}

const char *map(Mapper *mapper, Operation op, const char *before, const char *after)
{
    const char *text = NULL;
    assert_succeeds(text = try_map(mapper, op, before, after, &err));
    return text;
}

const char *shape_text(const Mapper *mapper)
{
    const Table *shape = mapper_plan(mapper)->shape;
    Buffer text = {0};
    buffer_add_text(&text, table_label(shape).text);
    for (size_t i = 0; i < shape->columns.count; i++)
        buffer_format(&text, "%c%s%s:%s", i ? ',' : '(', table_is_key(shape, i) ? "*" : "",
                      shape->columns.items[i].name, value_type_name(shape->columns.items[i].type));
    buffer_add_byte(&text, ')');
    return keep(&text);
}

const char *findings_text(const Mapper *mapper)
{
    Findings findings = {0};
    Buffer text = {0};
    mapper_check(mapper, &findings);
    for (size_t i = 0; i < findings.count; i++)
        buffer_format(&text, "%s: %s. %s\n", findings.items[i].is_problem ? "problem" : "warning",
                      findings.items[i].detail.message, findings.items[i].detail.remedy);
    ARRAY_FREE(findings);
    return keep(&text);
}
