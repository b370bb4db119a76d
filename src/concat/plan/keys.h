/* Partition keys in a join. Rows are matched within each input, and NAME.seq holds the master's row in the output. */
#ifndef PL_CONCAT_PLAN_KEYS_H
#define PL_CONCAT_PLAN_KEYS_H

#include "concat/job.h"
#include "key/groups.h"

/* The entry of a dataset that was found among the job's entries, or NULL if it is absent. */
static inline pl_job_entry *pl_key_entry(const pl_job *job, const pl_key_dataset *dataset) {
    return dataset->path ? &job->entries.items[dataset->id] : NULL;
}

static inline bool pl_can_be_key_column(const pl_job_entry *entry) {
    return entry->kind == PL_DATASET && (entry->rule.action == PL_JOIN || entry->rule.action == PL_IDS) &&
           entry->axis == 0;
}

/* Gives the key's datasets a placement for each of this rank's inputs that needs one computed. With `rebuilds` all of
 * them do, whatever keys they hold. Returns the entry of a NAME.seq_cnt that was made from rows out of order, or
 * PL_NONE. */
int64_t pl_compute_key(pl_job *job, const pl_key *key, bool rebuilds);

#endif
