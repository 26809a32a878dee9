/* The frames of a relayed log. Private to log/. Plain values; any thread. */
#pragma once

#include "log/block.h"

enum { RELAY_VERSION = 1, FRAME_HEADER_SIZE = 17 };

/* A receiver passes over a lower-case kind that it does not know, and stops at any other. */
enum { FRAME_OPENING = 'O', FRAME_BLOCK = 'B', FRAME_CHUNK = 'C', FRAME_ERROR = 'E', FRAME_HEARTBEAT = 'h' };

/* Returns where the frame starts, for frame_close once its body has been added. */
size_t frame_open(char kind, Buffer *out);
void frame_close(size_t start, Buffer *out);

/* Of the frame that `bytes` start with, or 0 if they do not tell yet. */
uint64_t frame_size(Slice bytes);
/* `frame` is whole. False if its checksum is wrong. */
bool frame_read(Slice frame, char *kind, Decoder *body);

/* The body of a block or a chunk's frame. `stored` is what `block->flags` and `raw_size` describe. */
void frame_add_block(const Block *block, Slice stored, Buffer *out);
/* The same for records, which it compresses. */
void frame_add_records(Block block, Slice records, Buffer *scratch, Buffer *out);
/* `*records` borrows from the body or `scratch`. False if the body is malformed. */
bool frame_take_block(Decoder *body, Block *block, Slice *stored, Buffer *scratch, Slice *records);
