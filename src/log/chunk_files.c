#include "log/chunk_format.h"

#include <fcntl.h>
#include <xxhash.h>

static const char MAGIC[] = "RELOGCHK";

enum { ID, CHANGES, RAW_BYTES, END };

bool chunk_label_write(File *file, const ChunkLabel *chunk, Error *err)
{
    Label label = {
        {[ID] = chunk->id, [CHANGES] = chunk->changes, [RAW_BYTES] = chunk->raw_bytes, [END] = chunk->end}};
    Buffer bytes = {0};
    label_encode(MAGIC, &label, &bytes);
    bool ok = file_write_at(file, 0, buffer_slice(&bytes), err);
    buffer_free(&bytes);
    return ok;
}

bool chunk_label_read(File *file, ChunkLabel *chunk, Error *err)
{
    Label label;
    if (label_read(file, 0, MAGIC, &label, err) != READ_OK)
        return false;
    *chunk =
        (ChunkLabel){label.fields[ID], label.fields[CHANGES], label.fields[RAW_BYTES], label.fields[END]};
    return true;
}

uint64_t chunk_addressee_hash(const char *addressee)
{
    return XXH3_64bits(addressee, strlen(addressee));
}

char *chunk_directory(const char *log_directory)
{
    return mem_format("%s/chunks", log_directory);
}

char *chunk_path(const char *log_directory, ChunkFile file)
{
    char *directory = chunk_directory(log_directory);
    char *path = numbered_path(directory, file.sequence, file.addressee, CHUNK_SUFFIX);
    free(directory);
    return path;
}

uint64_t chunk_addressee_at(const char *log_directory, uint64_t sequence)
{
    char *directory = chunk_directory(log_directory);
    FileNames names = {0};
    Error ignored; /* opening the chunk then fails */
    directory_list(directory, CHUNK_SUFFIX, &names, &ignored);
    uint64_t addressee = 0;
    for (size_t i = 0; i < names.count; i++) {
        ChunkFile file = {0};
        if (numbered_name_parse(names.items[i], CHUNK_SUFFIX, &file.sequence, &file.addressee) &&
            file.sequence == sequence)
            addressee = file.addressee;
    }
    file_names_free(&names);
    free(directory);
    return addressee;
}

/* A damaged chunk is its reader's to report, and must not stop capture. */
static uint64_t raw_bytes_of(const char *log_directory, ChunkFile chunk)
{
    char *path = chunk_path(log_directory, chunk);
    File file;
    ChunkLabel label = {0};
    Error ignored;
    if (file_open(&file, path, O_RDONLY, &ignored))
        chunk_label_read(&file, &label, &ignored);
    file_close(&file);
    free(path);
    return label.raw_bytes;
}

bool chunk_files_recover(const char *log_directory, uint64_t last, ChunkFiles *files, Error *err)
{
    char *directory = chunk_directory(log_directory);
    FileNames names = {0};
    bool ok = directory_create(directory, err) && remove_unfinished_files(directory, err) &&
              directory_list(directory, CHUNK_SUFFIX, &names, err);
    for (size_t i = 0; ok && i < names.count; i++) {
        ChunkFile file = {0};
        if (!numbered_name_parse(names.items[i], CHUNK_SUFFIX, &file.sequence, &file.addressee))
            continue;
        if (file.sequence > last) {
            ok = chunk_file_remove(log_directory, file, err);
        } else {
            file.raw_bytes = raw_bytes_of(log_directory, file);
            ARRAY_PUSH(*files, file);
        }
    }
    file_names_free(&names);
    free(directory);
    return ok;
}

bool chunk_file_adopt(const char *log_directory, ChunkWriter *writer, ChunkFile file, Error *err)
{
    char *directory = chunk_directory(log_directory);
    char *path = chunk_path(log_directory, file);
    bool ok = chunk_finish(writer, err) && file_rename(chunk_writer_path(writer), path, err) &&
              directory_sync(directory, err);
    chunk_discard(writer); /* once renamed, there is nothing under its name */
    free(path);
    free(directory);
    return ok;
}

bool chunk_file_remove(const char *log_directory, ChunkFile file, Error *err)
{
    char *path = chunk_path(log_directory, file);
    bool ok = file_remove(path, err);
    free(path);
    return ok;
}
