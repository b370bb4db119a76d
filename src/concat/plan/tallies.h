/* A small table in which each row counts something that it names, and which has the same rows in every input. */
#ifndef PL_CONCAT_PLAN_TALLIES_H
#define PL_CONCAT_PLAN_TALLIES_H

#include "concat/job.h"

/* Collective; agrees first. Once the table has its spec: the output gets its rows once, with the member `counts` and
 * any further ones up to a NULL added up. Refuses inputs that differ in the member `names`. */
void pl_add_up_tallies(pl_job *job, pl_job_entry *table, const char *names, const char *const *counts);

#endif
