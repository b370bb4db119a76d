/* The inputs' placements, seen as the rows of the output's datasets. */
#ifndef PL_CONCAT_MOVE_SOURCE_H
#define PL_CONCAT_MOVE_SOURCE_H

#include "concat/move/gather.h"

/* Writes the values of a box of the output, which lies in this rank's rows. */
void pl_fill_box(pl_job *job, int worker, const pl_job_entry *entry, const pl_box *box, void *values);

/* Whether only the calling thread may read these rows of the output. */
bool pl_rows_are_pinned(const pl_job *job, const pl_job_entry *entry, pl_range rows);

/* Collective. Writes the datasets of fixed-size types through the table layer. */
plait_status pl_store_entries(pl_job *job);

/* Collective. Has rank 0 write the others through HDF5. */
plait_status pl_write_by_hdf5(pl_job *job);

#endif
