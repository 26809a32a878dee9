/* Mappings: their settings, the shapes that they make, and the changes that they give. */
#include "support/mapped.h"

#define ORDERS "*id:integer,region,total:decimal"
#define NOW "2026-01-05 10:00:00.5+00"
#define assert_contains(text, part) assert_non_null(strstr(text, part))

static void a_plain_mirror_passes_changes_on(void **state)
{
    (void)state;
    Mapper *mapper = mapper_of(orders_table(ORDERS, false), "as: 'sales.old_*', rename: {total: amount}");
    assert_true(mapper_plan(mapper)->is_identity);
    assert_int_equal(mapper_plan(mapper)->writing, WRITING_EXACT);
    assert_string_equal(shape_text(mapper), "sales.old_orders(*id:integer,region:text,amount:decimal)");
    assert_string_equal(map(mapper, OP_UPDATE, NULL, "1|?|5"), "update 1|?|5");
}

static void columns_are_dropped_added_and_keyed(void **state)
{
    (void)state;
    Mapper *mapper =
        mapper_of(orders_table(ORDERS, false), "exclude_columns: [region], constants: {division: '01'},"
                                               " add: {twice: total * 2}, key: [division, id]");
    assert_string_equal(shape_text(mapper),
                        "public.orders(*id:integer,total:decimal,*division:text,twice:decimal)");
    assert_slice_equal(cell_slice(mapper_plan(mapper)->owned[2]), "01");
    assert_string_equal(map(mapper, OP_LOAD, NULL, "1|EU|1.50"), "load 1|1.50|01|3");
    assert_string_equal(map(mapper, OP_UPDATE, NULL, "1|EU|?"), "update 1|?|01|?");
    assert_string_equal(map(mapper, OP_UPDATE, "1|?|?", "2|EU|2"), "update 1|?|01|? > 2|2|01|4");
    assert_string_equal(map(mapper, OP_DELETE, "2|?|?", NULL), "delete 2|?|01|?");
    assert_string_equal(map(mapper, OP_TRUNCATE, NULL, NULL), "truncate");
}

static void another_key_needs_its_old_value(void **state)
{
    (void)state;
    Mapper *mapper = mapper_of(orders_table(ORDERS, true), "key: [region]");
    assert_string_equal(map(mapper, OP_UPDATE, "1|EU|5", "1|US|5"), "update 1|EU|5 > 1|US|5");
    assert_null(strstr(findings_text(mapper), "problem: "));

    mapper = mapper_of(orders_table(ORDERS, false), "key: [region]");
    assert_fails(try_map(mapper, OP_UPDATE, NULL, "1|US|5", &err), ERROR_DATA, "old value of column region");
    assert_fails(try_map(mapper, OP_DELETE, "1|?|?", NULL, &err), ERROR_DATA, "old value of column region");
    assert_contains(findings_text(mapper), "problem: ");
    assert_contains(findings_text(mapper), "ALTER TABLE \"public\".\"orders\" REPLICA IDENTITY FULL");
}

static void rows_move_through_a_filter(void **state)
{
    (void)state;
    Mapper *mapper = mapper_of(orders_table(ORDERS, true), "where: region = 'EU'");
    assert_int_equal(mapper_plan(mapper)->writing, WRITING_EXACT);
    assert_string_equal(map(mapper, OP_UPDATE, "1|US|5", "1|EU|?"), "insert 1|EU|5");
    assert_string_equal(map(mapper, OP_UPDATE, "1|EU|5", "1|?|6"), "update 1|EU|5 > 1|EU|6");
    assert_string_equal(map(mapper, OP_UPDATE, "1|EU|6", "2|~|6"), "delete 1|EU|6");
    assert_string_equal(map(mapper, OP_UPDATE, "2|~|6", "2|US|6"), "nothing");
    assert_string_equal(map(mapper, OP_DELETE, "2|US|6", NULL), "nothing");
    assert_string_equal(map(mapper, OP_LOAD, NULL, "2|US|6"), "nothing");
}

