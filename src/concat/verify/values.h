/* Comparing the output's values with the inputs'. values.c schedules the other parts. */
#ifndef PL_CONCAT_VERIFY_VALUES_H
#define PL_CONCAT_VERIFY_VALUES_H

#include "concat/verify/verify.h"

/* A box of an output dataset, and the placements that supply it. */
typedef struct pl_comparison {
    const pl_job_entry *entry;
    const pl_placement *first, *last;
    pl_source output;
    pl_box box;
    bool is_pinned, has_passed;
} pl_comparison;

/* comparison.c. False at the first difference, which is recorded, and on failure. `worker` is as in pl_run_tasks. */
bool pl_compare(const pl_verifier *verify, int worker, const pl_comparison *comparison);

/* samples.c. Has HDF5 locate some rows of a source, if it has not been read yet, and fails unless plait then reads some
 * of them as H5Dread does. `file` is the source's input. Only for the calling thread. */
void pl_locate_and_sample(pl_job *job, pl_box_reader *reader, pl_h5_file *file, pl_source *source, pl_range rows,
                          pl_spool *chunk_lists);

#endif
