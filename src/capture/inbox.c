#include "capture/inbox.h"

#include "base/codec.h"
#include "base/map.h"
#include "base/message.h"
#include "base/path.h"
#include "base/units.h"
#include "base/url.h"
#include "capture/sealed_file.h"

#include <fnmatch.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/stat.h>

#define NOTES_KIND "relog inbox 1\n"

typedef struct {
    uint64_t size;
    Micros modified;
} Stamp;

struct Inbox {
    InboxOptions options;
    const char *who;
    char *notes_path;
    Micros last_arrival; /* or when the inbox was first opened */
    Map handed_out;      /* by name, a Stamp in the map's own arena */

    Arena arena; /* of the last listing */
    ARRAY(InboxFile) files;
    size_t next; /* the first of them that is not done with */
    const char *incomplete;
    char warning[1024];
};

bool inbox_options_read(const SourceSettings *settings, Arena *arena, InboxOptions *options, Error *err)
{
    static const char *const ways[] = {"marker", "rename", NULL};
    const Setting *map = settings->options;
    Slice scheme = url_scheme(settings->url);
    const char *directory = settings->url + scheme.size + 1;
    if (!*directory) {
        error_write(err, ERROR_USAGE, "the source's URL names no directory");
        return error_remedy(err, "Write %.*s:DIRECTORY", SLICE_ARG(scheme));
    }
    *options = (InboxOptions){path_from(arena, settings->base_dir, directory), "*", ".ready", 0, NULL};
    int by_rename = 0;
    if (!setting_text(map, "files", &options->files, err) ||
        !setting_choice(map, "ready", ways, &by_rename, err) ||
        !setting_text(map, "ready_suffix", &options->marker, err) ||
        !setting_duration(map, "expect_every", &options->expect_every, err))
        return false;
    const Setting *suffix = setting_find(map, "ready_suffix");
    if (suffix && by_rename)
        return setting_error(suffix, err, "`ready_suffix` has no use with `ready: rename`");
    if (!*options->marker || strchr(options->marker, '/'))
        return setting_error(suffix, err, "`ready_suffix` must be the ending of a name, such as .ready");
    if (by_rename)
        options->marker = NULL;
    return true;
}

static void note_file(Map *notes, Slice name, Stamp stamp)
{
    Stamp *kept = arena_alloc(&notes->keys, sizeof *kept);
    *kept = stamp;
    map_put(notes, name, kept);
}

static bool read_notes(Inbox *self, Error *err)
{
    Buffer bytes = {0};
    bool ok = sealed_file_read(self->notes_path, NOTES_KIND, &bytes, err) ||
              error_remedy(err, "Remove it, and the files in %s that were taken", self->options.directory);
    Decoder in = decoder_of(buffer_slice(&bytes));
    self->last_arrival = (Micros)decode_word(&in);
    while (ok && decoder_left(&in)) {
        Slice name = decode_bytes(&in);
        uint64_t size = decode_number(&in);
        note_file(&self->handed_out, name, (Stamp){size, (Micros)decode_word(&in)});
    }
    buffer_free(&bytes);
    return ok;
}

static bool write_notes(Inbox *self, Error *err)
{
    Buffer bytes = {0};
    self->last_arrival = clock_now();
    encode_word(&bytes, (uint64_t)self->last_arrival);
    for (size_t i = 0; i < self->handed_out.entries.count; i++) {
        const MapEntry *entry = &self->handed_out.entries.items[i];
        const Stamp *stamp = entry->value;
        encode_bytes(&bytes, entry->key);
        encode_number(&bytes, stamp->size);
        encode_word(&bytes, (uint64_t)stamp->modified);
    }
    bool ok = !self->who || sealed_file_write(self->notes_path, NOTES_KIND, buffer_slice(&bytes), err);
    buffer_free(&bytes);
    return ok;
}

Inbox *inbox_open(const InboxOptions *options, const char *log_directory, const char *who, Error *err)
{
    Inbox *self = NEW(Inbox);
    self->options = *options;
    self->who = who;
    self->notes_path = mem_format("%s/inbox", log_directory);
    self->incomplete = "";
    if (file_is_missing(self->notes_path) ? write_notes(self, err) : read_notes(self, err))
        return self;
    inbox_close(self);
    return NULL;
}

void inbox_close(Inbox *inbox)
{
    if (!inbox)
        return;
    map_free(&inbox->handed_out);
    arena_free(&inbox->arena);
    ARRAY_FREE(inbox->files);
    free(inbox->notes_path);
    free(inbox);
}

