#include "log/relay_frame.h"

#include <xxhash.h>

size_t frame_open(char kind, Buffer *out)
{
    size_t start = out->size;
    buffer_add_byte(out, kind);
    encode_word(out, 0);
    encode_word(out, 0);
    return start;
}

static uint64_t checksum(Slice frame)
{
    return XXH3_64bits_withSeed(frame.data + FRAME_HEADER_SIZE, frame.size - FRAME_HEADER_SIZE,
                                (unsigned char)frame.data[0]);
}

void frame_close(size_t start, Buffer *out)
{
    Slice frame = {out->data + start, out->size - start};
    uint64_t words[] = {htole64(frame.size - FRAME_HEADER_SIZE), htole64(checksum(frame))};
    memcpy(out->data + start + 1, words, sizeof words);
}

uint64_t frame_size(Slice bytes)
{
    if (bytes.size < FRAME_HEADER_SIZE)
        return 0;
    Decoder in = decoder_of((Slice){bytes.data + 1, sizeof(uint64_t)});
    uint64_t body = decode_word(&in);
    return body < UINT64_MAX - FRAME_HEADER_SIZE ? body + FRAME_HEADER_SIZE : UINT64_MAX;
}

bool frame_read(Slice frame, char *kind, Decoder *body)
{
    *kind = frame.data[0];
    *body = decoder_of(frame);
    decode_raw(body, 1 + sizeof(uint64_t));
    return decode_word(body) == checksum(frame);
}

void frame_add_block(const Block *block, Slice stored, Buffer *out)
{
    encode_number(out, block->after);
    encode_number(out, block->count);
    encode_word(out, block->epoch);
    encode_word(out, (uint64_t)block->time);
    encode_number(out, block->flags);
    encode_number(out, block->raw_size);
    encode_bytes(out, stored);
}

void frame_add_records(Block block, Slice records, Buffer *scratch, Buffer *out)
{
    Slice stored = block_compress(&block, records, false, scratch);
    frame_add_block(&block, stored, out);
    buffer_reset(scratch, BLOCK_BUFFER_KEPT);
}

bool frame_take_block(Decoder *body, Block *block, Slice *stored, Buffer *scratch, Slice *records)
{
    *block = (Block){.after = decode_number(body)};
    block->count = decode_number(body);
    block->epoch = decode_word(body);
    block->time = (Micros)decode_word(body);
    block->flags = decode_number(body);
    block->raw_size = decode_number(body);
    *stored = decode_bytes(body);
    block->stored_size = stored->size;
    return !body->failed && block_expand(block, *stored, scratch, records);
}
