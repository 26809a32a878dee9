#include "deliver/command.h"

#include "deliver/lookups.h"
#include "deliver/outside.h"
#include "deliver/overwrite.h"
#include "deliver/partial.h"

uint64_t shape_hash(const Table *shape)
{
    Buffer key = {0};
    for (size_t i = 0; i < shape->key.count; i++) {
        const Column *column = &shape->columns.items[shape->key.items[i]];
        encode_number(&key, column->id);
        encode_text(&key, column->native_type);
    }
    uint64_t hash = hash_bytes(buffer_slice(&key));
    buffer_free(&key);
    return hash;
}

/* Frees `argument`. */
static bool send_command(const SubscriptionSettings *settings, Control *control, const char *verb,
                         Buffer *argument, Error *err)
{
    bool ok = control_add_command(control, settings->name, verb, buffer_slice(argument), err);
    buffer_free(argument);
    return ok;
}

bool command_refresh(const SubscriptionSettings *settings, Control *control, Patterns tables, Error *err)
{
    LogReader *reader = tables.count ? subscription_log_at_end(settings) : NULL;
    const Catalog *catalog = reader ? &log_reader_state(reader)->catalog : NULL;
    bool known =
        !catalog || !catalog->tables.count || subscription_has_tables(settings, catalog, tables, err);
    log_reader_close(reader);
    if (!known)
        return false;
    Buffer argument = {0};
    overwrite_encode(tables, &argument);
    return send_command(settings, control, REFRESH_VERB, &argument, err);
}

static bool check_condition(const SubscriptionSettings *settings, const LogState *log, const Table *source,
                            const char *where, Error *err)
{
    Lookups *lookups = lookups_new(settings, NULL);
    bool ok = true;
    for (const Mapping *mapping = NULL;
         ok && (mapping = subscription_next_mapping(settings, source, mapping));) {
        Binding binding;
        ok = binding_open(&binding, mapping, source, log->site.name, lookups_reader(lookups), err);
        Partial *partial =
            ok ? partial_new((PartialScope){.where = where}, source, &binding, log->site.name, err) : NULL;
        ok = partial != NULL;
        partial_free(partial);
        binding_close(&binding);
    }
    lookups_free(lookups);
    return ok;
}

bool command_refresh_where(const SubscriptionSettings *settings, Control *control, Patterns tables,
                           const char *where, Error *err)
{
    LogReader *reader = subscription_log_at_end(settings);
    if (!reader) {
        error_write(err, ERROR_PERMANENT, "subscription %s has loaded nothing yet", settings->name);
        return error_remedy(err, "Start `relog run` first, or leave --where out");
    }
    const LogState *log = log_reader_state(reader);
    bool ok = subscription_has_tables(settings, &log->catalog, tables, err);
    for (uint32_t id = 1; ok && id < catalog_next_id(&log->catalog); id++) {
        const Table *source = catalog_get(&log->catalog, id);
        if (source && (!tables.count || patterns_match_table(tables, source->schema, source->name)))
            ok = check_condition(settings, log, source, where, err);
    }
    log_reader_close(reader);
    if (!ok)
        return false;
    Buffer list = {0}, argument = {0};
    overwrite_encode(tables, &list);
    encode_bytes(&argument, buffer_slice(&list));
    encode_text(&argument, where);
    buffer_free(&list);
    return send_command(settings, control, PARTIAL_VERB, &argument, err);
}

bool command_repair(const SubscriptionSettings *settings, Control *control, Repair repair, Error *err)
{
    Buffer argument = {0};
    encode_number(&argument, repair.table_id);
    encode_number(&argument, repair.ordinal);
    encode_word(&argument, shape_hash(repair.shape));
    encode_bytes(&argument, repair.keys);
    return send_command(settings, control, REPAIR_VERB, &argument, err);
}

bool command_resume(const SubscriptionSettings *settings, Control *control, Error *err)
{
    return control_set_paused(control, settings->name, false, err) &&
           send_command(settings, control, RESUME_VERB, &(Buffer){0}, err);
}

bool command_skip(const SubscriptionSettings *settings, Control *control, Token after, Error *err)
{
    return control_add_command(control, settings->name, SKIP_VERB, slice_of(token_text(after).text), err);
}

bool command_seek(const SubscriptionSettings *settings, Control *control, Token token, Error *err)
{
    return control_add_command(control, settings->name, SEEK_VERB, slice_of(token_text(token).text), err);
}
