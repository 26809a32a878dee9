/* What a mysql:// or mariadb:// URL says. Any thread. */
#pragma once

#include "base/arena.h"

/* Each asks for more than the one before. */
typedef enum { MY_TLS_DISABLED, MY_TLS_PREFERRED, MY_TLS_REQUIRED, MY_TLS_VERIFY_IDENTITY } MyTlsMode;

/* Strings are in the arena given to my_parse_url, and NULL where the URL has none. */
typedef struct {
    const char *user, *password, *host, *database, *socket;
    const char *ssl_ca, *ssl_cert, *ssl_key, *server_public_key;
    unsigned port, connect_timeout_seconds;
    MyTlsMode tls;
} MyAddress;

/* ERROR_USAGE, which never repeats the URL. */
bool my_parse_url(const char *url, Arena *arena, MyAddress *address, Error *err);
