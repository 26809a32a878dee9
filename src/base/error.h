/* Errors. A function that can fail returns false or NULL and fills the caller's Error, which is a plain
 * value: it owns nothing and may be copied between threads. */
#pragma once

#include <stdbool.h>

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

typedef enum {
    ERROR_PERMANENT, /* a person must act */
    ERROR_TRANSIENT, /* a retry can help */
    ERROR_USAGE,     /* wrong command line or configuration: exit status 2 */
    ERROR_DATA,      /* a target refused a change; the same change would fail again */
    ERROR_GAP,       /* changes are missing, and only a refresh brings them back */
    ERROR_STOPPED,   /* a stop was requested; not a fault */
} ErrorKind;

typedef struct {
    ErrorKind kind;
    char message[1024]; /* the cause, on one line, without a full stop */
    char remedy[768];   /* what to do, in the imperative; may be empty */
} Error;

void error_write(Error *err, ErrorKind kind, const char *format, ...) PRINTF_LIKE(3);
void error_write_errno(Error *err, const char *format, ...) PRINTF_LIKE(2);
void error_write_remedy(Error *err, const char *format, ...) PRINTF_LIKE(2);
void error_write_context(Error *err, const char *format, ...) PRINTF_LIKE(2);

static inline bool error_result(void)
{
    return false;
}

/* Each of these is false, so that `return error_set(...)` reports a failure. */
#define error_set(...) (error_write(__VA_ARGS__), error_result())
/* Appends errno's text. A full disk is transient and gets its remedy. */
#define error_errno(...) (error_write_errno(__VA_ARGS__), error_result())
#define error_remedy(...) (error_write_remedy(__VA_ARGS__), error_result())
/* Puts "CONTEXT: " before the message. */
#define error_context(...) (error_write_context(__VA_ARGS__), error_result())
