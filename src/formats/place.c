#include "formats/place.h"

#include "base/url.h"

#include <strings.h>

bool place_parse(const char *what, const char *text, Place *place, Error *err)
{
    if (strcasecmp(text, "earliest") == 0)
        place->kind = PLACE_EARLIEST;
    else if (strcasecmp(text, "now") == 0)
        place->kind = PLACE_NOW;
    else if (token_parse(text, &place->token))
        place->kind = PLACE_TOKEN;
    else if (time_parse(text, &place->time))
        place->kind = PLACE_TIME;
    else
        return error_set(
            err, ERROR_USAGE,
            "%s must be earliest, now, a token, or a time such as 2026-01-05T10:00:00Z, not \"%s\"", what,
            safe_text(text).text);
    return true;
}

bool place_seek(LogReader *reader, Place place, Error *err)
{
    if (place.kind == PLACE_TOKEN)
        return log_seek(reader, place.token, err);
    if (place.kind == PLACE_TIME)
        return log_seek_time(reader, place.time, err);
    return place.kind == PLACE_NOW ? log_seek_end(reader, err) : log_seek_earliest(reader, err);
}
