#include "deliver/check_mappings.h"

#include "deliver/outside.h"
#include "deliver/overwrite.h"
#include "deliver/pairing.h"

static bool fits_beside(const BoundTables *bound, const BoundTable *table, Error *err)
{
    for (size_t i = 0; i < bound->count; i++) {
        const BoundTable *other = &bound->items[i];
        if (same_table_name(other->binding.spec.shape, table->binding.spec.shape) &&
            !bindings_may_share(&other->binding, other->source, &table->binding, table->source, err))
            return false;
    }
    return true;
}

BoundTables check_mappings(const SubscriptionSettings *settings, const Catalog *tables,
                           const LookupReader *lookups, Findings *findings)
{
    BoundTables bound = {0};
    for (uint32_t id = 1; tables && id < catalog_next_id(tables); id++) {
        BoundTable table = {.source = catalog_get(tables, id)};
        for (const Mapping *mapping = NULL;
             (mapping = subscription_next_mapping(settings, table.source, mapping));) {
            Error problem;
            if (binding_open(&table.binding, mapping, table.source, "", lookups, &problem) &&
                fits_beside(&bound, &table, &problem)) {
                mapper_check(table.binding.mapper, findings);
                ARRAY_PUSH(bound, table);
            } else {
                findings_problem(findings, &problem);
                binding_close(&table.binding);
            }
        }
    }
    return bound;
}

void bound_tables_free(BoundTables *bound)
{
    for (size_t i = 0; i < bound->count; i++)
        binding_close(&bound->items[i].binding);
    ARRAY_FREE(*bound);
}

void check_mappings_unchanged(const SubscriptionSettings *settings, const Catalog *logged, const Notes *notes,
                              Findings *findings)
{
    for (uint32_t id = 1; id < catalog_next_id(logged); id++) {
        const Table *source = catalog_get(logged, id);
        if (!source || overwrite_covers(buffer_slice(&notes->overwrite), source))
            continue;
        Pairs pairs = pair_notes(settings, source, notes);
        Error problem;
        for (size_t i = 0; i < pairs.count; i++)
            if (pairs.items[i].mapping && !pair_check(settings, source, pairs.items[i], &problem))
                findings_problem(findings, &problem);
        ARRAY_FREE(pairs);
    }
}

void check_mappings_used(const SubscriptionSettings *settings, const Catalog *tables, Findings *findings)
{
    for (size_t i = 0; tables && i < settings->mappings.count; i++) {
        const Mapping *entry = &settings->mappings.items[i];
        if (subscription_has_table(settings, tables, &entry->table))
            continue;
        Error warning;
        setting_error(entry->at, &warning, "the mapping of %s applies to none of the subscription's tables",
                      entry->table.text);
        error_write_remedy(&warning, "Correct the name: a table without a mapping is delivered as it is");
        findings_warning(findings, &warning);
    }
}
