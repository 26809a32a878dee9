/* Password hashes in crypt(5)'s form. Any thread; a call may take tens of milliseconds and megabytes. */
#pragma once

#include "base/error.h"

/* With libcrypt's best method and a random salt. The caller frees it. */
char *password_hash(const char *password, Error *err);
/* Whether it is of a method that libcrypt has and does not call outdated. Cheap. */
bool password_is_hash(const char *text);
bool password_matches(const char *password, const char *hash);
