/* Runs statements that were built in a buffer. */
#include "connectors/mysql/target_dialect.h"

bool my_run_built(MySession *session, Buffer *sql, Error *err)
{
    bool ok = my_run(session, buffer_string(sql), err);
    buffer_free(sql);
    return ok;
}

MYSQL_RES *my_query_built(MySession *session, Buffer *sql, Error *err)
{
    MYSQL_RES *result = my_query(session, buffer_string(sql), err);
    buffer_free(sql);
    return result;
}

bool my_number_built(MySession *session, Buffer *sql, uint64_t *number, Error *err)
{
    MYSQL_RES *result = my_query_built(session, sql, err);
    if (!result)
        return false;
    MYSQL_ROW row = mysql_fetch_row(result);
    *number = row && row[0] ? strtoull(row[0], NULL, 10) : 0;
    mysql_free_result(result);
    return true;
}
