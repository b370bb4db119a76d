/* A few numbers of every input, on every rank, to tell how the inputs follow one another. */
#ifndef PL_CONCAT_PLAN_INPUT_NUMBERS_H
#define PL_CONCAT_PLAN_INPUT_NUMBERS_H

#include "concat/job.h"

/* Sets some of an input's numbers, which start as zeros. */
typedef void pl_number_reader(pl_job *job, const void *state, int64_t input, double *numbers);

/* Collective; agrees first. `width` numbers for each input, to be freed; NULL on all ranks if any has failed. */
double *pl_collect_input_numbers(pl_job *job, int width, pl_number_reader *read, const void *state);

/* A value of a column of numbers, as the slab's input stores it. */
double pl_stored_number(pl_job *job, const pl_placement *slab, int64_t row);

/* Collective; agrees first. Whether one or two columns, which ascend in each input, still do once they are joined.
 * The second decides where the first is equal, and may be NULL. False if their values change on the way. */
bool pl_stays_ascending(pl_job *job, const pl_job_entry *first, const pl_job_entry *second);

#endif
