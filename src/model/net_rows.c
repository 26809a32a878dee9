#include "model/net_rows.h"

typedef enum { PRESENT_KEY, SNAPSHOT_KEY } KeyKind;

struct NetRow {
    Cell *cells; /* absent where no change has set them; NULL once deleted, or taken */
    NetRow *alike[2];
};

static MapEntry *list_of(NetRows *net, KeyKind kind, const Table *table, const Cell *row, bool create)
{
    Map *map = kind == PRESENT_KEY ? &net->by_present_key : &net->by_snapshot_key;
    if (!create && !map->entries.count)
        return NULL;
    net->key.size = 0;
    key_encode(table, row, &net->key);
    Slice key = buffer_slice(&net->key);
    return create || map_get(map, key) ? map_entry(map, key) : NULL;
}

static void file_under(NetRows *net, KeyKind kind, const Table *table, const Cell *row, NetRow *changed)
{
    MapEntry *list = list_of(net, kind, table, row, true);
    changed->alike[kind] = list->value;
    list->value = changed;
}

static NetRow *take_from(NetRows *net, KeyKind kind, const Table *table, const Cell *row)
{
    MapEntry *list = list_of(net, kind, table, row, false);
    NetRow *changed = list ? list->value : NULL;
    if (changed)
        list->value = changed->alike[kind];
    return changed;
}

static NetRow *new_row(NetRows *net, size_t width)
{
    NetRow *changed = arena_zero(&net->arena, 1, sizeof *changed);
    changed->cells = arena_zero(&net->arena, width + 1, sizeof(Cell));
    for (size_t i = 0; i < width; i++)
        changed->cells[i] = ABSENT_CELL;
    ARRAY_PUSH(net->rows, changed);
    return changed;
}

void net_rows_add(NetRows *net, const Change *change)
{
    const Table *table = change->table;
    size_t width = table->columns.count;
    if (change->op == OP_TRUNCATE) {
        net_rows_free(net);
        net->truncated = true;
        return;
    }
    bool existed = change->op != OP_INSERT;
    NetRow *changed = existed ? take_from(net, PRESENT_KEY, table, change_old_row(change)) : NULL;
    if (!changed) {
        changed = new_row(net, width);
        if (existed)
            file_under(net, SNAPSHOT_KEY, table, change_old_row(change), changed);
    }
    if (change->op == OP_DELETE) {
        changed->cells = NULL;
        return;
    }
    for (size_t i = 0; i < width; i++)
        if (change->after[i].state != CELL_ABSENT && !cell_equal(changed->cells[i], change->after[i]))
            changed->cells[i] = *cells_copy(&net->arena, &change->after[i], 1);
    file_under(net, PRESENT_KEY, table, changed->cells, changed);
}

const Cell *net_rows_update(NetRows *net, const Table *table, const Cell *row)
{
    if (net->truncated)
        return NULL;
    NetRow *changed = take_from(net, SNAPSHOT_KEY, table, row);
    if (!changed)
        return row;
    Cell *cells = changed->cells;
    changed->cells = NULL;
    for (size_t i = 0; cells && i < table->columns.count; i++)
        if (cells[i].state == CELL_ABSENT)
            cells[i] = row[i];
    return cells;
}

const Cell *net_rows_next_new(NetRows *net)
{
    const Cell *cells = NULL;
    while (!cells && net->rows_taken < net->rows.count)
        cells = net->rows.items[net->rows_taken++]->cells;
    return cells;
}

size_t net_rows_memory(const NetRows *net)
{
    return net->arena.used + map_memory(&net->by_present_key) + map_memory(&net->by_snapshot_key);
}

void net_rows_free(NetRows *net)
{
    arena_free(&net->arena);
    buffer_free(&net->key);
    map_free(&net->by_present_key);
    map_free(&net->by_snapshot_key);
    ARRAY_FREE(net->rows);
    *net = (NetRows){0};
}
