#include "server/tls.h"

#include "base/file.h"

#include <openssl/pem.h>

enum { MOST_PEM_BYTES = 1 << 20 };

/* libmicrohttpd would refuse these too, but could not say which file is at fault. */
static bool check_pair(const ListenSettings *settings, TlsFiles *files, Error *err)
{
    char no_passphrase[] = ""; /* or OpenSSL would ask on the terminal */
    BIO *cert_text = BIO_new_mem_buf(buffer_string(&files->cert), -1);
    BIO *key_text = BIO_new_mem_buf(buffer_string(&files->key), -1);
    X509 *cert = PEM_read_bio_X509(cert_text, NULL, NULL, no_passphrase);
    EVP_PKEY *key = PEM_read_bio_PrivateKey(key_text, NULL, NULL, no_passphrase);
    bool ok = cert && key && X509_check_private_key(cert, key) == 1;
    if (!cert)
        error_write(err, ERROR_USAGE, "%s holds no certificate", settings->cert_path);
    else if (!key)
        error_write(err, ERROR_USAGE, "%s holds no private key without a passphrase", settings->key_path);
    else if (!ok)
        error_write(err, ERROR_USAGE, "%s is not the key of the certificate in %s", settings->key_path,
                    settings->cert_path);
    EVP_PKEY_free(key);
    X509_free(cert);
    BIO_free(key_text);
    BIO_free(cert_text);
    return ok || error_remedy(err, "Give the server's certificate, followed by any intermediate ones, as "
                                   "tls.cert and its key as tls.key, both in PEM form");
}

bool tls_files_read(const ListenSettings *settings, TlsFiles *files, Error *err)
{
    if (!settings->cert_path)
        return true;
    if (file_read_all(settings->cert_path, MOST_PEM_BYTES, &files->cert, err) &&
        file_read_all(settings->key_path, MOST_PEM_BYTES, &files->key, err))
        return check_pair(settings, files, err);
    err->kind = ERROR_USAGE;
    return error_context(err, "tls");
}

bool tls_files_equal(const TlsFiles *a, const TlsFiles *b)
{
    return slice_equal(buffer_slice(&a->cert), buffer_slice(&b->cert)) &&
           slice_equal(buffer_slice(&a->key), buffer_slice(&b->key));
}

void tls_files_free(TlsFiles *files)
{
    buffer_free(&files->cert);
    buffer_free(&files->key);
}
