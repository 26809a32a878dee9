#include "log/chunk_format.h"
#include "log/relay.h"
#include "log/relay_frame.h"
#include "log/writer_private.h"

#include <ctype.h>
#include <inttypes.h>

#define LARGEST_FRAME (8ULL << 30)

typedef struct {
    uint64_t sequence; /* of its event */
    ChunkWriter *writer;
} ArrivedChunk;

struct RelayReceiver {
    const char *directory;
    LogWriter *writer;
    AddresseeFinder find;
    void *context;
    Buffer partial; /* the start of a frame */
    Buffer scratch;
    ARRAY(ArrivedChunk) chunks;
    StateStore opening;
    RelayProgress progress;
};

RelayReceiver *relay_receiver_new(const char *directory, LogWriter *writer, AddresseeFinder find,
                                  void *context)
{
    RelayReceiver *receiver = NEW(RelayReceiver);
    *receiver = (RelayReceiver){.directory = directory, .writer = writer, .find = find, .context = context};
    return receiver;
}

static void discard_chunks(RelayReceiver *self)
{
    for (size_t i = 0; i < self->chunks.count; i++)
        chunk_discard(self->chunks.items[i].writer);
    self->chunks.count = 0;
}

void relay_receiver_free(RelayReceiver *receiver)
{
    if (!receiver)
        return;
    discard_chunks(receiver);
    ARRAY_FREE(receiver->chunks);
    store_free(&receiver->opening);
    buffer_free(&receiver->partial);
    buffer_free(&receiver->scratch);
    free(receiver);
}

RelayProgress relay_progress(const RelayReceiver *receiver)
{
    return receiver->progress;
}

const LogState *relay_opening(const RelayReceiver *receiver)
{
    return receiver->progress.opened ? &receiver->opening.state : NULL;
}

static bool garbled(const char *what, Error *err)
{
    return error_set(err, ERROR_TRANSIENT, "the stream is garbled: %s", what);
}

static bool too_new(const char *what, uint64_t number, Error *err)
{
    error_write(err, ERROR_PERMANENT, "the stream has the unknown %s %" PRIu64, what, number);
    return error_remedy(err, "Upgrade this relog to the version of the one that it reads from");
}

static LogEnd take_end(Decoder *in)
{
    LogEnd end = {.last.sequence = decode_number(in)};
    end.last.epoch = decode_word(in);
    end.last_time = (Micros)decode_word(in);
    return end;
}

/* Gives `store` what the record says of the log's state. */
static bool apply_record(StateStore *store, Record record, uint64_t sequence, Error *err)
{
    SourcePosition position;
    if (record.type > RECORD_LAST_KNOWN && record.type < RECORD_FIRST_SKIPPABLE)
        return too_new("record type", record.type, err);
    if (record.type != RECORD_COMMIT && record.type != RECORD_CHECKPOINT)
        return store_apply(store, record, sequence) || garbled("a record is malformed", err);
    if (!record_decode_position(record.body, &position))
        return garbled("a position is malformed", err);
    store_position(store, position);
    return true;
}

/* The two differ if the selection has changed since the last stream. No token can be taken for that. */
static bool restate_table(LogWriter *writer, const Table *known, const Table *sent, Error *err)
{
    if (!known || (sent && table_equal(known, sent)))
        return known || !sent || writer_restate_table(writer, sent, err);
    Table *next = table_copy(sent ? sent : known);
    next->dropped |= !sent;
    next->generation = known->generation;
    /* Random, since every relog of a chain may do this, and a reader must notice each. */
    if (!table_same_definition(known, next))
        next->generation = GENERATION_OF_SELECTION | (uint32_t)random_id();
    bool ok = table_equal(known, next) || writer_restate_table(writer, next, err);
    table_release(next);
    return ok;
}

static bool go_on_from(LogWriter *writer, const LogState *sent, Error *err)
{
    const LogState *own = log_writer_state(writer);
    if (sent->log_id != own->log_id || !token_equal(sent->last, own->last))
        return error_set(err, ERROR_GAP,
                         "the stream is of another change log than the one that was relogged so far");
    /* A log's very first place comes before the record of its site, and a stream from its token after it. */
    bool same_site =
        text_equal(own->site.name, sent->site.name) && slice_equal(own->site.identity, sent->site.identity);
    if (!same_site && *sent->site.name && !log_site(writer, sent->site, err))
        return false;
    for (uint32_t id = 1; id < catalog_next_id(&own->catalog) || id < catalog_next_id(&sent->catalog); id++)
        if (!restate_table(writer, catalog_get(&own->catalog, id), catalog_get(&sent->catalog, id), err))
            return false;
    return log_checkpoint(writer, sent->position, err);
}

static bool take_opening(RelayReceiver *self, Decoder *in, Error *err)
{
    uint64_t version = decode_number(in);
    if (version != RELAY_VERSION)
        return too_new("version", version, err);
    StateStore *store = &self->opening;
    store_init(store, decode_word(in));
    LogEnd start = take_end(in);
    store->state.last = start.last;
    store->state.last_time = start.last_time;
    Decoder records = decoder_of(decode_bytes(in));
    while (decoder_left(&records))
        if (!apply_record(store, decode_record(&records), start.last.sequence, err))
            return false;
    if (in->failed || records.failed || !token_is_set(start.last))
        return garbled("its opening is malformed", err);
    self->progress.opened = !self->writer || go_on_from(self->writer, &store->state, err);
    return self->progress.opened;
}

