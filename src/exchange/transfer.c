/* Moves the bytes of one exchange: posts messages, packs and unpacks them through scratch memory, and meanwhile copies
 * what a rank sends itself.
 *
 * Only the rank that gave scattered items to the plan buffers them. Its peer uses the caller's buffer and always has a
 * request posted, so a rank that waits for a free slot never waits on another that does. */
#include "exchange/state.h"

#include "core/budget.h"

#include <string.h>

enum {
    MOST_SLOTS = 16, /* of scratch memory, each so small that it is still in the cache when it is sent or unpacked */

    OWN_STEP = 256 << 10, /* bytes that a rank copies to itself between looks at its messages */
    CACHE_LINE = 64
};

/* The budget is the same on all ranks, so a sender and its receiver cut their bytes alike. */
static int64_t buffered_message_size(const plait_context *context) {
    return pl_budget(context, PL_FOR_EXCHANGE) / MOST_SLOTS / CACHE_LINE * CACHE_LINE;
}

static int64_t message_size(const plait_plan *plan, const pl_neighbour *neighbour) {
    int64_t limit = plan->options.message_limit;
    return neighbour->scattered ? pl_min(limit, buffered_message_size(plan->context)) : limit;
}

/* Starts after this rank, so that the ranks do not all turn to rank 0 first. */
static int64_t add_queues(plait_plan *plan, const pl_neighbours *neighbours, bool is_target) {
    pl_transfer *transfer = &plan->transfer;
    int64_t first = PL_SEARCH(at, 0, neighbours->count, neighbours->items[at].rank >= plan->context->rank);
    int64_t buffered_count = 0;
    for (int64_t step = 0; step < neighbours->count; step++) {
        const pl_neighbour *neighbour = &neighbours->items[(first + step) % neighbours->count];
        if (neighbour->rank == plan->context->rank)
            continue;
        bool buffered = is_target && neighbour->scattered;
        transfer->queues[transfer->queue_count++] =
            (pl_queue){.neighbour = neighbour, .buffered = buffered, .is_target = is_target};
        buffered_count += buffered;
    }
    return buffered_count;
}

void pl_transfer_prepare(plait_plan *plan) {
    plait_context *context = plan->context;
    pl_transfer *transfer = &plan->transfer;
    int64_t queues = plan->packing.targets.count + plan->sources.count - (plan->own_target ? 2 : 0);
    transfer->queues = pl_arena_allocate(context, &plan->memory, queues, sizeof(pl_queue));
    transfer->free_slots = (char **)pl_arena_allocate(context, &plan->memory, queues * PL_WINDOW, sizeof(char *));
    if (!pl_ok(context))
        return;
    add_queues(plan, &plan->sources, false);
    int64_t buffered_count = add_queues(plan, &plan->packing.targets, true);
    transfer->scratch_size = pl_min(buffered_count * PL_WINDOW, MOST_SLOTS) * buffered_message_size(context);
    if (buffered_count)
        transfer->scratch = pl_allocate(context, transfer->scratch_size, 1);
}

static bool sends(const pl_transfer *transfer, const pl_queue *queue) {
    return queue->is_target != transfer->reverse;
}