static bool ends_in(const char *name, const char *ending)
{
    size_t size = strlen(name);
    return size >= strlen(ending) && strcasecmp(name + size - strlen(ending), ending) == 0;
}

static bool is_data(const InboxOptions *options, const char *name)
{
    static const char *const passing[] = {".tmp", ".part", ".partial", ".filepart"};
    for (size_t i = 0; i < COUNT_OF(passing); i++)
        if (ends_in(name, passing[i]))
            return false;
    return *name != '.' && !(options->marker && ends_in(name, options->marker)) &&
           !(options->sidecar && ends_in(name, options->sidecar)) && fnmatch(options->files, name, 0) == 0;
}

static Micros micros_of(struct timespec time)
{
    return (time.tv_sec * SECOND) + (time.tv_nsec / 1000);
}

/* False if it is gone, or no file. */
static bool examine(InboxFile *file, struct stat *facts)
{
    if (stat(file->path, facts) != 0 || !S_ISREG(facts->st_mode))
        return false;
    file->size = (uint64_t)facts->st_size;
    file->modified = micros_of(facts->st_mtim);
    return true;
}

static int compare_files(const void *a, const void *b)
{
    return strverscmp(((const InboxFile *)a)->name, ((const InboxFile *)b)->name);
}

static bool list_files(Inbox *self, Error *err)
{
    const char *directory = self->options.directory;
    arena_reset(&self->arena);
    self->files.count = 0;
    self->incomplete = "";
    if (!file_exists(directory)) {
        error_write_errno(err, "cannot read the directory %s", directory);
        return error_remedy(err, "Create it, or correct the source's URL");
    }
    FileNames names = {0};
    bool ok = directory_list(directory, "", &names, err);
    for (size_t i = 0; i < names.count; i++) {
        if (!is_data(&self->options, names.items[i]))
            continue;
        InboxFile file = {.name = arena_string(&self->arena, names.items[i]),
                          .path = arena_format(&self->arena, "%s/%s", directory, names.items[i])};
        if (examine(&file, &(struct stat){0}))
            ARRAY_PUSH(self->files, file);
    }
    file_names_free(&names);
    if (self->files.count)
        qsort(self->files.items, self->files.count, sizeof *self->files.items, compare_files);
    return ok;
}

typedef enum { UNMARKED, WRITTEN_AFTER_MARKER, COMPLETE } Readiness;

/* The file is examined again, since it may have grown until its marker came. A sender can set the time of
 * writing, by a clock that is ahead, so the time of the last change counts if it is earlier. */
static Readiness readiness_of(Inbox *self, InboxFile *file)
{
    struct stat marker, facts;
    if (!self->options.marker)
        return COMPLETE;
    if (stat(arena_format(&self->arena, "%s%s", file->path, self->options.marker), &marker) != 0 ||
        !examine(file, &facts))
        return UNMARKED;
    return MIN(file->modified, micros_of(facts.st_ctim)) > micros_of(marker.st_ctim) ? WRITTEN_AFTER_MARKER
                                                                                     : COMPLETE;
}

static bool was_handed_out(const Inbox *self, const InboxFile *file)
{
    const Stamp *stamp = map_get(&self->handed_out, slice_of(file->name));
    return stamp && stamp->size == file->size && stamp->modified == file->modified;
}

static bool refuse_latecomer(const Inbox *self, const InboxFile *file, const char *last, Error *err)
{
    if (map_get(&self->handed_out, slice_of(file->name)))
        error_write(err, ERROR_PERMANENT, "%s has changed since it was taken", file->path);
    else
        error_write(err, ERROR_PERMANENT, "%s has arrived after %s was taken, but does not sort after it",
                    file->path, last);
    return error_remedy(err, "If it is the newest, give it a name that sorts after %s%s. Otherwise remove it",
                        last, self->options.sidecar ? ", and the same to any scope and marker" : "");
}

/* Notes the file at `index`, and forgets those that are gone or were never taken. */
static bool hand_out(Inbox *self, size_t index, Error *err)
{
    if (was_handed_out(self, &self->files.items[index]))
        return true;
    Map notes = {0};
    for (size_t i = 0; i <= index; i++) {
        const InboxFile *file = &self->files.items[i];
        if (i == index || was_handed_out(self, file))
            note_file(&notes, slice_of(file->name), (Stamp){file->size, file->modified});
    }
    map_free(&self->handed_out);
    self->handed_out = notes;
    return write_notes(self, err);
}

