/* The primitives of every format relog stores: LEB128 numbers, little-endian words and counted bytes.
 * A Decoder borrows its input. Reading past the end yields zeros and sets `failed`, so a caller checks once.
 */
#pragma once

#include "base/buffer.h"

#include <endian.h>
#include <stdint.h>

typedef struct {
    const char *at, *end;
    bool failed;
} Decoder;

static inline void encode_number(Buffer *out, uint64_t number)
{
    char *start = buffer_reserve(out, 10);
    char *at = start;
    for (; number >= 0x80; number >>= 7)
        *at++ = (char)(number | 0x80);
    *at++ = (char)number;
    out->size += (size_t)(at - start);
}

static inline void encode_word(Buffer *out, uint64_t word)
{
    word = htole64(word);
    buffer_add(out, &word, sizeof word);
}

static inline void encode_bytes(Buffer *out, Slice bytes)
{
    encode_number(out, bytes.size);
    buffer_add(out, bytes.data, bytes.size);
}

static inline void encode_text(Buffer *out, const char *text)
{
    encode_bytes(out, slice_of(text));
}

static inline Decoder decoder_of(Slice bytes)
{
    const char *start = bytes.size ? bytes.data : "";
    return (Decoder){start, start + bytes.size, false};
}

static inline size_t decoder_left(const Decoder *in)
{
    return (size_t)(in->end - in->at);
}

static inline Slice decode_raw(Decoder *in, uint64_t size)
{
    if (size > decoder_left(in)) {
        in->failed = true;
        in->at = in->end;
        size = 0;
    }
    Slice bytes = {in->at, size};
    in->at += size;
    return bytes;
}

static inline uint64_t decode_number(Decoder *in)
{
    uint64_t number = 0;
    for (unsigned shift = 0; shift < 64 && in->at < in->end; shift += 7) {
        unsigned char byte = (unsigned char)*in->at++;
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return number;
    }
    in->failed = true;
    return 0;
}

static inline uint64_t decode_word(Decoder *in)
{
    uint64_t word = 0;
    Slice bytes = decode_raw(in, sizeof word);
    memcpy(&word, bytes.data, bytes.size);
    return le64toh(word);
}

/* High byte first, as other systems' protocols have them. */
static inline uint64_t decode_big_endian(Decoder *in, size_t size)
{
    Slice bytes = decode_raw(in, size);
    uint64_t number = 0;
    for (size_t i = 0; i < bytes.size; i++)
        number = number << 8 | (unsigned char)bytes.data[i];
    return number;
}

static inline Slice decode_bytes(Decoder *in)
{
    return decode_raw(in, decode_number(in));
}

/* A count of items that take a byte or more each, so that a damaged one cannot ask for all memory. */
static inline size_t decode_count(Decoder *in)
{
    uint64_t count = decode_number(in);
    if (count <= decoder_left(in))
        return count;
    in->failed = true;
    return 0;
}
