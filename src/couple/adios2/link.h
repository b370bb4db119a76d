/* The ADIOS2 transport's state: a stream each way, which carry redev's protocol (docs/coupling.md).
 *
 * Opening, closing and stepping a stream are collective inside ADIOS2, so a rank that fails in a step still ends it. */
#ifndef PL_COUPLE_ADIOS2_LINK_H
#define PL_COUPLE_ADIOS2_LINK_H

#include "couple/channel.h"

#include <adios2_c.h>

#define PL_OFFSETS_SUFFIX "_offsets"
#define PL_SOURCES_SUFFIX "_srcRanks"
#define PL_FAREWELL "plait farewell"

/* A field that a stream has carried. Its layout is written once, and holds from then on. */
typedef struct pl_adios2_array {
    char name[PL_LONGEST_NAME + 1];
    plait_type type;      /* known only to the sender */
    plait_layout *layout; /* with a reference */
    int64_t total;        /* items over all ranks */
    int64_t *starts;      /* where a sender's items for each peer lie in the array */
    int64_t start;        /* where a receiver's items do */
} pl_adios2_array;

typedef struct pl_stream {
    char *path;
    adios2_io *io;
    adios2_engine *engine;
    bool in_step;
    bool stuck; /* it failed to close, and ADIOS2 would abort when releasing it */
    PL_LIST(pl_adios2_array) arrays;
} pl_stream;

typedef struct pl_adios2_link {
    adios2_adios *adios;
    pl_stream out, in;
    bool connected; /* the handshake is over */
    int64_t phases_sent, phases_received;
    bool has_written;
    bool spoilt;        /* a step failed halfway, and closing the stream would publish it */
    bool said_farewell; /* to a plait peer */
    bool peer_left;     /* it reads no more: it said farewell, closed its stream or died */
} pl_adios2_link;

static inline pl_stream *pl_stream_in(const plait_channel *channel) {
    return &((pl_adios2_link *)channel->link)->in;
}

static inline pl_stream *pl_stream_out(const plait_channel *channel) {
    return &((pl_adios2_link *)channel->link)->out;
}

static inline bool pl_over_sst(const plait_channel *channel) {
    return channel->options.transport == PLAIT_TRANSPORT_SST;
}

/* streams.c. Unless marked, collective. */

/* Not collective. Fails unless `code` is success, and returns whether it is. */
bool pl_adios2_check(plait_channel *channel, adios2_error code, const pl_stream *stream, const char *action);
/* Not collective. */
void pl_stream_declare(plait_channel *channel, pl_stream *stream, bool to_client);
/* These two agree first and last. */
plait_status pl_stream_open_writer(plait_channel *channel);
plait_status pl_stream_open_reader(plait_channel *channel);
void pl_stream_begin_writing(plait_channel *channel);
/* Agrees last. False if no step was begun: after a failure, or with `peer_left` set at the end of the stream. */
bool pl_stream_await_step(plait_channel *channel, const char *awaited);
/* Do nothing where there is no step, or no open stream. */
void pl_stream_end_step(plait_channel *channel, pl_stream *stream);
void pl_stream_close(plait_channel *channel, pl_stream *stream);

/* files.c. Rank 0 calls these. */

/* Removes or refuses what an earlier run left. */
void pl_streams_clear(plait_channel *channel);
void pl_stream_remove(plait_channel *channel, const pl_stream *stream);
/* After both programs closed their BP streams in good order, removes the one that was read. */
void pl_streams_retire(plait_channel *channel);
/* Makes the contact file that SST is about to write readable by its owner alone. */
void pl_stream_prepare_contact(plait_channel *channel, const pl_stream *stream);
bool pl_stream_exists(const plait_channel *channel, const pl_stream *stream);
/* Keeps a stream's writer and reader apart, where its engine needs that and the file system has locks. Waits until the
 * deadline at most. Pass the result to pl_stream_unlock. */
int pl_stream_lock(plait_channel *channel, const pl_stream *stream);
void pl_stream_unlock(int lock);

/* handshake.c */

/* Not collective. Puts a single value in the step being written. */
void pl_stream_put_value(plait_channel *channel, const char *name, adios2_type type, const void *value);
/* Collective. A server's rank 0 has its bisection in `heap`. */
void pl_handshake(plait_channel *channel, const pl_heap *heap);

/* fields.c. But for the first, collective and inside a step. */

void pl_fields_admit(plait_channel *channel, const pl_field *field);
void pl_fields_write(plait_channel *channel);
void pl_fields_list(plait_channel *channel);
void pl_fields_read(plait_channel *channel);

#endif
