/* Carries out users' commands. A command is removed only after its effect is committed, so a kill in between
 * repeats it, and each must bear that. */
#include "base/message.h"
#include "deliver/command.h"
#include "deliver/delivery.h"
#include "deliver/overwrite.h"

static bool commit_and_report(Delivery *self, Error *err)
{
    if (!batch_commit(self, err))
        return false;
    delivery_report(self, true);
    return true;
}

static bool store_overwrite(Delivery *self, Error *err)
{
    self->overwrite_ticket = self->overwrite_until = 0;
    return batch_ensure(self, err) &&
           self->connector->note(self->target, OVERWRITE_NOTE, buffer_slice(&self->notes.overwrite), err) &&
           commit_and_report(self, err);
}

static bool refresh(Delivery *self, Slice tables, Error *err)
{
    const Catalog *catalog = &log_reader_state(self->reader)->catalog;
    FOR_EACH_ROUTE (route, self) {
        const Table *source = catalog_get(catalog, route->note.table_id);
        if (!source || !overwrite_covers(tables, source))
            continue;
        route->note.owned = true;
        if (!load_request(self, route, err))
            return false;
    }
    buffer_add(&self->notes.overwrite, tables.data, tables.size);
    return store_overwrite(self, err);
}

/* The leave to overwrite ends once the subscription has met every table that the source had. */
static bool expire_overwrite(Delivery *self, Error *err)
{
    const char *source = self->settings->source;
    if (!self->overwrite_ticket)
        return control_ask_barrier(self->control, source, &self->overwrite_ticket, err);
    if (!self->overwrite_until) {
        Barriers barriers;
        if (!control_barriers(self->control, source, &barriers, err))
            return false;
        if (barriers.answered < self->overwrite_ticket)
            return true;
        self->overwrite_until = barriers.sequence;
    }
    if (self->position.sequence < self->overwrite_until)
        return true;
    self->notes.overwrite.size = 0;
    return store_overwrite(self, err);
}

static bool refresh_where(Delivery *self, Decoder argument, Error *err)
{
    const Catalog *catalog = &log_reader_state(self->reader)->catalog;
    Arena arena = {0};
    Slice tables = decode_bytes(&argument);
    PartialScope scope = {.where = arena_text(&arena, decode_bytes(&argument))};
    bool ok = true;
    FOR_EACH_ROUTE (route, self) {
        const Table *source = catalog_get(catalog, route->note.table_id);
        if (ok && source && overwrite_covers(tables, source))
            ok = load_request_part(self, route, scope, err);
    }
    arena_free(&arena);
    return ok && commit_and_report(self, err);
}

static bool repair(Delivery *self, Decoder argument, Error *err)
{
    Route *route = first_route(self, decode_number(&argument));
    uint64_t ordinal = decode_number(&argument), hash = decode_word(&argument);
    PartialScope scope = {.keys = decode_bytes(&argument)};
    while (route && route->note.ordinal != ordinal)
        route = route->next;
    if (!route)
        return true;
    bool by_key = scope.keys.size && hash == shape_hash(route->note.shape);
    return (by_key ? load_request_part(self, route, scope, err) : load_request(self, route, err)) &&
           commit_and_report(self, err);
}

static Token token_of(const Command *command)
{
    Token token = {0};
    token_parse(command->argument.data, &token);
    return token;
}

static bool carry_out(Delivery *self, const Command *command, Error *err)
{
    if (text_equal(command->verb, REFRESH_VERB))
        return refresh(self, command->argument, err);
    if (text_equal(command->verb, PARTIAL_VERB))
        return refresh_where(self, decoder_of(command->argument), err);
    if (text_equal(command->verb, REPAIR_VERB))
        return repair(self, decoder_of(command->argument), err);
    if (text_equal(command->verb, SKIP_VERB))
        return bookmark_skip(self, token_of(command), err);
    if (text_equal(command->verb, SEEK_VERB))
        return bookmark_seek(self, token_of(command), err);
    if (text_equal(command->verb, RESUME_VERB))
        return true;
    error_set(err, ERROR_PERMANENT, "a request to \"%s\" waits, which this relog does not know",
              command->verb);
    return error_remedy(err, "Run the relog that made the request");
}

/* A paused subscription lets go of its target, so that it is out of the way of whoever paused it. */
static bool obey_pause(Delivery *self, Error *err)
{
    bool paused = false;
    if (!control_is_paused(self->control, self->settings->name, &paused, err))
        return false;
    self->must_reopen = paused && batch_commit(self, err);
    return !paused || self->must_reopen;
}

bool obey_commands(Delivery *self, Error *err)
{
    Arena arena = {0};
    Command command;
    bool ok = obey_pause(self, err);
    while (ok && !self->must_reopen &&
           (ok = control_next_command(self->control, self->settings->name, &arena, &command, err)) &&
           command.id)
        ok = carry_out(self, &command, err) && control_finish_command(self->control, command.id, err);
    arena_free(&arena);
    if (ok && self->must_reopen)
        return error_set(err, ERROR_STOPPED, "stopped to start again");
    return ok && (!self->notes.overwrite.size || expire_overwrite(self, err));
}

bool obey_awaits_full_refresh(Delivery *self, bool *awaits, Error *err)
{
    Arena arena = {0};
    Command command;
    bool ok = true;
    *awaits = false;
    while (ok && (ok = control_next_command(self->control, self->settings->name, &arena, &command, err)) &&
           command.id &&
           !(*awaits = text_equal(command.verb, REFRESH_VERB) && overwrite_covers_all(command.argument))) {
        message(LEVEL_WARNING, reporter_who(self->reporter), "refresh",
                "dropped a request to %s: after a gap, only a refresh of all tables helps",
                text_equal(command.verb, PARTIAL_VERB) ? REFRESH_VERB : command.verb);
        ok = control_finish_command(self->control, command.id, err);
    }
    arena_free(&arena);
    return ok;
}
