/* The state of channels and layouts, and what a transport does for them. */
#ifndef PL_COUPLE_CHANNEL_H
#define PL_COUPLE_CHANNEL_H

#include "partition/partition.h"

#include <plait/couple.h>
#include <plait/exchange.h>

enum {
    PL_LONGEST_NAME = 200,
    PL_GRACE_SECONDS = 5 /* for what should follow at once from a peer that has just answered */
};

/* What one rank shares with one rank of the other program. */
typedef struct pl_peer_items {
    int64_t rank, count;
} pl_peer_items;

struct plait_layout {
    plait_channel *channel;
    int references;
    bool created;                 /* by this program; otherwise this is the far end of the peer's layout */
    int64_t id;                   /* the same on all ranks; created layouts and far ends are numbered apart */
    int64_t count;                /* items at this end */
    PL_LIST(pl_peer_items) peers; /* by ascending rank, and none empty */
    bool grouped;                 /* the items lie in the order of `peers`, with none dropped */
    int64_t batch_count;          /* the rest is as the creator gave it; `counts` is NULL for single items */
    int *destinations;
    int64_t *counts;
    plait_plan *plan; /* on the MPI transport, from its first use */
};

/* A field of the phase under way. It holds a reference to each of its layouts. */
typedef struct pl_field {
    char name[PL_LONGEST_NAME + 1];
    plait_type type;       /* 0 for a field without items that left no trace of itself, and need not be received */
    plait_layout *arrival; /* what it comes along, if that still exists */
    plait_layout *layout;  /* what the user gave; NULL until then */
    void *values;
} pl_field;

typedef enum pl_phase {
    PL_NO_PHASE,
    PL_SENDING,
    PL_RECEIVING
} pl_phase;

/* These are collective over the program's own ranks, which have just agreed and agree again afterwards. */
typedef struct pl_transport {
    bool knows_layouts; /* otherwise a layout is known only by its `peers` */
    /* Meets the peer. Sets `peer_ranks`, and a client's `partition`. */
    void (*open)(plait_channel *channel, MPI_Comm launch);
    /* Not collective, and optional. Fails if the transport cannot send this field. */
    void (*admit)(plait_channel *channel, const pl_field *field);
    void (*send)(plait_channel *channel);
    /* Waits for the peer's phase and lists its fields. */
    void (*await)(plait_channel *channel);
    void (*receive)(plait_channel *channel);
    /* Tells the peer of the failure that ends the channel. */
    void (*abandon)(plait_channel *channel);
    /* Also after a failure, even of `open`. */
    void (*close)(plait_channel *channel);
    /* Not collective. */
    void (*destroy)(plait_channel *channel);
} pl_transport;

struct plait_channel {
    plait_context *context;
    char name[PL_LONGEST_NAME + 1];
    bool server;
    plait_channel_options options; /* with defaults; its strings last only while the channel opens */
    char *stem;                    /* the folder and name, which begin the path of each of its files */
    plait_partition *partition;
    int peer_ranks;
    int64_t layouts_created;

    const pl_transport *transport;
    void *link;             /* the transport's own state */
    double since, deadline; /* of the wait for the peer */

    pl_phase phase;
    PL_LIST(pl_field) fields;
    bool closed;
    plait_status failure; /* what ended the channel */
    char cause[PL_MESSAGE_SIZE];
};

extern const pl_transport pl_mpi_transport;
extern const pl_transport pl_adios2_transport; /* only with PL_WITH_ADIOS2 */

static inline const char *pl_role(bool server) {
    return server ? "server" : "client";
}

static inline const char *pl_peer(const plait_channel *channel) {
    return pl_role(!channel->server);
}

/* Begins a public call on a channel; false if the channel is NULL, closed or ended. Either way the call returns through
 * pl_channel_leave. */
bool pl_channel_enter(plait_channel *channel, const char *operation);
plait_status pl_channel_leave(plait_channel *channel);

/* Collective. Agrees; a failure ends the channel. */
plait_status pl_channel_conclude(plait_channel *channel);

/* Starts the timeout afresh. */
void pl_channel_renew(plait_channel *channel);

/* Sleeps between two looks for the peer, the longer the more time has passed. False once the deadline has. */
bool pl_channel_pause(const plait_channel *channel);

/* Fails with "the peer did not `what` within the timeout". */
void pl_channel_time_out(plait_channel *channel, const char *what);

/* Fails unless `name` will do for a channel or a field. */
bool pl_check_name(plait_context *context, const char *kind, const char *name);

/* Adds a field to the phase, which takes references of its own. */
void pl_phase_add(plait_channel *channel, const pl_field *field);
void pl_phase_clear(plait_channel *channel);

/* An empty, grouped layout with one reference, or NULL. */
plait_layout *pl_layout_new(plait_channel *channel, bool created, int64_t id);
/* Takes a reference, which plait_layout_destroy gives back. `layout` may be NULL. */
plait_layout *pl_layout_keep(plait_layout *layout);
/* Appends to a far end's items. */
void pl_layout_add_peer(plait_layout *layout, int64_t rank, int64_t count);
bool pl_layout_same_peers(const plait_layout *a, const plait_layout *b);

#endif
