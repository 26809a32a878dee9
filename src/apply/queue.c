#include "apply/queue.h"

#include "apply/fold.h"
#include "apply/step.h"

#include <pthread.h>

enum {
    HAND_OVER_AT = 512 * 1024,      /* if the helper is idle */
    WAIT_AT = 4 * 1024 * 1024,      /* if it is not */
    SPLIT_RUN_AT = 12 * 1024 * 1024 /* a run that should be one statement */
};

typedef struct {
    ARRAY(Step) steps;
    Arena cells;
    size_t overhead; /* bytes held outside `cells` */
} Bundle;

struct Queue {
    Target *target;
    Bundle gathering;
    ARRAY(TargetTable *) folding;
    size_t closed_steps; /* this many can take no more rows */
    size_t last_linked;  /* the place plus one of the last step of a linked table */
    Map run_keys;        /* the keys that this step touches */
    Buffer key;

    /* While `helping`, the helper has the rest. */
    bool helping;
    pthread_t helper;
    atomic_bool helper_done;
    Bundle writing;
    bool failed;
    Error failure;
};

Queue *queue_new(Target *target)
{
    Queue *queue = NEW(Queue);
    queue->target = target;
    return queue;
}

static void bundle_clear(Bundle *bundle)
{
    for (size_t i = 0; i < bundle->steps.count; i++)
        ARRAY_FREE(bundle->steps.items[i].rows);
    ARRAY_FREE(bundle->steps);
    arena_reset(&bundle->cells);
    bundle->overhead = 0;
}

static bool await_helper(Queue *queue, Error *err)
{
    if (queue->helping)
        pthread_join(queue->helper, NULL);
    queue->helping = false;
    bundle_clear(&queue->writing);
    if (queue->failed)
        *err = queue->failure;
    return !queue->failed;
}

void queue_free(Queue *queue)
{
    Error ignored;
    await_helper(queue, &ignored);
    bundle_clear(&queue->gathering);
    arena_free(&queue->gathering.cells);
    arena_free(&queue->writing.cells);
    ARRAY_FREE(queue->folding);
    map_free(&queue->run_keys);
    buffer_free(&queue->key);
    free(queue);
}

Arena *queue_arena(Queue *queue)
{
    return &queue->gathering.cells;
}

void queue_count_folded(Queue *queue, TargetTable *table, size_t bytes)
{
    if (table->fold.entries.count == 1)
        ARRAY_PUSH(queue->folding, table);
    queue->gathering.overhead += bytes;
}

static void seal_folds(Queue *queue)
{
    for (size_t i = 0; i < queue->folding.count; i++)
        fold_seal(queue, queue->folding.items[i]);
    queue->folding.count = 0;
}

/* The table's last step, if it is of this kind and a row may still join it. */
static Step *open_step(Queue *queue, const TargetTable *table, RowAction action, Expectation expect)
{
    if (table->last_step <= queue->closed_steps ||
        (table_is_linked(table) && table->last_step != queue->last_linked))
        return NULL;
    Step *step = &queue->gathering.steps.items[table->last_step - 1];
    return step->action == action && step->expect == expect ? step : NULL;
}

static Step *new_step(Queue *queue, TargetTable *table, RowAction action, Expectation expect, bool one_by_one)
{
    Bundle *bundle = &queue->gathering;
    ARRAY_PUSH(bundle->steps, (Step){table, action, expect, one_by_one, {0}});
    bundle->overhead += 4 * sizeof(Step);
    table->last_step = bundle->steps.count;
    if (table_is_linked(table)) {
        queue->last_linked = bundle->steps.count;
        map_free(&queue->run_keys);
    }
    return &bundle->steps.items[bundle->steps.count - 1];
}

static void add_row(Queue *queue, Step *step, RowChange change)
{
    ARRAY_PUSH(step->rows, change);
    queue->gathering.overhead += 2 * sizeof change;
}

void queue_add_distinct(Queue *queue, TargetTable *table, RowAction action, Expectation expect,
                        const Cell *row)
{
    Step *step = open_step(queue, table, action, expect);
    if (!step)
        step = new_step(queue, table, action, expect, table_is_keyless(table));
    add_row(queue, step, (RowChange){row, row});
}

