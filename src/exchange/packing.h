/* Where a rank's items lie in the caller's buffer, and copying them to and from their packed order: by destination,
 * and within a destination as the caller has them. */
#ifndef PL_EXCHANGE_PACKING_H
#define PL_EXCHANGE_PACKING_H

#include "core/memory.h"

/* A rank that this one sends items to, or receives them from. */
typedef struct pl_neighbour {
    int rank;
    bool scattered; /* in the buffer of the rank that gave them to the plan */
    int64_t count;
    int64_t packed; /* the position of the first in packed order; for a source, among the received items */
    int64_t start;  /* the position of the first in this rank's buffer */
} pl_neighbour;

typedef PL_LIST(pl_neighbour) pl_neighbours;

/* Items that are consecutive in both orders. A run ends where the next starts in packed order. */
typedef struct pl_packed_run {
    int64_t packed, start;
} pl_packed_run;

/* Starts zeroed. Has either `positions` or `runs`, whichever copies faster. */
typedef struct pl_packing {
    int64_t item_count, kept_count; /* with and without the dropped items */
    pl_neighbours targets;          /* by rank; none is empty */
    uint32_t *positions;            /* in the caller's buffer, for each packed position */
    pl_packed_run *runs;            /* with one more, to end the last */
    int64_t run_count;
} pl_packing;

/* Not collective. These check the caller's arrays, and record any failure in the context. */
void pl_packing_of_items(plait_context *context, int64_t count, const int *destinations, pl_packing *packing);
void pl_packing_of_batches(plait_context *context, int64_t count, const int *destinations, const int64_t *counts,
                           pl_packing *packing);

/* Replaces `runs` by `positions`, if the runs are only a few items long. */
void pl_packing_list_short_runs(plait_context *context, pl_packing *packing);

/* Recovers the destination of each item, or -1. */
void pl_packing_destinations(const pl_packing *packing, int *destinations);

/* Whether any item that is not dropped lies at one of these positions. */
bool pl_packing_keeps_any(const pl_packing *packing, pl_range positions);

void pl_packing_clear(pl_packing *packing);
void pl_neighbours_sort(pl_neighbours *neighbours);

/* Copy a range of bytes of the packed order, which may cut through items, between `message` and the caller's `items`.
 */
void pl_pack(const pl_packing *packing, int64_t item_size, pl_range bytes, const char *items, char *message);
void pl_unpack(const pl_packing *packing, int64_t item_size, pl_range bytes, const char *message, char *items);

#endif
