#include "connectors/mysql/source/position.h"

enum { IS_MARIADB = 1, HAS_GTIDS = 2 };

uint64_t binlog_file_number(Slice name)
{
    const char *dot = name.size ? memrchr(name.data, '.', name.size) : NULL;
    uint64_t number = 0;
    for (const char *at = dot ? dot + 1 : NULL; at && at < name.data + name.size && *at >= '0' && *at <= '9';
         at++)
        number = (number * 10) + (uint64_t)(*at - '0');
    return number;
}

void place_encode(BinlogPlace place, Buffer *out)
{
    encode_word(out, place.server);
    encode_number(out, place.file);
    encode_number(out, place.offset);
}

BinlogPlace place_decode(Decoder *in)
{
    BinlogPlace place = {.server = decode_word(in)};
    place.file = decode_number(in);
    place.offset = decode_number(in);
    return place;
}

void my_position_encode(const MyPosition *position, Buffer *out)
{
    encode_number(out, (position->mariadb ? IS_MARIADB : 0) | (position->has_gtids ? HAS_GTIDS : 0));
    place_encode(position->place, out);
    encode_number(out, position->file_created);
    gtid_set_encode(position->has_gtids ? &position->gtids : &(GtidSet){0}, position->mariadb, out);
}

void my_position_decode(Slice bytes, MyPosition *position)
{
    Decoder in = decoder_of(bytes);
    uint64_t flags = decode_number(&in);
    position->mariadb = flags & IS_MARIADB;
    position->has_gtids = flags & HAS_GTIDS;
    position->place = place_decode(&in);
    position->file_created = (uint32_t)decode_number(&in);
    gtid_set_decode(&position->gtids, &in, position->mariadb);
}

void my_mark_encode(BinlogPlace start, const Gtid *gtid, bool mariadb, Buffer *out)
{
    place_encode(start, out);
    if (!mariadb && gtid->number)
        gtid_encode(gtid, false, out);
}

/* Capture goes on from another server only if that has all that was logged from the one before. */
bool my_snapshot_sees(Slice snapshot, const Transaction *transaction)
{
    MyPosition seen = {0};
    my_position_decode(snapshot, &seen);
    Decoder in = decoder_of(transaction->mark);
    BinlogPlace start = place_decode(&in);
    Gtid gtid = gtid_decode(&in, false);
    bool sees =
        !transaction->mark.size || start.server != seen.place.server ||
        (seen.has_gtids ? !gtid.number || gtid_set_has(&seen.gtids, &gtid) : place_before(start, seen.place));
    ARRAY_FREE(seen.gtids);
    return sees;
}

bool my_snapshot_sees_up_to(Slice snapshot, SourcePosition position)
{
    MyPosition seen = {0}, logged = {0};
    my_position_decode(snapshot, &seen);
    my_position_decode(position.emitted, &logged);
    bool sees = logged.place.server != seen.place.server ||
                (seen.has_gtids ? logged.has_gtids && gtid_set_covers(&seen.gtids, &logged.gtids)
                                : logged.place.file && !place_before(seen.place, logged.place));
    ARRAY_FREE(seen.gtids);
    ARRAY_FREE(logged.gtids);
    return sees;
}
