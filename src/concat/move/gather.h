/* Reading boxes of values out of the inputs. `worker` numbers the thread, as in pl_run_tasks. */
#ifndef PL_CONCAT_MOVE_GATHER_H
#define PL_CONCAT_MOVE_GATHER_H

#include "concat/job.h"

typedef struct pl_gather_worker {
    pl_codec *codec;
    pl_buffer chunks, stored, unconverted;
    pl_buffer decoded; /* the last chunk that was needed only in part */
    int64_t decoded_file, decoded_address;
} pl_gather_worker;

enum {
    PL_OPEN_FILES = 8
};

typedef struct pl_gatherer {
    pl_gather_worker *workers;
    struct {
        int64_t input;
        pl_h5_file *file;
    } open[PL_OPEN_FILES]; /* the most recently used first */
} pl_gatherer;

plait_status pl_gatherer_create(pl_job *job);
void pl_gatherer_destroy(pl_job *job);

/* An input, open in HDF5 at least until the next but one call. NULL on failure. Only for the calling thread. */
pl_h5_file *pl_open_input(pl_job *job, int64_t input);

/* Describes an entry's dataset in any input as a placement that HDF5 reads. Only for the calling thread. */
plait_status pl_find_placement(pl_job *job, const pl_job_entry *entry, int64_t input, pl_placement *out);

/* Whether only the calling thread may read the placement. */
bool pl_placement_is_pinned(const pl_job *job, const pl_placement *placement);

/* Reads a box, in the input's coordinates, as values of `type`, unshifted. `arena` may be NULL for flat types. */
void pl_read_placement(pl_job *job, int worker, const pl_job_entry *entry, const pl_placement *placement,
                       const pl_box *box, const pl_type *type, pl_arena *arena, void *values);

/* The same, as the values that the output should hold. */
void pl_fetch_placement(pl_job *job, int worker, const pl_job_entry *entry, const pl_placement *placement,
                        const pl_box *box, pl_arena *arena, void *values);

/* Gives `output` the fill value and fill time of `input`, or none if that is NULL. */
void pl_take_fill(pl_job *job, pl_spec *output, const pl_spec *input);
/* Whether the input's holes are sure to read alike, as values of `type`, if they stay holes in the output. */
bool pl_same_fill(pl_job *job, const pl_spec *input, const pl_spec *output, const pl_type *type);

bool pl_holds_regions(const pl_type *type);
/* Moves any region references among an input's values to their rows in the output. Only for the calling thread. */
void pl_shift_regions(pl_job *job, const pl_job_entry *entry, int64_t input, pl_arena *arena, const pl_type *type,
                      int64_t count, void *values);
void pl_shift_attribute_regions(pl_job *job, const pl_job_entry *entry, pl_merged_attribute *merged);

/* Reads a box of a flat type as it is stored, without HDF5. */
void pl_read_stored(pl_job *job, int worker, const pl_job_entry *entry, const pl_placement *placement,
                    const pl_box *box, void *values);

/* Whether a chunk under plait's own filters decodes to its full size. Only while no worker runs. */
bool pl_chunk_is_whole(pl_job *job, const pl_placement *placement, const pl_chunk *chunk);

/* The placement's first listed chunk whose index is `index` or more: returns its position in the list, which is the
 * list's length if there is none. */
int64_t pl_seek_chunk(const pl_job *job, const pl_placement *placement, int64_t index, pl_chunk *out);

/* Whether any stored chunk touches the box. */
bool pl_has_chunks_in(const pl_job *job, const pl_placement *placement, const pl_box *box);

/* Visits, input by input as HDF5 reads best, the placements of the entries that `wanted` accepts, until the context
 * holds a failure. */
void pl_each_placement_by_input(pl_job *job, bool (*wanted)(const pl_job_entry *entry),
                                void (*visit)(pl_job *job, void *state, const pl_job_entry *entry,
                                              const pl_placement *placement),
                                void *state);

/* The row, in the box's coordinates, that holds its value number `index`. */
int64_t pl_row_of_value(const pl_box *box, int64_t index);

#endif
