/* Column types, and the schemas, types and extensions that a table needs.
 *
 * These are created on a second connection and committed at once: a new enum label cannot be used by the
 * transaction that adds it. They only add, so a batch that is abandoned leaves no harm. */
#include "connectors/postgres/target_dialect.h"

void pg_add_column_type(Buffer *sql, const Table *shape, const Column *column)
{
    static const char *const names[] = {
        [TYPE_OTHER] = "text",
        [TYPE_INTEGER] = "bigint",
        [TYPE_DECIMAL] = "numeric",
        [TYPE_FLOAT] = "double precision",
        [TYPE_BOOLEAN] = "boolean",
        [TYPE_TEXT] = "text",
        [TYPE_BYTES] = "bytea",
        [TYPE_DATE] = "date",
        [TYPE_TIME] = "time",
        [TYPE_TIMESTAMP] = "timestamp",
        [TYPE_TIMESTAMPTZ] = "timestamptz",
        [TYPE_INTERVAL] = "interval",
        [TYPE_UUID] = "uuid",
        [TYPE_JSON] = "json",
    };
    int32_t precision = column->precision;
    if (pg_is_native(shape) && *column->native_type)
        buffer_add_text(sql, column->native_type);
    else if (column->type == TYPE_INTEGER && precision > 0)
        buffer_add_text(sql, precision <= 16   ? "smallint"
                             : precision <= 32 ? "integer"
                             : precision <= 64 ? "bigint"
                                               : "numeric");
    else if (column->type == TYPE_DECIMAL && precision > 0 && column->scale >= 0 &&
             column->scale <= precision)
        buffer_format(sql, "numeric(%d,%d)", precision, column->scale);
    else if (column->type == TYPE_FLOAT && precision == 32)
        buffer_add_text(sql, "real");
    else
        buffer_add_text(sql, names[column->type]);
}

typedef struct {
    PgTarget *target;
    PgSession session; /* connected when first needed */
    Buffer sql;
} Provider;

static bool define(Provider *provider, Error *err)
{
    /* The timeout ends a wait for a lock that the batch itself holds. */
    bool ok =
        (provider->session.conn ||
         (pg_connect(&provider->session, provider->target->url, false, provider->target->session.stop, err) &&
          pg_run(&provider->session, "SET lock_timeout = '30s'", PG_NO_PARAMS, err))) &&
        pg_define(&provider->session, buffer_string(&provider->sql), err);
    if (!ok && err->kind == ERROR_PERMANENT)
        error_remedy(err, "Run this in the target as a user who may: %s", buffer_string(&provider->sql));
    provider->sql.size = 0;
    return ok;
}

static bool exists(Provider *provider, const char *query, PgParams params, bool *found, Error *err)
{
    PGresult *result = pg_target_query(provider->target, query, params, err);
    if (!result)
        return false;
    *found = PQntuples(result) > 0;
    PQclear(result);
    return true;
}

static bool provide_schema(Provider *provider, const char *schema, Error *err)
{
    bool found = false;
    if (!exists(provider, "SELECT FROM pg_catalog.pg_namespace WHERE nspname = $1", PG_PARAMS(schema), &found,
                err))
        return false;
    if (found)
        return true;
    buffer_add_text(&provider->sql, "CREATE SCHEMA IF NOT EXISTS ");
    pg_add_name(&provider->sql, schema);
    return define(provider, err) || error_context(err, "cannot create schema %s", schema);
}

