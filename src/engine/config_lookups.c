#include "engine/config_lookups.h"

#include "base/spelling.h"
#include "engine/connectors.h"

static bool find_database(const Config *config, const LookupSpec *lookup, LookupDatabase *database,
                          Error *err)
{
    Spelling spelling = {.typed = database->name};
    for (size_t i = 0; i < config->source_count; i++) {
        spelling_consider(&spelling, config->sources[i].name);
        if (text_equal(config->sources[i].name, database->name))
            database->url = config->sources[i].url;
    }
    for (size_t i = 0; lookup->from && i < config->target_count; i++) {
        spelling_consider(&spelling, config->targets[i].name);
        if (!text_equal(config->targets[i].name, database->name))
            continue;
        if (database->url) {
            setting_error(lookup->at, err, "`from` could mean the source or the target named %s",
                          database->name);
            return error_remedy(err, "List that database under \"targets:\" once more, by another name");
        }
        database->url = config->targets[i].url;
    }
    if (!database->url) {
        setting_error(lookup->at, err, "there is no source or target named \"%s\" to look up %s in",
                      database->name, lookup->table.text);
        return error_remedy(err, "Did you mean \"%s\"?", spelling.nearest);
    }
    database->connector = connector_for_lookup(database->url);
    return database->connector ||
           setting_error(lookup->at, err, "%s is not a database that a lookup can read", database->name);
}

bool config_resolve_lookups(Config *config, SubscriptionSettings *subscription, Error *err)
{
    const Mappings *mappings = &subscription->mappings;
    size_t most = 0;
    for (size_t i = 0; i < mappings->count; i++)
        most += mappings->items[i].lookup_count;
    /* A name that repeats is only ever found at its first place. */
    LookupDatabase *databases = arena_zero(&config->arena, most, sizeof *databases);
    subscription->lookup_databases = databases;
    for (size_t i = 0; i < mappings->count; i++)
        for (size_t j = 0; j < mappings->items[i].lookup_count; j++) {
            const LookupSpec *lookup = &mappings->items[i].lookups[j];
            LookupDatabase *database = &databases[subscription->lookup_database_count++];
            database->name = lookup->from ? lookup->from : subscription->source;
            database->base_dir = config->base_dir;
            if (!find_database(config, lookup, database, err))
                return false;
        }
    return true;
}
