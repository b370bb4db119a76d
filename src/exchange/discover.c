/* Finds out who sends to this rank, by the nonblocking consensus of Hoefler, Siebert and Lumsdaine: a rank joins a
 * barrier once its synchronous sends have been received, and listens until the barrier completes. One tag serves all
 * plans, since the agreement that opens a discovery cannot complete while any rank is still in the last. */
#include "exchange/state.h"

typedef struct notice {
    int64_t count, scattered;
} notice;

/* On the heap, so that it can be left to MPI when the context ends. */
typedef struct notice_board {
    notice incoming, outgoing[];
} notice_board;

static int announce(plait_context *context, const pl_neighbours *targets, notice *notices, MPI_Request *requests) {
    int sent = 0;
    for (int64_t at = 0; at < targets->count && !context->ended; at++) {
        const pl_neighbour *neighbour = &targets->items[at];
        if (neighbour->rank == context->rank)
            continue;
        notices[sent] = (notice){neighbour->count, neighbour->scattered};
        pl_mpi(context, MPI_Issend(&notices[sent], sizeof(notice), MPI_BYTE, neighbour->rank, PL_TAG_DISCOVERY,
                                   context->comm, &requests[sent]));
        sent++;
    }
    context->counters.messages += sent;
    context->counters.bytes_sent += sent * (int64_t)sizeof(notice);
    return sent;
}

/* A rank that has no room for a notice still takes it, and fails at the next agreement. */
static bool take_notice(plait_context *context, notice *incoming, pl_neighbours *sources) {
    int found = 0;
    MPI_Message message = MPI_MESSAGE_NULL;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Status status;
    if (pl_mpi(context, MPI_Improbe(MPI_ANY_SOURCE, PL_TAG_DISCOVERY, context->comm, &found, &message, &status)) ||
        !found || pl_mpi(context, MPI_Imrecv(incoming, sizeof *incoming, MPI_BYTE, &message, &request)) ||
        pl_wait(context, 1, &request))
        return false;
    pl_neighbour neighbour = {.rank = status.MPI_SOURCE, .scattered = incoming->scattered, .count = incoming->count};
    (void)PL_PUSH(context, sources, neighbour);
    return true;
}

static void listen_during(plait_context *context, int count, MPI_Request *requests, notice *incoming,
                          pl_neighbours *sources) {
    int64_t spins = 0;
    for (int next = 0; next < count && !context->ended;) {
        int done = 0;
        if (take_notice(context, incoming, sources))
            spins = 0;
        else if (!pl_mpi(context, MPI_Test(&requests[next], &done, MPI_STATUS_IGNORE)) && !done)
            pl_poll(context, &spins);
        next += done;
    }
}

plait_status pl_discover(plait_context *context, const pl_neighbours *targets, pl_neighbours *sources) {
    if (context->size == 1)
        return pl_agree(context);
    notice_board *board = pl_allocate(context, targets->count + 1, sizeof(notice));
    MPI_Request *requests = pl_allocate(context, targets->count, sizeof(MPI_Request)), barrier = MPI_REQUEST_NULL;
    plait_status status = pl_agree(context);
    if (!status) {
        listen_during(context, announce(context, targets, board->outgoing, requests), requests, &board->incoming,
                      sources);
        context->counters.collectives++;
        if (!context->ended && !pl_mpi(context, MPI_Ibarrier(context->comm, &barrier)))
            listen_during(context, 1, &barrier, &board->incoming, sources);
    }
    free(requests);
    if (!status && context->ended)
        return pl_status(context); // NOLINT(clang-analyzer-unix.Malloc): MPI may still use `board`
    free(board);
    return status;
}
