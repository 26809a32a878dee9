#include "engine/config.h"

#include "base/path.h"
#include "base/setting_yaml.h"
#include "base/spelling.h"
#include "base/url.h"
#include "deliver/group/settings.h"
#include "engine/config_lookups.h"
#include "engine/config_sites.h"
#include "engine/connectors.h"
#include "outlet/subscription.h"

#include <ctype.h>
#include <libgen.h>
#include <strings.h>

#define DEFAULT_KEEP (24 * HOUR)
#define DEFAULT_MAX_SIZE (20ULL << 30)

const char *const log_level_names[] = {"debug", "info", "warning", "error", NULL};
const char *const log_format_names[] = {"text", "json", NULL};

static bool unknown_name(const char *kind, const Spelling *spelling, Error *err)
{
    error_write(err, ERROR_USAGE, "there is no %s named \"%s\"", kind, safe_text(spelling->typed).text);
    if (spelling->nearest)
        return error_remedy(err, "Did you mean \"%s\"?", spelling->nearest);
    return error_remedy(err, "Add it under \"%ss:\" in the configuration", kind);
}

const SourceSettings *config_source(const Config *config, const char *name, Error *err)
{
    Spelling spelling = {.typed = name};
    for (size_t i = 0; i < config->source_count; i++) {
        if (text_equal(config->sources[i].name, name))
            return &config->sources[i];
        spelling_consider(&spelling, config->sources[i].name);
    }
    unknown_name("source", &spelling, err);
    return NULL;
}

static const TargetSettings *config_target(const Config *config, const char *name, Error *err)
{
    Spelling spelling = {.typed = name};
    for (size_t i = 0; i < config->target_count; i++) {
        if (text_equal(config->targets[i].name, name))
            return &config->targets[i];
        spelling_consider(&spelling, config->targets[i].name);
    }
    unknown_name("target", &spelling, err);
    return NULL;
}

const SubscriptionSettings *config_subscription(const Config *config, const char *name, Error *err)
{
    Spelling spelling = {.typed = name};
    for (size_t i = 0; i < config->subscription_count; i++) {
        if (text_equal(config->subscriptions[i].name, name))
            return &config->subscriptions[i];
        spelling_consider(&spelling, config->subscriptions[i].name);
    }
    unknown_name("subscription", &spelling, err);
    return NULL;
}

/* Gives a place to an error that has none. */
static bool locate(const Setting *map, const char *key, Error *err)
{
    const Setting *at = setting_find(map, key);
    err->kind = ERROR_USAGE;
    if (!at || !at->file || text_starts_with(err->message, at->file))
        return false;
    return error_context(err, "%s:%d", at->file, at->line);
}

static bool required_text(const Setting *map, const char *key, const char **value, Error *err)
{
    *value = NULL;
    if (!setting_text(map, key, value, err))
        return false;
    if (!*value)
        setting_error(map, err, "%s needs a value for \"%s\"", map->key, key);
    return *value != NULL;
}

static const char *with_small_scheme(Arena *arena, const char *url)
{
    char *copy = arena_string(arena, url);
    for (size_t i = url_scheme(url).size; i-- > 0;)
        copy[i] = (char)tolower((unsigned char)copy[i]);
    return copy;
}

/* The URL decides which keys are known, so without one only a key that looks like "url" can be blamed. */
static bool read_url(Arena *arena, const Setting *map, const char *const *keys, const char **url, Error *err)
{
    if (required_text(map, "url", url, err)) {
        *url = with_small_scheme(arena, *url);
        return true;
    }
    Setting suspects = *map;
    for (size_t i = 0; map->kind == SETTING_MAP && i < map->child_count; i++) {
        const Setting *child = &map->children[i];
        suspects.child_count = 0;
        if (strchr(child->key, ':') || (child->text && url_scheme(child->text).size)) {
            suspects.children = child;
            suspects.child_count = 1;
            break;
        }
    }
    setting_check_keys(&suspects, keys, NULL, err);
    return false;
}

static bool read_retention(const Setting *map, Retention *retention, Error *err)
{
    static const char *const keys[] = {"keep", "max_size", "when_full", NULL};
    static const char *const policies[] = {"pause", "evict", NULL};
    *retention = (Retention){.keep = DEFAULT_KEEP, .max_size = DEFAULT_MAX_SIZE};
    int evict = false;
    if (!setting_check_keys(map, keys, NULL, err) || !setting_duration(map, "keep", &retention->keep, err) ||
        !setting_size(map, "max_size", &retention->max_size, err) ||
        !setting_choice(map, "when_full", policies, &evict, err))
        return false;
    retention->evict = evict;
    return retention->max_size > 0 ||
           setting_error(setting_find(map, "max_size"), err, "max_size must be more than 0");
}

