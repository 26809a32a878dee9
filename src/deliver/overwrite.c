#include "deliver/overwrite.h"

void overwrite_encode(Patterns tables, Buffer *out)
{
    if (tables.count == 0)
        encode_text(out, "");
    for (size_t i = 0; i < tables.count; i++)
        encode_text(out, tables.items[i].text);
}

bool overwrite_covers_all(Slice list)
{
    for (Decoder in = decoder_of(list); decoder_left(&in);)
        if (decode_bytes(&in).size == 0 && !in.failed)
            return true;
    return false;
}

bool overwrite_covers(Slice list, const Table *source)
{
    Arena arena = {0};
    bool covers = overwrite_covers_all(list);
    for (Decoder in = decoder_of(list); !covers && decoder_left(&in);) {
        Pattern pattern;
        Error ignored;
        covers =
            pattern_parse(&arena, arena_text(&arena, decode_bytes(&in)), PATTERN_TABLE, &pattern, &ignored) &&
            pattern_matches_table(&pattern, source->schema, source->name);
    }
    arena_free(&arena);
    return covers;
}
