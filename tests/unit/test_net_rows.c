/* A snapshot and the changes since must net to the rows that the changes leave, for seeded random histories.
 */
#include "model/net_rows.h"
#include "support/tables.h"
#include "support/testing.h"

#include <stdio.h>

enum { MOST_ROWS = 64, LARGE_BODY = 1 << 20 };

typedef struct {
    char id[8], body[8];
} Row;

typedef struct {
    Table *table;
    NetRows *net;
    uint64_t seed;
    unsigned last_id;
    Row rows[MOST_ROWS];
    size_t count;
} History;

/* Keyless rows get few values, so that many are alike. */
static Row random_row(History *self)
{
    Row row = {0};
    unsigned id = self->table->key.count ? ++self->last_id : (unsigned)random_below(&self->seed, 3);
    snprintf(row.id, sizeof row.id, "%u", id % 1000);
    row.body[0] = (char)('a' + random_below(&self->seed, 3));
    return row;
}

static void add(History *self, Operation op, const Cell *before, const Cell *after)
{
    assert_succeeds(net_rows_add(self->net, &(Change){op, self->table, before, after}, &err));
}

static void update(History *self, Row *row, const Cell *before)
{
    Row next = random_row(self);
    bool keeps_id = random_below(&self->seed, 2), keeps_body = random_below(&self->seed, 2);
    if (keeps_id)
        memcpy(next.id, row->id, sizeof next.id);
    if (keeps_body)
        memcpy(next.body, row->body, sizeof next.body);
    const Cell after[] = {test_cell(next.id), keeps_body ? ABSENT_CELL : test_cell(next.body)};
    add(self, OP_UPDATE, keeps_id && self->table->key.count ? NULL : before, after);
    *row = next;
}

static void change_at_random(History *self)
{
    uint64_t kind = random_below(&self->seed, 100);
    if (kind == 0) {
        add(self, OP_TRUNCATE, NULL, NULL);
        self->count = 0;
    } else if (kind < 30 || self->count == 0) {
        Row *row = &self->rows[self->count++];
        *row = random_row(self);
        add(self, OP_INSERT, NULL, (Cell[]){test_cell(row->id), test_cell(row->body)});
    } else {
        Row *row = &self->rows[random_below(&self->seed, self->count)];
        const Cell before[] = {test_cell(row->id),
                               self->table->key.count ? ABSENT_CELL : test_cell(row->body)};
        if (kind < 80) {
            update(self, row, before);
            return;
        }
        add(self, OP_DELETE, before, NULL);
        *row = self->rows[--self->count];
    }
}

static void tick_off(History *self, const Cell *cells)
{
    size_t i = 0;
    while (i < self->count && !(cell_equal(cells[0], test_cell(self->rows[i].id)) &&
                                cell_equal(cells[1], test_cell(self->rows[i].body))))
        i++;
    assert_true(i < self->count);
    self->rows[i] = self->rows[--self->count];
}

static void check_history(const char *columns, uint64_t seed)
{
    enum { SNAPSHOT_ROWS = 12, CHANGES = 40 };
    History self = {.table = test_table(1, "notes", columns), .seed = seed, .count = SNAPSHOT_ROWS};
    assert_succeeds(self.net = net_rows_open(scratch_path("."), self.table, &err));
    Row snapshot[SNAPSHOT_ROWS];
    for (size_t i = 0; i < SNAPSHOT_ROWS; i++)
        snapshot[i] = self.rows[i] = random_row(&self);
    for (int i = 0; i < CHANGES; i++)
        change_at_random(&self);

    for (size_t i = 0; i < SNAPSHOT_ROWS; i++) {
        const Cell *row = (Cell[]){test_cell(snapshot[i].id), test_cell(snapshot[i].body)};
        assert_succeeds(net_rows_update(self.net, &row, &err));
        if (row)
            tick_off(&self, row);
    }
    for (int i = 0; i < CHANGES; i++) {
        const Cell *row = NULL;
        assert_succeeds(net_rows_next_new(self.net, &row, &err));
        if (row)
            tick_off(&self, row);
    }
    assert_int_equal(self.count, 0);
    net_rows_close(self.net);
    table_release(self.table);
}

static void rows_with_a_key_net_to_what_is_left(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 300; seed++)
        check_history("*id,body", seed);
}

static void keyless_rows_net_to_what_is_left(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 300; seed++)
        check_history("id,body", seed);
}

static void more_rows_than_the_cache_holds_come_back_in_order(void **state)
{
    (void)state;
    History self = {.table = test_table(1, "notes", "id,body")};
    assert_succeeds(self.net = net_rows_open(scratch_path("."), self.table, &err));
    char *body = mem_zero(LARGE_BODY, 1);
    const Cell row[] = {test_cell("1"), cell_of((Slice){body, LARGE_BODY})};
    for (int i = 0; i < MOST_ROWS; i++) {
        memset(body, i, LARGE_BODY);
        add(&self, OP_INSERT, NULL, row);
    }
    for (int i = 0; i < MOST_ROWS; i++) {
        const Cell *kept = NULL;
        memset(body, i, LARGE_BODY);
        assert_succeeds(net_rows_next_new(self.net, &kept, &err));
        assert_true(kept && cell_equal(kept[1], row[1]));
    }
    free(body);
    net_rows_close(self.net);
    table_release(self.table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(rows_with_a_key_net_to_what_is_left),
        scratch_test(keyless_rows_net_to_what_is_left),
        scratch_test(more_rows_than_the_cache_holds_come_back_in_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
