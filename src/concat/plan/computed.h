/* Values that no input stores as they are. */
#ifndef PL_CONCAT_PLAN_COMPUTED_H
#define PL_CONCAT_PLAN_COMPUTED_H

#include "concat/job.h"

/* Makes these the whole of a dataset, in place of the inputs' values and of any that an append finds. Every rank must
 * give the same, before slabs are placed; they must last as long as the job. `reason` is for people. */
void pl_set_values(pl_job *job, pl_job_entry *entry, const char *reason, const pl_type *type, int rank,
                   const int64_t *shape, const void *values);

/* The next four are for a dataset that has its spec, before slabs are placed. `input` is one of this rank's. */

/* Takes away what the input gives the dataset. */
void pl_remove_slabs(pl_job_entry *entry, int64_t input);
/* The slab comes after those that its input has. */
void pl_add_slab(pl_job *job, pl_job_entry *entry, pl_placement slab);
/* The input gives `length` more indexes along the joined axis, all of one value of the dataset's type; NULL for zeros.
 * Each of the ranks that share the input calls it. */
void pl_add_constant_slab(pl_job *job, pl_job_entry *entry, int64_t input, int64_t length, const void *value);
/* The same with these values, which are copied and of a flat type. Of the ranks that share the input, each adds its own
 * part, or one adds all. */
void pl_add_spooled_slab(pl_job *job, pl_job_entry *entry, int64_t input, int64_t length, const void *values);

/* Such a slab on the first axis, not yet added. On any thread. */
pl_placement pl_spool_slab(pl_job *job, const pl_job_entry *entry, int64_t input, int64_t rows, const void *values);

/* Adds a change after those that the placement has. Its table and member must last as long as the job. */
void pl_add_change(pl_job *job, pl_placement *placement, pl_change change);

#endif
