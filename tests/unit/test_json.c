#include "formats/json_change.h"
#include "formats/json_value.h"
#include "support/tables.h"
#include "support/testing.h"

#include <json-c/json.h>

static void cells_take_their_json_form(void **state)
{
    (void)state;
    static const struct {
        ValueType type;
        const char *canonical, *json;
    } cases[] = {
        {TYPE_INTEGER, "-9223372036854775808", "-9223372036854775808"},
        {TYPE_INTEGER, NULL, "null"},
        {TYPE_DECIMAL, "19.90", "\"19.90\""},
        {TYPE_FLOAT, "1.5e+300", "1.5e+300"},
        {TYPE_FLOAT, "-Infinity", "\"-Infinity\""},
        {TYPE_BOOLEAN, "t", "true"},
        {TYPE_BOOLEAN, "f", "false"},
        {TYPE_BYTES, "\\x", "\"\""},
        {TYPE_BYTES, "\\x66", "\"Zg==\""},
        {TYPE_BYTES, "\\x00ff", "\"AP8=\""},
        {TYPE_BYTES, "\\x666f6f626172", "\"Zm9vYmFy\""},
        {TYPE_DATE, "0001-12-31 BC", "\"0000-12-31\""},
        {TYPE_DATE, "15000-01-01", "\"+15000-01-01\""},
        {TYPE_DATE, "-infinity", "\"-infinity\""},
        {TYPE_TIMESTAMP, "2026-01-05 10:00:00.5", "\"2026-01-05T10:00:00.5\""},
        {TYPE_TIMESTAMPTZ, "2026-01-05 10:00:00+00", "\"2026-01-05T10:00:00Z\""},
        {TYPE_TIMESTAMPTZ, "0044-03-15 10:00:00+00 BC", "\"-0043-03-15T10:00:00Z\""},
        {TYPE_JSON, "null", "\"null\""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Buffer out = {0};
        json_add_cell(&out, cases[i].type, test_cell(cases[i].canonical));
        assert_string_equal(buffer_string(&out), cases[i].json);
        buffer_free(&out);
    }
}

static void every_character_survives_at_every_offset(void **state)
{
    (void)state;
    for (int character = 0; character < 128; character++) {
        for (size_t offset = 0; offset < 17; offset++) {
            char text[] = "abcdefghijklmnopq\xc3\xa9\xe2\x82\xac";
            text[offset] = (char)character;
            Buffer out = {0};
            json_add_string(&out, (Slice){text, sizeof text - 1});
            for (size_t i = 0; i < out.size; i++)
                assert_true((unsigned char)out.data[i] >= ' ');
            json_object *parsed = json_tokener_parse(buffer_string(&out));
            assert_int_equal(json_object_get_string_len(parsed), sizeof text - 1);
            assert_memory_equal(json_object_get_string(parsed), text, sizeof text - 1);
            json_object_put(parsed);
            buffer_free(&out);
        }
    }
}

#define LINE_START(op)                                                                                       \
    "{\"token\":\"0000000000000001-0000000000000002\",\"source\":\"shop\",\"table\":\"public.t\",\"op\":"    \
    "\"" op "\",\"txid\":\"7\",\"commit_time\":\"1970-01-01T00:00:01.000000Z\""

static void lines_follow_the_definition_and_leave_out_absent_cells(void **state)
{
    (void)state;
    JsonEncoder *encoder = json_encoder_new("shop");
    json_encoder_begin(encoder, &(Transaction){.txid = slice_of("7"), .commit_time = SECOND});
    Table *table = test_table(1, "t", "body,*id:integer,note");
    Cell before[] = {ABSENT_CELL, test_cell("1"), ABSENT_CELL},
         after[] = {ABSENT_CELL, test_cell("2"), NULL_CELL};
    Buffer out = {0};
    json_start_change(encoder, &(Change){OP_UPDATE, table, before, after}, (Token){1, 2}, &out);
    json_end_line(true, &out);
    assert_string_equal(buffer_string(&out),
                        LINE_START("update") ",\"key\":{\"id\":1},\"before\":{\"id\":1},"
                                             "\"after\":{\"id\":2,\"note\":null},\"last\":true}\n");
    table_release(table);

    table = test_table(1, "t", "renamed");
    out.size = 0;
    json_start_change(encoder, &(Change){OP_INSERT, table, NULL, &after[1]}, (Token){1, 2}, &out);
    json_end_line(false, &out);
    assert_string_equal(buffer_string(&out),
                        LINE_START("insert") ",\"after\":{\"renamed\":\"2\"},\"last\":false}\n");

    out.size = 0;
    json_start_schema(encoder, table, (Token){1, 2}, &out);
    assert_string_equal(
        buffer_string(&out),
        LINE_START("schema") ",\"columns\":[{\"name\":\"renamed\",\"type\":\"text\","
                             "\"native_type\":\"text\",\"nullable\":true}],\"key_columns\":[]");
    table_release(table);
    buffer_free(&out);
    json_encoder_free(encoder);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cells_take_their_json_form),
        cmocka_unit_test(every_character_survives_at_every_offset),
        cmocka_unit_test(lines_follow_the_definition_and_leave_out_absent_cells),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
