/* The calls that run a plan: what they check, and how they report a failure without leaving another rank waiting. */
#include "exchange/state.h"

#include <inttypes.h>

/* Plans know their largest count on any rank, so an overflow fails everywhere without a word between ranks. */
static bool check_call(const plait_plan *plan, size_t item_size) {
    plait_context *context = plan->context;
    int64_t bytes = 0;
    if (plan->transfer.active)
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: rank %d has not ended the plan's last exchange", context->operation,
                context->rank);
    else if (item_size > INT64_MAX || !pl_multiply(plan->largest_count, (int64_t)item_size, &bytes))
        pl_fail(context, PLAIT_ERROR_LIMIT, "%s: %" PRId64 " items of %zu bytes overflow a size", context->operation,
                plan->largest_count, item_size);
    else
        return !context->ended;
    return false;
}

/* The received items may rightly lie among the dropped positions of the plan's own. */
static bool overlap(const plait_plan *plan, size_t item_size, uintptr_t items, uintptr_t received) {
    uintptr_t end = received + (size_t)plan->received_count * item_size;
    if (end == received || end <= items)
        return false;
    size_t first = received > items ? (received - items) / item_size : 0, last = (end - 1 - items) / item_size;
    return pl_packing_keeps_any(&plan->packing, (pl_range){(int64_t)first, (int64_t)last + 1});
}

/* Returns what is wrong with the buffers, or NULL. */
static const char *check_buffers(const plait_plan *plan, bool reverse, size_t item_size, const void *send,
                                 const void *receive) {
    size_t kept = (size_t)plan->packing.kept_count * item_size, received = (size_t)plan->received_count * item_size;
    size_t send_size = reverse ? received : kept, receive_size = reverse ? kept : received;
    if (send_size && !send)
        return "gave a NULL send buffer";
    if (receive_size && !receive)
        return "gave a NULL receive buffer";
    if (kept && overlap(plan, item_size, (uintptr_t)(reverse ? receive : send), (uintptr_t)(reverse ? send : receive)))
        return "gave buffers that overlap";
    return NULL;
}

static plait_status refuse_call(plait_context *context, const char *fault) {
    return pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: rank %d %s", context->operation, context->rank, fault);
}

/* A rank with a bad buffer still takes its messages and sends empty ones, so that the others finish. */
static bool replace_buffers(plait_plan *plan) {
    pl_transfer *transfer = &plan->transfer;
    if (transfer->receive)
        transfer->send = NULL;
    int64_t count = transfer->reverse ? plan->packing.item_count : plan->received_count;
    transfer->receive = transfer->stand_in = pl_allocate(plan->context, count, (size_t)transfer->item_size);
    return transfer->stand_in != NULL;
}

static plait_status start(plait_plan *plan, bool reverse, size_t item_size, const void *send,
                          const char *const *replies, void *receive) {
    pl_transfer *transfer = &plan->transfer;
    if (!check_call(plan, item_size))
        return pl_status(plan->context);
    transfer->reverse = reverse;
    transfer->item_size = (int64_t)item_size;
    transfer->send = send;
    transfer->replies = replies;
    transfer->receive = receive;
    transfer->bad_call = check_buffers(plan, reverse, item_size, send, receive);
    if (transfer->bad_call && !replace_buffers(plan))
        return pl_status(plan->context);
    pl_transfer_start(plan);
    return plan->context->ended ? pl_status(plan->context) : PLAIT_OK;
}

plait_status pl_exchange_begin(plait_plan *plan, size_t item_size, const void *send, void *receive) {
    return start(plan, false, item_size, send, NULL, receive);
}

plait_status pl_exchange_reverse_begin(plait_plan *plan, size_t item_size, const void *send, const char *const *replies,
                                       void *receive) {
    return start(plan, true, item_size, send, replies, receive);
}

bool pl_exchange_progress(plait_plan *plan) {
    pl_transfer_advance(plan);
    return pl_transfer_done(&plan->transfer);
}

