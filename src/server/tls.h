/* The listener's certificate and key. One thread at a time; zeroed is no TLS. */
#pragma once

#include "base/buffer.h"
#include "server/settings.h"

typedef struct {
    Buffer cert, key; /* PEM */
} TlsFiles;

/* Reads them, if the settings name any, and checks that they belong together. Free them also on failure. */
bool tls_files_read(const ListenSettings *settings, TlsFiles *files, Error *err);
bool tls_files_equal(const TlsFiles *a, const TlsFiles *b);
void tls_files_free(TlsFiles *files);
