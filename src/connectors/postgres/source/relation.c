/* Ties the stream's descriptions of tables to the change log's definitions. */
#include "connectors/postgres/source/evolve.h"
#include "connectors/postgres/source/snapshot.h"
#include "connectors/postgres/source/state.h"
#include "connectors/postgres/source/types.h"

#include <stdio.h>

static Slice decode_string(Decoder *in)
{
    Slice text = decode_raw(in, strnlen(in->at, decoder_left(in)));
    decode_raw(in, 1);
    return text;
}

/* The server also describes partitions, for which it never sends changes; so nothing is looked up yet. */
bool pg_relation_read(Source *self, Decoder *in, Error *err)
{
    uint32_t oid = (uint32_t)pg_decode_integer(in, 4);
    MapEntry *entry = map_entry(&self->relations, KEY_OF(oid));
    if (!entry->value)
        entry->value = NEW(PgRelation);
    PgRelation *relation = entry->value;
    table_release(relation->table);
    arena_free(&relation->arena);
    *relation = (PgRelation){.logged.oid = oid};
    PgLoggedTable *logged = &relation->logged;
    decode_string(in); /* the names; a rename is a survey's to find */
    decode_string(in);
    logged->full_identity = pg_decode_integer(in, 1) == 'f';
    logged->column_count = pg_decode_integer(in, 2);
    logged->columns = arena_zero(&relation->arena, logged->column_count, sizeof *logged->columns);
    for (PgLoggedColumn *column = logged->columns; column < logged->columns + logged->column_count;
         column++) {
        column->in_identity = pg_decode_integer(in, 1) & 1;
        column->name = arena_text(&relation->arena, decode_string(in));
        column->type_oid = (uint32_t)pg_decode_integer(in, 4);
        column->typmod = (int32_t)pg_decode_integer(in, 4);
    }
    relation->places = arena_zero(&relation->arena, logged->column_count, sizeof *relation->places);
    relation->before = arena_zero(&relation->arena, logged->column_count + 1, sizeof(Cell));
    relation->after = arena_zero(&relation->arena, logged->column_count + 1, sizeof(Cell));
    return !in->failed || error_set(err, ERROR_PERMANENT, "the server's description of a table is cut short");
}

static void bind(PgRelation *relation, const Table *table)
{
    table_release(relation->table);
    relation->table = table ? table_retain(table) : NULL;
    relation->resolved = true;
    relation->has_enums = false;
    if (!table)
        return;
    Arena arena = {0};
    PgTableNotes notes = pg_notes_of(table, &arena);
    relation->partitioned = notes.partitioned;
    relation->full_identity = notes.full_identity;
    for (size_t i = 0; i < notes.column_count; i++)
        relation->places[i] = table_find_column_id(table, notes.columns[i].id);
    for (size_t i = 0; i < table->native_types.count; i++)
        relation->has_enums |= table->native_types.items[i].kind == NATIVE_ENUM;
    arena_free(&arena);
}

/* Takes over `table`. */
static bool define(Source *self, Table *table, Error *err)
{
    if (!table->id)
        table->id = catalog_next_id(pg_logged_tables(self));
    const Table *known = catalog_get(pg_logged_tables(self), table->id);
    bool ok =
        (known && table_equal(known, table)) || (pg_log_begin(self, err) && log_table(self->log, table, err));
    table_release(table);
    return ok;
}

static bool still_holds(Source *self, const PgRelation *relation, const Table *previous, bool *holds,
                        Error *err)
{
    Arena arena = {0};
    PgTableNotes notes = pg_notes_of(previous, &arena);
    PgListing listing = {0};
    *holds = pg_logged_matches(&relation->logged, previous, &notes);
    bool ok = !*holds || pg_list_tables(&self->catalog, &self->options, notes.oid, &arena, &listing, err);
    if (listing.count)
        *holds = text_equal(listing.items[0].fingerprint, notes.fingerprint);
    arena_free(&arena);
    return ok;
}

/* A commit is streamed a moment before the catalog shows it, or longer while it waits for a standby. */
static bool await_visibility(Source *self, Error *err)
{
    Buffer snapshot = {0};
    bool ok = true;
    for (int tries = 0; ok && tries < 200; tries++) {
        ok = pg_take_snapshot(&self->catalog, &snapshot, err);
        if (!ok || pg_snapshot_sees_xid(buffer_slice(&snapshot), self->transaction.xid))
            break;
        stop_sleep(self->stop, 5 * MILLISECOND);
    }
    buffer_free(&snapshot);
    return ok;
}

