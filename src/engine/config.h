/* The configuration, checked as far as it can be without connecting. It owns all that it points to and never
 * changes, so any thread may read it. Every error is ERROR_USAGE. */
#pragma once

#include "base/message.h"
#include "capture/capture.h"
#include "deliver/subscription.h"
#include "server/settings.h"

#define DEFAULT_DATA_DIR "relog-data"
#define CONFIG_FILE_NAME "relog.yaml"

typedef enum { LOG_AS_TEXT, LOG_AS_JSON } LogFormat;

/* NULL-terminated, in the order of MessageLevel and LogFormat. */
extern const char *const log_level_names[], *const log_format_names[];

typedef struct {
    const char *path; /* NULL unless it was read from a file */
    const char *base_dir, *data_dir;
    MessageLevel log_level;
    LogFormat log_format;
    SourceSettings *sources;
    TargetSettings *targets;
    SubscriptionSettings *subscriptions;
    size_t source_count, target_count, subscription_count;
    Names source_names;
    ListenSettings *listen; /* NULL if nothing is to listen */
    Arena arena;
} Config;

Config *config_load(const char *path, Error *err);
/* Paths are relative to the working directory, and errors name no place. */
Config *config_parse(Slice yaml, Error *err);
void config_free(Config *config); /* accepts NULL */

/* NULL for an unknown name, and the error names the nearest. */
const SourceSettings *config_source(const Config *config, const char *name, Error *err);
const SubscriptionSettings *config_subscription(const Config *config, const char *name, Error *err);
