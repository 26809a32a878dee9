/* Writes and checks change logs whose contents follow from the sequence alone, so that a test can verify
 * whatever part of a log it reads. Sequence 1 defines the table; each later one inserts a row. A
 * transaction's txid is its first sequence, it commits at that many seconds, and its position is its last
 * sequence. */
#pragma once

#include "log/fsck.h"
#include "log/reader.h"
#include "log/writer.h"
#include "tables.h"
#include "testing.h"

#define KEEP_ALL ((Retention){1000 * HOUR, UINT64_MAX, false})
/* Gives the smallest segments, of about 64 KB. */
#define SMALL_SEGMENTS ((Retention){1000 * HOUR, 512 * 1024, false})

enum { SAMPLE_ROW_SIZE = 100 }; /* about; rows do not compress */

LogWriter *sample_writer(const char *directory, Retention retention);
/* Placed at the earliest change. */
LogReader *sample_reader(const char *directory);
/* Not placed. */
LogReader *unplaced_reader(const char *directory);

/* Opens a transaction and adds `tokens` changes. */
void sample_begin(LogWriter *writer, uint64_t tokens);
void sample_commit(LogWriter *writer);
/* Commits `count` transactions of `tokens` each, and syncs. */
void sample_write(LogWriter *writer, size_t count, uint64_t tokens);
/* The same, for a test that expects it to fail. */
bool sample_try_write(LogWriter *writer, size_t count, uint64_t tokens, Error *err);

/* Checks each entry up to the present end, or until an error. */
bool sample_try_read(LogReader *reader, Error *err);
/* Returns the last sequence. */
uint64_t sample_read(LogReader *reader);
LogEntry next_entry(LogReader *reader, EntryKind expected);

SourcePosition test_position(const char *text);
uint64_t number_in(Slice text);

/* These live as long as the test's scratch directory. */
const char *nth_file(const char *directory, const char *suffix, size_t index);
size_t count_files(const char *directory, const char *suffix);
uint64_t size_of_file(const char *path);
void cut_file(const char *path, uint64_t size);
void flip_bit(const char *path, uint64_t bit);
void copy_file(const char *from, const char *to);
/* Replaces `to` with the head and segments of `from`. */
void copy_log(const char *from, const char *to);

/* How many problems fsck finds. The first must mention `part`, unless that is NULL. */
size_t fsck_problems(const char *directory, const char *part);
