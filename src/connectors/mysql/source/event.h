/* Binlog events. An Event borrows its bytes; any thread. */
#pragma once

#include "connectors/mysql/source/gtid.h"
#include "connectors/mysql/source/wire.h"
#include "connectors/mysql/source/words.h"

#include "base/clock.h"

enum {
    EVENT_QUERY = 2,
    EVENT_ROTATE = 4,
    EVENT_FORMAT = 15,
    EVENT_XID = 16,
    EVENT_LOAD_QUERY = 18,
    EVENT_TABLE_MAP = 19,
    EVENT_OLD_INSERT = 23, /* each of these is followed by its update and its delete */
    EVENT_INCIDENT = 26,
    EVENT_HEARTBEAT = 27,
    EVENT_INSERT = 30,
    EVENT_GTID = 33,
    EVENT_NO_GTID = 34,
    EVENT_XA_PREPARE = 38,
    EVENT_PARTIAL_UPDATE = 39,
    EVENT_COMPRESSED_TRANSACTION = 40,
    EVENT_TAGGED_GTID = 42,
    EVENT_MARIADB_GTID = 162,
    EVENT_COMPRESSED_QUERY = 165,
    EVENT_COMPRESSED_OLD_INSERT = 166,
    EVENT_COMPRESSED_INSERT = 169,
};

enum { EVENT_HEADER_SIZE = 19, EVENT_CHECKSUM_SIZE = 4, TABLE_NUMBER_SIZE = 6, TABLE_HEADER_SIZE = 8 };

typedef struct {
    Slice bytes; /* with the header, and without the checksum */
    Decoder body;
    unsigned type, flags;
    uint32_t time, server_id;
    uint32_t end; /* its offset in the file; 0 if it has none */
} Event;

Event event_of(Slice bytes);
/* Whether it says nothing of rows, tables or transactions. */
bool event_is_idle(const Event *event);
/* 0 for an insert, 1 for an update, 2 for a delete; -1 unless it holds rows. */
int event_row_kind(const Event *event);
bool event_is_query(const Event *event);
/* Whether a rows event only marks the end of a statement. */
bool event_is_empty(Event event);

/* What starts a transaction says of it. */
typedef struct {
    Gtid gtid;
    Micros commit_time;
    bool has_begun;    /* no BEGIN follows */
    bool is_unapplied; /* the start or the rollback of an ALTER that is logged in two steps */
    bool is_xa;
} TransactionStart;

bool event_read_start(Event event, TransactionStart *start);

typedef struct {
    Slice schema, text;
    Quoting quoting;
    uint64_t collation; /* of the text; 0 if it is not given */
} Query;

/* The text may borrow from `scratch`. */
bool event_read_query(Event event, Buffer *scratch, Query *query);
/* Replaces `out` by the rest of a MariaDB event that is compressed from here on. */
bool event_expand(Decoder *in, Buffer *out);

/* Calls `take` for each event of a compressed transaction, in bounded memory. */
bool event_unpack(Event event, bool (*take)(void *context, Event event, Error *err), void *context,
                  Error *err);
/* Is false. */
bool event_malformed(const Event *event, Error *err);
