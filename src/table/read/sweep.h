/* A collective pass over all rows of some datasets, in windows of bounded size.
 *
 *     for (pl_sweep sweep = pl_sweep_blocks(table, dataset, most); pl_sweep_next(&sweep, 1, &request);)
 *         use(sweep.window);
 *
 * When the loop ends by itself the ranks have agreed, so the context's status is the same on all. */
#ifndef PL_TABLE_READ_SWEEP_H
#define PL_TABLE_READ_SWEEP_H

#include "table/reader.h"

typedef struct pl_sweep {
    plait_table *table;
    pl_range window; /* this rank's rows of the last step; may be empty */
    int64_t lead;    /* rows before a window that are read with it, if it is not empty and they exist; may be set */
    pl_range ahead;
    int64_t height, gap;
} pl_sweep;

/* Each rank goes through its own block of the rows of `like`, at most `most` at a time. */
pl_sweep pl_sweep_blocks(plait_table *table, const pl_dataset *like, int64_t most);

/* At each step the ranks' windows follow one another, so rows come in order of step, then of rank. */
pl_sweep pl_sweep_stripes(plait_table *table, const pl_dataset *like, int64_t most);

/* Every rank goes through all the rows. */
pl_sweep pl_sweep_whole(plait_table *table, const pl_dataset *like, int64_t most);

/* Collective; agrees first and last. Reads the next window; false once no rank has one, or on a failure. */
bool pl_sweep_next(pl_sweep *sweep, int64_t count, const pl_request *requests);

#endif
