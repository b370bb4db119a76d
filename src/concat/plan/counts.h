/* Attributes that count something in the output. */
#ifndef PL_CONCAT_PLAN_COUNTS_H
#define PL_CONCAT_PLAN_COUNTS_H

#include "concat/job.h"

/* False unless the attribute is one whole number. It may be NULL. */
bool pl_read_count(pl_job *job, const pl_attribute *attribute, int64_t *out);
bool pl_entry_count(pl_job *job, const pl_job_entry *entry, const char *name, int64_t *out);

/* Gives such an attribute a new value, in its own type if that holds it. Does nothing if the inputs have none, or if an
 * option says what becomes of it. */
void pl_mend_count(pl_job *job, pl_job_entry *entry, const char *name, int64_t count);

#endif
