/* Reads a TABLE_MAP event with full metadata. */
#include "connectors/mysql/source/layout.h"
#include "connectors/mysql/source/wire.h"

#include <strings.h>

enum {
    FIELD_SIGNS = 1,
    FIELD_USUAL_COLLATION,
    FIELD_COLLATIONS,
    FIELD_NAMES,
    FIELD_SET_LABELS,
    FIELD_ENUM_LABELS,
    FIELD_GEOMETRY,
    FIELD_KEY,
    FIELD_KEY_WITH_PREFIXES,
    FIELD_USUAL_LABEL_COLLATION,
    FIELD_LABEL_COLLATIONS,
    FIELD_END,
};

typedef struct {
    MyLayout *layout;
    bool mariadb;
    Collations *collations;
    Decoder fields[FIELD_END];
} Reader;

static bool has_labels(int type)
{
    return type == MYSQL_TYPE_ENUM || type == MYSQL_TYPE_SET;
}

/* A CHAR's length has two more bits, which are kept in its type's. */
static bool read_string_metadata(LayoutColumn *column, Decoder *in)
{
    unsigned type = (unsigned)take_little(in, 1);
    column->size = (uint32_t)take_little(in, 1) | ((type & 0x30) ^ 0x30) << 4;
    column->type = (int)(type | 0x30);
    return column->type == MYSQL_TYPE_STRING || has_labels(column->type);
}

static bool read_metadata(LayoutColumn *column, Decoder *in)
{
    switch (column->type) {
    case MYSQL_TYPE_TINY:
    case MYSQL_TYPE_SHORT:
    case MYSQL_TYPE_INT24:
    case MYSQL_TYPE_LONG:
    case MYSQL_TYPE_LONGLONG:
    case MYSQL_TYPE_YEAR:
    case MYSQL_TYPE_DATE:
        return true;
    case MYSQL_TYPE_FLOAT:
    case MYSQL_TYPE_DOUBLE:
    case MYSQL_TYPE_BLOB:
    case MYSQL_TYPE_GEOMETRY:
    case MY_TYPE_JSON:
        column->size = (uint32_t)take_little(in, 1);
        return true;
    case MY_TYPE_TIME2:
    case MY_TYPE_DATETIME2:
    case MY_TYPE_TIMESTAMP2:
        column->scale = (uint32_t)take_little(in, 1);
        return true;
    case MYSQL_TYPE_VARCHAR:
        column->size = (uint32_t)take_little(in, 2);
        return true;
    case MYSQL_TYPE_BIT:
        column->size = (uint32_t)take_little(in, 1);
        column->size += 8 * (uint32_t)take_little(in, 1);
        return true;
    case MYSQL_TYPE_NEWDECIMAL:
        column->digits = (uint32_t)take_little(in, 1);
        column->scale = (uint32_t)take_little(in, 1);
        return true;
    case MYSQL_TYPE_STRING:
        return read_string_metadata(column, in);
    default:
        return false;
    }
}

static bool has_sign(int type)
{
    return type == MYSQL_TYPE_TINY || type == MYSQL_TYPE_SHORT || type == MYSQL_TYPE_INT24 ||
           type == MYSQL_TYPE_LONG || type == MYSQL_TYPE_LONGLONG || type == MYSQL_TYPE_YEAR ||
           type == MYSQL_TYPE_FLOAT || type == MYSQL_TYPE_DOUBLE || type == MYSQL_TYPE_NEWDECIMAL;
}

static bool has_collation(const Reader *self, int type)
{
    return type == MYSQL_TYPE_STRING || type == MYSQL_TYPE_VARCHAR || type == MYSQL_TYPE_BLOB ||
           (type == MYSQL_TYPE_GEOMETRY && self->mariadb);
}

/* They come as a list, or as the usual one and the exceptions. `place` counts the columns of that kind. */
static uint64_t collation_id(Decoder *list, Decoder usual, uint64_t place)
{
    if (decoder_left(list))
        return take_packed(list);
    uint64_t id = take_packed(&usual);
    while (decoder_left(&usual)) {
        uint64_t exception = take_packed(&usual), its_id = take_packed(&usual);
        id = exception == place ? its_id : id;
    }
    return id;
}

static void read_labels(Reader *self, LayoutColumn *column)
{
    Decoder *in = &self->fields[column->type == MYSQL_TYPE_ENUM ? FIELD_ENUM_LABELS : FIELD_SET_LABELS];
    Arena *arena = &self->layout->arena;
    uint64_t count = take_packed(in);
    column->label_count = count <= decoder_left(in) ? count : 0;
    column->labels = arena_zero(arena, column->label_count, sizeof *column->labels);
    Buffer text = {0};
    for (size_t i = 0; i < column->label_count; i++) {
        Slice label = take_counted(in);
        text.size = 0;
        if (column->collation->charset && charset_add_utf8(column->collation->charset, label, &text))
            label = buffer_slice(&text);
        column->labels[i] = arena_slice(arena, label);
    }
    buffer_free(&text);
}

