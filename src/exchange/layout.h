/* Where a rank's items lie in the caller's buffer, and copying them to and from their packed order: by destination,
 * and within a destination as the caller has them. */
#ifndef PL_EXCHANGE_LAYOUT_H
#define PL_EXCHANGE_LAYOUT_H

#include "core/memory.h"
#include "core/sizes.h"

/* The items that pass between this rank and one other. */
typedef struct pl_lane {
    int rank;
    bool scattered; /* in the buffer of the rank that gave them to the plan */
    int64_t count;
    int64_t packed; /* the position of the first in packed order; for a source, among the received items */
    int64_t start;  /* the position of the first in this rank's buffer */
} pl_lane;

typedef PL_LIST(pl_lane) pl_lanes;

/* Items that are neighbours in both orders. A run ends where the next starts in packed order. */
typedef struct pl_run {
    int64_t packed, start;
} pl_run;

/* Starts zeroed. Has either `positions` or `runs`, whichever copies faster. */
typedef struct pl_layout {
    int64_t item_count, kept_count; /* with and without the dropped items */
    pl_lanes targets;               /* by rank; none is empty */
    uint32_t *positions;            /* in the caller's buffer, for each packed position */
    pl_run *runs;                   /* with one more, to end the last */
    int64_t run_count;
} pl_layout;

/* Not collective. These check the caller's arrays, and record any failure in the context. */
void pl_layout_items(plait_context *context, int64_t count, const int *destinations, pl_layout *layout);
void pl_layout_batches(plait_context *context, int64_t count, const int *destinations, const int64_t *counts,
                       pl_layout *layout);

/* Recovers the destination of each item, or -1. */
void pl_layout_destinations(const pl_layout *layout, int *destinations);

/* Whether any item that is not dropped lies at one of these positions. */
bool pl_layout_keeps_any(const pl_layout *layout, pl_range positions);

void pl_layout_clear(pl_layout *layout);
void pl_lanes_sort(pl_lanes *lanes);

/* Copy a range of bytes of the packed order, which may cut through items, between `piece` and the caller's `items`. */
void pl_pack(const pl_layout *layout, int64_t item_size, pl_range bytes, const char *items, char *piece);
void pl_unpack(const pl_layout *layout, int64_t item_size, pl_range bytes, const char *piece, char *items);

#endif