static bool read_start(const Setting *map, const char **start, Error *err)
{
    *start = "now";
    if (!setting_text(map, "start", start, err))
        return false;
    if (strcasecmp(*start, "now") == 0)
        *start = "now";
    if (strcasecmp(*start, "earliest") == 0)
        *start = "earliest";
    return true;
}

static bool read_source(Config *config, const Setting *map, Error *err)
{
    static const char *const keys[] = {
        "url", "tables", "exclude_tables", "exclude_columns", "start", "retention", "site", "capture", NULL};
    SourceSettings *source = &config->sources[config->source_count++];
    *source = (SourceSettings){
        .name = map->key, .data_dir = config->data_dir, .base_dir = config->base_dir, .options = map};
    if (!read_url(&config->arena, map, keys, &source->url, err))
        return false;
    source->connector = connector_for_source(source->url, err);
    if (!source->connector)
        return locate(map, "url", err);
    bool capture = true;
    if (!setting_check_keys(map, keys, source_connector_keys(source->connector), err) ||
        !setting_bool(map, "capture", &capture, err))
        return false;
    source->refresh_only = !capture;
    return setting_text(map, "site", &source->site, err) && read_start(map, &source->start, err) &&
           selection_from_setting(&config->arena, map, &source->tables, err) &&
           patterns_from_setting(&config->arena, map, "exclude_columns", PATTERN_COLUMN,
                                 &source->exclude_columns, err) &&
           read_retention(setting_find(map, "retention"), &source->retention, err) &&
           (source_validate(source, err) || locate(map, "url", err));
}

static bool read_target(Config *config, const Setting *map, Error *err)
{
    static const char *const keys[] = {"url", "site", NULL};
    TargetSettings *target = &config->targets[config->target_count++];
    *target = (TargetSettings){
        .name = map->key, .data_dir = config->data_dir, .base_dir = config->base_dir, .options = map};
    if (!read_url(&config->arena, map, keys, &target->url, err))
        return false;
    target->connector = connector_for_target(target->url, err);
    if (!target->connector)
        return locate(map, "url", err);
    target->outlet = connector_for_outlet(target->url);
    return (target->outlet || setting_check_keys(map, keys, target->connector->keys, err)) &&
           setting_text(map, "site", &target->site, err) &&
           (target->connector->validate(target, err) || locate(map, "url", err));
}

static bool read_subscription_start(const Setting *map, const char **start, Error *err)
{
    Token token;
    return read_start(map, start, err) &&
           (text_equal(*start, "now") || text_equal(*start, "earliest") || token_parse(*start, &token) ||
            setting_error(setting_find(map, "start"), err,
                          "start must be now, earliest or a token, not \"%s\"", safe_text(*start).text));
}

static bool read_split_policy(const Setting *map, bool *allows, Error *err)
{
    static const char *const policies[] = {"stop", "allow", NULL};
    int policy = 0;
    bool ok = setting_choice(map, "on_split_transaction", policies, &policy, err);
    *allows = policy == 1;
    return ok;
}

static bool read_subscription(Config *config, const Setting *map, Error *err)
{
    static const char *const keys[] = {
        "from",  "to",         "tables",       "exclude_tables",       "initial_load",
        "start", "only_sites", "except_sites", "on_split_transaction", NULL};
    SubscriptionSettings *subscription = &config->subscriptions[config->subscription_count++];
    *subscription = (SubscriptionSettings){
        .name = map->key, .data_dir = config->data_dir, .options = map, .initial_load = true};
    const char *target = NULL;
    if (!setting_check_keys(map, keys, mapping_subscription_keys, err) ||
        !required_text(map, "from", &subscription->source, err) || !required_text(map, "to", &target, err))
        return false;
    const SourceSettings *source = config_source(config, subscription->source, err);
    if (!source)
        return locate(map, "from", err);
    subscription->source_is_relayed = source_is_relayed(source);
    subscription->target = config_target(config, target, err);
    if (!subscription->target)
        return locate(map, "to", err);
    subscription->source_is_partitioned = source_is_partitioned(source);
    return selection_from_setting(&config->arena, map, &subscription->tables, err) &&
           setting_bool(map, "initial_load", &subscription->initial_load, err) &&
           read_subscription_start(map, &subscription->start, err) &&
           read_split_policy(map, &subscription->allows_splits, err) &&
           config_read_site_filter(config, subscription, err) &&
           mappings_from_setting(&config->arena, map, &subscription->mappings, err) &&
           config_resolve_lookups(config, subscription, err) &&
           (!subscription->target->outlet || outlet_validate_subscription(subscription, err)) &&
           (!subscription->source_is_partitioned || group_validate(subscription, err));
}