static bool may_adopt(Source *self, const PgDescription *now)
{
    PgAdmission admission;
    if (!now->table)
        return false;
    /* The stream has just named it as a root. */
    pg_admit_listed(&self->options, &(PgPublication){true, true}, &now->listed, false, &admission);
    if (admission.verdict == ADMIT_YES)
        pg_admit_described(&self->options, now, "", &admission);
    return admission.verdict == ADMIT_YES && !pg_admission_alters(&admission, &now->listed);
}

/* The table that had this name has been dropped or renamed, which the next survey sorts out. */
static bool free_name(Source *self, const Table *table, Error *err)
{
    for (uint32_t id = 1; id < catalog_next_id(pg_logged_tables(self)); id++) {
        const Table *other = catalog_get(pg_logged_tables(self), id);
        if (other && !other->dropped && text_equal(other->schema, table->schema) &&
            text_equal(other->name, table->name) && !define(self, pg_dropped_definition(other), err))
            return false;
    }
    pg_relations_review(self);
    return true;
}

static bool redefine(Source *self, const PgRelation *relation, const Table *previous, PgDescription *now,
                     Error *err)
{
    if (!previous && !may_adopt(self, now))
        return true;
    if (!previous && !free_name(self, now->table, err))
        return false;
    if (previous && now->table) {
        now->table->schema = arena_string(&now->table->arena, previous->schema);
        now->table->name = arena_string(&now->table->arena, previous->name);
    }
    PgDescription historic = {0};
    bool exact = now->table && pg_logged_matches(&relation->logged, now->table, &now->notes);
    bool ok = exact || pg_describe_historic(&self->catalog, &relation->logged, previous, now, &historic, err);
    Table *next =
        ok ? pg_next_definition(&self->catalog, &self->options, previous, exact ? now : &historic, err)
           : NULL;
    pg_description_free(&historic);
    return next && define(self, next, err);
}

static bool resolve(Source *self, PgRelation *relation, Error *err)
{
    uint32_t oid = relation->logged.oid;
    const Table *previous = pg_find_table(pg_logged_tables(self), oid);
    bool holds = false;
    if (!await_visibility(self, err) || (previous && !still_holds(self, relation, previous, &holds, err)))
        return false;
    PgDescription now = {0};
    bool ok = holds || (pg_describe(&self->catalog, &self->options, oid, previous, &now, err) &&
                        redefine(self, relation, previous, &now, err));
    pg_description_free(&now);
    if (ok)
        bind(relation, pg_find_table(pg_logged_tables(self), oid));
    return ok;
}

/* The stream does not announce a new enum label, and a target needs it before the first row that has it. One
 * look covers every transaction that has committed by then. */
static bool check_types(Source *self, Error *err)
{
    char *sql = mem_format("SELECT pg_current_wal_flush_lsn(), %s", pg_types_fingerprint_sql);
    PGresult *row = pg_query(&self->catalog, sql, PG_NO_PARAMS, err);
    free(sql);
    if (!row)
        return false;
    self->types_checked_lsn = pg_lsn(row, 0, 0);
    if (!text_equal(self->types_fingerprint, PQgetvalue(row, 0, 1)))
        for (size_t i = 0; i < self->relations.entries.count; i++) {
            PgRelation *relation = self->relations.entries.items[i].value;
            relation->resolved &= !relation->has_enums;
        }
    snprintf(self->types_fingerprint, sizeof self->types_fingerprint, "%s", PQgetvalue(row, 0, 1));
    PQclear(row);
    return true;
}

PgRelation *pg_relation_resolve(Source *self, uint32_t oid, Error *err)
{
    PgRelation *relation = map_get(&self->relations, KEY_OF(oid));
    if (!relation) {
        error_write(err, ERROR_PERMANENT, "the server sent a change of table %u without describing it", oid);
        return NULL;
    }
    if (relation->has_enums && self->transaction.commit_lsn >= self->types_checked_lsn &&
        !check_types(self, err))
        return NULL;
    return relation->resolved || resolve(self, relation, err) ? relation : NULL;
}

bool pg_relation_distrust(Source *self, PgRelation *relation, Error *err)
{
    if (relation->distrusted)
        return true;
    relation->distrusted = true;
    Table *next = table_copy(relation->table);
    next->generation++;
    bind(relation, next);
    return define(self, next, err);
}

void pg_relations_review(Source *self)
{
    for (size_t i = 0; i < self->relations.entries.count; i++) {
        PgRelation *relation = self->relations.entries.items[i].value;
        relation->resolved &=
            relation->table && relation->table == catalog_get(pg_logged_tables(self), relation->table->id);
    }
}

void pg_relations_free(Source *self)
{
    for (size_t i = 0; i < self->relations.entries.count; i++) {
        PgRelation *relation = self->relations.entries.items[i].value;
        table_release(relation->table);
        arena_free(&relation->arena);
        free(relation);
    }
    map_free(&self->relations);
}
