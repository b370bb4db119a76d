/* A placement: a box of a source, where that box lands in an output dataset, and a transform of its values.
 *
 * A job may have millions, so most store no box. Such a slab is a range along one axis, and spans the output's other
 * axes. A tile is any box. Code that moves or compares values maps its boxes here, and need not know which it has.
 * Either may reach past its source's edges, and reads as the source's fill value there. */
#ifndef PL_DATASET_PLACEMENT_H
#define PL_DATASET_PLACEMENT_H

#include "core/box_tree.h"
#include "dataset/blocks.h"
#include "dataset/change.h"

typedef struct pl_placement {
    pl_source source;
    pl_change *changes; /* or NULL */
    pl_transform transform;

    /* Of a slab. */
    pl_range taken; /* of the source, along `axis` */
    int64_t at;     /* where the first of that lands, once it is placed */
    int axis;
    bool has_new_axis; /* which is the output's first, and on which the whole source is index 0 */

    bool keeps_holes; /* they read as the output's fill value */
    bool copies;      /* its stored chunks fit the output */

    int64_t *tile; /* NULL for a slab. Its packed box in the output, and then where its source's origin lands */
} pl_placement;

/* Those of one output dataset, which do not overlap. It is a PL_LIST: of slabs in the order of their places, or of
 * tiles. */
typedef struct pl_placements {
    pl_placement *items;
    int64_t count, capacity;
    const pl_box_tree *tree; /* of the tiles, from pl_index_tiles */
} pl_placements;

/* The source's spec and its lengths, with the output's axes. The spec is the source's own, or is made in `room`. */
const pl_spec *pl_placement_spec(const pl_placement *placement, pl_spec *room);
int64_t pl_placement_length(const pl_placement *placement, int axis);

/* The same along a slab's own axis. */
static inline int64_t pl_slab_length(const pl_placement *slab) {
    return pl_placement_length(slab, slab->axis);
}

/* Whether unwritten values need not be read. */
static inline bool pl_placement_keeps_holes(const pl_placement *placement) {
    return !placement->changes && pl_transform_keeps_holes(&placement->transform);
}

/* Makes it a tile with this box of the output. False on failure. */
bool pl_make_tile(plait_context *context, pl_arena *arena, pl_placement *placement, const pl_box *box,
                  const int64_t *origin);
/* Keeps only a range of the output along an axis, which for a slab is its own. */
void pl_placement_narrow(pl_placement *placement, int axis, pl_range range);

/* Where the source's index 0 lands along an axis of the output. */
int64_t pl_placement_origin(const pl_placement *placement, int axis);
/* What the placement supplies of a box of the output. False if nothing. `out` may be `box`. */
bool pl_placement_clip(const pl_placement *placement, const pl_box *box, pl_box *out);
/* These two map a part of the placement's box. */
void pl_placement_to_source(const pl_placement *placement, const pl_box *placed, pl_box *out);
void pl_placement_to_output(const pl_placement *placement, const pl_box *part, pl_box *out);

/* Whether the source's chunks are stored as an output with this spec stores them, and lie on its grid. */
bool pl_placement_shares_chunks(const pl_placement *placement, const pl_spec *spec);
/* The stored chunk that has all of a part of the placement's box. The part is within one chunk, if the chunks line up.
 */
bool pl_placement_find_chunk(const pl_placement *placement, const pl_box *placed, pl_chunk *out);

/* How a grid that starts at the output's origin cuts the source, within a part of the placement's box. */
void pl_placement_grid(const pl_placement *placement, const pl_box *placed, const int64_t *step, pl_box_grid *out);

/* Starts stepping through what the placement supplies of a box of the output, in the source's coordinates. With
 * `other`, the steps may leave out what is a hole there too; its `origin` is where the output's lies in it. */
void pl_placement_start_blocks(const pl_placement *placement, const pl_box *box, pl_open_files *files,
                               const pl_type *type, const pl_counterpart *other, pl_blocks *out);

/* Call once the list of tiles is complete, for the next two. */
void pl_index_tiles(plait_context *context, pl_arena *arena, pl_placements *tiles);
/* The smallest box that holds what they supply of a box of the output. False if that is nothing. */
bool pl_placements_bounds(const pl_placements *placements, const pl_box *box, pl_box *out);
/* The next one that supplies a part of a box of the output, and that part; NULL after the last. `cursor` starts at 0.
 */
const pl_placement *pl_next_placement(const pl_placements *placements, const pl_box *box, int64_t *cursor,
                                      pl_box *part);

#endif
