/* Checks users' passwords: cheaply once one is known to be right, and ever more rarely for a client that
 * keeps giving wrong ones. It borrows the settings. Any thread. */
#pragma once

#include "server/settings.h"

typedef struct Logins Logins;

/* The settings have at least one user. */
Logins *logins_new(const ListenSettings *settings);
void logins_free(Logins *logins); /* accepts NULL */

/* NULL for a wrong name or password. If `*barred_for` is then more than 0, they were not looked at, since
 * `client` has failed too often with that name. */
const User *logins_check(Logins *logins, const char *client, const char *name, const char *password,
                         Micros *barred_for);
