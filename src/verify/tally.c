#include "verify/tally.h"

#include "base/map.h"
#include "deliver/identity.h"
#include "verify/spill.h"

#include <sys/param.h>

enum { LONGEST_KEYLESS_CELL = 24 };

/* A record's value is the side, how many rows it stands for, and their digest: a word that hashes the row,
 * then two bytes that hash each column, 0 for NULL. The short hashes only name the columns that differ. */
typedef uint16_t ColumnHash;

typedef struct {
    uint64_t rows[SIDE_LOG + 1];
    Slice digest[SIDE_LOG + 1];
} Match;

struct Tally {
    const MapperPlan *plan;
    const char *directory;
    const Stop *stop;
    Spill *spill;
    Buffer key, value, digest;
    uint64_t *hashes; /* for each column */

    Map matches; /* of the group in hand, in `arena` */
    Arena arena;
    bool any_left;
    Comparison *comparison; /* NULL while narrowing */
};

Tally *tally_new(const MapperPlan *plan, const char *directory, const Stop *stop)
{
    Tally *tally = NEW(Tally);
    *tally = (Tally){.plan = plan, .directory = directory, .stop = stop, .spill = spill_new(directory)};
    tally->hashes = mem_zero(plan->shape->columns.count + 1, sizeof *tally->hashes);
    return tally;
}

void tally_free(Tally *tally)
{
    spill_free(tally->spill);
    buffer_free(&tally->key);
    buffer_free(&tally->value);
    buffer_free(&tally->digest);
    free(tally->hashes);
    map_free(&tally->matches);
    arena_free(&tally->arena);
    free(tally);
}

void comparison_free(Comparison *comparison)
{
    for (size_t i = 0; i < MOST_SHOWN; i++) {
        buffer_free(&comparison->shown[i].key);
        buffer_free(&comparison->shown[i].columns);
    }
    buffer_free(&comparison->differing.bytes);
    buffer_free(&comparison->changing.bytes);
    *comparison = (Comparison){0};
}

static Cell compared_cell(const Tally *self, const Cell *row, size_t column)
{
    return self->plan->reproducible[column]
               ? comparable_cell(self->plan->shape->columns.items[column].type, row[column])
               : ABSENT_CELL;
}

static void make_digest(Tally *self, const Cell *row)
{
    size_t width = self->plan->shape->columns.count;
    for (size_t i = 0; i < width; i++) {
        Cell cell = compared_cell(self, row, i);
        self->hashes[i] = cell.state == CELL_VALUE ? hash_bytes(cell_slice(cell)) | 1 : 0;
    }
    self->digest.size = 0;
    encode_word(&self->digest, hash_bytes((Slice){(const char *)self->hashes, width * sizeof *self->hashes}));
    for (size_t i = 0; i < width; i++) {
        ColumnHash hash = (ColumnHash)self->hashes[i];
        buffer_add(&self->digest, &hash, sizeof hash);
    }
}

/* Enough of each value to recognise the row by, and then its hash. */
static void make_keyless_key(Tally *self, const Cell *row)
{
    for (size_t i = 0; i < self->plan->shape->columns.count; i++) {
        Cell cell = compared_cell(self, row, i);
        if (cell.size > LONGEST_KEYLESS_CELL)
            for (cell.size = LONGEST_KEYLESS_CELL; cell.size && (cell.data[cell.size] & 0xc0) == 0x80;)
                cell.size--;
        encode_cell(&self->key, cell);
    }
    buffer_add(&self->key, self->digest.data, sizeof(uint64_t));
}

bool tally_key_decode(const Table *shape, Slice key, Cell *row)
{
    key.size -= shape->key.count ? 0 : sizeof(uint64_t);
    return key_decode(shape, key, row);
}

static bool add_record(Tally *self, Slice key, Side side, uint64_t rows, Slice digest, Error *err)
{
    self->value.size = 0;
    encode_number(&self->value, side);
    encode_number(&self->value, rows);
    buffer_add(&self->value, digest.data, digest.size);
    return spill_add(self->spill, key, buffer_slice(&self->value), err);
}

bool tally_add(Tally *tally, Side side, const Cell *row, Error *err)
{
    const Table *shape = tally->plan->shape;
    tally->key.size = tally->digest.size = 0;
    if (side != SIDE_LOG || !shape->key.count)
        make_digest(tally, row);
    if (shape->key.count)
        row_identity(shape, row, &tally->key);
    else
        make_keyless_key(tally, row);
    return add_record(tally, buffer_slice(&tally->key), side, 1,
                      shape->key.count ? buffer_slice(&tally->digest) : (Slice){0}, err);
}

static bool take_record(void *context, Slice key, Slice value, Error *err)
{
    (void)err;
    Tally *self = context;
    MapEntry *entry = map_entry(&self->matches, key);
    if (!entry->value)
        entry->value = arena_zero(&self->arena, 1, sizeof(Match));
    Match *match = entry->value;
    Decoder in = decoder_of(value);
    uint64_t side = decode_number(&in) % (SIDE_LOG + 1);
    bool is_first = match->rows[side] == 0;
    match->rows[side] += decode_number(&in);
    if (is_first)
        match->digest[side] = arena_slice(&self->arena, decode_raw(&in, decoder_left(&in)));
    return true;
}

