/* The inputs' placements, seen as the rows of the output's datasets. */
#ifndef PL_CONCAT_MOVE_SOURCE_H
#define PL_CONCAT_MOVE_SOURCE_H

#include "concat/move/values.h"

/* Collective. Writes the datasets of fixed-size types through the table layer. */
plait_status pl_store_entries(pl_job *job);

/* Collective. Has rank 0 write the others through HDF5. */
plait_status pl_write_by_hdf5(pl_job *job);

#endif
