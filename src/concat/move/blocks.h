/* Stepping through some rows of a placement in boxes of a moderate size that suit its chunks. */
#ifndef PL_CONCAT_MOVE_BLOCKS_H
#define PL_CONCAT_MOVE_BLOCKS_H

#include "concat/move/gather.h"

/* A stored chunk of a dataset whose rows are the placement's, moved down by `offset`. */
typedef struct pl_written_chunk {
    const pl_spec *spec;
    int64_t index, offset;
} pl_written_chunk;

typedef struct pl_blocks {
    pl_spec grid;
    pl_range rows; /* that are left */
    int64_t tile, height;
    bool skips_holes;
    PL_LIST(pl_written_chunk) written; /* then all that is stepped through */
    int64_t next_written;
    pl_box rest; /* of the current one */
    pl_box box;
    pl_arena arena; /* for the caller's use, and cleared at each step; what it held steers the next box's size */
} pl_blocks;

void pl_blocks_start(pl_job *job, const pl_placement *placement, const pl_type *type, pl_range rows, pl_blocks *out);

/* Call before the first step. If the placement is mostly holes, leaves out those that are holes of equal value in its
 * counterpart too, whose rows start at `offset`. That is the entry's dataset in `other`; or, if `other` is NULL, one of
 * the entry's spec that is still unwritten. Boxes may then repeat values and come in any order. */
void pl_blocks_skip_holes(pl_job *job, const pl_job_entry *entry, const pl_placement *placement, pl_h5_file *other,
                          int64_t offset, pl_blocks *blocks);

/* False at the end or after a failure. Call it until then, as it frees what the steps hold. */
bool pl_blocks_next(pl_job *job, pl_blocks *blocks);

#endif
