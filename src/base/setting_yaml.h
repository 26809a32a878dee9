/* Reads YAML into a tree of settings, in the caller's arena. Every error is ERROR_USAGE. */
#pragma once

#include "base/setting.h"

enum { SETTING_MAX_BYTES = 4 * 1024 * 1024, SETTING_MAX_DEPTH = 32 };

/* `file` is for messages; without one they give no place. An empty text is an empty map. */
const Setting *setting_parse(Arena *arena, const char *file, Slice text, Error *err);
const Setting *setting_load(Arena *arena, const char *path, Error *err);
