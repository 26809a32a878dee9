/* A chunk file is a label and blocks of change records. Private to log/. Plain values; any thread. */
#pragma once

#include "log/block.h"
#include "log/chunk_files.h"

#define CHUNK_SUFFIX ".chunk"

typedef struct {
    uint64_t id; /* random; salts the checksums */
    uint64_t changes, raw_bytes;
    uint64_t end; /* the file's size */
} ChunkLabel;

bool chunk_label_write(File *file, const ChunkLabel *chunk, Error *err);
bool chunk_label_read(File *file, ChunkLabel *chunk, Error *err);

/* The caller frees these. */
char *chunk_directory(const char *log_directory);
char *chunk_path(const char *log_directory, ChunkFile file);

/* Adds `count` change records as they are. */
bool chunk_write_records(ChunkWriter *writer, Slice records, uint64_t count, Error *err);
/* Where an unadopted chunk is. */
const char *chunk_writer_path(const ChunkWriter *writer);
