/* Choosing a unit and stored types that hold a set of instants. */
#ifndef PL_CONCAT_TIMES_STORAGE_H
#define PL_CONCAT_TIMES_STORAGE_H

#include "dataset/clock.h"

/* Enough of some instants to tell what holds them, as spans from an epoch. Starts zeroed. */
typedef struct pl_time_spread {
    pl_instant earliest, latest;
    pl_instant step; /* the greatest that divides all spans; 0 if they are all 0 */
    bool has_values;
} pl_time_spread;

void pl_spread_add(pl_time_spread *spread, pl_instant span);
void pl_spread_merge(pl_time_spread *spread, const pl_time_spread *other);

/* A dataset of times. */
typedef struct pl_time_storage {
    pl_time_spread spread;
    const pl_type *type; /* the one that it would like, and then the one that it gets */
} pl_time_storage;

/* One unit for all, at most as long as `longest`; 0 if none holds them. Integers stay integers, and a type is widened
 * before the unit is made finer. */
int64_t pl_choose_time_unit(int64_t longest, int64_t count, pl_time_storage *datasets);

#endif
