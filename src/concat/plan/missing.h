/* Filling the rows of a dataset that some inputs lack. These are for datasets that have their specs, before slabs are
 * placed, and none is collective. */
#ifndef PL_CONCAT_PLAN_MISSING_H
#define PL_CONCAT_PLAN_MISSING_H

#include "concat/job.h"

/* The value that stands for a missing one, of the dataset's type, which it may make signed; NULL for zeros. Tells the
 * user of one that could pass for data, and refuses a type that has none. Every rank must call it. */
const void *pl_choose_missing_value(pl_job *job, pl_job_entry *entry);
/* The same in two steps, so that many datasets share one note. */
const void *pl_find_missing_value(pl_job *job, pl_job_entry *entry, pl_names *doubtful);
void pl_note_missing_values(pl_job *job, pl_names *doubtful);

/* Each of this rank's inputs that gives `entry` no rows adds as many as it gives `like`, all of this value. It is of
 * the dataset's type, or NULL for what pl_choose_missing_value gives. */
void pl_fill_like(pl_job *job, pl_job_entry *entry, const pl_job_entry *like, const void *value);

#endif
