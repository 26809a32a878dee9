#include "verify/spill.h"

#include "base/codec.h"
#include "base/map.h"

#include <fcntl.h>
#include <unistd.h>

enum {
    PART_BITS = 6,
    PARTS = 1 << PART_BITS,
    BLOCK_BYTES = 32 * 1024,
    GROUP_BYTES = 4 * 1024 * 1024,
    /* A part that is still large then repeats a few keys, and needs little memory. */
    DEEPEST = 3,
};

/* Its file is a run of blocks, each after its size as a word. */
typedef struct {
    Buffer block;
    File file;
    uint64_t size;
} Part;

struct Spill {
    const char *directory;
    unsigned depth;
    Part parts[PARTS];
};

Spill *spill_new(const char *directory)
{
    Spill *spill = NEW(Spill);
    spill->directory = directory;
    return spill;
}

static void clear_part(Part *part)
{
    buffer_free(&part->block);
    file_close(&part->file);
    part->size = 0;
}

void spill_free(Spill *spill)
{
    for (size_t i = 0; spill && i < PARTS; i++)
        clear_part(&spill->parts[i]);
    free(spill);
}

static bool open_nameless(const char *directory, File *file, Error *err)
{
    char *path = mem_format("%s/verify-%016llx.tmp", directory, (unsigned long long)random_id());
    bool ok = file_open(file, path, O_RDWR | O_CREAT | O_EXCL, err) && file_remove(path, err);
    free(path);
    return ok;
}

static bool write_block(const Spill *spill, Part *part, Error *err)
{
    uint64_t size = part->block.size;
    if ((!part->file.path && !open_nameless(spill->directory, &part->file, err)) ||
        !file_write_at(&part->file, part->size, KEY_OF(size), err) ||
        !file_write_at(&part->file, part->size + sizeof size, buffer_slice(&part->block), err))
        return false;
    part->size += sizeof size + size;
    part->block.size = 0;
    return true;
}

bool spill_add(Spill *spill, Slice key, Slice value, Error *err)
{
    /* From the top, since a Map goes by the lowest bits. */
    Part *part = &spill->parts[hash_bytes(key) >> (64 - (PART_BITS * (spill->depth + 1))) & (PARTS - 1)];
    encode_bytes(&part->block, key);
    encode_bytes(&part->block, value);
    return part->block.size < BLOCK_BYTES || write_block(spill, part, err);
}

static bool visit_block(const Buffer *block, const SpillVisitor *visitor, Error *err)
{
    for (Decoder in = decoder_of(buffer_slice(block)); decoder_left(&in);) {
        Slice key = decode_bytes(&in), value = decode_bytes(&in);
        if (!visitor->take(visitor->context, key, value, err))
            return false;
    }
    return true;
}

static bool read_exactly(File *file, uint64_t offset, void *bytes, size_t size, Error *err)
{
    size_t got = 0;
    return file_read_at(file, offset, bytes, size, &got, err) &&
           (got == size || error_set(err, ERROR_TRANSIENT, "%s is cut short", file->path));
}

static bool visit_part(Part *part, const SpillVisitor *visitor, Error *err)
{
    Buffer *block = &part->block;
    bool ok = visit_block(block, visitor, err);
    for (uint64_t offset = 0, size = 0; ok && offset < part->size; offset += sizeof size + size) {
        block->size = 0;
        ok = read_exactly(&part->file, offset, &size, sizeof size, err) &&
             read_exactly(&part->file, offset + sizeof size, buffer_reserve(block, size), size, err);
        block->size = size;
        ok = ok && visit_block(block, visitor, err);
    }
    clear_part(part);
    return ok;
}

static bool add_again(void *spill, Slice key, Slice value, Error *err)
{
    return spill_add(spill, key, value, err);
}

static bool split_part(const Spill *spill, Part *part, const SpillVisitor *visitor, Error *err)
{
    Spill *finer = spill_new(spill->directory);
    finer->depth = spill->depth + 1;
    bool ok =
        visit_part(part, &(SpillVisitor){add_again, NULL, finer}, err) && spill_drain(finer, visitor, err);
    spill_free(finer);
    return ok;
}

bool spill_drain(Spill *spill, const SpillVisitor *visitor, Error *err)
{
    for (Part *part = spill->parts; part < spill->parts + PARTS; part++) {
        bool ok = part->size > GROUP_BYTES && spill->depth < DEEPEST
                      ? split_part(spill, part, visitor, err)
                      : visit_part(part, visitor, err) && visitor->end_group(visitor->context, err);
        if (!ok)
            return false;
    }
    return true;
}
