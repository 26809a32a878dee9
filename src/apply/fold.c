#include "apply/fold.h"

#include "apply/step.h"

/* In the order of writing. */
typedef enum {
    NET_NOTHING,
    NET_DELETE_PRESENT,
    NET_DELETE_ANY,
    NET_VERIFY_ABSENT, /* inserted and deleted again, which is only right if the target lacks the key */
    NET_UPDATE_PRESENT,
    NET_UPDATE_ANY,
    NET_UPSERT,
    NET_INSERT,
    NET_KIND_COUNT,
} NetKind;

typedef struct {
    NetKind first, then; /* a removal, and a write */
    Cell *row;
} NetChange;

static NetKind kind_of(RowAction action, Expectation expect)
{
    switch (action) {
    case ROWS_INSERT:
        return NET_INSERT;
    case ROWS_UPSERT:
        return NET_UPSERT;
    case ROWS_DELETE:
        return expect == EXPECT_ALL ? NET_DELETE_PRESENT : NET_DELETE_ANY;
    default:
        return expect == EXPECT_ALL ? NET_UPDATE_PRESENT : NET_UPDATE_ANY;
    }
}

/* In place where it fits, so that a row which is updated again and again takes no more memory. */
static void merge(Arena *arena, Cell *into, const Cell *row, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (row[i].state == CELL_ABSENT)
            continue;
        char *bytes = row[i].size <= into[i].size ? (char *)into[i].data : arena_alloc(arena, row[i].size);
        if (row[i].size)
            memcpy(bytes, row[i].data, row[i].size);
        into[i] = (Cell){bytes, row[i].size, row[i].state};
    }
}

static void fold_delete(NetChange *net, NetKind kind)
{
    if (net->first == NET_NOTHING)
        net->first = net->then == NET_INSERT           ? NET_VERIFY_ABSENT
                     : net->then == NET_UPDATE_PRESENT ? NET_DELETE_PRESENT
                     : net->then == NET_UPSERT         ? NET_DELETE_ANY
                                                       : kind;
    net->then = NET_NOTHING;
}

static NetKind fold_write(const NetChange *net, NetKind kind)
{
    if (net->then == NET_NOTHING && net->first != NET_NOTHING)
        return kind == NET_UPDATE_ANY ? NET_NOTHING : NET_INSERT;
    return net->then == NET_NOTHING || net->then == NET_UPDATE_ANY ? kind : net->then;
}

bool fold_add(Target *target, TargetTable *table, RowAction action, Expectation expect, const Cell *row,
              Error *err)
{
    Arena *arena = queue_arena(target->queue);
    size_t width = table->spec.shape->columns.count;
    target->key.size = 0;
    key_encode(table->spec.shape, row, &target->key);
    MapEntry *entry = map_entry(&table->fold, buffer_slice(&target->key));
    NetChange *net = entry->value;
    NetKind kind = kind_of(action, expect);
    if (!net) {
        net = entry->value = arena_alloc(arena, sizeof *net);
        *net = (NetChange){.row = cells_copy(arena, row, width)};
        *(action == ROWS_DELETE ? &net->first : &net->then) = kind;
        queue_count_folded(target->queue, table, target->key.size + 3 * sizeof *entry);
        return true;
    }
    bool present = net->then != NET_NOTHING;
    if (kind == NET_INSERT && present)
        return step_conflict(table, "insert", row, true, err);
    if (!present && (kind == NET_DELETE_PRESENT || kind == NET_UPDATE_PRESENT))
        return step_conflict(table, action == ROWS_DELETE ? "delete" : "update", row, false, err);
    if (action == ROWS_DELETE) {
        fold_delete(net, kind);
        return true;
    }
    net->then = fold_write(net, kind);
    merge(arena, net->row, row, width);
    return true;
}

void fold_seal(Queue *queue, TargetTable *table)
{
    static const struct {
        RowAction action;
        Expectation expect;
    } steps[NET_KIND_COUNT] = {
        [NET_DELETE_PRESENT] = {ROWS_DELETE, EXPECT_ALL}, [NET_DELETE_ANY] = {ROWS_DELETE, EXPECT_ANY},
        [NET_VERIFY_ABSENT] = {ROWS_DELETE, EXPECT_NONE}, [NET_UPDATE_PRESENT] = {ROWS_UPDATE, EXPECT_ALL},
        [NET_UPDATE_ANY] = {ROWS_UPDATE, EXPECT_ANY},     [NET_UPSERT] = {ROWS_UPSERT, EXPECT_ANY},
        [NET_INSERT] = {ROWS_INSERT, EXPECT_ALL},
    };
    size_t count = table->fold.entries.count;
    if (count == 0)
        return;
    bool occurs[NET_KIND_COUNT] = {false};
    for (size_t i = 0; i < count; i++) {
        const NetChange *net = table->fold.entries.items[i].value;
        occurs[net->first] = occurs[net->then] = true;
    }
    /* An earlier step may hold the same keys. */
    table->last_step = 0;
    for (NetKind kind = NET_NOTHING + 1; kind < NET_KIND_COUNT; kind++)
        for (size_t i = 0; occurs[kind] && i < count; i++) {
            const NetChange *net = table->fold.entries.items[i].value;
            if (net->first == kind || net->then == kind)
                queue_add_distinct(queue, table, steps[kind].action, steps[kind].expect, net->row);
        }
    map_free(&table->fold);
}
