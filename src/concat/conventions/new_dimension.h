/* Stacking datasets that have dimension scales. netCDF reads a variable only if each of its axes has a dimension, so
 * the new axis gets one. */
#ifndef PL_CONCAT_CONVENTIONS_NEW_DIMENSION_H
#define PL_CONCAT_CONVENTIONS_NEW_DIMENSION_H

#include "concat/job.h"

/* Whether the option `new_dimension` names this path. */
bool pl_is_new_dimension(const pl_job *job, const char *path);

/* For the scan, with the option `new_dimension` or if the rule that the options give is to stack: the rule of one
 * input's dataset. */
pl_rule pl_stacking_rule(pl_job *job, const pl_object *dataset, int64_t input, pl_rule given);

/* Turns an attribute of a dataset that was stacked into the one that its inputs had. False if they had none. */
bool pl_unstack_attribute(pl_job *job, pl_attribute *attribute);

/* After a pass of the scan. Adds to `job->auxiliary`, and returns whether the inputs must be scanned again. */
bool pl_find_auxiliary_variables(pl_job *job);

/* Makes or finds the new axis's dimension, and puts it first in the stacked datasets' lists. May add an entry. */
void pl_add_new_dimension(pl_job *job);

#endif
