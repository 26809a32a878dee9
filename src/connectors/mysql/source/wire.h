/* The binlog's numbers. Any thread. */
#pragma once

#include "base/codec.h"

/* Low byte first, as most are. */
static inline uint64_t take_little(Decoder *in, size_t size)
{
    uint64_t number = 0;
    /* Loading a whole word is several times faster than loading one that was just filled in part. */
    if (size < sizeof number && decoder_left(in) >= sizeof number) {
        memcpy(&number, in->at, sizeof number);
        in->at += size;
        return le64toh(number) & ((1ULL << (8 * size)) - 1);
    }
    Slice bytes = decode_raw(in, size);
    if (bytes.size == size && size <= sizeof number)
        memcpy(&number, bytes.data, size);
    return le64toh(number);
}

static inline int64_t take_signed(Decoder *in, size_t size)
{
    uint64_t sign = 1ULL << ((8 * size) - 1);
    return (int64_t)((take_little(in, size) ^ sign) - sign);
}

static inline uint64_t take_packed(Decoder *in)
{
    uint64_t first = take_little(in, 1);
    return first < 251 ? first : take_little(in, first == 252 ? 2 : first == 253 ? 3 : 8);
}

static inline Slice take_counted(Decoder *in)
{
    return decode_raw(in, take_packed(in));
}

static inline Slice take_rest(Decoder *in)
{
    return decode_raw(in, decoder_left(in));
}

static inline void add_little(Buffer *out, uint64_t number, size_t size)
{
    for (; size > 0; size--, number >>= 8)
        buffer_add_byte(out, (char)number);
}

/* Lowest bit first. Bits beyond the end are clear. */
static inline bool bit_is_set(Slice bits, size_t index)
{
    return index / 8 < bits.size && ((unsigned char)bits.data[index / 8] >> index % 8 & 1);
}

static inline Slice take_bits(Decoder *in, size_t count)
{
    return decode_raw(in, (count + 7) / 8);
}
