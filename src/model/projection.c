#include "model/projection.h"

/* Both tables are retained. */
typedef struct {
    const Table *whole, *shown;
    uint32_t *places; /* in `whole`, for each column of `shown`; NULL if they are the same */
} View;

struct Projection {
    Choice choice;
    ARRAY(View) views; /* by table id */
    Cell *cells;
    size_t cell_capacity;
    Change change;
};

bool choice_is_everything(const Choice *choice)
{
    return !choice->tables.include.count && !choice->tables.exclude.count && !choice->columns.count &&
           !choice->exclude_columns.count;
}

Projection *projection_new(Choice choice)
{
    Projection *projection = NEW(Projection);
    projection->choice = choice;
    return projection;
}

static void view_clear(View *view)
{
    table_release(view->whole);
    table_release(view->shown);
    free(view->places);
    *view = (View){0};
}

void projection_free(Projection *projection)
{
    if (!projection)
        return;
    for (size_t i = 0; i < projection->views.count; i++)
        view_clear(&projection->views.items[i]);
    ARRAY_FREE(projection->views);
    free(projection->cells);
    free(projection);
}

static bool names_table(Patterns columns, const Table *table)
{
    for (size_t i = 0; i < columns.count; i++) {
        const Pattern *column = &columns.items[i];
        Pattern of = {
            column->text, {column->parts[1], column->parts[2]}, {column->quoted[1], column->quoted[2]}};
        if (!of.parts[0] || pattern_matches_table(&of, table->schema, table->name))
            return true;
    }
    return false;
}

static bool keeps(const Choice *choice, const Table *table, const Column *column)
{
    return !patterns_match_column(choice->exclude_columns, table->schema, table->name, column->name) &&
           (!names_table(choice->columns, table) ||
            patterns_match_column(choice->columns, table->schema, table->name, column->name));
}

/* An expression might need a column that is left out, so none is kept. */
static void narrow(const Choice *choice, View *view)
{
    const Table *whole = view->whole;
    Table *shown = table_copy(whole);
    uint32_t *places = mem_zero(whole->columns.count + 1, sizeof *places);
    bool keeps_computed = true;
    for (size_t i = 0; i < whole->computed.count; i++)
        keeps_computed = keeps_computed && keeps(choice, whole, &whole->computed.items[i]);
    shown->columns.count = shown->computed.count = 0;
    shown->source_state = (Slice){0};
    for (uint32_t i = 0; i < whole->columns.count; i++) {
        if (!table_is_key(whole, i) && !keeps(choice, whole, &whole->columns.items[i]))
            continue;
        places[shown->columns.count] = i;
        Column column = column_copy(shown, &whole->columns.items[i]);
        column.generated = "";
        ARRAY_PUSH(shown->columns, column);
    }
    for (size_t i = 0; i < shown->key.count; i++)
        shown->key.items[i] =
            (uint32_t)table_find_column_id(shown, whole->columns.items[whole->key.items[i]].id);
    if (shown->columns.count < whole->columns.count || !keeps_computed) {
        *view = (View){whole, shown, places};
        return;
    }
    view->shown = table_retain(whole);
    table_release(shown);
    free(places);
}

static const View *view_of(Projection *self, const Table *table)
{
    while (self->views.count <= table->id)
        ARRAY_PUSH(self->views, (View){0});
    View *view = &self->views.items[table->id];
    if (view->whole == table)
        return view;
    view_clear(view);
    view->whole = table_retain(table);
    if (selection_matches(&self->choice.tables, table->schema, table->name))
        narrow(&self->choice, view);
    return view;
}

const Table *projection_table(Projection *projection, const Table *table)
{
    return view_of(projection, table)->shown;
}

static bool uncovers_column(const Table *previous, const Table *was_shown, const Table *shown)
{
    for (size_t i = 0; i < shown->columns.count; i++) {
        uint32_t id = shown->columns.items[i].id;
        if (table_find_column_id(previous, id) >= 0 && table_find_column_id(was_shown, id) < 0)
            return true;
    }
    return false;
}

const Table *projection_redefinition(Projection *projection, const Table *previous, const Table *table,
                                     uint64_t sequence)
{
    const Table *was_shown = previous ? projection_table(projection, previous) : NULL;
    if (was_shown)
        table_retain(was_shown);
    const Table *shown = projection_table(projection, table);
    Table *amended = NULL;
    if (was_shown && !shown) {
        amended = table_copy(was_shown);
        amended->dropped = true;
    } else if (was_shown && uncovers_column(previous, was_shown, shown)) {
        amended = table_copy(shown);
        amended->generation = GENERATION_OF_SELECTION | (uint32_t)(shown->generation + sequence);
    }
    table_release(was_shown);
    return amended || !shown ? amended : table_retain(shown);
}

static const Cell *pick_cells(const View *view, const Cell *row, Cell *out)
{
    for (size_t i = 0; row && i < view->shown->columns.count; i++)
        out[i] = row[view->places[i]];
    return row ? out : NULL;
}

const Change *projection_change(Projection *projection, const Change *change)
{
    const View *view = view_of(projection, change->table);
    if (!view->places)
        return view->shown ? change : NULL;
    size_t width = view->shown->columns.count;
    if (projection->cell_capacity <= 2 * width) {
        projection->cell_capacity = (2 * width) + 1;
        projection->cells = mem_resize(projection->cells, projection->cell_capacity * sizeof(Cell));
    }
    projection->change =
        (Change){change->op, view->shown, pick_cells(view, change->before, projection->cells),
                 pick_cells(view, change->after, projection->cells + width)};
    return &projection->change;
}
