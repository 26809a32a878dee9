/* The rows of a refresh. They wait in files beside the log's segments, so that they are kept only until their
 * addressee has them and no other reader pays for them. Each object belongs to one thread at a time, which
 * need not be the log writer's. All changes in a chunk are of one table definition. */
#pragma once

#include "log/state.h"

typedef struct ChunkWriter ChunkWriter;
typedef struct ChunkReader ChunkReader;

/* Memory is bounded whatever the chunk's size. Opening the log's writer removes unfinished files. */
ChunkWriter *chunk_writer_open(const char *log_directory, Error *err);
bool chunk_write(ChunkWriter *writer, const Change *change, Error *err);
/* Makes all written so far durable. More may be written, and finished again. */
bool chunk_finish(ChunkWriter *writer, Error *err);
uint64_t chunk_changes(const ChunkWriter *writer);
uint64_t chunk_raw_bytes(const ChunkWriter *writer);
/* Removes the file. Accepts NULL. */
void chunk_discard(ChunkWriter *writer);

/* The chunk of the event that has `token`, as kept for `addressee`, or for anyone if that is NULL. In a
 * relayed log that is not the name in the event. ERROR_GAP if there is no such file. */
ChunkReader *chunk_reader_open(const char *log_directory, const char *addressee, const RefreshEvent *event,
                               Token token, const Table *table, Error *err);
/* Reads back a finished chunk that is not in the log yet. */
ChunkReader *chunk_reader_of(const ChunkWriter *writer, const Table *table, Error *err);
/* `change->table` is NULL after the last. The change is valid until the next call. */
bool chunk_next(ChunkReader *reader, Change *change, Token *token, Error *err);
void chunk_reader_close(ChunkReader *reader); /* accepts NULL */