static void a_filter_works_without_old_values(void **state)
{
    (void)state;
    Mapper *mapper = mapper_of(orders_table(ORDERS, false), "where: region = 'EU'");
    assert_int_equal(mapper_plan(mapper)->writing, WRITING_UPSERT);
    assert_string_equal(map(mapper, OP_UPDATE, NULL, "1|EU|5"), "update 1|EU|5");
    assert_string_equal(map(mapper, OP_UPDATE, NULL, "1|US|5"), "delete 1|?|?");
    assert_string_equal(map(mapper, OP_DELETE, "1|?|?", NULL), "delete 1|?|?");
    assert_string_equal(map(mapper, OP_UPDATE, NULL, "1|?|6"), "update 1|?|6");
    assert_fails(try_map(mapper, OP_UPDATE, NULL, "1|EU|?", &err), ERROR_DATA,
                 "unchanged value of column total");
    assert_contains(findings_text(mapper), "warning: ");
    const Change *removal = NULL;
    assert_succeeds(mapper_disown(mapper, row_of("1|US|5"), &(ChangeOrigin){0}, &removal, &err));
    assert_int_equal(removal->op, OP_DELETE);
    assert_slice_equal(cell_slice(removal->before[0]), "1");

    mapper = mapper_of(orders_table(ORDERS, false), "where: id < 10");
    assert_int_equal(mapper_plan(mapper)->writing, WRITING_EXACT);
    assert_string_equal(map(mapper, OP_UPDATE, NULL, "1|?|6"), "update 1|?|6");
    assert_string_equal(map(mapper, OP_UPDATE, "1|?|?", "11|EU|6"), "delete 1|?|?");
}

static void a_filter_on_changes_moves_no_rows(void **state)
{
    (void)state;
    Mapper *mapper = mapper_of(orders_table(ORDERS, true), "where: total IS NOT old.total");
    assert_true(mapper_plan(mapper)->keeps_stale_rows);
    assert_false(mapper_plan(mapper)->rows_reproducible);
    assert_string_equal(map(mapper, OP_UPDATE, "1|EU|5.0", "1|US|5.00"), "nothing");
    assert_string_equal(map(mapper, OP_UPDATE, "1|EU|5", "1|?|6"), "update 1|EU|5 > 1|EU|6");
}

static void operations_are_left_out(void **state)
{
    (void)state;
    Mapper *mapper = mapper_of(orders_table(ORDERS, true), "operations: [insert, update], where: total > 0");
    assert_true(mapper_plan(mapper)->keeps_stale_rows);
    assert_int_equal(mapper_plan(mapper)->writing, WRITING_UPSERT);
    assert_string_equal(map(mapper, OP_LOAD, NULL, "1|EU|5"), "load 1|EU|5");
    assert_string_equal(map(mapper, OP_UPDATE, "1|EU|5", "1|EU|0"), "nothing");
    assert_string_equal(map(mapper, OP_DELETE, "1|EU|5", NULL), "nothing");
    assert_string_equal(map(mapper, OP_TRUNCATE, NULL, NULL), "nothing");
}

static void soft_deletes_stamp_the_row(void **state)
{
    (void)state;
    Mapper *mapper = mapper_of(orders_table(ORDERS, false), "mode: soft_delete, add: {op: '@op'}");
    assert_int_equal(mapper_plan(mapper)->deleted_column, 4);
    assert_string_equal(map(mapper, OP_INSERT, NULL, "1|EU|5"), "insert 1|EU|5|insert|~");
    assert_string_equal(map(mapper, OP_DELETE, "1|?|?", NULL), "update 1|?|?|delete|" NOW);
}

static void an_audit_appends_every_change(void **state)
{
    (void)state;
    Mapper *mapper = mapper_of(orders_table("*id:integer,region", true), "mode: audit");
    assert_true(shape_is_audit(mapper_plan(mapper)->shape));
    assert_string_equal(
        shape_text(mapper),
        "public.orders(relog_op:text,relog_token:text,relog_txid:text,relog_commit_time:timestamptz,"
        "relog_user:text,id:integer,id_before:integer,id_changed:boolean,region:text,"
        "region_before:text,region_changed:boolean)");
#define HEADER "|~|42|" NOW "|ann|"
    assert_string_equal(map(mapper, OP_INSERT, NULL, "1|~"), "insert insert" HEADER "1|~|t|~|~|f");
    assert_string_equal(map(mapper, OP_UPDATE, "1|~", "1|EU"), "insert update" HEADER "1|1|f|EU|~|t");
    assert_string_equal(map(mapper, OP_UPDATE, "1|EU", "2|?"), "insert update" HEADER "2|1|t|EU|EU|f");
    assert_string_equal(map(mapper, OP_DELETE, "2|EU", NULL), "insert delete" HEADER "~|2|t|~|EU|t");
    assert_string_equal(map(mapper, OP_TRUNCATE, NULL, NULL), "insert truncate" HEADER "~|~|f|~|~|f");

    assert_contains(findings_text(mapper_of(orders_table(ORDERS, false), "mode: audit")), "problem: ");
    assert_string_equal(
        findings_text(mapper_of(orders_table(ORDERS, false), "mode: audit, operations: insert")), "");
}

