#include "model/value.h"

const char *value_type_name(ValueType type)
{
    static const char *const names[] = {"other",       "integer",  "decimal", "float", "boolean",
                                        "text",        "bytes",    "date",    "time",  "timestamp",
                                        "timestamptz", "interval", "uuid",    "json"};
    return names[type];
}

static int hex_digit(char digit)
{
    return (digit & 15) + (digit > '9' ? 9 : 0);
}

void value_to_bytes(Slice canonical, Buffer *out)
{
    char *at = buffer_reserve(out, canonical.size / 2);
    for (size_t i = 2; i + 1 < canonical.size; i += 2, out->size++)
        *at++ = (char)(hex_digit(canonical.data[i]) << 4 | hex_digit(canonical.data[i + 1]));
}

void value_from_bytes(Slice bytes, Buffer *out)
{
    buffer_add_text(out, "\\x");
    char *at = buffer_reserve(out, 2 * bytes.size);
    for (size_t i = 0; i < bytes.size; i++) {
        *at++ = "0123456789abcdef"[(unsigned char)bytes.data[i] >> 4];
        *at++ = "0123456789abcdef"[bytes.data[i] & 15];
    }
    out->size += 2 * bytes.size;
}

Cell *cells_copy(Arena *arena, const Cell *cells, size_t count)
{
    size_t size = count * sizeof(Cell);
    for (size_t i = 0; i < count; i++)
        size += cells[i].size;
    Cell *copy = arena_alloc(arena, size);
    char *bytes = (char *)(copy + count);
    for (size_t i = 0; i < count; i++) {
        copy[i] = (Cell){bytes, cells[i].size, cells[i].state};
        if (cells[i].size)
            memcpy(bytes, cells[i].data, cells[i].size);
        bytes += cells[i].size;
    }
    return copy;
}

bool cells_complete(const Cell *cells, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (cells[i].state == CELL_ABSENT)
            return false;
    return true;
}