static bool take_chunk(RelayReceiver *self, const Block *block, Slice records, Error *err)
{
    ArrivedChunk *last = self->chunks.count ? &self->chunks.items[self->chunks.count - 1] : NULL;
    if (last && last->sequence == block->after)
        return chunk_write_records(last->writer, records, block->count, err);
    /* Finishing frees its buffers. */
    ChunkWriter *writer =
        !last || chunk_finish(last->writer, err) ? chunk_writer_open(self->directory, err) : NULL;
    if (!writer)
        return false;
    ARRAY_PUSH(self->chunks, (ArrivedChunk){block->after, writer});
    return chunk_write_records(writer, records, block->count, err);
}

static bool adopt_chunk(RelayReceiver *self, uint64_t sequence, Error *err)
{
    const LogState *state = log_writer_state(self->writer);
    const RefreshEvent *event = NULL;
    for (size_t i = 0; i < state->refreshes.count; i++)
        if (state->refreshes.items[i].latest_sequence == sequence)
            event = &state->refreshes.items[i].latest;
    const char *addressee = event ? self->find(self->context, event->id) : NULL;
    for (size_t i = 0; addressee && i < self->chunks.count; i++) {
        ChunkWriter *chunk = self->chunks.items[i].writer;
        if (self->chunks.items[i].sequence != sequence || chunk_changes(chunk) != event->chunk_changes)
            continue;
        self->chunks.items[i] = self->chunks.items[--self->chunks.count];
        self->progress.chunks++;
        return writer_adopt_chunk(self->writer, chunk, sequence, addressee, err);
    }
    return true;
}

/* Changes are only counted: whoever reads them checks them. */
static bool take_records(RelayReceiver *self, const Block *block, Slice records, Error *err)
{
    uint64_t sequence = block->after;
    bool in_transaction = block->flags & BLOCK_CONTINUES;
    Decoder in = decoder_of(records);
    while (decoder_left(&in)) {
        Record record = decode_record(&in);
        if (record.type == RECORD_CHANGE) {
            sequence++;
            self->progress.changes++;
            continue;
        }
        sequence += record_tokens(record);
        if (record.type == RECORD_BEGIN || record.type == RECORD_COMMIT)
            in_transaction = record.type == RECORD_BEGIN;
        if (!apply_record(&self->writer->store, record, sequence, err) ||
            (record.type == RECORD_REFRESH && !adopt_chunk(self, sequence, err)))
            return false;
    }
    return (!in.failed && sequence == block_last(block).sequence &&
            in_transaction == ((block->flags & BLOCK_UNFINISHED) != 0)) ||
           garbled("a block does not match its header", err);
}

static bool take_block(RelayReceiver *self, Block *block, Slice stored, Slice records, Error *err)
{
    LogWriter *writer = self->writer;
    if (block_unknown_flags(block))
        return too_new("block flag", block_unknown_flags(block), err);
    if (block->after != writer->written.sequence ||
        writer->in_transaction != ((block->flags & BLOCK_CONTINUES) != 0))
        return garbled("a block does not follow the one before it", err);
    bool ok = writer_ready_for_block(writer, err) && take_records(self, block, records, err) &&
              writer_append_block(writer, block, stored, err);
    discard_chunks(self);
    return writer_note_result(writer, ok);
}

static bool take_error(Decoder *in, Error *err)
{
    static const ErrorKind kinds[] = {ERROR_PERMANENT, ERROR_TRANSIENT, ERROR_GAP};
    uint64_t kind = decode_number(in);
    Slice cause = decode_bytes(in), remedy = decode_bytes(in);
    error_write(err, kinds[kind < COUNT_OF(kinds) ? kind : 0], "%.*s", SLICE_ARG(cause));
    return error_remedy(err, "%.*s", SLICE_ARG(remedy));
}

static bool take_frame(RelayReceiver *self, Slice frame, Error *err)
{
    char kind = 0;
    Decoder in;
    if (!frame_read(frame, &kind, &in))
        return garbled("a checksum is wrong", err);
    if (kind == FRAME_ERROR)
        return take_error(&in, err);
    if (kind == FRAME_HEARTBEAT)
        self->progress.sender_end = take_end(&in);
    if (islower((unsigned char)kind) || (self->progress.opened && !self->writer))
        return true;
    if (kind != FRAME_OPENING && kind != FRAME_BLOCK && kind != FRAME_CHUNK)
        return too_new("kind of frame", (unsigned char)kind, err);
    if (self->progress.opened == (kind == FRAME_OPENING))
        return garbled("its opening is out of place", err);
    if (kind == FRAME_OPENING)
        return take_opening(self, &in, err);
    Block block;
    Slice stored, records;
    if (!frame_take_block(&in, &block, &stored, &self->scratch, &records))
        return garbled("a block is malformed", err);
    return kind == FRAME_CHUNK ? take_chunk(self, &block, records, err)
                               : take_block(self, &block, stored, records, err);
}

bool relay_receive(RelayReceiver *receiver, Slice bytes, Error *err)
{
    Buffer *partial = &receiver->partial;
    for (Decoder in = decoder_of(bytes); decoder_left(&in);) {
        uint64_t size = frame_size(buffer_slice(partial));
        uint64_t missing = (size ? size : FRAME_HEADER_SIZE) - partial->size;
        Slice more = decode_raw(&in, missing < decoder_left(&in) ? missing : decoder_left(&in));
        buffer_add(partial, more.data, more.size);
        size = frame_size(buffer_slice(partial));
        if (size > LARGEST_FRAME)
            return garbled("a frame is too large", err);
        if (size != partial->size)
            continue;
        if (!take_frame(receiver, buffer_slice(partial), err))
            return false;
        buffer_reset(partial, BLOCK_BUFFER_KEPT);
    }
    return true;
}