static bool holds_up_another(Inbox *self, size_t index)
{
    for (size_t i = index + 1; i < self->files.count; i++)
        if (readiness_of(self, &self->files.items[i]) == COMPLETE)
            return true;
    return false;
}

/* `next` is the place of the first file that was not taken. */
static void update_warning(Inbox *self, size_t next, Readiness readiness)
{
    const InboxOptions *options = &self->options;
    const char *warning = "", *event = "overdue";
    if (readiness == WRITTEN_AFTER_MARKER) {
        event = "incomplete";
        warning = arena_format(&self->arena,
                               "%s was written after its marker. Once it is complete, create %s%s anew",
                               self->files.items[next].path, self->incomplete, options->marker);
    } else if (*self->incomplete &&
               (clock_now() - self->files.items[next].modified > MINUTE || holds_up_another(self, next))) {
        event = "incomplete";
        warning = arena_format(&self->arena,
                               "%s and any later files wait for the marker %s%s. Create that once the file "
                               "is complete, or remove the file",
                               self->files.items[next].path, self->incomplete, options->marker);
    } else if (options->expect_every && clock_now() - self->last_arrival > options->expect_every) {
        warning = arena_format(&self->arena,
                               "no file has arrived in %s since %s, and one is expected every %s. Check the "
                               "job that sends them",
                               options->directory, time_text(self->last_arrival).text,
                               duration_text(options->expect_every).text);
    }
    if (self->who && *warning && strncmp(warning, self->warning, sizeof self->warning - 1) != 0)
        message(LEVEL_WARNING, self->who, event, "%s", warning);
    snprintf(self->warning, sizeof self->warning, "%s", warning);
}

static bool find_next(Inbox *self, const char *last, size_t *next, Error *err)
{
    if (!list_files(self, err))
        return false;
    for (*next = 0; *next < self->files.count && strverscmp(self->files.items[*next].name, last) <= 0;
         ++*next) {
        InboxFile *earlier = &self->files.items[*next];
        if (!was_handed_out(self, earlier) && readiness_of(self, earlier) != UNMARKED)
            return refuse_latecomer(self, earlier, last, err);
    }
    return true;
}

/* Of two files that arrive during a listing, it may show only the later. The next listing shows both, so a
 * new file is taken once it has come first in two. */
static bool find_next_for_certain(Inbox *self, const char *last, size_t *next, Error *err)
{
    char candidate[NAME_MAX + 1] = "";
    while (find_next(self, last, next, err)) {
        const InboxFile *file = *next < self->files.count ? &self->files.items[*next] : NULL;
        if (!file || was_handed_out(self, file) || text_equal(file->name, candidate))
            return true;
        snprintf(candidate, sizeof candidate, "%s", file->name);
    }
    return false;
}

bool inbox_next(Inbox *inbox, const char *last, InboxFile *file, Error *err)
{
    Inbox *self = inbox;
    last = strdupa(last); /* it may be the name that the last call gave */
    *file = (InboxFile){0};
    size_t next = 0;
    if (!find_next_for_certain(self, last, &next, err))
        return false;
    Readiness readiness = next < self->files.count ? readiness_of(self, &self->files.items[next]) : UNMARKED;
    if (readiness == COMPLETE) {
        if (!hand_out(self, next, err))
            return false;
        *file = self->files.items[next];
    } else if (next < self->files.count) {
        self->incomplete = self->files.items[next].name;
    }
    self->next = next;
    update_warning(self, next, readiness);
    return true;
}

bool inbox_check_unchanged(const InboxFile *file, Error *err)
{
    InboxFile now = *file;
    if (examine(&now, &(struct stat){0}) && now.size == file->size && now.modified == file->modified)
        return true;
    error_write(err, ERROR_TRANSIENT, "%s changed while it was read", file->path);
    return error_remedy(err, "Create a file's marker, or give it its final name, only once it is complete");
}

const char *inbox_warning(const Inbox *inbox)
{
    return inbox->warning;
}

const char *inbox_incomplete(const Inbox *inbox)
{
    return inbox->incomplete;
}

void inbox_report(const Inbox *inbox, const char *needed, WorkerStatus *status)
{
    status->source_lag_bytes = 0;
    status->retained = (SourceRetention){.is_known = true};
    for (size_t i = inbox->files.count; i-- > 0;) {
        const InboxFile *file = &inbox->files.items[i];
        if (i < inbox->next && (!*needed || strverscmp(file->name, needed) < 0))
            break;
        status->source_lag_bytes += i >= inbox->next ? file->size : 0;
        status->retained.bytes += file->size;
    }
}
