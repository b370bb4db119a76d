/* Dimensions: axes that several datasets share, and on which they must stay in step. A convention says which there are.
 * Each is known by the entry of its scale. */
#ifndef PL_CONCAT_PLAN_DIMENSIONS_H
#define PL_CONCAT_PLAN_DIMENSIONS_H

#include "concat/job.h"

static inline bool pl_is_dimension(const pl_job *job, const pl_job_entry *entry) {
    return pl_dimension_on(entry, 0) == entry - job->entries.items;
}

/* The entry of the dimension on an axis, or NULL. */
static inline pl_job_entry *pl_dimension_entry(const pl_job *job, const pl_job_entry *entry, int axis) {
    int64_t dimension = pl_dimension_on(entry, axis);
    return dimension == PL_NONE ? NULL : &job->entries.items[dimension];
}

/* The dimension that a dataset is joined along, or PL_NONE. */
int64_t pl_joined_dimension(const pl_job *job, const pl_job_entry *entry);

/* In one of this rank's inputs: that of the longest dataset on it, or -1 if it has none. */
int64_t pl_dimension_length(const pl_job *job, const pl_job_entry *dimension, int64_t input);

/* A bit for each axis on which an input's dataset may stop short of its dimension, and is then padded. */
uint32_t pl_padded_axes(const pl_job *job, const pl_job_entry *entry);

/* Collective, and agrees last. Sets the length of each such dimension that the inputs do not lie along, and
 * refuses one in which they differ. */
plait_status pl_settle_dimensions(pl_job *job);

/* Lengthens the dataset and its slabs to their dimensions. */
void pl_pad_to_dimensions(pl_job *job, pl_job_entry *entry);

#endif