static void withdraw(pl_transfer *transfer, pl_queue *queue) {
    for (; queue->in_flight; queue->in_flight--) {
        MPI_Request *request = &queue->messages[queue->oldest++ % PL_WINDOW].request;
        int done = 0;
        if (*request != MPI_REQUEST_NULL && !sends(transfer, queue))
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
    for (int at = 0; at < transfer->queue_count && !finalized; at++)
        withdraw(transfer, &transfer->queues[at]);
    if (!transfer->in_flight || finalized) {
        free(transfer->stage);
        free(transfer->scratch);
        free(transfer->stand_in);
    }
    transfer->stage = transfer->scratch = transfer->stand_in = NULL;
}

/* Slots are no larger than this exchange needs, so that many small messages can be in flight together. */
static void divide_scratch(plait_plan *plan) {
    pl_transfer *transfer = &plan->transfer;
    int64_t slot_size = 0;
    for (int at = 0; at < transfer->queue_count; at++) {
        const pl_neighbour *neighbour = transfer->queues[at].neighbour;
        if (transfer->queues[at].buffered)
            slot_size =
                pl_max(slot_size, pl_min(neighbour->count * transfer->item_size, message_size(plan, neighbour)));
    }
    slot_size = pl_round_up(slot_size, CACHE_LINE);
    int64_t count = slot_size ? transfer->scratch_size / slot_size : 0;
    transfer->free_count = count = pl_min(count, (int64_t)transfer->queue_count * PL_WINDOW);
    for (int64_t at = 0; at < count; at++)
        transfer->free_slots[at] = transfer->scratch + (count - 1 - at) * slot_size;
}

static pl_range packed_bytes(const pl_transfer *transfer, const pl_neighbour *neighbour, pl_range bytes) {
    int64_t base = neighbour->packed * transfer->item_size;
    return (pl_range){base + bytes.start, base + bytes.end};
}

static int send_message(plait_plan *plan, const pl_neighbour *neighbour, pl_message *message) {
    const pl_transfer *transfer = &plan->transfer;
    int size = transfer->send ? (int)pl_length(message->bytes) : 0;
    const char *from = message->slot;
    if (size && from)
        pl_pack(&plan->packing, transfer->item_size, packed_bytes(transfer, neighbour, message->bytes), transfer->send,
                message->slot);
    else if (size && transfer->replies)
        from = transfer->replies[neighbour - plan->sources.items] + message->bytes.start;
    else if (size)
        from = transfer->send + neighbour->start * transfer->item_size + message->bytes.start;
    plan->context->counters.messages++;
    plan->context->counters.bytes_sent += size;
    return MPI_Isend(from, size, MPI_BYTE, neighbour->rank, plan->tag, plan->context->comm, &message->request);
}

static int receive_message(plait_plan *plan, const pl_neighbour *neighbour, pl_message *message) {
    const pl_transfer *transfer = &plan->transfer;
    char *to = message->slot ? message->slot
                             : transfer->receive + neighbour->start * transfer->item_size + message->bytes.start;
    return MPI_Irecv(to, (int)pl_length(message->bytes), MPI_BYTE, neighbour->rank, plan->tag, plan->context->comm,
                     &message->request);
}

/* Posts the next message of a queue, if it has one and there is room. */
static bool post_message(plait_plan *plan, int index) {
    pl_transfer *transfer = &plan->transfer;
    pl_queue *queue = &transfer->queues[index];
    int64_t size = queue->neighbour->count * transfer->item_size;
    if (queue->posted == size || queue->in_flight == PL_WINDOW || (queue->buffered && !transfer->free_count) ||
        plan->context->ended)
        return false;
    pl_message *message = &queue->messages[(queue->oldest + queue->in_flight++) % PL_WINDOW];
    message->request = MPI_REQUEST_NULL;
    message->bytes.start = queue->posted;
    message->bytes.end = queue->posted += pl_min(size - queue->posted, message_size(plan, queue->neighbour));
    message->slot = queue->buffered ? transfer->free_slots[--transfer->free_count] : NULL;
    transfer->unposted -= queue->posted == size;
    transfer->in_flight++;
    return !pl_mpi(plan->context,
                   (sends(transfer, queue) ? send_message : receive_message)(plan, queue->neighbour, message));
}

/* The queues take turns at the scratch memory. Sends go first: posting a receive may copy a whole message that is
 * already waiting, and the peer should be copying meanwhile. */
static void post_messages(plait_plan *plan) {
    const pl_transfer *transfer = &plan->transfer;
    for (bool more = true; more && transfer->unposted;) {
        more = false;
        for (int step = 0; step < transfer->queue_count; step++)
            more |= post_message(plan, transfer->reverse ? step : transfer->queue_count - 1 - step);
    }
}

/* Retires a queue's oldest message, if MPI is done with it. Requests are tested one by one because MPICH gives an error
 * in MPI_Testsome to the handler of MPI_COMM_WORLD, which aborts. */
static bool complete_message(plait_plan *plan, pl_queue *queue) {
    pl_transfer *transfer = &plan->transfer;
    pl_message *message = &queue->messages[queue->oldest % PL_WINDOW];
    MPI_Status status;
    int done = 0, kind = MPI_SUCCESS, size = -1, code = MPI_Test(&message->request, &done, &status);
    if (code != MPI_SUCCESS)
        MPI_Error_class(code, &kind);
    if (kind != MPI_ERR_TRUNCATE && (pl_mpi(plan->context, code) || !done))
        return false;
    if (!sends(transfer, queue)) {
        if (kind == MPI_SUCCESS)
            MPI_Get_count(&status, MPI_BYTE, &size);
        if (size != pl_length(message->bytes))
            transfer->bad_peer = queue->neighbour->rank;
        else if (message->slot)
            pl_unpack(&plan->packing, transfer->item_size, packed_bytes(transfer, queue->neighbour, message->bytes),
                      message->slot, transfer->receive);
    }
    if (message->slot)
        transfer->free_slots[transfer->free_count++] = message->slot;
    queue->oldest++;
    queue->in_flight--;
    transfer->in_flight--;
    return true;
}

static bool complete_messages(plait_plan *plan) {
    bool any = false;
    for (int at = 0; at < plan->transfer.queue_count; at++) {
        pl_queue *queue = &plan->transfer.queues[at];
        while (queue->in_flight && !plan->context->ended && complete_message(plan, queue))
            any = true;
    }
    return any;
}

/* Goes straight from the send buffer to the receive buffer. */
static bool copy_own(plait_plan *plan) {
    pl_transfer *transfer = &plan->transfer;
    if (!transfer->own_bytes_left)
        return false;
    const pl_neighbour *target = plan->own_target;
    int64_t item_size = transfer->item_size, done = target->count * item_size - transfer->own_bytes_left;
    bool more_to_post = transfer->unposted > 0;
    int64_t size = more_to_post ? pl_min(transfer->own_bytes_left, OWN_STEP) : transfer->own_bytes_left;
    int64_t given = target->start * item_size + done, received = plan->own_source->start * item_size + done;
    pl_range bytes = packed_bytes(transfer, target, (pl_range){done, done + size});
    if (!target->scattered)
        memcpy(transfer->receive + (transfer->reverse ? given : received),
               transfer->send + (transfer->reverse ? received : given), (size_t)size);
    else if (transfer->reverse)
        pl_unpack(&plan->packing, item_size, bytes, transfer->send + received, transfer->receive);
    else
        pl_pack(&plan->packing, item_size, bytes, transfer->send, transfer->receive + received);
    transfer->own_bytes_left -= size;
    return true;
}

void pl_transfer_start(plait_plan *plan) {
    pl_transfer *transfer = &plan->transfer;
    transfer->active = true;
    transfer->bad_peer = -1;
    transfer->unposted = transfer->item_size ? transfer->queue_count : 0;
    transfer->own_bytes_left = plan->own_target && transfer->send ? plan->own_target->count * transfer->item_size : 0;
    for (int at = 0; at < transfer->queue_count; at++)
        transfer->queues[at].posted = 0;
    if (transfer->scratch)
        divide_scratch(plan);
    post_messages(plan);
}

bool pl_transfer_advance(plait_plan *plan) {
    bool moved = complete_messages(plan);
    if (moved)
        post_messages(plan);
    return copy_own(plan) || moved;
}
