/* Truncates and sweeps. */
#include "apply/applier.h"
#include "apply/queue.h"

#include <stdio.h>

enum { PAGE_BYTES = 256 * 1024 };

/* A connection cannot write while it reads, so the keys that a filter picks wait here, in pages. */
typedef struct {
    const TargetTable *table;
    const Removal *removal;
    Buffer page, key;
    FILE *spill;
} Doomed;

static bool spill_page(Doomed *doomed, Error *err)
{
    size_t size = doomed->page.size;
    if (!doomed->spill)
        doomed->spill = tmpfile();
    doomed->page.size = 0;
    return (doomed->spill && fwrite(&size, sizeof size, 1, doomed->spill) == 1 &&
            fwrite(doomed->page.data, size, 1, doomed->spill) == 1) ||
           error_errno(err, "cannot write a temporary file");
}

static bool collect(void *context, const Cell *row, Error *err)
{
    Doomed *doomed = context;
    bool matches = false;
    if (!doomed->removal->filter(doomed->removal->context, row, &matches, err))
        return false;
    if (!matches)
        return true;
    doomed->key.size = 0;
    key_encode(doomed->table->spec.shape, row, &doomed->key);
    encode_bytes(&doomed->page, buffer_slice(&doomed->key));
    return doomed->page.size < PAGE_BYTES || spill_page(doomed, err);
}

static bool remove_page(Target *target, TargetTable *table, const Doomed *doomed, Error *err)
{
    const Table *shape = table->spec.shape;
    int deleted_column = table->spec.deleted_column;
    for (Decoder in = decoder_of(buffer_slice(&doomed->page)); decoder_left(&in);) {
        Arena *arena = queue_arena(target->queue);
        if (!key_decode(shape, decode_bytes(&in), table->scratch))
            return error_set(err, ERROR_TRANSIENT, "a temporary file was damaged");
        const Cell *old = cells_copy(arena, table->scratch, shape->columns.count);
        if (deleted_column < 0) {
            queue_add_distinct(target->queue, table, ROWS_DELETE, EXPECT_ANY, old);
            continue;
        }
        table->scratch[deleted_column] = doomed->removal->deleted_value;
        const Cell *row = cells_copy(arena, table->scratch, shape->columns.count);
        queue_add(target->queue, table, ROWS_MOVE, EXPECT_ANY, (RowChange){old, row});
    }
    return queue_drain(target->queue, err);
}

static bool remove_spilled(Target *target, TargetTable *table, Doomed *doomed, Error *err)
{
    if (fseek(doomed->spill, 0, SEEK_SET) != 0)
        return error_errno(err, "cannot write a temporary file");
    size_t size = 0;
    while (fread(&size, sizeof size, 1, doomed->spill) == 1) {
        doomed->page.size = 0;
        if (fread(buffer_reserve(&doomed->page, size), size, 1, doomed->spill) != 1)
            return error_errno(err, "cannot read a temporary file");
        doomed->page.size = size;
        if (!remove_page(target, table, doomed, err))
            return false;
    }
    return !ferror(doomed->spill) || error_errno(err, "cannot read a temporary file");
}

static bool remove_filtered(Target *target, TargetTable *table, const Removal *removal, Error *err)
{
    Doomed doomed = {.table = table, .removal = removal};
    RowScope scope = {.unmarked_by = removal->unmarked_by};
    /* Rows that are flagged as removed need neither marks nor room. */
    TablePhase phase = table->phase;
    table->phase = PHASE_STEADY;
    bool ok = target->dialect->scan(target, table, scope, collect, &doomed, err) &&
              remove_page(target, table, &doomed, err) &&
              (!doomed.spill || remove_spilled(target, table, &doomed, err));
    table->phase = phase;
    if (doomed.spill)
        fclose(doomed.spill);
    buffer_free(&doomed.page);
    buffer_free(&doomed.key);
    return ok;
}

/* Tables that refer to each other can only be emptied together, so a truncate waits for those that follow. */
static bool defer_truncate(Target *target, TargetTable *table, Error *err)
{
    if (!queue_drain(target->queue, err))
        return false;
    for (size_t i = 0; i < target->truncated.count; i++)
        if (text_equal(target->truncated.items[i]->name, table->name))
            return true;
    ARRAY_PUSH(target->truncated, table);
    return true;
}

bool applier_remove(Target *target, TargetTable *table, const Removal *removal, Error *err)
{
    const Dialect *dialect = target->dialect;
    if (!removal->unmarked_by && !removal->filter && !table->spec.owned && table->spec.deleted_column < 0)
        return defer_truncate(target, table, err);
    if (!applier_drain(target, err))
        return false;
    bool ok = true;
    if (removal->unmarked_by && table_is_keyless(table))
        ok = error_set(err, ERROR_PERMANENT, "rows without a key cannot be marked");
    ok = ok &&
         (removal->filter ? remove_filtered(target, table, removal, err)
                          : dialect->sweep(target, table, removal->unmarked_by, removal->deleted_value, err));
    return ok || error_context(err, "cannot remove rows from table %s", table_label(table->spec.shape).text);
}