static void floating_point_is_reported(void **state)
{
    (void)state;
    const Table *table = orders_table(ORDERS, true);
    assert_contains(findings_text(mapper_of(table, "add: {tax: total * 0.2}")), "column tax passes decimals");
    assert_contains(findings_text(mapper_of(table, "where: round(total) > 5")), "`where` passes decimals");
    assert_contains(findings_text(mapper_of(table, "where: total > id")), "`where` passes decimals");
    assert_string_equal(findings_text(mapper_of(table, "where: total > 5.5, add: {next: id + 1}")), "");
}

static void mistakes_name_their_place(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"wher: id = 1", "relog.yaml:3: unknown key \"wher\""},
        {"where: ", "`where` has no expression"},
        {"where: totl > 1", "relog.yaml:3: table public.orders, `where`: no such column: totl"},
        {"exclude_columns: [regoin]", "has no column regoin"},
        {"exclude_columns: [id]", "is part of the key"},
        {"rename: {totl: amount}", "has no column totl"},
        {"rename: {total: region}", "two columns named region"},
        {"key: [id, id]", "names id twice"},
        {"add: {at: '@commit_time'}, key: [at]", "does not follow from the source's row"},
        {"constants: {n: {value: x, type: integer}}", "not of type integer"},
        {"operations: [merge]", "merge"},
        {"mode: audit, key: [id]", "only appends"},
        {"deleted_column: gone", "needs `mode: soft_delete`"},
        {"owns: division = 1", "no such column: division"},
        {"lookup: {table: regions}", "needs `table`, `match` and `columns`"},
    };
    const Table *table = orders_table(ORDERS, true), *keyless = orders_table("id:integer", true);
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_fails(try_mapper(table, cases[i][0], NULL, &err), ERROR_USAGE, cases[i][1]);
    assert_fails(try_mapper(keyless, "mode: soft_delete", NULL, &err), ERROR_USAGE, "has no key");
    assert_fails(try_mapper(keyless, "add: {op: '@op'}", NULL, &err), ERROR_USAGE, "has no key");
    assert_fails(try_mappings("hash_secret: short", &err), ERROR_USAGE, "at least 16");
}

static void exact_entries_come_before_patterns(void **state)
{
    (void)state;
    const Mappings *mappings = NULL;
    assert_succeeds(
        mappings = try_mappings(
            "mode: upsert\nmappings: [{table: 'o*'}, {table: orders}, {table: public.orders}]", &err));
    Table *table = orders_table(ORDERS, true);
    assert_ptr_equal(mappings_next(mappings, table, NULL), &mappings->items[1]);
    assert_ptr_equal(mappings_next(mappings, table, &mappings->items[1]), &mappings->items[2]);
    assert_null(mappings_next(mappings, table, &mappings->items[2]));
    table->name = "offers";
    assert_ptr_equal(mappings_next(mappings, table, NULL), &mappings->items[0]);
    assert_null(mappings_next(mappings, table, &mappings->items[0]));
    table->name = "items";
    assert_int_equal(mappings_next(mappings, table, NULL)->mode, MODE_UPSERT);
}

static uint64_t fingerprint_of(const char *keys)
{
    const Mapping *mapping = NULL;
    assert_succeeds(mapping = try_mapping(keys, &err));
    return mapping_fingerprint(mapping);
}

static void fingerprints_follow_the_rows(void **state)
{
    (void)state;
    static const char *const different[] = {
        "mode: mirror", "mode: audit",        "mode: soft_delete", "where: a",       "where: b",
        "add: {a: b}",  "add: {b: a}",        "constants: {a: b}", "rename: {a: b}", "as: a",
        "key: a",       "exclude_columns: a", "operations: insert"};
    for (size_t i = 0; i < COUNT_OF(different); i++)
        for (size_t j = 0; j < i; j++)
            assert_int_not_equal(fingerprint_of(different[i]), fingerprint_of(different[j]));
    assert_int_equal(fingerprint_of("mode: upsert, on_bad_value: set_null, owns: a"), 0);
    assert_int_equal(fingerprint_of("on_schema_change: stop"), 0);
    assert_int_equal(fingerprint_of("add: {a: b, c: d}"), fingerprint_of("add: {c: d, a: b}"));
}