static void add_definition(Buffer *sql, const NativeType *type)
{
    if (type->kind == NATIVE_EXTENSION) {
        buffer_add_text(sql, "CREATE EXTENSION IF NOT EXISTS ");
        pg_add_name(sql, type->name);
        if (*type->schema) {
            buffer_add_text(sql, " SCHEMA ");
            pg_add_name(sql, type->schema);
        }
        buffer_add_text(sql, " CASCADE");
        return;
    }
    static const char *const openings[] = {[NATIVE_ENUM] = " AS ENUM (",
                                           [NATIVE_DOMAIN] = " AS ",
                                           [NATIVE_COMPOSITE] = " AS (",
                                           [NATIVE_RANGE] = " AS RANGE (subtype = "};
    buffer_add_text(sql, type->kind == NATIVE_DOMAIN ? "CREATE DOMAIN " : "CREATE TYPE ");
    pg_add_qualified(sql, type->schema, type->name);
    buffer_add_text(sql, openings[type->kind]);
    for (size_t i = 0; i < type->part_count; i++) {
        bool is_field_type = type->kind == NATIVE_COMPOSITE && i % 2;
        buffer_add_text(sql, is_field_type ? " " : i ? ", " : "");
        if (type->kind == NATIVE_ENUM)
            pg_add_literal(sql, slice_of(type->parts[i]));
        else if (type->kind == NATIVE_COMPOSITE && !is_field_type)
            pg_add_name(sql, type->parts[i]);
        else
            buffer_add_text(sql, type->parts[i]);
    }
    buffer_add_text(sql, type->kind == NATIVE_DOMAIN ? "" : ")");
}

static bool has_label(const PGresult *labels, const char *label)
{
    for (int i = 0; i < PQntuples(labels); i++)
        if (text_equal(PQgetvalue(labels, i, 0), label))
            return true;
    return false;
}

static bool provide_labels(Provider *provider, const NativeType *type, Error *err)
{
    static const char query[] =
        "SELECT enumlabel FROM pg_catalog.pg_enum JOIN pg_catalog.pg_type t ON t.oid = enumtypid"
        " JOIN pg_catalog.pg_namespace n ON n.oid = typnamespace"
        " WHERE nspname = $1 AND typname = $2 ORDER BY enumsortorder";
    PGresult *labels = pg_target_query(provider->target, query, PG_PARAMS(type->schema, type->name), err);
    bool ok = labels != NULL;
    for (size_t i = 0; ok && i < type->part_count; i++) {
        if (has_label(labels, type->parts[i]))
            continue;
        buffer_add_text(&provider->sql, "ALTER TYPE ");
        pg_add_qualified(&provider->sql, type->schema, type->name);
        buffer_add_text(&provider->sql, " ADD VALUE IF NOT EXISTS ");
        pg_add_literal(&provider->sql, slice_of(type->parts[i]));
        if (i > 0 || PQntuples(labels) > 0) {
            buffer_add_text(&provider->sql, i ? " AFTER " : " BEFORE ");
            pg_add_literal(&provider->sql, slice_of(i ? type->parts[i - 1] : PQgetvalue(labels, 0, 0)));
        }
        ok = define(provider, err);
    }
    PQclear(labels);
    return ok;
}

static bool provide_type(Provider *provider, const NativeType *type, bool may_create, Error *err)
{
    static const char type_query[] = "SELECT FROM pg_catalog.pg_type JOIN pg_catalog.pg_namespace n"
                                     " ON n.oid = typnamespace WHERE typname = $1 AND nspname = $2";
    bool found = false;
    if (type->kind == NATIVE_EXTENSION
            ? !exists(provider, "SELECT FROM pg_catalog.pg_extension WHERE extname = $1",
                      PG_PARAMS(type->name), &found, err)
            : !exists(provider, type_query, PG_PARAMS(type->name, type->schema), &found, err))
        return false;
    if (found || !may_create)
        return !found || type->kind != NATIVE_ENUM || provide_labels(provider, type, err);
    if (*type->schema && !provide_schema(provider, type->schema, err))
        return false;
    add_definition(&provider->sql, type);
    return define(provider, err);
}

bool pg_target_provide_types(Target *base, const TableSpec *spec, bool table_exists, Error *err)
{
    const Table *shape = spec->shape;
    Provider provider = {.target = pg_target(base)};
    /* A table that somebody else made may do without the source's types. */
    bool may_create = !table_exists || (spec->previous && !table_same_definition(spec->previous, shape));
    bool ok = table_exists || provide_schema(&provider, pg_schema_of(provider.target, shape), err);
    for (size_t i = 0; ok && pg_is_native(shape) && i < shape->native_types.count; i++)
        ok = provide_type(&provider, &shape->native_types.items[i], may_create, err) ||
             error_context(err, "cannot provide %s", shape->native_types.items[i].name);
    pg_close(&provider.session);
    buffer_free(&provider.sql);
    return ok;
}
