#include "base/name.h"

#include "base/url.h"

#define NAME_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-"

enum { LONGEST_NAME = 63 };

bool name_check(const char *name, Error *err)
{
    size_t length = strlen(name);
    if (length > 0 && length <= LONGEST_NAME && strspn(name, NAME_LETTERS) == length && name[0] != '-')
        return true;
    error_write(err, ERROR_USAGE, "\"%s\" cannot be a name", safe_text(name).text);
    return error_remedy(err, "Use 1 to %d ASCII letters, digits, _ and -, with no - at the start",
                        LONGEST_NAME);
}
