/* The values that the output should hold: a placement's, read and transformed. `worker` numbers the thread, as in
 * pl_run_tasks. */
#ifndef PL_CONCAT_MOVE_VALUES_H
#define PL_CONCAT_MOVE_VALUES_H

#include "concat/job.h"

/* Those that a box of the placement's source gives, as `type`. `arena` may be NULL for a flat type. Unless the type
 * holds references, this runs on any thread that may read the source. */
void pl_read_placed(pl_job *job, int worker, const pl_job_entry *entry, const pl_placement *placement,
                    const pl_box *box, const pl_type *type, pl_arena *arena, void *values);

/* Those of a box of the output, which this rank supplies, and whether only the calling thread may read them. */
void pl_fill_box(pl_job *job, int worker, const pl_job_entry *entry, const pl_box *box, pl_arena *arena, void *values);
bool pl_box_is_pinned(const pl_job *job, const pl_job_entry *entry, const pl_box *box);

/* The type in which two inputs are compared, and a box of one of them in that type: as stored, unless their packings
 * differ. Only for the calling thread. */
const pl_type *pl_compared_type(const pl_job_entry *entry, const pl_type *type);
void pl_read_compared(pl_job *job, const pl_job_entry *entry, const pl_source *source, const pl_box *box,
                      const pl_type *type, pl_arena *arena, void *values);
/* Whole rows of a dataset that is joined by rows, as a flat type. Only for the calling thread. */
void pl_fill_rows(pl_job *job, const pl_job_entry *entry, pl_range rows, const pl_type *type, void *values);

/* A value in which two inputs differ. */
typedef struct pl_difference {
    pl_box box; /* of the output */
    int64_t index;
    char own[PL_TYPE_TEXT_SIZE], other[PL_TYPE_TEXT_SIZE];
} pl_difference;

/* Compares what `own` supplies of a box of the output with what `other` would. False if they agree, or on
 * failure. Only for the calling thread. */
bool pl_find_difference(pl_job *job, const pl_job_entry *entry, const pl_box *box, const pl_placement *own,
                        pl_placement *other, pl_difference *out);

/* Moves any region references in an attribute to their places in the output. */
void pl_shift_attribute_regions(pl_job *job, const pl_job_entry *entry, pl_merged_attribute *merged);

/* Visits, input by input as HDF5 reads best, the placements of the entries that `wanted` accepts, or of all if it is
 * NULL, until the context holds a failure. */
typedef void pl_placement_visit(pl_job *job, void *state, const pl_job_entry *entry, const pl_placement *placement);
void pl_each_placement_by_input(pl_job *job, bool (*wanted)(const pl_job_entry *entry), pl_placement_visit *visit,
                                void *state);

#endif