static size_t section_size(const Setting *root, const char *key)
{
    const Setting *section = setting_find(root, key);
    return section ? section->child_count : 0;
}

static bool read_section(Config *config, const Setting *root, const char *key,
                         bool (*read_entry)(Config *, const Setting *, Error *), Error *err)
{
    const Setting *section = setting_find(root, key);
    if (section && section->kind != SETTING_MAP)
        return setting_error(section, err, "%s must hold names, each with its keys indented below it", key);
    for (size_t i = 0; section && i < section->child_count; i++)
        if (!setting_check_name(&section->children[i], err) ||
            !read_entry(config, &section->children[i], err))
            return false;
    return true;
}

static bool read_log(Config *config, const Setting *map, Error *err)
{
    static const char *const keys[] = {"level", "format", NULL};
    int level = LEVEL_INFO, format = LOG_AS_TEXT;
    bool ok = setting_check_keys(map, keys, NULL, err) &&
              setting_choice(map, "level", log_level_names, &level, err) &&
              setting_choice(map, "format", log_format_names, &format, err);
    config->log_level = (MessageLevel)level;
    config->log_format = (LogFormat)format;
    return ok;
}

static bool read_data_dir(Config *config, const Setting *root, Error *err)
{
    const char *path = DEFAULT_DATA_DIR;
    if (!setting_text(root, "data_dir", &path, err))
        return false;
    if (!*path || *path == '~')
        return setting_error(setting_find(root, "data_dir"), err,
                             "data_dir must be a path, with ${HOME} in place of ~");
    config->data_dir =
        text_equal(path, ".") ? config->base_dir : path_from(&config->arena, config->base_dir, path);
    return true;
}

static bool read_listen(Config *config, const Setting *map, Error *err)
{
    const char **names = arena_zero(&config->arena, config->source_count, sizeof *names);
    for (size_t i = 0; i < config->source_count; i++)
        names[i] = config->sources[i].name;
    config->source_names = (Names){names, config->source_count};
    if (!map)
        return true;
    config->listen = arena_zero(&config->arena, 1, sizeof *config->listen);
    return listen_settings_read(&config->arena, map, config->base_dir, config->source_names, config->listen,
                                err);
}

static bool read_root(Config *config, const Setting *root, Error *err)
{
    static const char *const keys[] = {"data_dir",      "log",    "sources", "targets",
                                       "subscriptions", "listen", NULL};
    Arena *arena = &config->arena;
    config->sources = arena_zero(arena, section_size(root, "sources"), sizeof *config->sources);
    config->targets = arena_zero(arena, section_size(root, "targets"), sizeof *config->targets);
    config->subscriptions =
        arena_zero(arena, section_size(root, "subscriptions"), sizeof *config->subscriptions);
    if (!setting_check_keys(root, keys, NULL, err) || !read_data_dir(config, root, err) ||
        !read_log(config, setting_find(root, "log"), err) ||
        !read_section(config, root, "sources", read_source, err))
        return false;
    if (config->source_count == 0) {
        setting_error(root, err, "the configuration has no sources");
        return error_remedy(
            err, "`relog replicate SOURCE_URL TARGET_URL --print-config` prints one to start from");
    }
    return read_section(config, root, "targets", read_target, err) &&
           read_section(config, root, "subscriptions", read_subscription, err) &&
           read_listen(config, setting_find(root, "listen"), err);
}

static Config *finish(Config *config, const Setting *root, Error *err)
{
    if (root && read_root(config, root, err)) {
        config_share_sites(config);
        return config;
    }
    config_free(config);
    return NULL;
}

Config *config_load(const char *path, Error *err)
{
    Config *config = NEW(Config);
    config->path = arena_string(&config->arena, path);
    config->base_dir = dirname(arena_string(&config->arena, path));
    return finish(config, setting_load(&config->arena, path, err), err);
}

Config *config_parse(Slice yaml, Error *err)
{
    Config *config = NEW(Config);
    config->base_dir = ".";
    return finish(config, setting_parse(&config->arena, NULL, yaml, err), err);
}

void config_free(Config *config)
{
    if (config)
        arena_free(&config->arena);
    free(config);
}
