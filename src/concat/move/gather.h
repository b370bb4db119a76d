/* Reading boxes of values out of the inputs. `worker` numbers the thread, as in pl_run_tasks. */
#ifndef PL_CONCAT_MOVE_GATHER_H
#define PL_CONCAT_MOVE_GATHER_H

#include "concat/job.h"
#include "dataset/blocks.h"
#include "dataset/fill.h"

/* Describes an entry's dataset in any input as a placement that HDF5 reads. Only for the calling thread. */
plait_status pl_find_placement(pl_job *job, const pl_job_entry *entry, int64_t input, pl_placement *out);

/* Reads a box, in the input's coordinates, as values of `type`, unshifted. `arena` may be NULL for flat types. */
void pl_read_placement(pl_job *job, int worker, const pl_placement *placement, const pl_box *box, const pl_type *type,
                       pl_arena *arena, void *values);

/* The same, as the values that the output should hold. */
void pl_fetch_placement(pl_job *job, int worker, const pl_job_entry *entry, const pl_placement *placement,
                        const pl_box *box, pl_arena *arena, void *values);

/* Whether its holes are the source's, in the same coordinates and with the same value. */
static inline bool pl_holes_stay(const pl_job_entry *entry, const pl_placement *placement) {
    return !placement->stacked && !pl_placement_is_shifted(entry, placement);
}

bool pl_holds_regions(const pl_type *type);
/* Moves any region references among an input's values to their rows in the output. Only for the calling thread. */
void pl_shift_regions(pl_job *job, const pl_job_entry *entry, int64_t input, pl_arena *arena, const pl_type *type,
                      int64_t count, void *values);
void pl_shift_attribute_regions(pl_job *job, const pl_job_entry *entry, pl_merged_attribute *merged);

/* Visits, input by input as HDF5 reads best, the placements of the entries that `wanted` accepts, until the context
 * holds a failure. */
void pl_each_placement_by_input(pl_job *job, bool (*wanted)(const pl_job_entry *entry),
                                void (*visit)(pl_job *job, void *state, const pl_job_entry *entry,
                                              const pl_placement *placement),
                                void *state);

/* The row, in the box's coordinates, that holds its value number `index`. */
int64_t pl_row_of_value(const pl_box *box, int64_t index);

#endif
