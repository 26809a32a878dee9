/* Between canonical text and SQLite's four kinds of value. */
#include "connectors/sqlite/dialect.h"
#include "model/float_text.h"

#include <float.h>
#include <math.h>

const char *sqlite_type_of(const Column *column)
{
    switch (column->type) {
    case TYPE_INTEGER:
        return column->precision > 64 ? "TEXT" : "INTEGER";
    case TYPE_BOOLEAN:
        return "INTEGER";
    case TYPE_FLOAT:
        return "REAL";
    case TYPE_BYTES:
        return "BLOB";
    default:
        return "TEXT";
    }
}

/* SQLite's own rules, in their order. */
Affinity sqlite_affinity(const char *declared_type)
{
    static const struct {
        const char *part;
        Affinity affinity;
    } rules[] = {{"INT", AFFINITY_NUMERIC}, {"CHAR", AFFINITY_TEXT}, {"CLOB", AFFINITY_TEXT},
                 {"TEXT", AFFINITY_TEXT},   {"BLOB", AFFINITY_NONE}, {"REAL", AFFINITY_REAL},
                 {"FLOA", AFFINITY_REAL},   {"DOUB", AFFINITY_REAL}};
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        if (strcasestr(declared_type, rules[i].part))
            return rules[i].affinity;
    return *declared_type ? AFFINITY_NUMERIC : AFFINITY_NONE;
}

ColumnLimits sqlite_limits(const Column *source, Affinity affinity)
{
    if (affinity == AFFINITY_NONE || affinity == AFFINITY_TEXT)
        return (ColumnLimits){0};
    bool keeps_integers = affinity == AFFINITY_NUMERIC;
    switch (source->type) {
    case TYPE_INTEGER:
        if (keeps_integers && source->precision > 0 && source->precision <= 64)
            return (ColumnLimits){0};
        return (ColumnLimits){.float_bits = 64, .keeps_integers = keeps_integers};
    case TYPE_DECIMAL:
        return (ColumnLimits){.float_bits = 64, .keeps_integers = keeps_integers};
    case TYPE_TEXT:
    case TYPE_JSON:
    case TYPE_OTHER:
        return (ColumnLimits){.reads_numbers = true, .keeps_integers = keeps_integers};
    default:
        return (ColumnLimits){0};
    }
}

/* NaN stays text, because SQLite would make it NULL. */
static bool float_parse(Slice text, double *number)
{
    char copy[64], *end = NULL;
    if (text.size == 0 || text.size >= sizeof copy)
        return false;
    memcpy(copy, text.data, text.size);
    copy[text.size] = '\0';
    *number = strtod(copy, &end);
    return end == copy + text.size && !isnan(*number);
}

static int bind_value(SqliteTarget *target, sqlite3_stmt *statement, int place, ValueType type,
                      Affinity affinity, Slice value)
{
    int64_t integer = 0;
    double real = 0;
    if (type == TYPE_INTEGER && integer_parse(value, &integer))
        return sqlite3_bind_int64(statement, place, integer);
    if (type == TYPE_BOOLEAN && value.size == 1 && (value.data[0] == 't' || value.data[0] == 'f'))
        return sqlite3_bind_int(statement, place, value.data[0] == 't');
    if (type == TYPE_FLOAT && affinity != AFFINITY_TEXT && float_parse(value, &real))
        return sqlite3_bind_double(statement, place, real);
    if (type != TYPE_BYTES)
        return sqlite3_bind_text64(statement, place, value.size ? value.data : "", value.size, SQLITE_STATIC,
                                   SQLITE_UTF8);
    buffer_reset(&target->bytes, 1024 * 1024);
    value_to_bytes(value, &target->bytes);
    return sqlite3_bind_blob64(statement, place, target->bytes.size ? target->bytes.data : "",
                               target->bytes.size, SQLITE_TRANSIENT);
}

bool sqlite_bind_cell(SqliteTarget *target, sqlite3_stmt *statement, int place, ValueType type,
                      Affinity affinity, Cell cell, Error *err)
{
    int code = cell.state == CELL_VALUE
                   ? bind_value(target, statement, place, type, affinity, cell_slice(cell))
                   : sqlite3_bind_null(statement, place);
    return code == SQLITE_OK || sqlite_error(target, err);
}

/* As PostgreSQL prints it: the fewest digits that read back the same, with an exponent from `plain_below`. */
static const char *float_text(Arena *arena, double number, int plain_below)
{
    if (isinf(number))
        return number < 0 ? "-Infinity" : "Infinity";
    FloatDigits shortest = float_digits(number, false);
    int digits = (int)strlen(shortest.digits), exponent = shortest.exponent;
    if (exponent < -4 || exponent >= plain_below)
        return arena_format(arena, "%.*e", digits - 1, number);
    return arena_format(arena, "%.*f", digits - 1 > exponent ? digits - 1 - exponent : 0, number);
}

static const char *number_text(sqlite3_stmt *statement, int place, const Column *column, Arena *arena)
{
    bool is_integer = sqlite3_column_type(statement, place) == SQLITE_INTEGER;
    double real = sqlite3_column_double(statement, place);
    long long integer = sqlite3_column_int64(statement, place);
    if (column->type == TYPE_BOOLEAN && (real == 0 || real == 1))
        return real == 0 ? "f" : "t";
    if (column->type == TYPE_DECIMAL && column->scale > 0 && is_integer)
        return arena_format(arena, "%lld.%0*d", integer, column->scale, 0);
    if (column->type == TYPE_FLOAT)
        return float_text(arena, real, column->precision == 32 ? FLT_DIG : DBL_DIG);
    if (is_integer)
        return sqlite_text(statement, place);
    const char *text = float_text(arena, real, DBL_MAX_10_EXP);
    const char *point = strchr(text, '.');
    int missing = column->type == TYPE_DECIMAL ? column->scale - (point ? (int)strlen(point + 1) : 0) : 0;
    if (missing <= 0 || isinf(real) || strchr(text, 'e'))
        return text;
    return arena_format(arena, "%s%s%0*d", text, point ? "" : ".", missing, 0);
}

Cell sqlite_read_cell(SqliteTarget *target, sqlite3_stmt *statement, int place, const Column *column,
                      Arena *arena)
{
    int kind = sqlite3_column_type(statement, place);
    if (kind == SQLITE_NULL)
        return NULL_CELL;
    if (kind == SQLITE_INTEGER || kind == SQLITE_FLOAT)
        return cell_of(slice_of(number_text(statement, place, column, arena)));
    Slice value = {
        kind == SQLITE_TEXT ? sqlite_text(statement, place) : sqlite3_column_blob(statement, place), 0};
    value.size = (size_t)sqlite3_column_bytes(statement, place);
    if (column->type == TYPE_BOOLEAN && value.size == 1 && (value.data[0] == '0' || value.data[0] == '1'))
        return cell_of(slice_of(value.data[0] == '1' ? "t" : "f"));
    if (column->type != TYPE_BYTES)
        return cell_of(value);
    target->bytes.size = 0;
    value_from_bytes(value, &target->bytes);
    return cell_of(arena_slice(arena, buffer_slice(&target->bytes)));
}
