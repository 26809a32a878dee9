#include "connectors/postgres/source/admit.h"

#include "connectors/postgres/source/exclusion.h"

static bool named_exactly(const PgOptions *options, const PgListed *listed)
{
    Patterns include = options->settings->tables.include;
    for (size_t i = 0; i < include.count; i++)
        if (!pattern_has_wildcard(&include.items[i]) &&
            pattern_matches_table(&include.items[i], listed->schema, listed->name))
            return true;
    return false;
}

static void turn_away(const PgOptions *options, const PgListed *listed, PgVerdict verdict,
                      PgAdmission *admission)
{
    admission->verdict = verdict;
    admission->needs_full = false;
    admission->published = options->own_publication ? PUBLISHED_NOT : listed->published;
}

void pg_admit_listed(const PgOptions *options, const PgPublication *publication, const PgListed *listed,
                     bool insist, PgAdmission *admission)
{
    const char *schema = listed->schema, *name = listed->name;
    PgVerdict absent = insist || named_exactly(options, listed) ? ADMIT_REFUSED : ADMIT_IGNORED;
    Error *why = &admission->why;
    *admission = (PgAdmission){.published = listed->published};
    if (!selection_matches(&options->settings->tables, schema, name)) {
        turn_away(options, listed, ADMIT_IGNORED, admission);
    } else if (options->settings->refresh_only) {
        return;
    } else if (listed->unlogged) {
        error_write(why, ERROR_PERMANENT, "%s.%s is unlogged or has unlogged or foreign partitions", schema,
                    name);
        error_write_remedy(why,
                           "Make it logged with ALTER TABLE ... SET LOGGED, or name it in `exclude_tables`");
        turn_away(options, listed, absent, admission);
    } else if (!options->own_publication && listed->published == PUBLISHED_NOT) {
        if (absent == ADMIT_REFUSED) {
            error_write(why, ERROR_PERMANENT, "%s.%s is not in publication %s", schema, name,
                        options->publication);
            error_write_remedy(why,
                               "Add it with ALTER PUBLICATION ... ADD TABLE, or name it in `exclude_tables`");
        }
        turn_away(options, listed, absent, admission);
    } else if (listed->filtered) {
        error_write(why, ERROR_PERMANENT, "publication %s leaves out rows or columns of %s.%s",
                    options->publication, schema, name);
        error_write_remedy(why, "Publish the whole table, and use `exclude_columns` or a mapping instead");
        turn_away(options, listed, ADMIT_REFUSED, admission);
    } else if (listed->partitioned && !options->own_publication && !publication->via_root) {
        error_write(why, ERROR_PERMANENT,
                    "publication %s sends the partitions of %s.%s under their own names",
                    options->publication, schema, name);
        error_write_remedy(why, "Run ALTER PUBLICATION ... SET (publish_via_partition_root = true)");
        turn_away(options, listed, ADMIT_REFUSED, admission);
    }
}

void pg_admit_described(const PgOptions *options, const PgDescription *description, const char *user,
                        PgAdmission *admission)
{
    const PgListed *listed = &description->listed;
    TableLabel label = table_label(description->table);
    const char *excluded = pg_excluded_key_column(description);
    bool captured = !options->settings->refresh_only, keyless = captured && !description->has_identity;
    bool inserts_only = keyless && options->keyless == KEYLESS_INSERTS_ONLY;
    Error *why = &admission->why;
    admission->needs_full = keyless && options->keyless == KEYLESS_FULL;
    admission->published = !captured || !options->own_publication ? listed->published
                           : inserts_only                         ? PUBLISHED_INSERTS
                                                                  : PUBLISHED_ALL;
    if (keyless && options->keyless == KEYLESS_REFUSE) {
        turn_away(options, listed, ADMIT_KEYLESS, admission);
        return;
    }
    if (excluded) {
        error_write(why, ERROR_PERMANENT, "`exclude_columns` names %s, which is in the key of %s", excluded,
                    label.text);
        error_write_remedy(why, "Keep that column, or name the table in `exclude_tables`");
    } else if (captured && !inserts_only && description->has_virtual_columns &&
               (admission->needs_full || description->any_full_identity)) {
        error_write(why, ERROR_PERMANENT,
                    "%s has virtual generated columns, so its updates would fail if it were published with "
                    "REPLICA IDENTITY FULL",
                    label.text);
        error_write_remedy(why,
                           "Give it a primary key and the default identity, or name it in `exclude_tables`");
    } else if (!listed->owned && pg_admission_alters(admission, listed)) {
        error_write(why, ERROR_PERMANENT, "%s does not own %s, and so may not %s", user, label.text,
                    admission->needs_full ? "set its replica identity" : "publish it");
        error_write_remedy(why,
                           "Grant the owner's role to %s, let the owner publish it and name that "
                           "`publication`, or name it in `exclude_tables`",
                           user);
    } else {
        return;
    }
    turn_away(options, listed, ADMIT_REFUSED, admission);
}

static void add_table(Buffer *sql, const PgListed *listed)
{
    buffer_add_text(sql, listed->partitioned ? " TABLE " : " TABLE ONLY ");
    pg_add_qualified(sql, listed->schema, listed->name);
}

static void add_membership(Buffer *sql, const PgOptions *options, PgPublished where, const char *verb,
                           const PgListed *listed)
{
    if (where == PUBLISHED_NOT)
        return;
    buffer_add_text(sql, "; ALTER PUBLICATION ");
    pg_add_name(sql, where == PUBLISHED_ALL ? options->publication : options->inserts_publication);
    buffer_format(sql, " %s", verb);
    add_table(sql, listed);
}

bool pg_publish(PgSession *session, const PgOptions *options, const PgListed *listed,
                const PgDescription *description, const PgAdmission *admission, Error *err)
{
    /* No reader or writer queues behind the first lock, so it can wait until autovacuum gives way. */
    Buffer sql = {0};
    buffer_add_text(&sql, "SET LOCAL lock_timeout = '2s'; LOCK");
    add_table(&sql, listed);
    buffer_add_text(&sql, " IN SHARE UPDATE EXCLUSIVE MODE; SET LOCAL lock_timeout = '250ms'");
    for (size_t i = 0; admission->needs_full && i < description->not_full_count; i++)
        buffer_format(&sql, "; ALTER TABLE ONLY %s REPLICA IDENTITY FULL", description->not_full[i]);
    if (admission->published != listed->published) {
        add_membership(&sql, options, listed->published, "DROP", listed);
        add_membership(&sql, options, admission->published, "ADD", listed);
    }
    char sqlstate[6];
    bool ok = pg_try(session, buffer_string(&sql), sqlstate, err);
    buffer_free(&sql);
    if (ok)
        return true;
    if (pg_name_is_gone(sqlstate))
        err->kind = ERROR_TRANSIENT;
    return error_context(err, "publishing %s.%s", listed->schema, listed->name);
}
