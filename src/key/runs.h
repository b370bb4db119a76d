/* A collective pass over one of a group's key datasets, which yields the runs of rows that belong to one event.
 *
 *     pl_runs runs = pl_runs_start(file, key, group, by_counts);
 *     while (pl_runs_next(&runs))
 *         use(runs.found);
 *     pl_runs_end(&runs);
 *
 * When the loop ends by itself the ranks have agreed. An event outside the master is a failure. */
#ifndef PL_KEY_RUNS_H
#define PL_KEY_RUNS_H

#include "key/survey.h"

typedef struct pl_run {
    int64_t event;
    pl_range rows;
} pl_run;

typedef struct pl_runs {
    PL_LIST(pl_run) found; /* this rank's, in the last step. A run of NAME.seq may continue in another window */
    int64_t rows;          /* that the dataset accounts for; for counts, in the steps so far */
    bool must_ascend;      /* may be set: a decreasing event is then a failure, as it always is in counts */

    const pl_key_file *file;
    const pl_dataset *dataset;
    bool by_counts;
    int64_t events, *values;
    pl_sweep sweep;
} pl_runs;

/* The most rows or runs that a rank should hold at once. */
int64_t pl_runs_at_once(const plait_context *context);

pl_runs pl_runs_start(const pl_key_file *file, const pl_file_key *key, const pl_key_group *group, bool by_counts);

/* Collective; agrees first and last. */
bool pl_runs_next(pl_runs *runs);

/* Returns the context's status. */
plait_status pl_runs_end(pl_runs *runs);

#endif
