/* Global transaction ids of both flavours, and sets of them. A set owns its memory; zeroed is empty. One
 * thread at a time. */
#pragma once

#include "base/codec.h"

enum { UUID_SIZE = 16, LONGEST_TAG = 32 };

/* What transactions are numbered within: MySQL's server and tag, or MariaDB's domain. */
typedef struct {
    unsigned char uuid[UUID_SIZE];
    char tag[LONGEST_TAG + 1];
    uint32_t domain;
} GtidOrigin;

typedef struct {
    GtidOrigin origin;
    uint32_t server_id; /* MariaDB's */
    uint64_t number;    /* 0 for a transaction that has no id */
} Gtid;

/* For MariaDB there is one for each domain, whose `last` is the latest transaction. */
typedef struct {
    Gtid last;
    uint64_t first;
} GtidRange;

typedef ARRAY(GtidRange) GtidSet;

void gtid_add_text(const Gtid *gtid, bool mariadb, Buffer *out);
void gtid_encode(const Gtid *gtid, bool mariadb, Buffer *out);
Gtid gtid_decode(Decoder *in, bool mariadb);

void gtid_set_add(GtidSet *set, const Gtid *gtid, bool mariadb);
bool gtid_set_has(const GtidSet *set, const Gtid *gtid);
bool gtid_set_covers(const GtidSet *set, const GtidSet *part);

/* As the server prints it. These two replace the set's contents. */
bool gtid_set_parse(GtidSet *set, const char *text, bool mariadb);
void gtid_set_decode(GtidSet *set, Decoder *in, bool mariadb);
void gtid_set_encode(const GtidSet *set, bool mariadb, Buffer *out);
void gtid_set_add_text(const GtidSet *set, bool mariadb, Buffer *out);
/* As MySQL's COM_BINLOG_DUMP_GTID takes it. */
void gtid_set_add_wire(const GtidSet *set, Buffer *out);
