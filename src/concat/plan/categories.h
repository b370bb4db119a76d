/* A column of codes and its labels: the output gets the union of the inputs' labels, and each input's codes are looked
 * up on the way. All ranks make these calls alike. */
#ifndef PL_CONCAT_PLAN_CATEGORIES_H
#define PL_CONCAT_PLAN_CATEGORIES_H

#include "concat/plan/labels.h"

/* Before the schema is decided: the dataset will get a union of labels, so the inputs may differ in it, or lack it. */
void pl_expect_labels(pl_job_entry *entry);
/* Makes the union the dataset's values. */
void pl_store_labels(pl_job *job, pl_job_entry *entry, const pl_labels *labels);

/* Once the dataset has its spec, and before slabs are placed. Its codes, or those in a member of its compound, become
 * the union's, and widen if they must. A negative one stays, and so do those of an input that has no list. */
void pl_recode(pl_job *job, pl_job_entry *codes, const char *member, const pl_labels *labels);

/* The next three put the union in another order, before it is used. An append then writes the old codes anew. */

/* By their bytes or values, unless the first list has them all. */
void pl_sort_labels(pl_job *job, pl_labels *labels);
/* Collective; agrees last. For labels whose order has a meaning: takes that of an input which has them all, and refuses
 * lists that give no such order, or contradict it. */
plait_status pl_rank_labels(pl_job *job, pl_labels *labels);
/* Collective. The same, but for such lists it changes nothing and returns false. */
bool pl_try_ranking(pl_job *job, pl_labels *labels);

#endif
