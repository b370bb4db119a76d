/* Plans, as the library's own code uses them: the calls of plait/exchange.h without pl_enter. */
#ifndef PL_EXCHANGE_PLAN_H
#define PL_EXCHANGE_PLAN_H

#include "core/memory.h"

#include <plait/exchange.h>

/* Collective. These agree first, so a rank that has failed may call them with nothing, and all ranks then fail. */
plait_status pl_plan_create(plait_context *context, int64_t count, const int *destinations, plait_plan **out);
plait_status pl_plan_create_batches(plait_context *context, int64_t batch_count, const int *destinations,
                                    const int64_t *counts, plait_plan **out);

/* Collective, with no agreement: they move data even on a rank that has failed, and return PLAIT_OK if that worked.
 * Once the context has ended, MPI may still use both buffers. */
plait_status pl_exchange(plait_plan *plan, size_t item_size, const void *send, void *receive);
plait_status pl_exchange_reverse(plait_plan *plan, size_t item_size, const void *send, void *receive);

/* Collective; agrees first and last. One use of a plan: batch i is the next counts[i] items of `send`, and `received`
 * is replaced by what arrives. If `plan` is not NULL it is given the plan, for replies; the caller destroys it. */
plait_status pl_route(plait_context *context, int64_t batch_count, const int *destinations, const int64_t *counts,
                      size_t item_size, const void *send, pl_buffer *received, plait_plan **plan);

#endif
