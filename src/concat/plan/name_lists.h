/* Datasets that list objects of one group by name, and so must follow them when they are numbered on. */
#ifndef PL_CONCAT_PLAN_NAME_LISTS_H
#define PL_CONCAT_PLAN_NAME_LISTS_H

#include "concat/job.h"

struct pl_verifier;

/* Set the first two fields, and free `entries.items`. */
typedef struct pl_name_lists {
    pl_job *job;
    const char *group;
    PL_LIST(pl_job_entry *) entries; /* of datasets that are empty, or lists of strings */
} pl_name_lists;

/* Collective, and agrees last. Each list gets the new names of what the inputs' lists name, in order. A name of nothing
 * in the output is dropped. */
plait_status pl_rename_in_lists(const pl_name_lists *lists, const char *reason);

/* Collective, and agrees last. Checks that each list of the output names the objects that the inputs' named. */
plait_status pl_verify_name_lists(const pl_name_lists *lists, struct pl_verifier *verify);

#endif
