/* Places in a server's binlog, and what a snapshot sees of it. The stored forms only ever grow at the end.
 * Values own their sets; any thread. */
#pragma once

#include "connectors/mysql/source/gtid.h"
#include "log/state.h"

/* Only places of one server can be compared. */
typedef struct {
    uint64_t server; /* a hash of its identity */
    uint64_t file;   /* the number at the end of the file's name; 0 if unknown */
    uint64_t offset;
} BinlogPlace;

static inline bool place_before(BinlogPlace a, BinlogPlace b)
{
    return a.file < b.file || (a.file == b.file && a.offset < b.offset);
}

uint64_t binlog_file_number(Slice name);
void place_encode(BinlogPlace place, Buffer *out);
BinlogPlace place_decode(Decoder *in);

/* How far the change log is, or what a snapshot sees. */
typedef struct {
    bool mariadb;
    bool has_gtids; /* `gtids` lists every transaction up to here */
    BinlogPlace place;
    uint32_t file_created; /* tells that file from another of its name; 0 if unknown */
    GtidSet gtids;
} MyPosition;

void my_position_encode(const MyPosition *position, Buffer *out);
/* Reuses the memory of `position`'s set. */
void my_position_decode(Slice bytes, MyPosition *position);

/* A transaction's `mark`. */
void my_mark_encode(BinlogPlace start, const Gtid *gtid, bool mariadb, Buffer *out);
/* SourceConnector's `sees` and `sees_up_to`. A snapshot is an encoded position. */
bool my_snapshot_sees(Slice snapshot, const Transaction *transaction);
bool my_snapshot_sees_up_to(Slice snapshot, SourcePosition position);
