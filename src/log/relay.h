/* A change log on its way to another relog, as the frames that docs/log-format.md describes. The other log
 * gets the same tokens, and the same blocks unless something is left out. Each object belongs to one thread.
 */
#pragma once

#include "log/reader.h"
#include "log/writer.h"
#include "model/projection.h"

typedef struct RelaySender RelaySender;

/* Borrows all its arguments. `reader` has been positioned, and is not to be read otherwise. The chunks that
 * wait for `addressee`, which may be NULL, are sent too. */
RelaySender *relay_sender_new(LogReader *reader, Choice choice, const char *addressee);
void relay_sender_free(RelaySender *sender); /* accepts NULL */
/* Adds whole frames, possibly none, for a bounded stretch of the log. `*at_end` says that it has no more for
 * now. */
bool relay_sender_next(RelaySender *sender, Buffer *out, bool *at_end, Error *err);
/* Whether the frames so far end between transactions, where a stream may end. */
bool relay_sender_is_between(const RelaySender *sender);
/* Says that the sender is there, and where its log ends. */
bool relay_add_heartbeat(RelaySender *sender, Buffer *out, Error *err);
/* Why the stream ends. */
void relay_add_error(const Error *cause, Buffer *out);

typedef struct RelayReceiver RelayReceiver;

/* The addressee here of a refresh, or NULL if nobody wants it. */
typedef const char *(*AddresseeFinder)(void *context, uint64_t refresh_id);

/* For one stream, which must start where `writer`'s log ends. Without a writer it only takes the stream's
 * opening, and needs no other argument. Borrows them all. */
RelayReceiver *relay_receiver_new(const char *directory, LogWriter *writer, AddresseeFinder find,
                                  void *context);
/* If the stream broke off inside a transaction, the writer must be closed too. Accepts NULL. */
void relay_receiver_free(RelayReceiver *receiver);
/* Takes the stream's next bytes, cut anywhere. */
bool relay_receive(RelayReceiver *receiver, Slice bytes, Error *err);

typedef struct {
    bool opened;
    LogEnd sender_end;        /* as last heard */
    uint64_t changes, chunks; /* so far */
} RelayProgress;

RelayProgress relay_progress(const RelayReceiver *receiver);
/* For a receiver without a writer: the state that the stream starts with, or NULL until that has come. */
const LogState *relay_opening(const RelayReceiver *receiver);
