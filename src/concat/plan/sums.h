/* What the terms of a summed dataset stand for. */
#ifndef PL_CONCAT_PLAN_SUMS_H
#define PL_CONCAT_PLAN_SUMS_H

#include "concat/job.h"

/* Makes NaN of those of an input's numbers that it marks as missing. Refuses packed ones that do not add up. */
void pl_blank_missing_terms(pl_job *job, const pl_job_entry *entry, const pl_source *source, int64_t count,
                            long double *terms);

#endif
