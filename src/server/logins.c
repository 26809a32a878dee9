#include "server/logins.h"

#include "server/password.h"

#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>
#include <pthread.h>
#include <xxhash.h>

#define FORGET_AFTER (10 * MINUTE)

enum { CLIENT_ROWS = 1024, NAME_COLUMNS = 16, FREE_FAILURES = 5, MOST_DOUBLINGS = 5 };

typedef struct {
    unsigned char bytes[SHA256_DIGEST_LENGTH];
} Digest;

typedef struct {
    bool known;
    Digest digest;
} Verified;

typedef struct {
    unsigned count;
    Micros last;
} Failures;

struct Logins {
    const ListenSettings *settings;
    uint64_t secret[4];
    pthread_mutex_t hashing; /* one at a time, since each takes 16 MB and a core */
    pthread_mutex_t lock;    /* of the rest */
    Verified *verified;      /* for each user */
    /* Of fixed size, and a client that tries many names fills only its own row. */
    Failures failures[CLIENT_ROWS][NAME_COLUMNS];
};

typedef struct {
    const User *user; /* NULL for an unknown name */
    Digest digest;
    Failures *failures;
    bool counted;
} Attempt;

Logins *logins_new(const ListenSettings *settings)
{
    Logins *logins = NEW(Logins);
    logins->settings = settings;
    for (size_t i = 0; i < COUNT_OF(logins->secret); i++)
        logins->secret[i] = random_id();
    pthread_mutex_init(&logins->hashing, NULL);
    pthread_mutex_init(&logins->lock, NULL);
    logins->verified = mem_zero(settings->user_count, sizeof *logins->verified);
    return logins;
}

void logins_free(Logins *logins)
{
    if (!logins)
        return;
    pthread_mutex_destroy(&logins->hashing);
    pthread_mutex_destroy(&logins->lock);
    free(logins->verified);
    free(logins);
}

static Micros time_barred(const Failures *failures)
{
    if (failures->count < FREE_FAILURES)
        return 0;
    unsigned doublings = failures->count - FREE_FAILURES;
    Micros left = failures->last + (SECOND << (doublings < MOST_DOUBLINGS ? doublings : MOST_DOUBLINGS)) -
                  clock_steady();
    return left > 0 ? left : 0;
}

static void count_failure(Attempt *attempt)
{
    Failures *failures = attempt->failures;
    Micros now = clock_steady();
    if (!attempt->counted)
        *failures = (Failures){now - failures->last > FORGET_AFTER ? 1 : failures->count + 1, now};
    attempt->counted = true;
}

/* Whether the password is the one that was verified before. Another counts as a failure at once, or a burst
 * of guesses would all be compared before the first had been hashed. */
static bool is_remembered(Logins *self, Attempt *attempt, Micros *barred_for)
{
    pthread_mutex_lock(&self->lock);
    const Verified *verified = attempt->user ? &self->verified[attempt->user - self->settings->users] : NULL;
    *barred_for = attempt->counted ? 0 : time_barred(attempt->failures);
    bool comparable = !*barred_for && verified && verified->known;
    bool same = comparable && CRYPTO_memcmp(&verified->digest, &attempt->digest, sizeof(Digest)) == 0;
    if (comparable && !same)
        count_failure(attempt);
    pthread_mutex_unlock(&self->lock);
    return same;
}

static bool verify(Logins *self, Attempt *attempt, const char *password)
{
    /* An unknown name takes as long as a known one. */
    const User *users = self->settings->users, *user = attempt->user;
    bool right = password_matches(password, (user ? user : users)->password_hash) && user;
    pthread_mutex_lock(&self->lock);
    if (right)
        self->verified[user - users] = (Verified){true, attempt->digest};
    else
        count_failure(attempt);
    pthread_mutex_unlock(&self->lock);
    return right;
}

static size_t scatter(const Logins *self, const char *text, size_t range)
{
    return XXH3_64bits_withSeed(text, strlen(text), self->secret[0]) % range;
}

const User *logins_check(Logins *logins, const char *client, const char *name, const char *password,
                         Micros *barred_for)
{
    Attempt attempt = {0};
    size_t column = scatter(logins, name, NAME_COLUMNS);
    for (size_t i = 0; i < logins->settings->user_count; i++) {
        if (text_equal(logins->settings->users[i].name, name)) {
            attempt.user = &logins->settings->users[i];
            column = i % NAME_COLUMNS; /* so that one user's mistakes do not bar the next */
        }
    }
    attempt.failures = &logins->failures[scatter(logins, client, CLIENT_ROWS)][column];
    *barred_for = 0;
    if (!HMAC(EVP_sha256(), logins->secret, sizeof logins->secret, (const unsigned char *)password,
              strlen(password), attempt.digest.bytes, NULL))
        return NULL;
    bool right = is_remembered(logins, &attempt, barred_for);
    if (!right && !*barred_for) {
        pthread_mutex_lock(&logins->hashing);
        right = is_remembered(logins, &attempt, barred_for) ||
                (!*barred_for && verify(logins, &attempt, password));
        pthread_mutex_unlock(&logins->hashing);
    }
    return right ? attempt.user : NULL;
}
