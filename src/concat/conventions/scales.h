/* HDF5's dimension scales, as the job's entries show them, and the parts of their convention. */
#ifndef PL_CONCAT_CONVENTIONS_SCALES_H
#define PL_CONCAT_CONVENTIONS_SCALES_H

#include "concat/job.h"

#define PL_DIMENSION_LIST "DIMENSION_LIST"
#define PL_REFERENCE_LIST "REFERENCE_LIST"

bool pl_is_scale(const pl_job_entry *entry);
/* The same for one input's dataset. */
bool pl_has_scale_class(const pl_object *dataset);
/* Whether the option `dimension` names this scale. */
bool pl_is_named_dimension(const pl_job *job, const pl_job_entry *scale);

bool pl_is_dimension_list(const pl_attribute *attribute);
/* For each axis, a sequence of the paths of its scales; NULL if the dataset has none. */
pl_attribute *pl_dimension_list(const pl_job_entry *entry);
pl_sequence pl_scales_of_axis(const pl_attribute *list, int64_t axis);

static inline const char *pl_scale_path(pl_sequence scales, size_t at) {
    return ((const char *const *)scales.items)[at];
}

/* joined_dimensions.c: picks the dimensions to join along, and so each dataset's axis, or that it is kept once. */
void pl_choose_joined_dimensions(pl_job *job);

/* reference_lists.c */

/* An empty one, for a new scale. */
pl_attribute pl_new_reference_list(void);
/* Whether the scale lists, as one of the datasets that have it on their first axis, one that is stacked. */
bool pl_lists_stacked_dataset(pl_job *job, const pl_job_entry *scale);
/* Refuses a dataset whose scale is left out. */
void pl_require_scales(pl_job *job);
/* Each scale lists the axes that use it, which are now those of all inputs but what was left out. */
void pl_rebuild_reference_lists(pl_job *job);
/* For verify: their order means nothing. */
bool pl_lists_same_users(pl_job *job, const pl_attribute *found, const pl_attribute *expected);

#endif
