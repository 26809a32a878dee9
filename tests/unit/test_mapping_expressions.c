/* Expressions: what they give, what they refuse, and where they stay exact. */
#include "mapping/expression/convert.h"
#include "support/mapped.h"

#include <stdio.h>

/* The value of `expression` over the column v of `type`. */
static const char *try_value(const char *type, const char *expression, const char *cell, Error *err)
{
    char columns[64], keys[256], row[128];
    snprintf(columns, sizeof columns, "*id:integer,v:%s", type);
    snprintf(keys, sizeof keys, "exclude_columns: [v], add: {out: %s}", expression);
    snprintf(row, sizeof row, "1|%s", cell);
    Mapper *mapper = try_mapper(orders_table(columns, true), keys, NULL, err);
    const char *mapped = mapper ? try_map(mapper, OP_INSERT, NULL, row, err) : NULL;
    return mapped ? mapped + strlen("insert 1|") : NULL;
}

static bool try_condition(const char *type, const char *condition, const char *cell, bool *holds, Error *err)
{
    char columns[64], keys[256], row[128];
    snprintf(columns, sizeof columns, "*id:integer,v:%s", type);
    snprintf(keys, sizeof keys, "where: \"%s\"", condition);
    snprintf(row, sizeof row, "1|%s", cell);
    Mapper *mapper = try_mapper(orders_table(columns, true), keys, NULL, err);
    const char *mapped = mapper ? try_map(mapper, OP_INSERT, NULL, row, err) : NULL;
    *holds = mapped && !text_equal(mapped, "nothing");
    return mapped;
}

