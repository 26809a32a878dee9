/* Carries out users' commands. A command is removed only after its effect is committed, so a kill in between
 * repeats it, and each must bear that. */
#include "base/message.h"
#include "deliver/delivery.h"
#include "deliver/overwrite.h"

static bool store_overwrite(Delivery *self, Error *err)
{
    self->overwrite_ticket = self->overwrite_until = 0;
    if (!batch_ensure(self, err) ||
        !self->connector->note(self->target, OVERWRITE_NOTE, buffer_slice(&self->notes.overwrite), err) ||
        !batch_commit(self, err))
        return false;
    delivery_report(self, true);
    return true;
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

static bool carry_out(Delivery *self, const Command *command, Error *err)
{
    if (text_equal(command->verb, REFRESH_VERB))
        return refresh(self, command->argument, err);
    error_set(err, ERROR_PERMANENT, "a request to \"%s\" waits, which this relog does not know",
              command->verb);
    return error_remedy(err, "Run the relog that made the request");
}

bool obey_commands(Delivery *self, Error *err)
{
    Arena arena = {0};
    Command command;
    bool ok = true;
    while (ok && (ok = control_next_command(self->control, self->settings->name, &arena, &command, err)) &&
           command.id)
        ok = carry_out(self, &command, err) && control_finish_command(self->control, command.id, err);
    arena_free(&arena);
    return ok && (!self->notes.overwrite.size || expire_overwrite(self, err));
}

bool obey_awaits_full_refresh(Delivery *self, bool *awaits, Error *err)
{
    Arena arena = {0};
    Command command;
    bool ok = true;
    *awaits = false;
    while (ok && (ok = control_next_command(self->control, self->settings->name, &arena, &command, err)) &&
           text_equal(command.verb, REFRESH_VERB) && !(*awaits = overwrite_covers_all(command.argument))) {
        message(LEVEL_WARNING, reporter_who(self->reporter), "refresh",
                "dropped a request to refresh some tables: after a gap, all of them need it");
        ok = control_finish_command(self->control, command.id, err);
    }
    arena_free(&arena);
    return ok;
}
