#include "model/change.h"

#include <stdio.h>

const char *operation_name(Operation op)
{
    static const char *const names[] = {"insert", "update", "delete", "truncate", "load"};
    return names[op];
}

bool change_moves_key(const Change *change)
{
    if (change->op != OP_UPDATE || !change->before)
        return false;
    for (size_t i = 0; i < change->table->key.count; i++) {
        uint32_t column = change->table->key.items[i];
        if (!cell_equal(change->before[column], change->after[column]))
            return true;
    }
    return false;
}

static size_t key_width(const Table *table)
{
    return table->key.count ? table->key.count : table->columns.count;
}

static size_t key_column(const Table *table, size_t part)
{
    return table->key.count ? table->key.items[part] : part;
}

void key_encode(const Table *table, const Cell *row, Buffer *out)
{
    for (size_t i = 0; i < key_width(table); i++)
        encode_cell(out, row[key_column(table, i)]);
}

bool key_decode(const Table *table, Slice key, Cell *row)
{
    for (size_t i = 0; i < table->columns.count; i++)
        row[i] = ABSENT_CELL;
    Decoder in = decoder_of(key);
    for (size_t i = 0; i < key_width(table); i++)
        row[key_column(table, i)] = decode_cell(&in);
    return !in.failed && decoder_left(&in) == 0;
}

/* Cuts between characters. */
static void add_shortened(Buffer *out, Slice text, size_t most)
{
    size_t size = text.size;
    if (size > most)
        for (size = most; size > 0 && (text.data[size] & 0xc0) == 0x80;)
            size--;
    buffer_format(out, "%.*s%s", SLICE_ARG(((Slice){text.data, size})), size < text.size ? "..." : "");
}

KeyLabel key_label(const Table *table, const Cell *row)
{
    enum { LONGEST_VALUE = 60 };
    Buffer parts = {0}, shortened = {0};
    for (size_t i = 0; i < key_width(table); i++) {
        Cell cell = row[key_column(table, i)];
        buffer_format(&parts, "%s%s=", i ? ", " : "", table->columns.items[key_column(table, i)].name);
        if (cell.state == CELL_VALUE)
            add_shortened(&parts, cell_slice(cell), LONGEST_VALUE);
        else
            buffer_add_text(&parts, cell.state == CELL_NULL ? "NULL" : "?");
    }
    KeyLabel label;
    add_shortened(&shortened, buffer_slice(&parts), sizeof label.text - sizeof "(...)");
    snprintf(label.text, sizeof label.text, "(%s)", buffer_string(&shortened));
    buffer_free(&parts);
    buffer_free(&shortened);
    return label;
}
