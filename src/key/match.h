/* Computing a key's values for a whole file. Each rank computes its own block of every group's rows. */
#ifndef PL_KEY_MATCH_H
#define PL_KEY_MATCH_H

#include "file/spool.h"
#include "key/survey.h"

typedef struct pl_matching {
    pl_key_file *file;
    const pl_file_key *key;
    PL_LIST(pl_key_group *) groups; /* to be given the key; their specs are set, and the master's */
    pl_spool *spool;                /* empty at the start */
    int64_t rows, rows_read;        /* of these groups, for progress reports */
} pl_matching;

/* Collective; agree first and last. Each appends to the spool, group after group, the events of this rank's rows. The
 * first gives every rank a hash table of the whole master; the second sorts, and needs no room for the master. */
plait_status pl_match_by_table(pl_matching *job);
plait_status pl_match_by_sorting(pl_matching *job);

bool pl_master_fits_in_memory(const pl_matching *job);

/* Collective; agrees first and last. Appends this rank's part of a group's NAME.seq_cnt to the spool, from the bytes
 * `numbers` there. `ordered` is given whether the group's events never decrease. */
plait_status pl_count_events(pl_matching *job, const pl_key_group *group, pl_range numbers, bool *ordered);

/* For the two ways of matching. */

static inline int64_t pl_group_rows(const pl_key_group *group) {
    return group->columns[0]->rows;
}

void pl_refuse_repeat(const pl_matching *job, const int64_t *tuple, int64_t first_row, int64_t second_row);
void pl_refuse_absent(const pl_matching *job, const pl_key_group *group, const int64_t *tuple, int64_t row);

/* After this rank has read `rows` more of a group. */
void pl_matching_progress(pl_matching *job, int64_t rows);

#endif
