#include "control/visitor.h"

#include "control/database.h"

#include <inttypes.h>
#include <stdio.h>

/* No subscription's or consumer's name can start with it. */
#define VISITOR_MARK '~'

static char *lock_path(const Control *control, const char *name)
{
    return mem_format("%s/locks/%s", database_data_dir(control), name);
}

bool visitor_open(Control *control, Visitor *visitor, Error *err)
{
    snprintf(visitor->name, sizeof visitor->name, "%c%016" PRIx64, VISITOR_MARK, random_id());
    char *path = lock_path(control, visitor->name);
    bool taken = false;
    bool ok = file_lock(&visitor->lock, path, &taken, err);
    free(path);
    return ok;
}

/* What fails here is tried again by capture. */
static void forget(Control *control, const char *name)
{
    Error ignored;
    char *path = lock_path(control, name);
    control_forget_subscription(control, name, &ignored);
    file_remove(path, &ignored);
    free(path);
}

void visitor_close(Control *control, Visitor *visitor)
{
    if (visitor->lock.path)
        forget(control, visitor->name);
    file_close(&visitor->lock);
}

bool visitor_remove_if_gone(Control *control, const char *holder)
{
    if (*holder != VISITOR_MARK)
        return false;
    char *path = lock_path(control, holder);
    bool gone = !file_is_locked(path);
    free(path);
    if (gone)
        forget(control, holder);
    return gone;
}