void queue_add_mark(Queue *queue, TargetTable *table, const Cell *row)
{
    Step *step = open_step(queue, table, ROWS_MARK, EXPECT_ANY);
    add_row(queue, step ? step : new_step(queue, table, ROWS_MARK, EXPECT_ANY, false), (RowChange){row, row});
}

static bool goes_one_by_one(const Queue *queue, const TargetTable *table, RowAction action)
{
    if (action == ROWS_DISPLACE || (action != ROWS_INSERT && table_is_keyless(table)))
        return true;
    /* The source checked such rows at the end of a statement, so they may be valid only together. */
    if (table->traits.refers_to_itself)
        return false;
    if (queue->target->careful)
        return true;
    /* A set of inserts keeps its order; the server may reorder any other. */
    return action != ROWS_INSERT && (table->traits.has_triggers || !table_is_linked(table) ||
                                     (table->phase == PHASE_STALE && table->traits.has_other_unique));
}

static Slice key_of(Queue *queue, const TargetTable *table, const Cell *row)
{
    queue->key.size = 0;
    key_encode(table->spec.shape, row, &queue->key);
    return buffer_slice(&queue->key);
}

void queue_add(Queue *queue, TargetTable *table, RowAction action, Expectation expect, RowChange change)
{
    /* A trigger may read any table, and must find it as it was at this point. */
    if (table->traits.has_triggers) {
        seal_folds(queue);
        size_t count = queue->gathering.steps.count;
        queue->closed_steps = count - (count && table->last_step == count);
    }
    bool one_by_one = goes_one_by_one(queue, table, action);
    bool needs_distinct_keys = !one_by_one && action != ROWS_INSERT;
    Step *step = open_step(queue, table, action, expect);
    if (!step || step->one_by_one != one_by_one ||
        (needs_distinct_keys && map_get(&queue->run_keys, key_of(queue, table, change.old))))
        step = new_step(queue, table, action, expect, one_by_one);
    add_row(queue, step, change);
    if (needs_distinct_keys) {
        size_t before = map_memory(&queue->run_keys);
        map_put(&queue->run_keys, key_of(queue, table, change.old), table);
        map_put(&queue->run_keys, key_of(queue, table, change.row), table);
        queue->gathering.overhead += map_memory(&queue->run_keys) - before;
    }
}

static void *write_bundle(void *argument)
{
    Queue *queue = argument;
    for (size_t i = 0; i < queue->writing.steps.count && !queue->failed; i++)
        queue->failed = !step_write(queue->target, &queue->writing.steps.items[i], &queue->failure);
    atomic_store(&queue->helper_done, true);
    return NULL;
}

static bool hand_over(Queue *queue, bool in_background, Error *err)
{
    seal_folds(queue);
    if (!await_helper(queue, err))
        return false;
    Bundle empty = queue->writing;
    queue->writing = queue->gathering;
    queue->gathering = empty;
    for (size_t i = 0; i < queue->writing.steps.count; i++)
        queue->writing.steps.items[i].table->last_step = 0;
    queue->closed_steps = queue->last_linked = 0;
    atomic_store(&queue->helper_done, false);
    queue->helping = in_background && pthread_create(&queue->helper, NULL, write_bundle, queue) == 0;
    if (queue->helping)
        return true;
    write_bundle(queue);
    return await_helper(queue, err);
}

/* Dialects carry inserts on from one set to the next, so only other runs are at risk. */
static bool within_indivisible_run(const Queue *queue)
{
    if (!queue->last_linked)
        return false;
    const Step *step = &queue->gathering.steps.items[queue->last_linked - 1];
    return step->table->traits.refers_to_itself && step->action != ROWS_INSERT;
}

bool queue_advance(Queue *queue, Error *err)
{
    size_t size = queue->gathering.cells.used + queue->gathering.overhead;
    if (size < HAND_OVER_AT || (size < SPLIT_RUN_AT && within_indivisible_run(queue)) ||
        (size < WAIT_AT && queue->helping && !atomic_load(&queue->helper_done)))
        return true;
    /* A careful target probes values between changes, so it needs its connection. */
    return hand_over(queue, !queue->target->careful, err);
}

bool queue_drain(Queue *queue, Error *err)
{
    return hand_over(queue, false, err);
}