static void conditions_compare_by_type(void **state)
{
    (void)state;
    static const struct {
        const char *type, *condition, *in, *out;
    } cases[] = {
        {"integer", "v > 9", "10", "9"},
        {"integer", "v = 9007199254740993", "9007199254740993", "9007199254740992"},
        {"integer", "v <> 1", "2", "~"},
        {"integer", "v IS NULL", "~", "0"},
        {"decimal", "v > 9", "10.00", "9.00"},
        {"decimal", "v >= 100.5", "100.50", "99.999"},
        {"decimal", "9.5 < v", "10", "9.4"},
        {"decimal", "v = 19.9", "19.90", "19.900000000000000001"},
        {"decimal", "v < -1.5", "-10", "-1.25"},
        {"decimal", "v > '12345678901234567890.01'", "12345678901234567890.02", "12345678901234567890.01"},
        {"decimal", "v BETWEEN 2 AND 10", "9.5", "100"},
        {"decimal", "v IN (1, 2.5)", "2.50", "25"},
        {"decimal", "v IN (1, 2.5, 3, 4, 5)", "1.00", "10"},
        {"decimal", "v > id", "1.01", "1.0"},
        {"decimal", "id < v", "1.01", "1.0"},
        {"decimal", "v * 2 > 19", "10", "9"},
        {"decimal", "coalesce(v, 0) > 9", "10", "2"},
        {"decimal", "abs(v) > 9", "-10", "-2"},
        {"decimal", "max(v, 5) > 9", "10", "2"},
        {"decimal", "CASE WHEN id = 1 THEN v END > 9", "10", "2"},
        {"decimal", "+v > 9", "10", "2"},
        {"decimal", "-v < -9", "10", "2"},
        {"decimal", "v > 1e3", "NaN", "-Infinity"},
        {"float", "v > 1e10", "1.5e+300", "-Infinity"},
        {"boolean", "v", "t", "f"},
        {"boolean", "NOT v", "f", "t"},
        {"boolean", "v = true", "t", "f"},
        {"boolean", "v = 't'", "t", "f"},
        {"boolean", "v IS FALSE", "f", "~"},
        {"text", "v = 'EU'", "EU", "eu"},
        {"text", "v = '01'", "01", "1"},
        {"text", "v LIKE 'a%'", "abc", "cab"},
        {"text", "v = 'a;)@op'", "a;)@op", "a"},
        {"date", "v >= '2026-01-05'", "15000-01-01", "2030-01-01 BC"},
        {"date", "v < '2026-01-05'", "-infinity", "infinity"},
        {"timestamp", "v >= '2026-01-05'", "2026-01-05 00:00:00", "2026-01-04 23:59:59.999999"},
        {"timestamp", "v = '2026-01-05T10:00:00.500'", "2026-01-05 10:00:00.5", "2026-01-05 10:00:00.05"},
        {"timestamptz", "v > '2026-01-05 12:00:00+02'", "2026-01-05 10:00:00.5+00", "2026-01-05 10:00:00+00"},
        {"timestamptz", "v < @commit_time", "2026-01-05 10:00:00+00", "2026-01-05 10:00:00.5+00"},
        {"timestamptz", "date(v) = '2026-01-05'", "2026-01-05 23:00:00+00", "2026-01-06 00:00:00+00"},
        {"timestamptz", "v > datetime(@commit_time, '-1 day')", "2026-01-04 10:00:01+00",
         "2026-01-04 10:00:00+00"},
        {"time", "v > '9:30'", "10:00:00", "09:29:59.5"},
        {"uuid", "v = 'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11'", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11",
         "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a12"},
        {"bytes", "v = x'00ff'", "\\x00ff", "\\x00"},
        {"json", "v ->> 'n' > 9", "{\"n\": 10}", "{\"n\": 2}"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        bool in = false, out = false;
        assert_succeeds(try_condition(cases[i].type, cases[i].condition, cases[i].in, &in, &err));
        assert_succeeds(try_condition(cases[i].type, cases[i].condition, cases[i].out, &out, &err));
        if (!in || out)
            fail_msg("%s over %s holds for %s: %d, for %s: %d", cases[i].condition, cases[i].type,
                     cases[i].in, in, cases[i].out, out);
    }
}

static void values_are_canonical(void **state)
{
    (void)state;
    static const struct {
        const char *type, *expression, *cell, *result;
    } cases[] = {
        {"integer", "v * 2", "-21", "-42"},
        {"integer", "v + 1", "~", "~"},
        {"decimal", "v", "12345678901234567890.10", "12345678901234567890.10"},
        {"decimal", "v * 3", "19.90", "59.7"},
        {"decimal", "'coalesce(v, 0)'", "12345678901234567890.10", "12345678901234567890.10"},
        {"decimal", "v / 2", "5", "2.5"},
        {"float", "v * 2", "0.1", "0.2"},
        {"text", "upper(v) || '!'", "eu", "EU!"},
        {"text", "trim(v)", " ", ""},
        {"text", "{value: v, type: boolean}", "Yes", "t"},
        {"integer", "{value: v > 1, type: boolean}", "1", "f"},
        {"text", "{value: v, type: timestamptz}", "2026-01-05T00:30:00+02:00", "2026-01-04 22:30:00+00"},
        {"text", "{value: v, type: decimal}", "019.90", "19.90"},
        {"timestamptz", "date(v)", "2026-01-05 23:00:00+00", "2026-01-05"},
        {"timestamptz", "'coalesce(v, @commit_time)'", "~", "2026-01-05 10:00:00.5+00"},
        {"bytes", "'substr(v, 2)'", "\\x00ff", "\\xff"},
        {"text", "'@commit_time'", "", "2026-01-05 10:00:00.5+00"},
        {"text", "\"@op || @txid || @user || @site || @table\"", "", "insert42annshoppublic.orders"},
        {"text", "old.v", "new", "~"},
        {"text", "keyed_hash(v)", "~", "~"},
        /* From `openssl dgst -sha256 -hmac 0123456789abcdef`. */
        {"text", "keyed_hash(v)", "ann@example.com",
         "9f70eb4f1d9f0194d58bc08c41ce2b3b2e4e580a424a246ce2484484122343df"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *result = NULL;
        assert_succeeds(result = try_value(cases[i].type, cases[i].expression, cases[i].cell, &err));
        assert_string_equal(result, cases[i].result);
    }
}

static void types_are_guessed(void **state)
{
    (void)state;
    const Table *table = orders_table("*n:integer,d:decimal,f:float,t,at:timestamptz", true);
    Mapper *mapper =
        mapper_of(table, "add: {a: n + 1, b: d * n, c: f * d, e: length(t), g: upper(t), h: date(at),"
                         " i: at, j: CASE WHEN n THEN 1 ELSE t END, k: keyed_hash(n), l: '@txid'}");
    assert_non_null(strstr(shape_text(mapper), ",a:integer,b:decimal,c:float,e:integer,g:text,h:date,"
                                               "i:timestamptz,j:text,k:text,l:text)"));
}

static void one_statement_serves_many_rows(void **state)
{
    (void)state;
    Mapper *mapper = mapper_of(orders_table("*id:integer,n:integer", true),
                               "add: {gain: n - old.n, op: \"upper(@op)\", class: \"n IN (1, 2, 3, id)\"}");
    assert_string_equal(map(mapper, OP_UPDATE, "5|1", "5|5"), "update 5|1|?|?|1 > 5|5|4|UPDATE|1");
    assert_string_equal(map(mapper, OP_INSERT, NULL, "6|5"), "insert 6|5|~|INSERT|0");
    assert_string_equal(map(mapper, OP_UPDATE, "6|5", "6|6"), "update 6|5|?|?|0 > 6|6|1|UPDATE|1");
}

static void mistakes_are_refused(void **state)
{
    (void)state;
    static const struct {
        const char *type, *condition, *complaint;
    } cases[] = {
        {"text", "w = 1", "no such column: w"},
        {"text", "v = \\\"EU\\\"", "no such column: EU"},
        {"text", "v =", "syntax error"},
        {"text", "1; SELECT 2", "semicolon"},
        {"text", "1) OR (1", "parenthesis"},
        {"text", "count(*) > 1", "aggregate"},
        {"text", "v IN (SELECT name FROM sqlite_master)", "no query"},
        {"text", "v = ?", "parameter"},
        {"text", "@usr = 'ann'", "no variable @usr"},
        {"text", "random() > 0", "chance"},
        {"date", "v > date('now', '-7 days')", "clock"},
        {"date", "v > CURRENT_DATE", "clock"},
        {"date", "v + 1 > 5", "plain text or as a number"},
        {"decimal", "v > 1234567890123456789.5", "would round"},
    };
    bool holds = false;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_fails(try_condition(cases[i].type, cases[i].condition, "1", &holds, &err), ERROR_USAGE,
                     cases[i].complaint);
}

static void a_row_that_cannot_be_computed_is_refused(void **state)
{
    (void)state;
    bool holds = false;
    assert_fails(try_condition("date", "v > 'soon'", "2026-01-05", &holds, &err), ERROR_DATA,
                 "cannot compare");
    assert_fails(try_value("text", "{value: v, type: date}", "2026-02-30", &err), ERROR_DATA,
                 "not of type date");
    assert_fails(try_value("integer", "v * v", "9223372036854775807", &err), ERROR_DATA,
                 "not of type integer");

    Mapper *mapper = mapper_of(orders_table("*id:integer,v", true), "add: {n: \"v ->> 'n'\"}");
    assert_fails(try_map(mapper, OP_INSERT, NULL, "1|{", &err), ERROR_DATA, "(id=1), target column n");
    assert_string_equal(map(mapper, OP_INSERT, NULL, "2|{\"n\":5}"), "insert 2|{\"n\":5}|5");
}

static void bad_values_can_become_null(void **state)
{
    (void)state;
    Mapper *mapper = mapper_of(orders_table("*id:integer,v", true),
                               "add: {n: {value: v, type: integer}}, on_bad_value: set_null");
    assert_string_equal(map(mapper, OP_INSERT, NULL, "1|1.5"), "insert 1|1.5|~");
    assert_int_equal(mapper_take_bad_values(mapper), 1);
    assert_int_equal(mapper_take_bad_values(mapper), 0);
}

static void predicates_judge_rows(void **state)
{
    (void)state;
    const Table *table = orders_table("*id:integer,site", true);
    PredicateContext context = {.site = "shop"};
    Predicate *predicate = NULL;
    bool matches = false;
    assert_succeeds(predicate = predicate_new(table, "site = @site", context, &err));
    assert_succeeds(predicate_matches(predicate, row_of("1|shop"), &matches, &err));
    assert_true(matches);
    assert_succeeds(predicate_matches(predicate, row_of("1|depot"), &matches, &err));
    assert_false(matches);
    assert_fails(predicate_matches(predicate, row_of("1|?"), &matches, &err), ERROR_DATA, "column site");
    predicate_free(predicate);
    assert_fails(predicate_new(table, "old.id = 1", context, &err), ERROR_USAGE, "no old values");
    assert_fails(predicate_new(table, "keyed_hash(id) = ''", context, &err), ERROR_USAGE, "no secret");
}

static void a_zero_date_gets_its_types_form(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        ValueType type;
        const char *canonical;
    } cases[] = {
        {"0000-00-00T00:00:00", TYPE_TIMESTAMP, "0000-00-00 00:00:00"},
        {"0000-00-00T00:00:00", TYPE_DATE, "0000-00-00"},
        {"2020-01-00 10:11:12.5 UTC", TYPE_TIMESTAMP, "2020-01-00 10:11:12.5"},
        {"0000-00-00", TYPE_TIMESTAMP, "0000-00-00 00:00:00"},
        {"0000-00-00T00:00:00z", TYPE_TIMESTAMPTZ, "0000-00-00 00:00:00+00"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Buffer out = {0};
        assert_true(convert_text(slice_of(cases[i].text), cases[i].type, &out));
        assert_string_equal(buffer_string(&out), cases[i].canonical);
        buffer_free(&out);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        mapped_test(conditions_compare_by_type),
        mapped_test(values_are_canonical),
        mapped_test(a_zero_date_gets_its_types_form),
        mapped_test(types_are_guessed),
        mapped_test(one_statement_serves_many_rows),
        mapped_test(mistakes_are_refused),
        mapped_test(a_row_that_cannot_be_computed_is_refused),
        mapped_test(bad_values_can_become_null),
        mapped_test(predicates_judge_rows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
