/* The parts of sorting and sharing the inputs. */
#ifndef PL_CONCAT_INPUTS_INPUTS_H
#define PL_CONCAT_INPUTS_INPUTS_H

#include "concat/job.h"

/* Collective. Gives the inputs from `first` on, counted from there, in the order of `sort_by`. */
plait_status pl_order_inputs(pl_job *job, int64_t first, int64_t *order);
/* Keeps the job from replacing, changing or vouching for an existing output that an input reads from. */
void pl_guard_output(pl_job *job, const pl_identity *output);
/* Collective. Warns of an input that is given twice. */
plait_status pl_review_input_list(pl_job *job, const int64_t *inodes);
/* Warns of numbers in their names that run backwards, if their order counts. */
void pl_warn_of_input_order(pl_job *job);
/* Collective, after an agreement. If that was on a failure and some inputs cannot be opened, fails for all of those
 * instead, with the status of the first. */
plait_status pl_name_unreadable_inputs(pl_job *job);

#endif
