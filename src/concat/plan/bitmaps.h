/* Joining bitmaps, as Arrow has them: a bit for each row of a column, from each byte's lowest. */
#ifndef PL_CONCAT_PLAN_BITMAPS_H
#define PL_CONCAT_PLAN_BITMAPS_H

#include "concat/job.h"

/* Collective; agrees first. Before slabs are placed. The bits of an input that has no bitmap are set. Every rank holds
 * the result, so one that is too large is refused. */
void pl_join_bitmap(pl_job *job, pl_job_entry *bitmap, const pl_job_entry *column, const char *reason);

#endif
