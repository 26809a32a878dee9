#include "mapping/expression/convert.h"

#include "mapping/expression/number.h"
#include "model/moment.h"

#include <ctype.h>

static bool convert_integer(Slice text, Buffer *out)
{
    Decimal decimal;
    if (!decimal_parse(text, &decimal) || decimal.kind == DECIMAL_MINUS_INFINITY ||
        decimal.kind > DECIMAL_POSITIVE || decimal.exponent < (int64_t)decimal.digit_count)
        return false;
    decimal_format(&decimal, out);
    return true;
}

static bool convert_decimal(Slice text, Buffer *out)
{
    Decimal decimal;
    if (!decimal_parse(text, &decimal))
        return false;
    size_t start = out->size;
    decimal_format(&decimal, out);

    /* 19.90 keeps its scale. */
    const char *point = memchr(text.data, '.', text.size);
    if (!point || memchr(text.data, 'e', text.size) || memchr(text.data, 'E', text.size))
        return true;
    size_t scale = text.size - (size_t)(point - text.data) - 1;
    if (scale > 0 && !memchr(out->data + start, '.', out->size - start))
        buffer_add_byte(out, '.');
    int64_t written = (int64_t)decimal.digit_count - decimal.exponent;
    for (size_t i = written > 0 ? (size_t)written : 0; i < scale; i++)
        buffer_add_byte(out, '0');
    return true;
}

static bool convert_float(Slice text, Buffer *out)
{
    double number;
    if (!double_parse(text, &number))
        return false;
    double_format(number, false, out);
    return true;
}

static bool convert_boolean(Slice text, Buffer *out)
{
    bool value;
    if (!boolean_parse(text, &value))
        return false;
    buffer_add_byte(out, value ? 't' : 'f');
    return true;
}

static void add_lower_case(Slice text, Buffer *out)
{
    for (size_t i = 0; i < text.size; i++)
        buffer_add_byte(out, (char)tolower((unsigned char)text.data[i]));
}

/* Its digits stay as they are written, and no zone shifts them. */
static void add_zero_date(Slice text, ValueType type, Buffer *out)
{
    size_t date = 0;
    while (date < text.size && (is_digit(text.data[date]) || text.data[date] == '-'))
        date++;
    buffer_add(out, text.data, date);
    if (type == TYPE_DATE)
        return;
    size_t end = date + 1;
    while (end < text.size && (is_digit(text.data[end]) || text.data[end] == ':' || text.data[end] == '.'))
        end++;
    Slice time = end > date + 1 ? (Slice){text.data + date + 1, end - date - 1} : slice_of("00:00:00");
    buffer_format(out, " %.*s%s", SLICE_ARG(time), type == TYPE_TIMESTAMPTZ ? "+00" : "");
}

static bool convert_moment(Slice text, ValueType type, Buffer *out)
{
    Moment moment;
    if (!moment_parse(text, &moment) ||
        moment.kind == (type == TYPE_TIME ? MOMENT_SPECIAL : MOMENT_TIME_OF_DAY))
        return false;
    if (moment.kind == MOMENT_SPECIAL && is_digit(*text.data))
        add_zero_date(text, type, out);
    else if (moment.kind == MOMENT_SPECIAL)
        add_lower_case(text, out);
    else
        moment_format(moment, type, out);
    return true;
}

static bool convert_uuid(Slice text, Buffer *out)
{
    static const char form[] = "00000000-0000-0000-0000-000000000000";
    if (text.size != strlen(form))
        return false;
    for (size_t i = 0; i < text.size; i++)
        if (form[i] == '-' ? text.data[i] != '-' : !isxdigit((unsigned char)text.data[i]))
            return false;
    add_lower_case(text, out);
    return true;
}

bool convert_text(Slice text, ValueType type, Buffer *out)
{
    switch (type) {
    case TYPE_INTEGER:
        return convert_integer(text, out);
    case TYPE_DECIMAL:
        return convert_decimal(text, out);
    case TYPE_FLOAT:
        return convert_float(text, out);
    case TYPE_BOOLEAN:
        return convert_boolean(text, out);
    case TYPE_DATE:
    case TYPE_TIME:
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMPTZ:
        return convert_moment(text, type, out);
    case TYPE_UUID:
        return convert_uuid(text, out);
    case TYPE_BYTES:
        value_from_bytes(text, out);
        return true;
    default:
        buffer_add(out, text.data, text.size);
        return true;
    }
}
