#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Formats into a copy first, since the arguments may point into `text`. Text that is cut stays UTF-8. */
static void format_line(char *text, size_t size, const char *format, va_list args)
{
    char line[sizeof(((Error *)0)->message) + 1];
    vsnprintf(line, sizeof line, format, args);
    size_t length = strlen(line);
    if (length >= size)
        for (length = size - 1; length > 0 && (line[length] & 0xc0) == 0x80;)
            length--;
    for (size_t i = 0; i < length; i++)
        text[i] = (char)((unsigned char)line[i] < ' ' ? ' ' : line[i]);
    text[length] = '\0';
}

void error_write(Error *err, ErrorKind kind, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    format_line(err->message, sizeof err->message, format, args);
    va_end(args);
    err->kind = kind;
    err->remedy[0] = '\0';
}

void error_write_errno(Error *err, const char *format, ...)
{
    int cause = errno;
    char what[sizeof err->message];
    va_list args;
    va_start(args, format);
    format_line(what, sizeof what, format, args);
    va_end(args);

    char text[128];
    error_write(err, ERROR_PERMANENT, "%s: %s", what, strerror_r(cause, text, sizeof text));
    if (cause == ENOSPC || cause == EDQUOT) {
        err->kind = ERROR_TRANSIENT;
        error_write_remedy(err, "The disk is full: free some space, or lower retention's max_size. Nothing "
                                "is lost");
    } else if (cause == EFBIG) {
        error_write_remedy(err, "Raise the limit on file size (ulimit -f). Nothing is lost");
    } else if (cause == EACCES || cause == EPERM || cause == EROFS) {
        error_write_remedy(err, "Run relog as a user who has that right, or choose another path");
    }
    errno = cause;
}

void error_write_remedy(Error *err, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    format_line(err->remedy, sizeof err->remedy, format, args);
    va_end(args);
}

void error_write_context(Error *err, const char *format, ...)
{
    char context[sizeof err->message];
    va_list args;
    va_start(args, format);
    format_line(context, sizeof context, format, args);
    va_end(args);

    Error cause = *err;
    error_write(err, cause.kind, "%s: %s", context, cause.message);
    memcpy(err->remedy, cause.remedy, sizeof err->remedy);
}
