/* The axis that each dataset is joined along, where no dimension tells it. */
#ifndef PL_CONCAT_PLAN_AXES_H
#define PL_CONCAT_PLAN_AXES_H

#include "concat/job.h"

/* Applies the option `axis`. Comes before the conventions, which it wins over. */
void pl_take_given_axes(pl_job *job);
/* Comes after them. A dataset that is appended to, and can grow along only one axis, grows along that. */
void pl_take_growing_axes(pl_job *job);

/* Turns a dataset's slabs, which the scan has cut along the first axis, to its own. */
void pl_turn_slabs(pl_job *job, pl_job_entry *entry);

/* What ends the refusal of a dataset whose inputs differ in shape on other than `free_axes`. */
const char *pl_shape_advice(pl_job *job, const pl_job_entry *entry, uint32_t free_axes);

/* Warns of datasets whose only unlimited axis is not the one that they are joined along by default. */
void pl_warn_of_unlimited_axes(pl_job *job);

#endif
