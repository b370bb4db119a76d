/* Moves the bytes of one exchange: posts pieces, packs and unpacks them through scratch memory, and meanwhile copies
 * what a rank sends itself.
 *
 * Only the rank that gave scattered items to the plan stages them. Its peer uses the caller's buffer and always has a
 * request posted, so a rank that waits for a free slot never waits on another that does. */
#include "exchange/state.h"

#include <string.h>

enum {
    STAGED_PIECE = 128 << 10, /* still in the cache when it is sent or unpacked */
    MOST_SLOTS = 16,          /* of that size */
    BUDGET_IN_PIECES = 64,    /* so scratch memory takes at most a quarter of the budget */
    OWN_STEP = 256 << 10,     /* bytes that a rank copies to itself between looks at its messages */
    CACHE_LINE = 64
};

/* The budget is the same on all ranks, so both ends of a lane cut it alike. */
static int64_t staged_piece_size(const plait_context *context) {
    return pl_min(STAGED_PIECE, context->options.memory / BUDGET_IN_PIECES / CACHE_LINE * CACHE_LINE);
}

static int64_t piece_size(const plait_plan *plan, const pl_lane *lane) {
    int64_t limit = plan->options.message_limit;
    return lane->scattered ? pl_min(limit, staged_piece_size(plan->context)) : limit;
}

/* Starts after this rank, so that the ranks do not all turn to rank 0 first. */
static int64_t add_streams(plait_plan *plan, const pl_lanes *lanes, bool is_target) {
    pl_transfer *transfer = &plan->transfer;
    int64_t first = 0, staged_count = 0;
    while (first < lanes->count && lanes->items[first].rank < plan->context->rank)
        first++;
    for (int64_t step = 0; step < lanes->count; step++) {
        const pl_lane *lane = &lanes->items[(first + step) % lanes->count];
        if (lane->rank == plan->context->rank)
            continue;
        bool staged = is_target && lane->scattered;
        transfer->streams[transfer->stream_count++] =
            (pl_stream){.lane = lane, .staged = staged, .is_target = is_target};
        staged_count += staged;
    }
    return staged_count;
}

void pl_transfer_prepare(plait_plan *plan) {
    plait_context *context = plan->context;
    pl_transfer *transfer = &plan->transfer;
    int64_t streams = plan->layout.targets.count + plan->sources.count - (plan->own_target ? 2 : 0);
    transfer->streams = pl_arena_allocate(context, &plan->memory, streams, sizeof(pl_stream));
    transfer->free_slots = (char **)pl_arena_allocate(context, &plan->memory, streams * PL_WINDOW, sizeof(char *));
    if (!pl_ok(context))
        return;
    add_streams(plan, &plan->sources, false);
    int64_t staged_count = add_streams(plan, &plan->layout.targets, true);
    transfer->scratch_size = pl_min(staged_count * PL_WINDOW, MOST_SLOTS) * staged_piece_size(context);
    if (staged_count)
        transfer->scratch = pl_allocate(context, transfer->scratch_size, 1);
}

static bool sends(const pl_transfer *transfer, const pl_stream *stream) {
    return stream->is_target != transfer->reverse;
}

static void withdraw(pl_transfer *transfer, pl_stream *stream) {
    for (; stream->in_flight; stream->in_flight--) {
        MPI_Request *request = &stream->pieces[stream->oldest++ % PL_WINDOW].request;
        int done = 0;
        if (*request != MPI_REQUEST_NULL && !sends(transfer, stream))
            MPI_Cancel(request);
        MPI_Test(request, &done, MPI_STATUS_IGNORE);
        if (*request != MPI_REQUEST_NULL)
            MPI_Request_free(request);
        transfer->in_flight -= done;
    }
}

