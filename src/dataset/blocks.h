/* Stepping through some rows of a dataset in blocks: boxes of a moderate size that suit its chunks.
 *
 *     pl_blocks_start(context, spec, type, rows, &blocks);
 *     while (pl_blocks_next(&blocks))
 *         use(&blocks.box); */
#ifndef PL_DATASET_BLOCKS_H
#define PL_DATASET_BLOCKS_H

#include "dataset/open_files.h"
#include "dataset/source.h"

/* A stored chunk of a dataset that has the same rows `offset` further down. */
typedef struct pl_written_chunk {
    const pl_spec *spec;
    int64_t index, offset;
} pl_written_chunk;

typedef struct pl_blocks {
    pl_box box;
    pl_arena arena; /* for the caller's use, and cleared at each step; its last size steers the next box's */

    plait_context *context;
    pl_spec grid;  /* its chunks are the blocks, at their tallest */
    pl_range rows; /* that are left */
    int64_t height;
    int64_t across; /* the next block's place among those that lie side by side */

    bool skips_holes; /* then the steps go through the written chunks instead */
    PL_LIST(pl_written_chunk) written;
    int64_t next_written;
    pl_box rest; /* of the current written chunk */
} pl_blocks;

/* `type` is what the values will be read as. */
void pl_blocks_start(plait_context *context, const pl_spec *spec, const pl_type *type, pl_range rows, pl_blocks *out);

/* Where a source's rows are to be compared or written: from row `offset` on, of the dataset with the same path in
 * `file`; or, if that is NULL, of an unwritten dataset with this `spec`. */
typedef struct pl_counterpart {
    pl_h5_file *file;
    const pl_spec *spec;
    int64_t offset;
} pl_counterpart;

/* Call before the first step. If the source is mostly holes, leaves out those that are holes of equal value in its
 * counterpart too. Boxes may then repeat values and come in any order. */
void pl_blocks_skip_holes(pl_blocks *blocks, pl_open_files *files, const pl_source *source, pl_counterpart other);

/* False at the end or after a failure. Call it until then, as it frees what the steps hold. */
bool pl_blocks_next(pl_blocks *blocks);

#endif
