#include "sample_log.h"

#include "base/file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

typedef struct {
    char text[24];
} NumberText;

typedef struct {
    NumberText id;
    char payload[SAMPLE_ROW_SIZE];
    Cell cells[2];
} SampleRow;

static uint64_t open_tokens;

static NumberText number_text(uint64_t number)
{
    NumberText out;
    snprintf(out.text, sizeof out.text, "%" PRIu64, number);
    return out;
}

uint64_t number_in(Slice text)
{
    uint64_t number = 0;
    for (size_t i = 0; i < text.size; i++)
        number = 10 * number + (uint64_t)(text.data[i] - '0');
    return number;
}

SourcePosition test_position(const char *text)
{
    return (SourcePosition){slice_of("restart"), slice_of(text)};
}

static void make_row(uint64_t sequence, SampleRow *row)
{
    uint64_t seed = sequence;
    row->id = number_text(sequence);
    for (size_t i = 0; i < sizeof row->payload; i++)
        row->payload[i] = (char)random_below(&seed, 256);
    row->cells[0] = test_cell(row->id.text);
    row->cells[1] = cell_of((Slice){row->payload, sizeof row->payload});
}

LogWriter *sample_writer(const char *directory, Retention retention)
{
    LogWriter *writer = NULL;
    assert_succeeds(writer = log_writer_open(directory, &retention, &err));
    return writer;
}

LogReader *unplaced_reader(const char *directory)
{
    LogReader *reader = NULL;
    assert_succeeds(reader = log_reader_open(directory, &err));
    return reader;
}

LogReader *sample_reader(const char *directory)
{
    LogReader *reader = unplaced_reader(directory);
    assert_succeeds(log_seek_earliest(reader, &err));
    return reader;
}

static bool write_token(LogWriter *writer, uint64_t sequence, Error *err)
{
    if (sequence == 1) {
        Table *table = test_table(1, "items", "*id:integer,payload");
        bool ok = log_table(writer, table, err);
        table_release(table);
        return ok;
    }
    SampleRow row;
    make_row(sequence, &row);
    const Table *table = catalog_get(&log_writer_state(writer)->catalog, 1);
    return log_change(writer, &(Change){OP_INSERT, table, NULL, row.cells}, err);
}

static bool try_begin(LogWriter *writer, uint64_t tokens, Error *err)
{
    uint64_t first = log_writer_state(writer)->last.sequence + 1;
    NumberText txid = number_text(first);
    Transaction transaction = {.txid = slice_of(txid.text), .commit_time = (Micros)first * SECOND};
    bool ok = log_begin(writer, &transaction, err);
    for (uint64_t i = 0; ok && i < tokens; i++)
        ok = write_token(writer, first + i, err);
    open_tokens = tokens;
    return ok;
}

static bool try_commit(LogWriter *writer, Error *err)
{
    NumberText last = number_text(log_writer_state(writer)->last.sequence + open_tokens);
    return log_commit(writer, test_position(last.text), err);
}

void sample_begin(LogWriter *writer, uint64_t tokens)
{
    assert_succeeds(try_begin(writer, tokens, &err));
}

void sample_commit(LogWriter *writer)
{
    assert_succeeds(try_commit(writer, &err));
}

bool sample_try_write(LogWriter *writer, size_t count, uint64_t tokens, Error *err)
{
    for (size_t i = 0; i < count; i++)
        if (!try_begin(writer, tokens, err) || !try_commit(writer, err))
            return false;
    return log_sync(writer, err);
}

void sample_write(LogWriter *writer, size_t count, uint64_t tokens)
{
    assert_succeeds(sample_try_write(writer, count, tokens, &err));
}

static void check_entry(const LogEntry *entry, uint64_t previous)
{
    bool takes_token = entry->kind == ENTRY_CHANGE || entry->kind == ENTRY_TABLE;
    assert_int_equal(entry->token.sequence, previous + takes_token);
    if (entry->kind == ENTRY_NONE)
        return;
    uint64_t first = number_in(entry->transaction->txid);
    assert_int_equal(entry->transaction->commit_time, first * SECOND);
    assert_true(first <= previous + 1);
    if (entry->kind == ENTRY_COMMIT)
        assert_int_equal(number_in(entry->position.emitted), previous);
    if (entry->kind == ENTRY_CHANGE) {
        SampleRow row;
        make_row(entry->token.sequence, &row);
        assert_true(cell_equal(entry->change.after[0], row.cells[0]));
        assert_true(cell_equal(entry->change.after[1], row.cells[1]));
    }
}

