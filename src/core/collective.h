/* Agreement among ranks, waiting for MPI within a deadline, and the small collectives that the layers above share.
 *
 * A collective call goes: pl_enter; validate, allocate and pl_match; pl_agree; move data; pl_agree. A rank that fails
 * in between keeps taking part until the next agreement. */
#ifndef PL_CORE_COLLECTIVE_H
#define PL_CORE_COLLECTIVE_H

#include "core/memory.h"

enum {
    PL_TAG_MERGE = 0,
    PL_TAG_FIRST_FREE = 1 /* tags from here up belong to `exchange` */
};

/* The items that plait_block_start gives this rank. */
static inline pl_range pl_own_block(const plait_context *context, int64_t count) {
    return (pl_range){plait_block_start(count, context->size, context->rank),
                      plait_block_start(count, context->size, context->rank + 1)};
}

/* Add to what the next agreement compares among ranks. `text` may be NULL. */
void pl_match(plait_context *context, const void *bytes, size_t size);
void pl_match_int(plait_context *context, int64_t value);
void pl_match_text(plait_context *context, const char *text);

/* Collective. Gives every rank the failure of the lowest rank that has one, or a mismatch if the ranks are in different
 * operations or matched different values. */
plait_status pl_agree(plait_context *context);

/* Collective. pl_agree that also replaces `*value` by its largest over ranks, so a round needs one reduction. */
plait_status pl_agree_max(plait_context *context, int64_t *value);

/* Turns an MPI error into a failure that ends the context. Returns PLAIT_OK for MPI_SUCCESS, even on a rank that
 * has failed in another way; so do the calls below, up to pl_allgather, when their own communication succeeds. */
plait_status pl_mpi(plait_context *context, int code);

/* One idle step of a polling loop that starts with `*spins` at 0: yields the core once the wait is long, and ends the
 * context if its deadline has passed. */
plait_status pl_poll(plait_context *context, int64_t *spins);

/* Completes requests. After a failure MPI may still use their buffers. */
plait_status pl_wait(plait_context *context, int count, MPI_Request *requests);

/* Collective and in place, with no agreement: every rank must get here, with the memory in hand. */
plait_status pl_allreduce(plait_context *context, int64_t *values, int64_t count, MPI_Op operation);
plait_status pl_allreduce_reals(plait_context *context, double *values, int count, MPI_Op operation);
/* Each value becomes the sum over the lower ranks. */
plait_status pl_prefix_sum(plait_context *context, int64_t *values, int64_t count);
/* The same, and `totals` become the sums over all ranks. */
plait_status pl_prefix_sum_total(plait_context *context, int64_t *values, int64_t *totals, int64_t count);
plait_status pl_broadcast(plait_context *context, int root, void *bytes, int64_t size);
/* `all` has `size` bytes for each rank, with this rank's already in place. */
plait_status pl_allgather(plait_context *context, void *all, int size);

/* Collective, and agrees first. Replaces the other ranks' buffers by the root's. */
plait_status pl_broadcast_buffer(plait_context *context, int root, pl_buffer *buffer);

/* Collective, and agrees last. Folds every rank's `state` into rank 0's along a tree, in rank order: `absorb` is given
 * what `pack` wrote for the ranks that directly follow those already in `state`. */
plait_status pl_merge(plait_context *context, void *state, void (*pack)(void *state, pl_buffer *bytes),
                      void (*absorb)(void *state, pl_cursor *bytes));

/* Collective. pl_merge, after which `merged` holds on every rank what `pack` writes for rank 0's state. It starts
 * zeroed; free its items, also after a failure. */
plait_status pl_merge_and_broadcast(plait_context *context, void *state, void (*pack)(void *state, pl_buffer *bytes),
                                    void (*absorb)(void *state, pl_cursor *bytes), pl_buffer *merged);

#endif
