/* A clock: how the numbers of one dataset in one file stand for instants. */
#ifndef PL_DATASET_CLOCK_H
#define PL_DATASET_CLOCK_H

#include "dataset/blocks.h"
#include "dataset/calendars.h"
#include "dataset/change.h"
#include "dataset/packing.h"

/* Farther from any epoch than a time can be. */
#define PL_FAR_FUTURE ((pl_instant)1 << 100)
/* What a missing value stands for. */
#define PL_NO_INSTANT (-2 * PL_FAR_FUTURE)

/* It holds no pointers. */
typedef struct pl_clock {
    pl_time_scale scale;
    pl_packing packing;
} pl_clock;

/* An integer is exact. A fraction stands for the whole second, millisecond or microsecond that rounds to it, if there
 * is one, and else for the nearest microsecond; or nanosecond, if its unit is at most a second. Without an epoch the
 * result only orders the numbers. */
pl_instant pl_instant_on(const pl_time_scale *scale, long double number);
long double pl_time_as_number(const pl_time_scale *scale, pl_instant instant);

/* Starts blocks that leave room for the next. */
void pl_start_time_blocks(plait_context *context, const pl_spec *spec, const pl_box *area, pl_blocks *out);
/* The instants of a box, in the arena; NULL on failure. Only for the calling thread. */
pl_instant *pl_read_instants(plait_context *context, pl_box_reader *reader, const pl_source *source,
                             const pl_clock *clock, const pl_box *box, pl_arena *arena);

/* The table of a change of the kind PL_RETIME. `to` is not scaled, and holds all the instants. */
typedef struct pl_retiming {
    pl_clock from, to;
} pl_retiming;

void pl_read_retimed(pl_box_reader *reader, int worker, const pl_source *source, const pl_change *change,
                     const pl_transform_values *values);

#endif