plait_status pl_exchange_end(plait_plan *plan) {
    plait_context *context = plan->context;
    pl_transfer *transfer = &plan->transfer;
    if (!transfer->active)
        return refuse_call(context, "has begun no exchange on this plan");
    for (int64_t spins = 0; !pl_transfer_done(transfer) && !context->ended;)
        if (pl_transfer_advance(plan))
            spins = 0;
        else
            pl_poll(context, &spins);
    transfer->active = false;
    if (context->ended) {
        pl_transfer_release(transfer);
        return pl_status(context);
    }
    free(transfer->stand_in);
    transfer->stand_in = NULL;
    if (transfer->bad_call)
        return refuse_call(context, transfer->bad_call);
    if (transfer->bad_peer >= 0)
        return pl_fail(context, PLAIT_ERROR_MISMATCH,
                       "%s: rank %d did not send rank %d what was planned: it has a bad buffer or another item size",
                       context->operation, transfer->bad_peer, context->rank);
    return PLAIT_OK;
}

plait_status pl_exchange(plait_plan *plan, size_t item_size, const void *send, void *receive) {
    plait_status status = start(plan, false, item_size, send, NULL, receive);
    return status ? status : pl_exchange_end(plan);
}

plait_status pl_exchange_reverse(plait_plan *plan, size_t item_size, const void *send, void *receive) {
    plait_status status = start(plan, true, item_size, send, NULL, receive);
    return status ? status : pl_exchange_end(plan);
}

plait_status pl_route(plait_context *context, int64_t batch_count, const int *destinations, const int64_t *counts,
                      size_t item_size, const void *send, pl_buffer *received, plait_plan **plan) {
    plait_plan *made = NULL;
    received->count = 0;
    pl_match_int(context, (int64_t)item_size);
    if (!pl_plan_create_batches(context, batch_count, destinations, counts, &made)) {
        if (check_call(made, item_size))
            pl_buffer_extend(context, received, made->received_count * (int64_t)item_size);
        if (!pl_agree(context)) {
            pl_exchange(made, item_size, send, received->items);
            if (made->transfer.in_flight)
                *received = (pl_buffer){0}; /* left to MPI, which may still write it */
            pl_agree(context);
        }
    }
    if (!pl_ok(context))
        received->count = 0;
    if (plan)
        *plan = pl_ok(context) ? made : NULL;
    if (!plan || !pl_ok(context))
        plait_plan_destroy(made);
    return pl_status(context);
}

static bool enter(const plait_plan *plan, const char *operation) {
    return plan && pl_enter(plan->context, operation);
}

static plait_status status_of(const plait_plan *plan) {
    return pl_status(plan ? plan->context : NULL);
}

static plait_status begin(plait_plan *plan, const char *operation, bool reverse, size_t item_size, const void *send,
                          void *receive) {
    if (!enter(plan, operation))
        return status_of(plan);
    if (plan->options.check) {
        const char *fault = check_call(plan, item_size) ? check_buffers(plan, reverse, item_size, send, receive) : NULL;
        if (fault)
            refuse_call(plan->context, fault);
        pl_match_int(plan->context, plan->tag);
        pl_match_int(plan->context, (int64_t)item_size);
        if (pl_agree(plan->context))
            return status_of(plan);
    }
    return start(plan, reverse, item_size, send, NULL, receive);
}

static plait_status end(plait_plan *plan) {
    pl_exchange_end(plan);
    return plan->options.check ? pl_agree(plan->context) : status_of(plan);
}

plait_status plait_exchange(plait_plan *plan, size_t item_size, const void *send, void *receive) {
    return begin(plan, __func__, false, item_size, send, receive) ? status_of(plan) : end(plan);
}

plait_status plait_exchange_reverse(plait_plan *plan, size_t item_size, const void *send, void *receive) {
    return begin(plan, __func__, true, item_size, send, receive) ? status_of(plan) : end(plan);
}

plait_status plait_exchange_begin(plait_plan *plan, size_t item_size, const void *send, void *receive) {
    return begin(plan, __func__, false, item_size, send, receive);
}

plait_status plait_exchange_reverse_begin(plait_plan *plan, size_t item_size, const void *send, void *receive) {
    return begin(plan, __func__, true, item_size, send, receive);
}

plait_status plait_exchange_progress(plait_plan *plan, int *done) {
    if (done)
        *done = 0;
    if (!enter(plan, __func__))
        return status_of(plan);
    if (!plan->transfer.active)
        return refuse_call(plan->context, "has begun no exchange on this plan");
    bool has_moved = pl_exchange_progress(plan);
    if (done)
        *done = has_moved;
    return status_of(plan);
}

plait_status plait_exchange_end(plait_plan *plan) {
    return enter(plan, __func__) ? end(plan) : status_of(plan);
}