/* regions(code, name), in which each name is its code and the number of the read. XX is missing. */
static const Table *describe_regions(void *context, const LookupSpec *spec, Error *err)
{
    (void)context, (void)spec, (void)err;
    return test_table(2, "regions", "*code,name");
}

static bool read_region(void *context, const LookupSpec *spec, const Table *wanted, const Cell *values,
                        Arena *arena, const Cell **row, Error *err)
{
    (void)spec, (void)wanted, (void)err;
    int *reads = context;
    Cell name = test_cell(arena_format(arena, "%.*s%d", SLICE_ARG(cell_slice(*values)), ++*reads));
    *row = cell_equal(*values, test_cell("XX")) ? NULL : cells_copy(arena, &name, 1);
    return true;
}

#define LOOKUP "lookup: {table: regions, match: {code: region}, columns: {label: name}"

static void lookups_enrich_rows(void **state)
{
    (void)state;
    int reads = 0;
    LookupReader reader = {describe_regions, read_region, &reads};
    const Table *table = orders_table("*id:integer,region", false);
    Mapper *mapper = NULL;
    assert_succeeds(mapper = try_mapper(table, LOOKUP "}", &reader, &err));
    assert_string_equal(map(mapper, OP_INSERT, NULL, "1|EU"), "insert 1|EU|EU1");
    assert_string_equal(map(mapper, OP_INSERT, NULL, "2|US"), "insert 2|US|US2");
    assert_string_equal(map(mapper, OP_LOAD, NULL, "3|EU"), "load 3|EU|EU1");
    assert_string_equal(map(mapper, OP_INSERT, NULL, "4|~"), "insert 4|~|~");
    assert_string_equal(map(mapper, OP_UPDATE, NULL, "1|?"), "update 1|?|?");
    assert_fails(try_map(mapper, OP_INSERT, NULL, "5|XX", &err), ERROR_DATA, "regions has no row (code=XX)");
    assert_succeeds(mapper = try_mapper(table, LOOKUP ", on_missing: set_null}", &reader, &err));
    assert_string_equal(map(mapper, OP_INSERT, NULL, "5|XX"), "insert 5|XX|~");
}

static void the_cache_is_bounded_in_size_and_age(void **state)
{
    (void)state;
    int reads = 0;
    const Mapping *mapping = NULL;
    assert_succeeds(mapping = try_mapping(LOOKUP ", cache: {max_size: 64kB, max_age: 10s}}", &err));
    Lookup lookup = {.spec = mapping->lookups,
                     .reader = {describe_regions, read_region, &reads},
                     .wanted = describe_regions(NULL, NULL, NULL)};
    const Cell *row = NULL, *busy = row_of("EU");
    for (int i = 0; i < 20000; i++) {
        Cell code = cell_of(KEY_OF(i));
        assert_succeeds(lookup_find(&lookup, busy, 0, &row, &err));
        assert_slice_equal(cell_slice(*row), "EU1");
        assert_succeeds(lookup_find(&lookup, &code, 0, &row, &err));
        assert_in_range(lookup_memory(&lookup), 0, 2 * 64 * 1024);
    }
    assert_succeeds(lookup_find(&lookup, busy, 10 * SECOND, &row, &err));
    assert_slice_equal(cell_slice(*row), "EU20002");
    lookup_free(&lookup);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        mapped_test(a_plain_mirror_passes_changes_on),
        mapped_test(columns_are_dropped_added_and_keyed),
        mapped_test(another_key_needs_its_old_value),
        mapped_test(rows_move_through_a_filter),
        mapped_test(a_filter_works_without_old_values),
        mapped_test(a_filter_on_changes_moves_no_rows),
        mapped_test(operations_are_left_out),
        mapped_test(soft_deletes_stamp_the_row),
        mapped_test(an_audit_appends_every_change),
        mapped_test(floating_point_is_reported),
        mapped_test(mistakes_name_their_place),
        mapped_test(exact_entries_come_before_patterns),
        mapped_test(fingerprints_follow_the_rows),
        mapped_test(lookups_enrich_rows),
        mapped_test(the_cache_is_bounded_in_size_and_age),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
