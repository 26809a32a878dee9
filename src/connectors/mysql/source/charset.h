/* A server's collations, and text in their character sets as UTF-8. It all belongs to the session's thread.
 */
#pragma once

#include "connectors/mysql/session.h"

typedef struct Collations Collations;
typedef struct Charset Charset;

typedef struct {
    const char *name, *charset_name;
    uint32_t longest_character; /* in bytes */
    Charset *charset;           /* NULL for binary */
} Collation;

/* Borrows the session. */
Collations *collations_read(MySession *session, Error *err);
void collations_free(Collations *collations); /* accepts NULL */
/* NULL if the server has none such, or its character set cannot be converted. */
const Collation *collation_of_id(Collations *collations, uint64_t id, Error *err);
const Collation *collation_named(Collations *collations, const char *name, Error *err);

/* Whether its text is UTF-8 as it stands. */
bool charset_is_utf8(const Charset *charset);
/* False if the bytes are no text of that set. */
bool charset_add_utf8(Charset *charset, Slice text, Buffer *out);
/* An SQL literal that is exactly the text which gave `utf8`. */
void charset_add_literal(Charset *charset, Slice utf8, Buffer *sql);
void add_hex_literal(Slice bytes, Buffer *sql);
