/* Agreement, waiting and small collectives, all on nonblocking MPI so that a deadline can interrupt them. */
#include "core/collective.h"

#include <libdeflate.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum {
    SPINS_BEFORE_YIELD = 64,
    SPINS_BEFORE_SLEEP = 1 << 15,
    SLEEP_NANOSECONDS = 20000,
    LARGEST_CALL = 1 << 27 /* items in one MPI call */
};

/* The fields of the agreement's reduction, which takes the largest of each. */
enum {
    FAILED_RANK_FROM_END,
    SIGNATURE,
    NEGATED_SIGNATURE,
    PASSENGER,
    BALLOT_SIZE
};

void pl_match(plait_context *context, const void *bytes, size_t size) {
    if (size)
        context->signature = libdeflate_crc32(context->signature, bytes, size);
}

void pl_match_int(plait_context *context, int64_t value) {
    pl_match(context, &value, sizeof value);
}

void pl_match_text(plait_context *context, const char *text) {
    size_t size = text ? strlen(text) + 1 : 0;
    pl_match_int(context, (int64_t)size);
    pl_match(context, text, size);
}

static plait_status end_context(plait_context *context, plait_status status, const char *cause) {
    pl_forgive(context);
    pl_fail(context, status, "%s: %s", context->operation, cause);
    context->ended = true;
    return pl_status(context);
}

plait_status pl_mpi(plait_context *context, int code) {
    if (code == MPI_SUCCESS)
        return PLAIT_OK;
    char cause[MPI_MAX_ERROR_STRING] = "MPI failed";
    int length = 0;
    MPI_Error_string(code, cause, &length);
    return end_context(context, PLAIT_ERROR_MPI, cause);
}

plait_status pl_poll(plait_context *context, int64_t *spins) {
    if (context->ended)
        return pl_status(context);
    if (++*spins < SPINS_BEFORE_YIELD)
        return PLAIT_OK;
    if (context->deadline > 0 && pl_now() > context->deadline)
        return end_context(context, PLAIT_ERROR_TIMEOUT, "timed out waiting for other ranks");
    if (*spins < SPINS_BEFORE_SLEEP)
        sched_yield();
    else
        nanosleep(&(struct timespec){.tv_nsec = SLEEP_NANOSECONDS}, NULL);
    return PLAIT_OK;
}

plait_status pl_wait(plait_context *context, int count, MPI_Request *requests) {
    int64_t spins = 0;
    for (int next = 0; next < count;) {
        int done = 0;
        if (pl_mpi(context, MPI_Test(&requests[next], &done, MPI_STATUS_IGNORE)) || (!done && pl_poll(context, &spins)))
            return pl_status(context);
        next += done;
    }
    return PLAIT_OK;
}

static bool communicates(const plait_context *context) {
    return context->size > 1 && !context->ended;
}

static plait_status outcome(const plait_context *context) {
    return context->ended ? pl_status(context) : PLAIT_OK;
}

static void finish(plait_context *context, int code, MPI_Request *request) {
    context->counters.collectives++;
    if (!pl_mpi(context, code))
        pl_wait(context, 1, request);
}

plait_status pl_allreduce(plait_context *context, int64_t *values, int64_t count, MPI_Op operation) {
    MPI_Request request = MPI_REQUEST_NULL;
    for (int64_t at = 0; at < count && communicates(context); at += LARGEST_CALL) {
        int part = (int)pl_min(count - at, LARGEST_CALL);
        finish(context,
               MPI_Iallreduce(MPI_IN_PLACE, values + at, part, MPI_INT64_T, operation, context->comm, &request),
               &request);
    }
    return outcome(context);
}

plait_status pl_allreduce_reals(plait_context *context, double *values, int count, MPI_Op operation) {
    MPI_Request request = MPI_REQUEST_NULL;
    if (communicates(context))
        finish(context, MPI_Iallreduce(MPI_IN_PLACE, values, count, MPI_DOUBLE, operation, context->comm, &request),
               &request);
    return outcome(context);
}

plait_status pl_prefix_sum(plait_context *context, int64_t *values, int64_t count) {
    MPI_Request request = MPI_REQUEST_NULL;
    for (int64_t at = 0; at < count && communicates(context); at += LARGEST_CALL) {
        int part = (int)pl_min(count - at, LARGEST_CALL);
        finish(context, MPI_Iexscan(MPI_IN_PLACE, values + at, part, MPI_INT64_T, MPI_SUM, context->comm, &request),
               &request);
    }
    if (context->rank == 0 && count > 0)
        memset(values, 0, (size_t)count * sizeof *values);
    return outcome(context);
}

plait_status pl_prefix_sum_total(plait_context *context, int64_t *values, int64_t *totals, int64_t count) {
    if (count > 0)
        memcpy(totals, values, (size_t)count * sizeof *values);
    pl_prefix_sum(context, values, count);
    return pl_allreduce(context, totals, count, MPI_SUM);
}

plait_status pl_broadcast(plait_context *context, int root, void *bytes, int64_t size) {
    MPI_Request request = MPI_REQUEST_NULL;
    for (int64_t at = 0; at < size && communicates(context); at += LARGEST_CALL) {
        int part = (int)pl_min(size - at, LARGEST_CALL);
        finish(context, MPI_Ibcast((char *)bytes + at, part, MPI_BYTE, root, context->comm, &request), &request);
    }
    return outcome(context);
}

plait_status pl_allgather(plait_context *context, void *all, int size) {
    MPI_Request request = MPI_REQUEST_NULL;
    if (communicates(context))
        finish(context, MPI_Iallgather(MPI_IN_PLACE, 0, MPI_BYTE, all, size, MPI_BYTE, context->comm, &request),
               &request);
    return outcome(context);
}