static bool repeats_a_name(const MyLayout *layout, size_t column)
{
    for (size_t i = 0; i < column; i++)
        if (strcasecmp(layout->columns[i].name, layout->columns[column].name) == 0)
            return true;
    return false;
}

static bool read_details(Reader *self, Error *err)
{
    Decoder *fields = self->fields;
    Slice signs = take_rest(&fields[FIELD_SIGNS]);
    size_t numbers = 0, strings = 0, labelled = 0;
    for (size_t i = 0; i < self->layout->column_count; i++) {
        LayoutColumn *column = &self->layout->columns[i];
        column->name = arena_text(&self->layout->arena, take_counted(&fields[FIELD_NAMES]));
        if (repeats_a_name(self->layout, i))
            return error_set(err, ERROR_PERMANENT, "the description of %s.%s has column %s twice",
                             self->layout->schema, self->layout->name, column->name);
        column->hidden = self->mariadb && column->type == MYSQL_TYPE_LONGLONG &&
                         text_starts_with(column->name, "DB_ROW_HASH_");
        if (has_sign(column->type))
            column->is_unsigned = bit_is_set(signs, numbers++ ^ 7);
        if (column->type == MYSQL_TYPE_GEOMETRY)
            column->geometry = (uint32_t)take_packed(&fields[FIELD_GEOMETRY]);
        if (!has_labels(column->type) && !has_collation(self, column->type))
            continue;
        uint64_t id = has_labels(column->type)
                          ? collation_id(&fields[FIELD_LABEL_COLLATIONS], fields[FIELD_USUAL_LABEL_COLLATION],
                                         labelled++)
                          : collation_id(&fields[FIELD_COLLATIONS], fields[FIELD_USUAL_COLLATION], strings++);
        if (!(column->collation = collation_of_id(self->collations, id, err)))
            return error_context(err, "column %s", column->name);
        if (has_labels(column->type))
            read_labels(self, column);
    }
    return true;
}

static void read_key(Reader *self)
{
    MyLayout *layout = self->layout;
    bool with_prefixes = decoder_left(&self->fields[FIELD_KEY_WITH_PREFIXES]) > 0;
    Decoder *in = &self->fields[with_prefixes ? FIELD_KEY_WITH_PREFIXES : FIELD_KEY];
    layout->key = arena_zero(&layout->arena, decoder_left(in), sizeof *layout->key);
    while (decoder_left(in)) {
        uint64_t column = take_packed(in);
        if (with_prefixes)
            take_packed(in);
        if (column < layout->column_count)
            layout->key[layout->key_count++] = (uint32_t)column;
    }
}

static const char *take_name(Decoder *in, Arena *arena)
{
    const char *name = arena_text(arena, take_counted(in));
    decode_raw(in, 1);
    return name;
}

bool layout_from_binlog(Slice body, bool mariadb, Collations *collations, MyLayout *layout, Error *err)
{
    Reader self = {layout, mariadb, collations, {{0}}};
    Decoder in = decoder_of(body);
    layout->schema = take_name(&in, &layout->arena);
    layout->name = take_name(&in, &layout->arena);
    Slice types = take_counted(&in);
    Decoder metadata = decoder_of(take_counted(&in));
    Slice nullable = take_bits(&in, types.size);
    for (size_t field = 0; field < FIELD_END; field++)
        self.fields[field] = decoder_of((Slice){0});
    while (decoder_left(&in)) {
        uint64_t field = take_little(&in, 1);
        self.fields[field < FIELD_END ? field : 0] = decoder_of(take_counted(&in));
    }
    if (in.failed)
        return error_set(err, ERROR_PERMANENT, "the description of a table is cut short");
    if (!decoder_left(&self.fields[FIELD_NAMES]))
        return error_set(err, ERROR_GAP, "a change of %s.%s was logged without binlog_row_metadata = FULL",
                         layout->schema, layout->name);
    layout->column_count = types.size;
    layout->columns = arena_zero(&layout->arena, types.size, sizeof *layout->columns);
    for (size_t i = 0; i < types.size; i++) {
        layout->columns[i] =
            (LayoutColumn){.type = (unsigned char)types.data[i], .nullable = bit_is_set(nullable, i)};
        if (!read_metadata(&layout->columns[i], &metadata)) {
            layout->unsupported =
                arena_format(&layout->arena, "its column %zu has a type that relog cannot read", i + 1);
            return true;
        }
    }
    read_key(&self);
    return read_details(&self, err);
}
