/* The chunk files that are part of a log, as its writer tracks them. Private to log/. One thread at a time.
 */
#pragma once

#include "log/chunk.h"

typedef struct {
    uint64_t sequence;  /* of its event */
    uint64_t addressee; /* chunk_addressee_hash */
    uint64_t raw_bytes;
} ChunkFile;

typedef ARRAY(ChunkFile) ChunkFiles;

uint64_t chunk_addressee_hash(const char *addressee);
/* That of the file for an event, or 0 if there is none. */
uint64_t chunk_addressee_at(const char *log_directory, uint64_t sequence);

/* Lists the files of events up to `last`. Removes the others, and those that were never finished. */
bool chunk_files_recover(const char *log_directory, uint64_t last, ChunkFiles *files, Error *err);
/* Gives the chunk the name of `file`, durably. Frees `writer`, also on failure. */
bool chunk_file_adopt(const char *log_directory, ChunkWriter *writer, ChunkFile file, Error *err);
bool chunk_file_remove(const char *log_directory, ChunkFile file, Error *err);
