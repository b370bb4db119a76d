/* Computing a key's values for a whole file. Each rank computes its own block of every group's rows. */
#ifndef PL_KEY_MATCH_H
#define PL_KEY_MATCH_H

#include "file/spool.h"
#include "key/index.h"
#include "key/table.h"

typedef struct pl_matching {
    plait_context *context;
    const pl_key_table *keys;
    const pl_key_group *master;
    PL_LIST(const pl_key_group *) groups; /* to be given the key. These and the master have their `tuple` set */
    pl_spool *spool;                      /* empty at the start */
    int64_t rows, rows_read;              /* of these groups, for progress reports */
} pl_matching;

/* Collective; agree first and last. Each appends to the spool, group after group, the events of this rank's rows. The
 * first gives every rank an index of the whole master; the second sorts, and needs no room for the master. */
plait_status pl_match_by_index(pl_matching *job);
plait_status pl_match_by_sorting(pl_matching *job);

/* Collective; agrees first and last. Appends this rank's part of a group's NAME.seq_cnt to the spool, from the bytes
 * `numbers` there. `ascends` is given whether the group's events never decrease. */
plait_status pl_count_matched_rows(const pl_matching *job, pl_range numbers, bool *ascends);

/* The dataset by whose chunks a sweep of the group's columns goes. */
static inline const pl_dataset *pl_matching_column(const pl_matching *job, const pl_key_group *group) {
    return job->keys->datasets[group->columns[0].id];
}

/* After this rank has read `rows` more of a group. */
void pl_matching_progress(pl_matching *job, int64_t rows);

#endif
