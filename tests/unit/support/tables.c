#include "tables.h"

static ValueType type_named(const char *name)
{
    for (ValueType type = TYPE_OTHER; type <= TYPE_JSON; type++)
        if (text_equal(value_type_name(type), name))
            return type;
    abort();
}

Table *test_table(uint32_t id, const char *name, const char *columns)
{
    Table *table = table_new();
    table->id = id;
    table->schema = "public";
    table->name = arena_string(&table->arena, name);
    table->engine = "test";
    for (char *rest = arena_string(&table->arena, columns); rest;) {
        char *type = strsep(&rest, ",");
        bool is_key = *type == '*';
        Column column = column_blank();
        column.id = (uint32_t)table->columns.count + 1;
        column.name = strsep(&type, ":") + is_key;
        column.native_type = type ? type : "text";
        column.type = type_named(column.native_type);
        column.not_null = column.old_value_logged = is_key;
        if (is_key)
            ARRAY_PUSH(table->key, (uint32_t)table->columns.count);
        ARRAY_PUSH(table->columns, column);
    }
    return table;
}

Cell test_cell(const char *text)
{
    return text ? cell_of(slice_of(text)) : NULL_CELL;
}
