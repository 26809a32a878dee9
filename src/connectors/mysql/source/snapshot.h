/* Starts a read-only transaction, and learns what it sees of the binlog, with no global lock. On the
 * session's thread. */
#pragma once

#include "connectors/mysql/source/server.h"
#include "model/table.h"

/* `seen` may understate that for a table with a key, and is exact for one without. The caller ends the
 * transaction. */
bool my_begin_snapshot(MySession *session, const MyOptions *options, const MyServer *server,
                       const Table *table, MyPosition *seen, Error *err);
