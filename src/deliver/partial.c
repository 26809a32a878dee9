#include "deliver/partial.h"

#include "deliver/identity.h"

struct Partial {
    const Table *source;
    const Binding *binding;
    Predicate *where;     /* or NULL, and then `keys` decide */
    bool reads_only_keys; /* so both sides agree on what it covers */
    Cell *row;            /* in the source's order */
    Map keys;
    bool only_those_arrive; /* capture reads just those keys */
    Buffer key;
};

static bool bind_condition(Partial *self, const char *where, const char *site, Error *err)
{
    const Table *source = self->source, *shape = self->binding->spec.shape;
    TableLabel label = table_label(source);
    if (!source->key.count || !shape->key.count) {
        error_write(err, ERROR_USAGE, "table %s has no key in the %s, so it can only be refreshed whole",
                    label.text, source->key.count ? "target" : "source");
        return error_remedy(err, "Leave out --where, or name other tables");
    }
    self->where = predicate_new(
        source, where, (PredicateContext){self->binding->mapping->hash_secret, site, label.text}, err);
    if (!self->where)
        return false;
    self->row = mem_zero(source->columns.count, sizeof *self->row);
    self->reads_only_keys = true;
    for (size_t i = 0; i < source->columns.count; i++) {
        if (!predicate_reads(self->where, i))
            continue;
        int column = table_find_column_id(shape, source->columns.items[i].id);
        if (column < 0) {
            error_write(
                err, ERROR_USAGE,
                "table %s: the mapping leaves out column %s, so the target's rows cannot be judged by it",
                label.text, source->columns.items[i].name);
            return error_remedy(err, "Use other columns in --where, or leave it out");
        }
        self->reads_only_keys &= table_is_key(shape, (size_t)column);
    }
    return true;
}

Partial *partial_new(PartialScope scope, const Table *source, const Binding *binding, const char *site,
                     Error *err)
{
    Partial *self = NEW(Partial);
    self->source = source;
    self->binding = binding;
    self->only_those_arrive = identity_tells_source_key(binding->spec.shape, source);
    for (Decoder in = decoder_of(scope.keys); decoder_left(&in);)
        map_put(&self->keys, decode_bytes(&in), self);
    if (scope.keys.size || bind_condition(self, scope.where, site, err))
        return self;
    partial_free(self);
    return NULL;
}

void partial_free(Partial *partial)
{
    if (!partial)
        return;
    predicate_free(partial->where);
    map_free(&partial->keys);
    buffer_free(&partial->key);
    free(partial->row);
    free(partial);
}

static bool has_key(Partial *self, const Cell *row)
{
    self->key.size = 0;
    row_identity(self->binding->spec.shape, row, &self->key);
    return map_get(&self->keys, buffer_slice(&self->key)) != NULL;
}

bool partial_judge(Partial *partial, const Cell *row, const Cell *mapped, LoadedRowFate *fate, Error *err)
{
    bool covered = false;
    if (!partial->where)
        covered = partial->only_those_arrive || (mapped && has_key(partial, mapped));
    else if (!predicate_matches(partial->where, row, &covered, err))
        return false;
    bool may_look_covered = mapped && partial->where && !partial->reads_only_keys;
    *fate = covered ? LOADED_ROW_WRITE : may_look_covered ? LOADED_ROW_MARK : LOADED_ROW_PASS;
    return true;
}

bool partial_covers(void *context, const Cell *row, bool *matches, Error *err)
{
    Partial *self = context;
    if (self->where) {
        row_as_source(self->binding->spec.shape, self->source, row, self->row);
        if (!predicate_matches(self->where, self->row, matches, err))
            return false;
    } else {
        *matches = has_key(self, row);
    }
    return !*matches || !self->binding->owns || predicate_matches(self->binding->owns, row, matches, err);
}
