/* Moves items between ranks in any pattern and of any size. Senders say where their items go; a plan finds out who
 * sends to whom, and then serves any number of exchanges, forward and in reverse.
 *
 * Items arrive ordered by source rank, and within a source in the sender's order. Counts and sizes are limited only by
 * 63 bits. A failed creation gives a NULL plan, on every rank.
 *
 * Exchanges are collective, but by default add no reduction, so what goes wrong in one is not agreed:
 *  - A missing or overlapping buffer fails on its rank, and a send buffer also on the ranks that it was meant for.
 *  - Ranks that differ in plan, direction or item size fail where a message has the wrong length, or wait for ever.
 * The `check` option turns all of these into the same error on every rank. After a failed exchange the receive buffer's
 * contents are unspecified. After PLAIT_ERROR_MPI or PLAIT_ERROR_TIMEOUT, MPI may still use both buffers. */
#ifndef PLAIT_EXCHANGE_H
#define PLAIT_EXCHANGE_H

#include <plait/core.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct plait_plan plait_plan;

typedef struct plait_plan_options {
    size_t size;
    int64_t message_limit; /* most bytes in one MPI message, rounded down to a multiple of 8; default and most 1 GiB */
    int check;             /* nonzero: ranks agree before and after each exchange, at the cost of two reductions */
} plait_plan_options;

/* Collective. Item i of `count` goes to rank destinations[i], or nowhere if that is negative. The array is not kept. */
PLAIT_API plait_status plait_plan_create(plait_context *context, int64_t count, const int *destinations,
                                         plait_plan **out);

/* Collective. Batch i is the next counts[i] items, and goes to rank destinations[i], or nowhere if that is negative.
 * Batches may be empty, repeat a destination and come in any order. The arrays are not kept. */
PLAIT_API plait_status plait_plan_create_batches(plait_context *context, int64_t batch_count, const int *destinations,
                                                 const int64_t *counts, plait_plan **out);

/* Collective, on the same plan. For items of varying size: item i of `plan` consists of lengths[i] elements, and the
 * items, dropped ones too, lie end to end. Fills `received_lengths`, one for each item that `plan` receives, and makes
 * a plan whose items are those elements. It has the same options, and does not depend on `plan` afterwards. */
PLAIT_API plait_status plait_plan_create_varying(plait_plan *plan, const int64_t *lengths, int64_t *received_lengths,
                                                 plait_plan **out);

/* Collective; the plan and all options must match. NULL restores the defaults. A failure changes nothing. */
PLAIT_API plait_status plait_plan_configure(plait_plan *plan, const plait_plan_options *options);

/* Not collective. How many items this rank gave the plan, dropped ones included, and how many it receives. */
PLAIT_API int64_t plait_plan_item_count(const plait_plan *plan);
PLAIT_API int64_t plait_plan_received_count(const plait_plan *plan);

/* Not collective. The ranks that send this one at least one item, ascending, itself included. Source i's items are
 * those from offsets[i] up to offsets[i + 1]. The plan owns both arrays. */
PLAIT_API int plait_plan_source_count(const plait_plan *plan);
PLAIT_API const int *plait_plan_sources(const plait_plan *plan);
PLAIT_API const int64_t *plait_plan_source_offsets(const plait_plan *plan);

/* Collective; the plan and `item_size` must match. `send` holds the plan's item count, and `receive` has room for its
 * received count. What is sent must not overlap what is received. A buffer that nothing moves through may be NULL. */
PLAIT_API plait_status plait_exchange(plait_plan *plan, size_t item_size, const void *send, void *receive);

/* Collective, as plait_exchange. `send` holds a reply to each received item, and each reply lands in `receive` at its
 * item's original position. Dropped positions are left untouched. */
PLAIT_API plait_status plait_exchange_reverse(plait_plan *plan, size_t item_size, const void *send, void *receive);

/* Collective. These start the exchanges above and return without waiting. If one succeeds, both buffers are plait's
 * until plait_exchange_end, though `send` may be read. A plan runs one exchange at a time; several plans may overlap.
 */
PLAIT_API plait_status plait_exchange_begin(plait_plan *plan, size_t item_size, const void *send, void *receive);
PLAIT_API plait_status plait_exchange_reverse_begin(plait_plan *plan, size_t item_size, const void *send,
                                                    void *receive);

/* Not collective. Moves a begun exchange on without waiting; call it now and then during long computing. `done`, which
 * may be NULL, is set to whether all of this rank's data has moved. plait_exchange_end is needed either way. */
PLAIT_API plait_status plait_exchange_progress(plait_plan *plan, int *done);

/* Collective. Completes the exchange that was begun. */
PLAIT_API plait_status plait_exchange_end(plait_plan *plan);

/* Not collective. End a begun exchange first: otherwise it is abandoned, and MPI may still use its buffers. */
PLAIT_API void plait_plan_destroy(plait_plan *plan);

#ifdef __cplusplus
}
#endif
#endif
