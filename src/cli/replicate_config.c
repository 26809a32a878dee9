#include "cli/replicate_config.h"

#include "base/url.h"
#include "formats/json_value.h"

/* Keeps a "${" from being taken for a variable. */
static void add_literal(Buffer *out, const char *text)
{
    for (; *text; text++) {
        if (text[0] == '$' && text[1] == '{')
            buffer_add_byte(out, '$');
        buffer_add_byte(out, *text);
    }
}

/* A JSON string is a YAML string too. Frees `value`. */
static void add_line(Buffer *out, const char *start, Buffer *value)
{
    buffer_add_text(out, start);
    json_add_string(out, buffer_slice(value));
    buffer_add_byte(out, '\n');
    buffer_free(value);
}

static void add_text(Buffer *out, const char *start, const char *text)
{
    Buffer value = {0};
    if (!text)
        return;
    add_literal(&value, text);
    add_line(out, start, &value);
}

static void add_url(Buffer *out, const Replication *replication, ConfigPurpose purpose, const char *url,
                    const char *variable)
{
    Buffer literal = {0}, value = {0};
    Slice scheme = url_scheme(url);
    /* Paths are relative to the file, and the saved file is not where the user is. */
    if (purpose == CONFIG_TO_SAVE && scheme.size && url[scheme.size + 1] != '/') {
        buffer_format(&literal, "%.*s:", SLICE_ARG(scheme));
        add_literal(&literal, replication->working_dir);
        buffer_add_byte(&literal, '/');
        url += scheme.size + 1;
    }
    add_literal(&literal, url);
    if (purpose == CONFIG_TO_RUN)
        buffer_set(&value, buffer_slice(&literal));
    else
        url_add_masked(&value, buffer_string(&literal), purpose == CONFIG_TO_PRINT ? variable : NULL);
    buffer_free(&literal);
    add_line(out, "    url: ", &value);
}

void replication_yaml(const Replication *replication, ConfigPurpose purpose, Buffer *out)
{
    if (purpose == CONFIG_TO_SAVE)
        buffer_add_text(out,
                        SAVED_HEADING "# It holds no passwords: commands that connect take them from the "
                                      "environment, such as PGPASSWORD.\n");
    add_text(out, "data_dir: ", purpose == CONFIG_TO_SAVE ? "." : replication->data_dir);
    buffer_add_text(out, "sources:\n  source:\n");
    add_url(out, replication, purpose, replication->source_url, "${SOURCE_PASSWORD}");
    add_text(out, "    tables: ", replication->tables);
    add_text(out, "    keyless: ", replication->keyless);
    buffer_add_text(out, "targets:\n  target:\n");
    add_url(out, replication, purpose, replication->target_url, "${TARGET_PASSWORD}");
    buffer_add_text(out, "subscriptions:\n  replica:\n    from: source\n    to: target\n");
}
