#include "log/head.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static const char MAGIC[] = "RELOGHED";

/* Each slot has a disk page to itself, so that a torn write spares the other. */
enum { SLOT_COUNT = 2, SLOT_SPACING = 4096, BELL_OFFSET = 512, HEAD_SIZE = SLOT_COUNT * SLOT_SPACING };
enum { LOG_ID, REVISION, SEGMENT, OFFSET, SEQUENCE, EPOCH, LAST_TIME };
/* A slot that is read while it is written looks damaged for an instant. */
enum { READ_ATTEMPTS = 20 };

static char *head_path(const char *directory)
{
    return mem_format("%s/head", directory);
}

bool head_exists(const char *directory)
{
    char *path = head_path(directory);
    bool exists = !file_is_missing(path);
    free(path);
    return exists;
}

static void encode_slot(uint64_t log_id, uint64_t revision, DurableEnd end, Buffer *out)
{
    Label label = {{[LOG_ID] = log_id,
                    [REVISION] = revision,
                    [SEGMENT] = end.segment,
                    [OFFSET] = end.offset,
                    [SEQUENCE] = end.last.sequence,
                    [EPOCH] = end.last.epoch,
                    [LAST_TIME] = (uint64_t)end.last_time}};
    label_encode(MAGIC, &label, out);
}

bool head_create(const char *directory, uint64_t log_id, DurableEnd end, Error *err)
{
    Buffer bytes = {0};
    memset(buffer_reserve(&bytes, HEAD_SIZE), 0, HEAD_SIZE);
    for (size_t slot = 0; slot < SLOT_COUNT; slot++) {
        bytes.size = slot * SLOT_SPACING;
        encode_slot(log_id, slot, end, &bytes);
    }
    char *path = head_path(directory);
    bool ok = file_replace(path, (Slice){bytes.data, HEAD_SIZE}, err);
    free(path);
    buffer_free(&bytes);
    return ok;
}

bool head_open(Head *head, const char *directory, bool to_write, Error *err)
{
    *head = (Head){0};
    char *path = head_path(directory);
    bool ok = file_open(&head->file, path, to_write ? O_RDWR : O_RDONLY, err) && head_refresh(head, err);
    free(path);
    if (!ok) {
        head_close(head);
        return false;
    }
    void *mapping = mmap(NULL, SLOT_SPACING, PROT_READ, MAP_SHARED, head->file.fd, 0);
    head->mapping = mapping == MAP_FAILED ? NULL : mapping;
    return true;
}

void head_close(Head *head)
{
    if (head->mapping)
        munmap(head->mapping, SLOT_SPACING);
    file_close(&head->file);
    head->mapping = NULL;
}

static bool lies_beyond(DurableEnd end, DurableEnd other)
{
    return end.segment != other.segment ? end.segment > other.segment : end.offset > other.offset;
}

/* A failed sync can take revisions back, and the next writer then uses their numbers again. */
static void adopt_if_newer(Head *head, const Label *label)
{
    const uint64_t *field = label->fields;
    DurableEnd end = {
        field[SEGMENT], field[OFFSET], {field[SEQUENCE], field[EPOCH]}, (Micros)field[LAST_TIME]};
    if (head->log_id && field[REVISION] <= head->revision && !lies_beyond(end, head->end))
        return;
    head->log_id = field[LOG_ID];
    head->revision = field[REVISION];
    head->end = end;
}

static void pause_for(Micros duration)
{
    nanosleep(&(struct timespec){duration / SECOND, duration % SECOND * 1000}, NULL);
}

static bool read_slots(Head *head, size_t needed, Error *err)
{
    for (int attempt = 0; attempt < READ_ATTEMPTS; attempt++) {
        size_t valid = 0;
        Label label, latest = {0};
        for (size_t slot = 0; slot < SLOT_COUNT; slot++) {
            Error problem;
            ReadResult result = label_read(&head->file, slot * SLOT_SPACING, MAGIC, &label, &problem);
            if (result != READ_OK)
                *err = problem;
            if (result == READ_FAILED)
                return false;
            if (result == READ_OK && (valid++ == 0 || label.fields[REVISION] > latest.fields[REVISION]))
                latest = label;
        }
        if (valid)
            adopt_if_newer(head, &latest);
        if (valid >= needed)
            return true;
        pause_for(MILLISECOND);
    }
    return false;
}

bool head_refresh(Head *head, Error *err)
{
    return read_slots(head, 1, err);
}

bool head_check_slots(Head *head, Error *err)
{
    return read_slots(head, SLOT_COUNT, err);
}

static long futex(Head *head, int operation, uint32_t value, const struct timespec *timeout)
{
    return syscall(SYS_futex, (char *)head->mapping + BELL_OFFSET, operation, value, timeout, NULL, 0);
}

/* The bell is read before the slots and written after them, so no revision slips between check and sleep. */
void head_wait(Head *head, Micros timeout)
{
    enum { POLL_INTERVAL = 10 * MILLISECOND }; /* where the file system cannot map files */
    Error ignored;                             /* the caller's next read reports it */
    uint32_t bell = 0;
    size_t got = 0;
    Head seen = *head;
    if (timeout <= 0 || !file_read_at(&head->file, BELL_OFFSET, &bell, sizeof bell, &got, &ignored) ||
        !head_refresh(head, &ignored) || head->revision != seen.revision || lies_beyond(head->end, seen.end))
        return;
    struct timespec limit = {timeout / SECOND, timeout % SECOND * 1000};
    if (head->mapping && (futex(head, FUTEX_WAIT, bell, &limit) == 0 || errno == EAGAIN ||
                          errno == ETIMEDOUT || errno == EINTR))
        return;
    pause_for(timeout < POLL_INTERVAL ? timeout : POLL_INTERVAL);
}

static bool write_slot(Head *head, DurableEnd end, Error *err)
{
    Buffer slot = {0};
    uint64_t revision = head->revision + 1;
    encode_slot(head->log_id, revision, end, &slot);
    bool ok = file_write_at(&head->file, revision % SLOT_COUNT * SLOT_SPACING, buffer_slice(&slot), err);
    buffer_free(&slot);
    if (ok) {
        head->revision = revision;
        head->end = end;
    }
    return ok;
}

bool head_publish(Head *head, DurableEnd end, Error *err)
{
    if (!write_slot(head, end, err))
        return false;
    uint32_t bell = htole32((uint32_t)head->revision);
    if (!file_write_at(&head->file, BELL_OFFSET, (Slice){(const char *)&bell, sizeof bell}, err))
        return false;
    if (head->mapping)
        futex(head, FUTEX_WAKE, INT_MAX, NULL);
    return true;
}

bool head_seal(Head *head, Error *err)
{
    return write_slot(head, head->end, err) && file_sync(&head->file, err);
}
