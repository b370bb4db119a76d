/* Partition keys in a join. NAME.seq holds, for each row of a group, the output row of the master group that has the
 * same values in the key's columns, in the same input. NAME.seq_cnt counts the rows for each such number. */
#ifndef PL_CONCAT_PLAN_KEYS_H
#define PL_CONCAT_PLAN_KEYS_H

#include "concat/job.h"
#include "key/tuples.h"

/* Entries by number, or PL_NONE. */
typedef struct pl_keyed_group {
    int64_t group, numbers, counts;
    int64_t columns[PL_MOST_KEY_VALUES];
    int64_t measure; /* the last column; without it, any joined dataset of the group */
    bool has_columns;
} pl_keyed_group;

typedef struct pl_key {
    const char *names[PL_MOST_KEY_VALUES]; /* of its columns; the last one names the key */
    int name_count;
    int64_t master; /* the group's entry */
    bool given;     /* by the options, so that what the inputs hold is not used */
    PL_LIST(pl_keyed_group) groups;
} pl_key;

/* Gives the key's datasets a placement for each of this rank's inputs that needs one computed. */
void pl_compute_key(pl_job *job, const pl_key *key);

#endif