static void share_failure(plait_context *context, int rank) {
    int64_t *head = context->ballot;
    head[0] = pl_status(context);
    head[1] = (int64_t)strlen(context->message) + 1;
    if (!pl_broadcast(context, rank, head, 2 * sizeof *head) && !pl_broadcast(context, rank, context->message, head[1]))
        context->status = (plait_status)head[0];
}

static void report_mismatch(plait_context *context, int64_t signature) {
    char *first = context->callers[0], *other = context->callers[1];
    size_t name_size = sizeof context->callers[0];
    (void)snprintf(first, name_size, "%s", context->operation);
    memcpy(other, first, name_size);
    int64_t *shared = context->ballot;
    *shared = signature;
    pl_broadcast(context, 0, shared, sizeof *shared);
    *shared = *shared == signature ? context->size : context->rank;
    pl_allreduce(context, shared, 1, MPI_MIN);
    int64_t rank = *shared;
    pl_broadcast(context, 0, first, (int64_t)name_size);
    pl_broadcast(context, (int)rank, other, (int64_t)name_size);
    if (strcmp(first, other) != 0)
        pl_fail(context, PLAIT_ERROR_MISMATCH, "rank %d called %s while rank 0 called %s", (int)rank, other, first);
    else
        pl_fail(context, PLAIT_ERROR_MISMATCH, "%s: rank %d gave other arguments than rank 0, where they must match",
                first, (int)rank);
}

plait_status pl_agree_max(plait_context *context, int64_t *value) {
    pl_match_text(context, context->operation);
    int64_t signature = context->signature, *ballot = context->ballot;
    context->signature = 0;
    ballot[FAILED_RANK_FROM_END] = pl_ok(context) ? 0 : context->size - context->rank;
    ballot[SIGNATURE] = signature;
    ballot[NEGATED_SIGNATURE] = -signature;
    ballot[PASSENGER] = *value;
    if (pl_allreduce(context, ballot, BALLOT_SIZE, MPI_MAX))
        return pl_status(context);
    *value = ballot[PASSENGER];
    if (ballot[FAILED_RANK_FROM_END])
        share_failure(context, context->size - (int)ballot[FAILED_RANK_FROM_END]);
    else if (ballot[SIGNATURE] != -ballot[NEGATED_SIGNATURE])
        report_mismatch(context, signature);
    return pl_status(context);
}

plait_status pl_agree(plait_context *context) {
    int64_t nothing = 0;
    return pl_agree_max(context, &nothing);
}

plait_status pl_broadcast_buffer(plait_context *context, int root, pl_buffer *buffer) {
    int64_t size = context->rank == root ? buffer->count : 0;
    if (pl_agree_max(context, &size))
        return pl_status(context);
    if (PL_RESERVE(context, buffer, size))
        buffer->count = size;
    if (!pl_agree(context) && pl_broadcast(context, root, buffer->items, size))
        *buffer = (pl_buffer){0}; /* left to MPI, which may still use it */
    return pl_status(context);
}

static void transfer(plait_context *context, bool sending, int peer, void *bytes, int64_t size) {
    MPI_Request request = MPI_REQUEST_NULL;
    for (int64_t at = 0; at < size && !context->ended; at += LARGEST_CALL) {
        int part = (int)pl_min(size - at, LARGEST_CALL);
        char *start = (char *)bytes + at;
        context->counters.messages += sending;
        context->counters.bytes_sent += sending ? part : 0;
        if (!pl_mpi(context, sending ? MPI_Isend(start, part, MPI_BYTE, peer, PL_TAG_MERGE, context->comm, &request)
                                     : MPI_Irecv(start, part, MPI_BYTE, peer, PL_TAG_MERGE, context->comm, &request)))
            pl_wait(context, 1, &request);
    }
}

/* The receiver answers the offered size with what it has room for, all or nothing, so neither side is left waiting. */
static void hand_over(plait_context *context, bool sending, int peer, pl_buffer *bytes) {
    int64_t *size = context->ballot;
    *size = pl_ok(context) ? bytes->count : 0;
    transfer(context, sending, peer, size, sizeof *size);
    if (!sending)
        bytes->count = *size = pl_ok(context) && PL_RESERVE(context, bytes, *size) ? *size : 0;
    transfer(context, !sending, peer, size, sizeof *size);
    if (context->ended)
        return;
    transfer(context, sending, peer, bytes->items, *size);
    if (context->ended)
        *bytes = (pl_buffer){0}; /* left to MPI, which may still use it */
}

plait_status pl_merge(plait_context *context, void *state, void (*pack)(void *state, pl_buffer *bytes),
                      void (*absorb)(void *state, pl_cursor *bytes)) {
    pl_buffer bytes = {0};
    for (int64_t step = 1; step < context->size; step *= 2) {
        bytes.count = 0;
        if (context->rank & step) {
            if (pl_ok(context))
                pack(state, &bytes);
            hand_over(context, true, (int)(context->rank - step), &bytes);
            break;
        }
        if (context->rank + step < context->size)
            hand_over(context, false, (int)(context->rank + step), &bytes);
        if (pl_ok(context) && bytes.count)
            absorb(state, &(pl_cursor){.at = bytes.items, .left = bytes.count});
    }
    free(bytes.items);
    return pl_agree(context);
}

plait_status pl_merge_and_broadcast(plait_context *context, void *state, void (*pack)(void *state, pl_buffer *bytes),
                                    void (*absorb)(void *state, pl_cursor *bytes), pl_buffer *merged) {
    if (pl_merge(context, state, pack, absorb))
        return pl_status(context);
    if (context->rank == 0)
        pack(state, merged);
    return pl_broadcast_buffer(context, 0, merged);
}
