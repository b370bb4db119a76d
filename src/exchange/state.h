/* What a plan holds, shared by the files of this layer only. */
#ifndef PL_EXCHANGE_STATE_H
#define PL_EXCHANGE_STATE_H

#include "core/collective.h"
#include "exchange/packing.h"
#include "exchange/plan.h"

enum {
    PL_TAG_DISCOVERY = PL_TAG_FIRST_FREE,
    PL_TAG_FIRST_PLAN,
    PL_WINDOW = 4, /* messages in flight to or from one neighbour */
    PL_LARGEST_MESSAGE = 1 << 30
};

typedef struct pl_message {
    pl_range bytes; /* of its queue */
    char *slot;     /* of scratch memory, if buffered */
    MPI_Request request;
} pl_message;

/* The bytes that one exchange moves to or from one other rank, cut into messages. */
typedef struct pl_queue {
    const pl_neighbour *neighbour;
    bool buffered;  /* its messages pass through scratch memory on this rank */
    bool is_target; /* it leaves this rank in a forward exchange */
    int64_t posted; /* bytes handed to MPI */
    unsigned oldest, in_flight;
    pl_message messages[PL_WINDOW]; /* a ring */
} pl_queue;

/* The exchange under way. */
typedef struct pl_transfer {
    bool active, reverse;
    int64_t item_size;
    const char *send;           /* NULL if unusable: empty messages then tell the receivers */
    const char *const *replies; /* if not NULL, where those to each source lie */
    char *receive;
    char *stand_in;       /* takes the place of an unusable receive buffer */
    const char *bad_call; /* what was wrong with the buffers */
    int bad_peer;         /* a rank whose message had the wrong length, or -1 */
    int64_t unposted;     /* queues with bytes left to post */
    int64_t in_flight;
    int64_t own_bytes_left; /* of what this rank sends itself */

    int queue_count;
    pl_queue *queues;
    char *stage; /* see pl_plan_stage */
    char *scratch, **free_slots;
    int64_t scratch_size, free_count;
} pl_transfer;

struct plait_plan {
    plait_context *context;
    plait_plan_options options;
    int tag;
    pl_packing packing;
    pl_neighbours sources; /* by rank; none is empty */
    const pl_neighbour *own_target, *own_source;
    int *source_ranks;
    int64_t *source_offsets;
    int64_t received_count;
    int64_t largest_count; /* of items given or received, on any rank */
    pl_transfer transfer;
    pl_arena memory; /* the arrays of `transfer`, and the sources as the caller sees them */
};

/* Collective, and agrees first. Tells each target what it gets, and lists this rank's sources in any order. */
plait_status pl_discover(plait_context *context, const pl_neighbours *targets, pl_neighbours *sources);

/* Allocates all that the plan's exchanges will need. */
void pl_transfer_prepare(plait_plan *plan);
/* Withdraws an unfinished exchange as far as MPI allows, and frees what MPI can no longer touch. */
void pl_transfer_release(pl_transfer *transfer);

void pl_transfer_start(plait_plan *plan);
/* Does what can be done without waiting, and returns whether that was anything. */
bool pl_transfer_advance(plait_plan *plan);

static inline bool pl_transfer_done(const pl_transfer *transfer) {
    return !transfer->unposted && !transfer->in_flight && !transfer->own_bytes_left;
}

#endif
