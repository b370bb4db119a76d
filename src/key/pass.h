/* A collective pass over one of a group's key datasets, which yields the ranges of rows that belong to one event.
 *
 *     pl_key_pass pass = pl_key_pass_start(keys, key, &group->numbers);
 *     while (pl_key_pass_next(&pass))
 *         use(pass.found);
 *     pl_key_pass_end(&pass, column);
 *
 * When the loop ends by itself the ranks have agreed. An event outside the master is a failure. */
#ifndef PL_KEY_PASS_H
#define PL_KEY_PASS_H

#include "key/table.h"

typedef struct pl_event_rows {
    int64_t event;
    pl_range rows;
} pl_event_rows;

typedef struct pl_key_pass {
    PL_LIST(pl_event_rows) found; /* this rank's, in the last step. An event may continue in another window */
    int64_t rows;                 /* that the dataset accounts for; for counts, in the steps so far */
    bool must_ascend;             /* may be set: a decreasing event is then a failure, as it always is in counts */

    const pl_key_file *file;
    const pl_key_dataset *dataset;
    bool reads_counts;
    int64_t events, *values;
    pl_sweep sweep;
} pl_key_pass;

/* The most rows or ranges that a rank should have in memory at once. */
int64_t pl_key_pass_height(const plait_context *context);

/* `dataset` is the numbers or the counts of one of the key's groups. */
pl_key_pass pl_key_pass_start(const pl_key_table *keys, const pl_key *key, const pl_key_dataset *dataset);

/* Collective; agrees first and last. */
bool pl_key_pass_next(pl_key_pass *pass);

/* Fails unless the dataset has accounted for the rows of `sibling`, which may be absent: a key that is too short would
 * lose rows without a sign. Returns the context's status. */
plait_status pl_key_pass_end(pl_key_pass *pass, const pl_key_dataset *sibling);

#endif
