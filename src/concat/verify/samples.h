/* The scan's part in verifying values. */
#ifndef PL_CONCAT_VERIFY_SAMPLES_H
#define PL_CONCAT_VERIFY_SAMPLES_H

#include "concat/job.h"

/* Has HDF5 read a small dataset into memory, as far as there is room, while it has it open in any case. Tiny inputs are
 * then opened only once. */
void pl_read_if_small(pl_job *job, pl_h5_file *file, const pl_object *dataset, pl_source *source);

#endif