bool sample_try_read(LogReader *reader, Error *err)
{
    bool inside = false;
    LogEntry entry;
    do {
        uint64_t previous = log_reader_state(reader)->last.sequence;
        if (!log_next(reader, &entry, err))
            return false;
        check_entry(&entry, previous);
        assert_int_equal(inside, entry.kind != ENTRY_NONE && entry.kind != ENTRY_BEGIN);
        inside = entry.kind != ENTRY_COMMIT;
    } while (entry.kind != ENTRY_NONE);
    return true;
}

uint64_t sample_read(LogReader *reader)
{
    assert_succeeds(sample_try_read(reader, &err));
    return log_reader_state(reader)->last.sequence;
}

LogEntry next_entry(LogReader *reader, EntryKind expected)
{
    LogEntry entry;
    assert_succeeds(log_next(reader, &entry, &err));
    assert_int_equal(entry.kind, expected);
    return entry;
}

static FileNames list_files(const char *directory, const char *suffix)
{
    FileNames names = {0};
    assert_succeeds(directory_list(directory, suffix, &names, &err));
    return names;
}

const char *nth_file(const char *directory, const char *suffix, size_t index)
{
    FileNames names = list_files(directory, suffix);
    assert_true(index < names.count);
    const char *path = scratch_path("%s/%s", directory + strlen(scratch_path("%s", "")), names.items[index]);
    file_names_free(&names);
    return path;
}

size_t count_files(const char *directory, const char *suffix)
{
    FileNames names = list_files(directory, suffix);
    size_t count = names.count;
    file_names_free(&names);
    return count;
}

uint64_t size_of_file(const char *path)
{
    File file;
    uint64_t size = 0;
    assert_succeeds(file_open(&file, path, O_RDONLY, &err) && file_size(&file, &size, &err));
    file_close(&file);
    return size;
}

void cut_file(const char *path, uint64_t size)
{
    File file;
    assert_succeeds(file_open(&file, path, O_WRONLY, &err) && file_truncate(&file, size, &err));
    file_close(&file);
}

void flip_bit(const char *path, uint64_t bit)
{
    File file;
    char byte = 0;
    size_t got = 0;
    assert_succeeds(file_open(&file, path, O_RDWR, &err) &&
                    file_read_at(&file, bit / 8, &byte, 1, &got, &err));
    assert_int_equal(got, 1);
    byte ^= (char)(1 << bit % 8);
    assert_succeeds(file_write_at(&file, bit / 8, (Slice){&byte, 1}, &err));
    file_close(&file);
}

void copy_file(const char *from, const char *to)
{
    Buffer bytes = {0};
    File file;
    assert_succeeds(file_read_all(from, SIZE_MAX, &bytes, &err) &&
                    file_open(&file, to, O_WRONLY | O_CREAT | O_TRUNC, &err) &&
                    file_write_at(&file, 0, buffer_slice(&bytes), &err));
    file_close(&file);
    buffer_free(&bytes);
}

void copy_log(const char *from, const char *to)
{
    assert_succeeds(directory_remove(to, &err) && directory_create(to, &err));
    FileNames names = list_files(from, ".seg");
    ARRAY_PUSH(names, mem_string("head"));
    for (size_t i = 0; i < names.count; i++) {
        char *original = mem_format("%s/%s", from, names.items[i]);
        char *copy = mem_format("%s/%s", to, names.items[i]);
        copy_file(original, copy);
        free(original);
        free(copy);
    }
    file_names_free(&names);
}

size_t fsck_problems(const char *directory, const char *part)
{
    LogSummary summary;
    Findings findings = {0};
    log_fsck(directory, &summary, &findings);
    size_t count = findings.count;
    if (count > 0 && part)
        check_failure(false, &findings.items[0].detail, ERROR_PERMANENT, part, __FILE__, __LINE__);
    ARRAY_FREE(findings);
    return count;
}
