/* Cutting a dataset among the ranks that share its input. */
#ifndef PL_CONCAT_PLAN_CUT_H
#define PL_CONCAT_PLAN_CUT_H

#include "concat/job.h"

/* Makes the placement this rank's slab of its source, along an axis. It lands where it is. */
void pl_cut_slab(const pl_job *job, pl_placement *placement, int axis);
/* The same on the first axis, for one of an input's datasets that lie end to end: the share is one of them all. */
void pl_cut_part(const pl_job *job, pl_placement *placement, int64_t part, int64_t parts);

/* The same after the scan, which has cut along the first axis, and located only those rows. */
void pl_cut_slab_anew(pl_job *job, const pl_job_entry *entry, pl_placement *placement, int axis);

/* The first axis that has a chunk for each rank, or else the one with the most. */
int pl_best_axis_to_cut(const pl_job *job, const pl_placement *placement);

#endif
