/* What all files of a change log share: the label they start with, their names, and how a fault in one is
 * reported. Private to log/. Plain values; any thread. */
#pragma once

#include "base/codec.h"
#include "base/file.h"

enum { FORMAT_VERSION = 1, LABEL_FIELDS = 9, LABEL_SIZE = 8 * (LABEL_FIELDS + 3) };

/* Recovery must tell bytes that were never written whole from a disk that cannot be read. */
typedef enum { READ_OK, READ_DAMAGED, READ_FAILED } ReadResult;

typedef struct {
    uint64_t fields[LABEL_FIELDS];
} Label;

/* `magic` has eight characters. */
void label_encode(const char *magic, const Label *label, Buffer *out);
ReadResult label_read(File *file, uint64_t offset, const char *magic, Label *label, Error *err);

/* Segments and chunks are named by two numbers. The caller frees the path. */
char *numbered_path(const char *directory, uint64_t first, uint64_t second, const char *suffix);
bool numbered_name_parse(const char *name, const char *suffix, uint64_t *first, uint64_t *second);

/* Removes the files in `directory` that a crash left half made. */
bool remove_unfinished_files(const char *directory, Error *err);

void report_damage(const char *path, uint64_t offset, const char *what, Error *err);
void report_missing(const char *directory, const char *what, Error *err);
void report_newer(const char *path, const char *what, uint64_t number, Error *err);

/* Each is false, like error_set. */
#define error_damaged(...) (report_damage(__VA_ARGS__), error_result())
#define error_missing(...) (report_missing(__VA_ARGS__), error_result())
#define error_newer(...) (report_newer(__VA_ARGS__), error_result())