void pl_transfer_release(pl_transfer *transfer) {
    int finalized = 0;
    if (transfer->in_flight)
        MPI_Finalized(&finalized);
    for (int at = 0; at < transfer->stream_count && !finalized; at++)
        withdraw(transfer, &transfer->streams[at]);
    if (!transfer->in_flight || finalized) {
        free(transfer->scratch);
        free(transfer->stand_in);
    }
    transfer->scratch = transfer->stand_in = NULL;
}

/* Slots are no larger than this exchange needs, so that many small messages can be in flight together. */
static void divide_scratch(plait_plan *plan) {
    pl_transfer *transfer = &plan->transfer;
    int64_t slot_size = 0;
    for (int at = 0; at < transfer->stream_count; at++) {
        const pl_lane *lane = transfer->streams[at].lane;
        if (transfer->streams[at].staged)
            slot_size = pl_max(slot_size, pl_min(lane->count * transfer->item_size, piece_size(plan, lane)));
    }
    slot_size = pl_round_up(slot_size, CACHE_LINE);
    int64_t count = slot_size ? transfer->scratch_size / slot_size : 0;
    transfer->free_count = count = pl_min(count, (int64_t)transfer->stream_count * PL_WINDOW);
    for (int64_t at = 0; at < count; at++)
        transfer->free_slots[at] = transfer->scratch + (count - 1 - at) * slot_size;
}

static pl_range packed_bytes(const pl_transfer *transfer, const pl_lane *lane, pl_range bytes) {
    int64_t base = lane->packed * transfer->item_size;
    return (pl_range){base + bytes.start, base + bytes.end};
}

static int send_piece(plait_plan *plan, const pl_lane *lane, pl_piece *piece) {
    const pl_transfer *transfer = &plan->transfer;
    int size = transfer->send ? (int)pl_length(piece->bytes) : 0;
    const char *from = piece->slot;
    if (size && from)
        pl_pack(&plan->layout, transfer->item_size, packed_bytes(transfer, lane, piece->bytes), transfer->send,
                piece->slot);
    else if (size)
        from = transfer->send + lane->start * transfer->item_size + piece->bytes.start;
    plan->context->counters.messages++;
    plan->context->counters.bytes_sent += size;
    return MPI_Isend(from, size, MPI_BYTE, lane->rank, plan->tag, plan->context->comm, &piece->request);
}

static int receive_piece(plait_plan *plan, const pl_lane *lane, pl_piece *piece) {
    const pl_transfer *transfer = &plan->transfer;
    char *to = piece->slot ? piece->slot : transfer->receive + lane->start * transfer->item_size + piece->bytes.start;
    return MPI_Irecv(to, (int)pl_length(piece->bytes), MPI_BYTE, lane->rank, plan->tag, plan->context->comm,
                     &piece->request);
}

/* Posts the next piece of a stream, if it has one and there is room. */
static bool post_piece(plait_plan *plan, int index) {
    pl_transfer *transfer = &plan->transfer;
    pl_stream *stream = &transfer->streams[index];
    int64_t size = stream->lane->count * transfer->item_size;
    if (stream->posted == size || stream->in_flight == PL_WINDOW || (stream->staged && !transfer->free_count) ||
        plan->context->ended)
        return false;
    pl_piece *piece = &stream->pieces[(stream->oldest + stream->in_flight++) % PL_WINDOW];
    piece->request = MPI_REQUEST_NULL;
    piece->bytes.start = stream->posted;
    piece->bytes.end = stream->posted += pl_min(size - stream->posted, piece_size(plan, stream->lane));
    piece->slot = stream->staged ? transfer->free_slots[--transfer->free_count] : NULL;
    transfer->unposted -= stream->posted == size;
    transfer->in_flight++;
    return !pl_mpi(plan->context, (sends(transfer, stream) ? send_piece : receive_piece)(plan, stream->lane, piece));
}

/* The streams take turns at the scratch memory. Sends go first: posting a receive may copy a whole message that is
 * already waiting, and the peer should be copying meanwhile. */
