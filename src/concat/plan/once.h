/* What the refusals of a dataset that is kept once share. */
#ifndef PL_CONCAT_PLAN_ONCE_H
#define PL_CONCAT_PLAN_ONCE_H

#include "concat/job.h"

/* Ends a message with what would join the dataset instead. */
const char *pl_once_advice(pl_job *job, const pl_job_entry *entry);

#endif
