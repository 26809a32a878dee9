/* A place in a change log as users write it. Plain values; any thread. */
#pragma once

#include "log/reader.h"

typedef struct {
    enum { PLACE_EARLIEST, PLACE_NOW, PLACE_TOKEN, PLACE_TIME } kind;
    Token token;
    Micros time;
} Place;

/* `what` names the option or operand, for the error. */
bool place_parse(const char *what, const char *text, Place *place, Error *err);
bool place_seek(LogReader *reader, Place place, Error *err);
