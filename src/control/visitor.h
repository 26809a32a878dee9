/* A holder that lasts only as long as its process: a command that reads the change log and asks for
 * refreshes. A Visitor belongs to one thread; zeroed is closed. */
#pragma once

#include "base/file.h"
#include "control/control.h"

typedef struct {
    char name[24];
    File lock;
} Visitor;

bool visitor_open(Control *control, Visitor *visitor, Error *err);
/* Removes its hold and its requests. */
void visitor_close(Control *control, Visitor *visitor);
/* Does that for a holder if it is a visitor whose process was killed, and says whether it was. */
bool visitor_remove_if_gone(Control *control, const char *holder);