static void list_key(KeyList *list, Slice key)
{
    list->overflowed |= list->count == MOST_LISTED;
    if (list->overflowed)
        return;
    encode_bytes(&list->bytes, key);
    list->count++;
}

static ColumnHash column_hash(Slice digest, size_t column)
{
    ColumnHash hash = 0;
    memcpy(&hash, digest.data + sizeof(uint64_t) + (column * sizeof hash), sizeof hash);
    return hash;
}

static bool column_differs(const Match *match, size_t column)
{
    return column_hash(match->digest[SIDE_SOURCE], column) != column_hash(match->digest[SIDE_TARGET], column);
}

static bool differs_only_by_nulls(const Tally *self, const Match *match)
{
    bool any = false;
    for (size_t i = 0; i < self->plan->shape->columns.count; i++) {
        if (column_differs(match, i) && column_hash(match->digest[SIDE_TARGET], i) != 0)
            return false;
        any = any || column_differs(match, i);
    }
    return any;
}

/* A cell's size comes before it, so whole numbers sort by value. */
static bool sorts_before(Slice a, Slice b)
{
    int order = memcmp(a.data, b.data, MIN(a.size, b.size));
    return order ? order < 0 : a.size < b.size;
}

static void show(const Tally *self, Slice key, const Match *match, DifferenceKind kind)
{
    Comparison *comparison = self->comparison;
    Difference *shown = comparison->shown;
    size_t place = comparison->shown_count;
    while (place > 0 && sorts_before(key, buffer_slice(&shown[place - 1].key)))
        place--;
    if (place == MOST_SHOWN)
        return;
    Difference difference = shown[MOST_SHOWN - 1];
    memmove(shown + place + 1, shown + place, (MOST_SHOWN - 1 - place) * sizeof *shown);
    difference.kind = kind;
    buffer_set(&difference.key, key);
    difference.columns.size = 0;
    for (size_t i = 0; kind == ROW_WRONG && i < self->plan->shape->columns.count; i++)
        buffer_add_byte(&difference.columns, column_differs(match, i));
    shown[place] = difference;
    comparison->shown_count = MIN(comparison->shown_count + 1, MOST_SHOWN);
}

static void count_difference(const Tally *self, Slice key, const Match *match)
{
    Comparison *comparison = self->comparison;
    uint64_t source = match->rows[SIDE_SOURCE], target = match->rows[SIDE_TARGET];
    DifferenceKind kind = source > target ? ROW_MISSING : target > source ? ROW_EXTRA : ROW_WRONG;
    uint64_t rows = kind == ROW_WRONG ? 1 : MAX(source, target) - MIN(source, target);
    if (match->rows[SIDE_LOG]) {
        comparison->in_flight += rows;
        list_key(&comparison->changing, key);
    } else if (kind == ROW_WRONG && self->plan->null_bad_values && differs_only_by_nulls(self, match)) {
        comparison->nulled++;
    } else {
        comparison->differences[kind] += rows;
        list_key(&comparison->differing, key);
        show(self, key, match, kind);
    }
}

static bool keep_for_later(Tally *self, Slice key, const Match *match, Error *err)
{
    self->any_left = true;
    for (Side side = SIDE_SOURCE; side <= SIDE_TARGET; side++)
        if (match->rows[side] && !add_record(self, key, side, match->rows[side], match->digest[side], err))
            return false;
    return true;
}

static bool settle_group(void *context, Error *err)
{
    Tally *self = context;
    for (size_t i = 0; i < self->matches.entries.count; i++) {
        const MapEntry *entry = &self->matches.entries.items[i];
        const Match *match = entry->value;
        if (match->rows[SIDE_SOURCE] == match->rows[SIDE_TARGET] &&
            slice_equal(match->digest[SIDE_SOURCE], match->digest[SIDE_TARGET]))
            continue;
        if (self->comparison)
            count_difference(self, entry->key, match);
        else if (!keep_for_later(self, entry->key, match, err))
            return false;
    }
    map_free(&self->matches);
    arena_reset(&self->arena);
    return stop_check(self->stop, err);
}

static bool drain(Tally *self, Error *err)
{
    Spill *full = self->spill;
    self->spill = spill_new(self->directory);
    bool ok = spill_drain(full, &(SpillVisitor){take_record, settle_group, self}, err);
    spill_free(full);
    return ok;
}

bool tally_narrow(Tally *tally, bool *any_left, Error *err)
{
    bool ok = drain(tally, err);
    *any_left = tally->any_left;
    return ok;
}

bool tally_finish(Tally *tally, Comparison *comparison, Error *err)
{
    tally->comparison = comparison;
    return drain(tally, err);
}
