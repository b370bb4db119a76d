/* Plans, as the library's own code uses them: the calls of plait/exchange.h without pl_enter. */
#ifndef PL_EXCHANGE_PLAN_H
#define PL_EXCHANGE_PLAN_H

#include "core/memory.h"

#include <plait/exchange.h>

/* Collective. These agree first, so a rank that has failed may call them with nothing, and all ranks then fail. */
plait_status pl_plan_create(plait_context *context, int64_t count, const int *destinations, plait_plan **out);
plait_status pl_plan_create_batches(plait_context *context, int64_t batch_count, const int *destinations,
                                    const int64_t *counts, plait_plan **out);
plait_status pl_plan_configure(plait_plan *plan, const plait_plan_options *options);

bool pl_plan_checks(const plait_plan *plan);

/* Not collective. For a plan of batches that will serve many exchanges: lists its items one by one if that copies them
 * faster. */
void pl_plan_list_short_runs(plait_plan *plan);

/* Collective, with no agreement: they move data even on a rank that has failed, and return PLAIT_OK if that worked.
 * Once the context has ended, MPI may still use both buffers. */
plait_status pl_exchange(plait_plan *plan, size_t item_size, const void *send, void *receive);
plait_status pl_exchange_reverse(plait_plan *plan, size_t item_size, const void *send, void *receive);

/* The same in steps. In reverse, if `replies` is not NULL, those to source i lie at replies[i] and not in `send`; both
 * arrays are needed until the end. pl_exchange_progress returns whether all of this rank's data has moved. */
plait_status pl_exchange_begin(plait_plan *plan, size_t item_size, const void *send, void *receive);
plait_status pl_exchange_reverse_begin(plait_plan *plan, size_t item_size, const void *send, const char *const *replies,
                                       void *receive);
bool pl_exchange_progress(plait_plan *plan);
plait_status pl_exchange_end(plait_plan *plan);

/* Not collective. Memory to exchange through, which the plan frees once MPI can no longer touch it. It replaces that of
 * the last call, unless this fails and gives NULL. */
char *pl_plan_stage(plait_plan *plan, int64_t size);

/* Collective; agrees first and last. One use of a plan: batch i is the next counts[i] items of `send`, and `received`
 * is replaced by what arrives. If `plan` is not NULL it is given the plan, for replies; the caller destroys it. */
plait_status pl_route(plait_context *context, int64_t batch_count, const int *destinations, const int64_t *counts,
                      size_t item_size, const void *send, pl_buffer *received, plait_plan **plan);

#endif
