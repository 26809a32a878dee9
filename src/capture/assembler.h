/* Holds a transaction's changes until it is known to commit, in bounded memory. They are kept as the source's
 * own records. An Assembler belongs to one thread, and has one transaction in hand; prepared ones wait on
 * disk. */
#pragma once

#include "base/file.h"

typedef struct Assembler Assembler;

/* Its files are in the change log's directory. */
Assembler *assembler_new(const char *log_directory);
void assembler_free(Assembler *assembler); /* accepts NULL */

bool assembler_add(Assembler *assembler, Slice record, Error *err);
/* Names match in any letter case. Going back to one that was never set is an error. */
void assembler_savepoint(Assembler *assembler, const char *name);
bool assembler_roll_back_to(Assembler *assembler, const char *name, Error *err);
/* Forgets the transaction in hand. */
void assembler_clear(Assembler *assembler);

/* The records in turn, once all have been added. `record->data` is NULL after the last, and valid until the
 * next call. */
bool assembler_next(Assembler *assembler, Slice *record, Error *err);

/* Moves the transaction in hand to disk, durably, under a name of any length. */
bool assembler_prepare(Assembler *assembler, Slice name, Error *err);
/* Takes a prepared one in hand. It stays on disk too. */
bool assembler_recall(Assembler *assembler, Slice name, bool *found, Error *err);
/* Only once its outcome is on disk in the change log. */
bool assembler_forget(Assembler *assembler, Slice name, Error *err);
