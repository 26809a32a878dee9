#include "deliver/lookups.h"

#include <assert.h>

struct Lookups {
    const SubscriptionSettings *settings;
    const Stop *stop;
    LookupReader reader;
    LookupConnection **connections; /* for each of the settings' databases */
};

static LookupConnection *connection_for(Lookups *self, const LookupSpec *spec,
                                        const LookupDatabase **database, Error *err)
{
    const SubscriptionSettings *settings = self->settings;
    size_t index = 0;
    for (;; index++) {
        assert(index < settings->lookup_database_count);
        *database = &settings->lookup_databases[index];
        if (text_equal((*database)->name, spec->from ? spec->from : settings->source))
            break;
    }
    if (!self->connections[index])
        self->connections[index] = (*database)->connector->open(*database, self->stop, err);
    return self->connections[index];
}

static const Table *describe(void *context, const LookupSpec *spec, Error *err)
{
    const LookupDatabase *database;
    LookupConnection *connection = connection_for(context, spec, &database, err);
    const Table *table = connection ? database->connector->describe(connection, &spec->table, err) : NULL;
    if (!table)
        error_write_context(err, "in %s", database->name);
    return table;
}

static bool read_row(void *context, const LookupSpec *spec, const Table *wanted, const Cell *values,
                     Arena *arena, const Cell **row, Error *err)
{
    Lookups *self = context;
    const LookupDatabase *database;
    LookupConnection *connection = connection_for(self, spec, &database, err);
    bool several = false;
    if (!connection || !database->connector->read(connection, wanted, values, arena, row, &several, err)) {
        /* It may have waited for the batch's own lock, which only committing less at a time gets past. */
        if (connection && err->kind == ERROR_TRANSIENT &&
            text_equal(database->name, self->settings->target->name))
            err->kind = ERROR_DATA;
        return error_context(err, "cannot read %s in %s", table_label(wanted).text, database->name);
    }
    if (!several)
        return true;
    error_write(err, ERROR_DATA, "%s has more than one row %s", table_label(wanted).text,
                key_label(wanted, values).text);
    return error_remedy(err, "Remove the duplicate, or `match` a whole unique key");
}

Lookups *lookups_new(const SubscriptionSettings *settings, const Stop *stop)
{
    Lookups *self = NEW(Lookups);
    *self = (Lookups){settings, stop, {describe, read_row, self}, NULL};
    self->connections = (LookupConnection **)mem_zero(settings->lookup_database_count + 1, sizeof(void *));
    return self;
}

void lookups_free(Lookups *lookups)
{
    if (!lookups)
        return;
    for (size_t i = 0; i < lookups->settings->lookup_database_count; i++)
        if (lookups->connections[i])
            lookups->settings->lookup_databases[i].connector->close(lookups->connections[i]);
    free((void *)lookups->connections);
    free(lookups);
}

const LookupReader *lookups_reader(const Lookups *lookups)
{
    return &lookups->reader;
}
