#include "log/format.h"

#include <inttypes.h>
#include <xxhash.h>

enum { MAGIC_SIZE = 8, CHECKED_SIZE = LABEL_SIZE - 8, NAME_DIGITS = 16 };

void label_encode(const char *magic, const Label *label, Buffer *out)
{
    size_t start = out->size;
    buffer_add(out, magic, MAGIC_SIZE);
    encode_word(out, FORMAT_VERSION);
    for (size_t i = 0; i < LABEL_FIELDS; i++)
        encode_word(out, label->fields[i]);
    encode_word(out, XXH3_64bits(out->data + start, CHECKED_SIZE));
}

ReadResult label_read(File *file, uint64_t offset, const char *magic, Label *label, Error *err)
{
    char bytes[LABEL_SIZE] = {0};
    size_t got = 0;
    if (!file_read_at(file, offset, bytes, sizeof bytes, &got, err))
        return READ_FAILED;
    Decoder in = decoder_of((Slice){bytes, got});
    bool is_ours = slice_equal(decode_raw(&in, MAGIC_SIZE), slice_of(magic));
    uint64_t version = decode_word(&in);
    for (size_t i = 0; i < LABEL_FIELDS; i++)
        label->fields[i] = decode_word(&in);
    if (decode_word(&in) != XXH3_64bits(bytes, CHECKED_SIZE) || in.failed || !is_ours) {
        report_damage(file->path, offset, in.failed ? "the file is cut off" : "its label is not valid", err);
        return READ_DAMAGED;
    }
    if (version > FORMAT_VERSION) {
        report_newer(file->path, "format version", version, err);
        return READ_FAILED;
    }
    return READ_OK;
}

char *numbered_path(const char *directory, uint64_t first, uint64_t second, const char *suffix)
{
    return mem_format("%s/%016" PRIx64 "-%016" PRIx64 "%s", directory, first, second, suffix);
}

static bool is_number(const char *text)
{
    return strspn(text, "0123456789abcdef") == NAME_DIGITS;
}

bool numbered_name_parse(const char *name, const char *suffix, uint64_t *first, uint64_t *second)
{
    if (!is_number(name) || name[NAME_DIGITS] != '-')
        return false;
    const char *rest = name + NAME_DIGITS + 1;
    if (!is_number(rest) || !text_equal(rest + NAME_DIGITS, suffix))
        return false;
    *first = strtoull(name, NULL, 16);
    *second = strtoull(rest, NULL, 16);
    return true;
}

bool remove_unfinished_files(const char *directory, Error *err)
{
    FileNames names = {0};
    bool ok = directory_list(directory, ".tmp", &names, err);
    for (size_t i = 0; ok && i < names.count; i++) {
        char *path = mem_format("%s/%s", directory, names.items[i]);
        ok = file_remove(path, err);
        free(path);
    }
    file_names_free(&names);
    return ok;
}

static void suggest_restoring(Error *err)
{
    error_write_remedy(err, "Check the disk and run `relog fsck`. Restore the change log's directory from a "
                            "backup, or start again with `relog drop source` and refresh its subscriptions");
}

void report_damage(const char *path, uint64_t offset, const char *what, Error *err)
{
    error_write(err, ERROR_PERMANENT, "%s is damaged at offset %" PRIu64 ": %s", path, offset, what);
    suggest_restoring(err);
}

void report_missing(const char *directory, const char *what, Error *err)
{
    error_write(err, ERROR_PERMANENT, "the change log in %s is damaged: %s is missing", directory, what);
    suggest_restoring(err);
}

void report_newer(const char *path, const char *what, uint64_t number, Error *err)
{
    error_write(err, ERROR_PERMANENT, "%s was written by a newer relog: this one does not know %s %" PRIu64,
                path, what, number);
    error_write_remedy(err, "Run the version of relog that wrote it, or a later one");
}
