/* The message log, on standard error. Any thread. */
#pragma once

#include "base/error.h"

typedef enum { LEVEL_DEBUG, LEVEL_INFO, LEVEL_WARNING, LEVEL_ERROR } MessageLevel;

void message_configure(MessageLevel least, bool as_json);
/* `who` is "source shop", "subscription reporting" or NULL; `event` is one word for programs to match. */
void message(MessageLevel level, const char *who, const char *event, const char *format, ...) PRINTF_LIKE(4);
/* An error's cause and remedy as one message. */
void message_error(MessageLevel level, const char *who, const char *event, const Error *err);
/* Keeps a line below the messages, for a terminal. NULL removes it. */
void message_progress(const char *line);
