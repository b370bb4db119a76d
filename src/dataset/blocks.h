/* Stepping through a box of a dataset in blocks: boxes of a moderate size that suit its chunks.
 *
 *     pl_blocks_start(context, spec, type, &area, &blocks);
 *     while (pl_blocks_next(&blocks))
 *         use(&blocks.box); */
#ifndef PL_DATASET_BLOCKS_H
#define PL_DATASET_BLOCKS_H

#include "dataset/open_files.h"
#include "dataset/source.h"

/* Where a source's values are to be compared or written: in the dataset at `path` in `file`; or, if that is
 * NULL, in an unwritten dataset with this `spec`. */
typedef struct pl_counterpart {
    pl_h5_file *file;
    const char *path;
    const pl_spec *spec;
    int64_t origin[PL_MAX_RANK]; /* where the source's lies in it, which may have a new first axis */
} pl_counterpart;

/* A stored chunk of the source, or of its counterpart. */
typedef struct pl_written_chunk {
    const pl_spec *spec;
    int64_t index;
    bool is_in_counterpart;
} pl_written_chunk;

typedef struct pl_blocks {
    pl_box box;
    pl_arena arena; /* for the caller's use, and cleared at each step; its last size steers the next box's */

    plait_context *context;
    pl_spec grid; /* its chunks are the blocks, at their tallest */
    pl_box area;
    pl_range rows; /* of the area, that are left */
    int64_t height;
    pl_box across;              /* the blocks that lie side by side, counted in blocks */
    int64_t point[PL_MAX_RANK]; /* the next of them */
    bool starts_band;           /* it is the first */

    bool skips_holes; /* then the steps go through the written chunks instead */
    pl_counterpart other;
    PL_LIST(pl_written_chunk) written;
    int64_t next_written;
    pl_box rest; /* of the current written chunk */
} pl_blocks;

/* `type` is what the values will be read as. `area` may reach past the dataset's edges. */
void pl_blocks_start(plait_context *context, const pl_spec *spec, const pl_type *type, const pl_box *area,
                     pl_blocks *out);
/* The same for all of a source. */
void pl_blocks_start_whole(plait_context *context, const pl_source *source, const pl_type *type, pl_blocks *out);

/* Call before the first step. If the source is mostly holes, leaves out those that are holes of equal value in its
 * counterpart too. Boxes may then repeat values and come in any order. */
void pl_blocks_skip_holes(pl_blocks *blocks, pl_open_files *files, const pl_source *source,
                          const pl_counterpart *other);

/* Likewise, for steps that different threads take: no two then share a filtered chunk, and their height is fixed. */
void pl_blocks_keep_chunks_whole(pl_blocks *blocks, const pl_spec *spec);

/* False at the end or after a failure, and then it has freed what the steps hold. */
bool pl_blocks_next(pl_blocks *blocks);
/* Frees that before the end. */
void pl_blocks_stop(pl_blocks *blocks);

#endif
