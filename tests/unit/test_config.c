#include "base/file.h"
#include "cli/replicate_config.h"
#include "engine/config.h"
#include "support/testing.h"

#define SHOP "sources:\n  shop:\n    url: postgres://relog@db1/shop\n"
#define COPY "targets:\n  copy:\n    url: sqlite:copy.db\n"

static Config *try_load(const char *yaml, Error *err)
{
    const char *path = scratch_path("relog.yaml");
    return file_replace(path, slice_of(yaml), err) ? config_load(path, err) : NULL;
}

static Config *load(const char *yaml)
{
    Config *config = NULL;
    assert_succeeds(config = try_load(yaml, &err));
    return config;
}

static void defaults_and_relative_paths(void **state)
{
    (void)state;
    Config *config = load("subscriptions:\n  all: {from: shop, to: copy}\n" SHOP COPY);
    assert_string_equal(config->data_dir, scratch_path("relog-data"));
    const Retention *retention = &config->sources[0].retention;
    assert_true(retention->keep == 24 * HOUR && retention->max_size == 20ULL << 30 && !retention->evict);
    assert_true(config->subscriptions[0].initial_load);
    assert_string_equal(config->subscriptions[0].start, "now");
    assert_ptr_equal(config->subscriptions[0].target, &config->targets[0]);
    config_free(config);
}

static void given_values_replace_the_defaults(void **state)
{
    (void)state;
    Config *config =
        load("data_dir: /var/lib/relog\nlog: {level: WARNING, format: json}\n" SHOP
             "    retention: {keep: 1d12h, max_size: 1.5 GB, when_full: Evict}\n" COPY
             "subscriptions:\n  all: {from: shop, to: copy, initial_load: no, start: Earliest}\n");
    assert_string_equal(config->data_dir, "/var/lib/relog");
    assert_true(config->log_level == LEVEL_WARNING && config->log_format == LOG_AS_JSON);
    const Retention *retention = &config->sources[0].retention;
    assert_true(retention->keep == 36 * HOUR && retention->max_size == 3ULL << 29 && retention->evict);
    assert_false(config->subscriptions[0].initial_load);
    assert_string_equal(config->subscriptions[0].start, "earliest");
    config_free(config);
}

static void mistakes_name_their_line_and_no_password(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", "relog.yaml:1: the configuration has no sources"},
        {"sources: [shop]", "relog.yaml:1: sources must hold names"},
        {"sources:\n  ../shop: {url: x}", "relog.yaml:2: \"../shop\" cannot be a name"},
        {"sources:\n  shop:\n    tables: a", "relog.yaml:2: shop needs a value for \"url\""},
        {"sources:\n  shop:\n    uri: postgres://u:hunter2@h/d", "relog.yaml:3: unknown key \"uri\""},
        {"sources:\n  shop:\n    url:postgres://u:hunter2@h/d", "relog.yaml:2: shop must hold lines"},
        {"sources:\n  shop:\n    url: pg://u:hunter2@h/d",
         "relog.yaml:3: a source's URL cannot start with \"pg:\""},
        {"sources:\n  shop:\n    url: sqlite:a.db", "relog.yaml:3: a source's URL"},
        {"sources:\n  shop:\n    url: postgres://u:hunter2%zz@h/d", "relog.yaml:3: "},
        {SHOP "    retention: 24h", "relog.yaml:4: retention must hold lines"},
        {SHOP "    retention: {max_size: 0B}", "relog.yaml:4: max_size must be more than 0"},
        {SHOP COPY "subscriptions:\n  a:\n    from: shop\n    to: cpoy",
         "relog.yaml:10: there is no target named"},
        {SHOP COPY "subscriptions:\n  a: {from: shop, to: copy, start: 5}", "relog.yaml:8: start must be"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Error mistake = {0};
        check_failure(try_load(cases[i][0], &mistake), &mistake, ERROR_USAGE, cases[i][1], __FILE__,
                      __LINE__);
        assert_null(strstr(mistake.message, "hunter2"));
    }
}

static Config *load_replication(ConfigPurpose purpose)
{
    Replication replication = {.source_url = "postgres://u:hunter2@h/d",
                               .target_url = "sqlite:a \"${b}\".db",
                               .data_dir = "/state",
                               .tables = "*.orders,\"A,b\"",
                               .working_dir = "/home/ann"};
    Buffer yaml = {0};
    replication_yaml(&replication, purpose, &yaml);
    Config *config = load(buffer_string(&yaml));
    buffer_free(&yaml);
    assert_int_equal(config->sources[0].tables.include.count, 2);
    return config;
}

static void replicate_writes_files_that_read_back(void **state)
{
    (void)state;
    Config *config = load_replication(CONFIG_TO_RUN);
    assert_string_equal(config->sources[0].url, "postgres://u:hunter2@h/d");
    assert_string_equal(config->targets[0].url, "sqlite:a \"${b}\".db");
    config_free(config);

    config = load_replication(CONFIG_TO_SAVE);
    assert_string_equal(config->sources[0].url, "postgres://u@h/d");
    assert_string_equal(config->targets[0].url, "sqlite:/home/ann/a \"${b}\".db");
    assert_string_equal(config->data_dir, config->base_dir);
    config_free(config);

    setenv("SOURCE_PASSWORD", "n/w", 1);
    config = load_replication(CONFIG_TO_PRINT);
    assert_string_equal(config->sources[0].url, "postgres://u:n%2Fw@h/d");
    config_free(config);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(defaults_and_relative_paths),
        scratch_test(given_values_replace_the_defaults),
        scratch_test(mistakes_name_their_line_and_no_password),
        scratch_test(replicate_writes_files_that_read_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
