#include "server/password.h"

#include "base/memory.h"

#include <crypt.h>
#include <openssl/crypto.h>
#include <string.h>

/* NULL on failure, with errno. */
static char *hash_with(const char *password, const char *setting)
{
    struct crypt_data *work = NEW(struct crypt_data);
    const char *hash = crypt_rn(password, setting, work, sizeof *work);
    char *copy = hash ? mem_string(hash) : NULL;
    explicit_bzero(work, sizeof *work);
    free(work);
    return copy;
}

char *password_hash(const char *password, Error *err)
{
    if (strlen(password) >= CRYPT_MAX_PASSPHRASE_SIZE) {
        error_write(err, ERROR_USAGE, "a password can have at most %d bytes", CRYPT_MAX_PASSPHRASE_SIZE - 1);
        return NULL;
    }
    char setting[CRYPT_GENSALT_OUTPUT_SIZE];
    char *hash =
        crypt_gensalt_rn(NULL, 0, NULL, 0, setting, sizeof setting) ? hash_with(password, setting) : NULL;
    if (!hash)
        error_write_errno(err, "cannot hash the password");
    return hash;
}

bool password_is_hash(const char *text)
{
    return text[0] == '$' && crypt_checksalt(text) == CRYPT_SALT_OK;
}

bool password_matches(const char *password, const char *hash)
{
    char *computed = hash_with(password, hash);
    bool same =
        computed && strlen(computed) == strlen(hash) && CRYPTO_memcmp(computed, hash, strlen(hash)) == 0;
    free(computed);
    return same;
}