static void post_pieces(plait_plan *plan) {
    const pl_transfer *transfer = &plan->transfer;
    for (bool more = true; more && transfer->unposted;) {
        more = false;
        for (int step = 0; step < transfer->stream_count; step++)
            more |= post_piece(plan, transfer->reverse ? step : transfer->stream_count - 1 - step);
    }
}

/* Retires a stream's oldest piece, if MPI is done with it. Requests are tested one by one because MPICH gives an error
 * in MPI_Testsome to the handler of MPI_COMM_WORLD, which aborts. */
static bool complete_piece(plait_plan *plan, pl_stream *stream) {
    pl_transfer *transfer = &plan->transfer;
    pl_piece *piece = &stream->pieces[stream->oldest % PL_WINDOW];
    MPI_Status status;
    int done = 0, kind = MPI_SUCCESS, size = -1, code = MPI_Test(&piece->request, &done, &status);
    if (code != MPI_SUCCESS)
        MPI_Error_class(code, &kind);
    if (kind != MPI_ERR_TRUNCATE && (pl_mpi(plan->context, code) || !done))
        return false;
    if (!sends(transfer, stream)) {
        if (kind == MPI_SUCCESS)
            MPI_Get_count(&status, MPI_BYTE, &size);
        if (size != pl_length(piece->bytes))
            transfer->bad_peer = stream->lane->rank;
        else if (piece->slot)
            pl_unpack(&plan->layout, transfer->item_size, packed_bytes(transfer, stream->lane, piece->bytes),
                      piece->slot, transfer->receive);
    }
    if (piece->slot)
        transfer->free_slots[transfer->free_count++] = piece->slot;
    stream->oldest++;
    stream->in_flight--;
    transfer->in_flight--;
    return true;
}

static bool complete_pieces(plait_plan *plan) {
    bool any = false;
    for (int at = 0; at < plan->transfer.stream_count; at++) {
        pl_stream *stream = &plan->transfer.streams[at];
        while (stream->in_flight && !plan->context->ended && complete_piece(plan, stream))
            any = true;
    }
    return any;
}

/* Goes straight from the send buffer to the receive buffer. */
static bool copy_own(plait_plan *plan) {
    pl_transfer *transfer = &plan->transfer;
    if (!transfer->own_bytes_left)
        return false;
    const pl_lane *target = plan->own_target;
    int64_t item_size = transfer->item_size, done = target->count * item_size - transfer->own_bytes_left;
    bool more_to_post = transfer->unposted > 0;
    int64_t size = more_to_post ? pl_min(transfer->own_bytes_left, OWN_STEP) : transfer->own_bytes_left;
    int64_t given = target->start * item_size + done, received = plan->own_source->start * item_size + done;
    pl_range bytes = packed_bytes(transfer, target, (pl_range){done, done + size});
    if (!target->scattered)
        memcpy(transfer->receive + (transfer->reverse ? given : received),
               transfer->send + (transfer->reverse ? received : given), (size_t)size);
    else if (transfer->reverse)
        pl_unpack(&plan->layout, item_size, bytes, transfer->send + received, transfer->receive);
    else
        pl_pack(&plan->layout, item_size, bytes, transfer->send, transfer->receive + received);
    transfer->own_bytes_left -= size;
    return true;
}

void pl_transfer_start(plait_plan *plan) {
    pl_transfer *transfer = &plan->transfer;
    transfer->active = true;
    transfer->bad_peer = -1;
    transfer->unposted = transfer->item_size ? transfer->stream_count : 0;
    transfer->own_bytes_left = plan->own_target && transfer->send ? plan->own_target->count * transfer->item_size : 0;
    for (int at = 0; at < transfer->stream_count; at++)
        transfer->streams[at].posted = 0;
    if (transfer->scratch)
        divide_scratch(plan);
    post_pieces(plan);
}

bool pl_transfer_advance(plait_plan *plan) {
    bool moved = complete_pieces(plan);
    if (moved)
        post_pieces(plan);
    return copy_own(plan) || moved;
}
