#include "base/message.h"

#include "base/buffer.h"
#include "base/clock.h"

#include <json-c/json.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>

#define ERASE_LINE "\r\033[K"

static const char *const level_names[] = {"debug", "info", "warning", "error"};

/* Standard error is the process's, so its state is too. */
static struct {
    pthread_mutex_t lock;
    _Atomic MessageLevel least;
    atomic_bool as_json;
    Buffer progress;
} output = {.lock = PTHREAD_MUTEX_INITIALIZER, .least = LEVEL_INFO};

void message_configure(MessageLevel least, bool as_json)
{
    output.least = least;
    output.as_json = as_json;
}

static void add_field(json_object *object, const char *key, const char *value)
{
    if (value && *value)
        json_object_object_add(object, key, json_object_new_string(value));
}

static void format_json(Buffer *line, MessageLevel level, const char *who, const char *event,
                        const char *text, const char *remedy)
{
    json_object *object = json_object_new_object();
    add_field(object, "time", time_text(clock_now()).text);
    add_field(object, "level", level_names[level]);
    add_field(object, "who", who ? who : "relog");
    add_field(object, "event", event);
    add_field(object, "message", text);
    add_field(object, "remedy", remedy);
    buffer_add_text(line, json_object_to_json_string_ext(object, JSON_C_TO_STRING_NOSLASHESCAPE));
    json_object_put(object);
}

static void format_text(Buffer *line, MessageLevel level, const char *who, const char *text,
                        const char *remedy)
{
    buffer_format(line, "%s %s %s: %s", time_text(clock_now()).text, level_names[level], who ? who : "relog",
                  text);
    if (*remedy)
        buffer_format(line, ". %s", remedy);
    /* A table's name must not be able to forge a line or steer a terminal. */
    for (size_t i = 0; i < line->size; i++)
        if ((unsigned char)line->data[i] < ' ')
            line->data[i] = ' ';
}

static void emit(MessageLevel level, const char *who, const char *event, const char *text, const char *remedy)
{
    if (level < output.least)
        return;
    Buffer line = {0};
    if (output.as_json)
        format_json(&line, level, who, event, text, remedy);
    else
        format_text(&line, level, who, text, remedy);
    pthread_mutex_lock(&output.lock);
    fprintf(stderr, "%s%s\n%s", output.progress.size ? ERASE_LINE : "", buffer_string(&line),
            buffer_string(&output.progress));
    pthread_mutex_unlock(&output.lock);
    buffer_free(&line);
}

void message(MessageLevel level, const char *who, const char *event, const char *format, ...)
{
    char text[2048];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    emit(level, who, event, text, "");
}

void message_error(MessageLevel level, const char *who, const char *event, const Error *err)
{
    emit(level, who, event, err->message, err->remedy);
}

void message_progress(const char *line)
{
    pthread_mutex_lock(&output.lock);
    if (line || output.progress.size) {
        buffer_set(&output.progress, slice_of(line ? line : ""));
        fprintf(stderr, ERASE_LINE "%s", buffer_string(&output.progress));
    }
    pthread_mutex_unlock(&output.lock);
}
