/* A placement: a box of a source, where that box lands in an output dataset, and a transform of its values.
 *
 * A job may have millions, so the boxes are not stored: a placement is whole along all axes but the joined one, which
 * is the output's first. Code that moves or compares values maps its boxes here, and need not know that. */
#ifndef PL_DATASET_PLACEMENT_H
#define PL_DATASET_PLACEMENT_H

#include "dataset/blocks.h"
#include "dataset/transform.h"

typedef struct pl_placement {
    pl_source source;
    pl_transform transform;
    pl_range taken; /* of its rows; those past the source's last read as the fill value */
    int64_t at;     /* the output row of the first of them, once the rows are placed */
    int new_axes;   /* that the output has before the source's own. With one, the whole source is row 0 */

    bool keeps_holes; /* they read as the output's fill value */
    bool copies;      /* its stored chunks fit the output */
} pl_placement;

/* Those of one output dataset, in the order of their places, which do not overlap. */
typedef PL_LIST(pl_placement) pl_placements;

/* The source's rows and spec, with the output's axes. The spec is the source's own, or is made in `room`. */
static inline int64_t pl_placement_rows(const pl_placement *placement) {
    return placement->new_axes ? 1 : placement->source.rows;
}
const pl_spec *pl_placement_spec(const pl_placement *placement, pl_spec *room);

/* The output's rows that it gives. */
static inline pl_range pl_placed_rows(const pl_placement *placement) {
    return (pl_range){placement->at, placement->at + pl_length(placement->taken)};
}

/* The source's rows that the placement's box touches. */
pl_range pl_placement_source_rows(const pl_placement *placement);
/* What the placement supplies of a box of the output, in the source's coordinates. False if nothing. */
bool pl_placement_to_source(const pl_placement *placement, const pl_box *box, pl_box *out);
/* Where a part of the placement's box lands. */
void pl_placement_to_output(const pl_placement *placement, const pl_box *part, pl_box *out);

/* The placements that may supply some rows of the output, as a range of the list. */
pl_range pl_placements_touching(const pl_placements *placements, pl_range rows);

/* The stored chunk that has all of a box of the output. The box is within one chunk, if the chunks line up. */
bool pl_placement_find_chunk(const pl_placement *placement, const pl_box *box, pl_chunk *out);

/* Starts stepping through the placement's box, in the source's coordinates. With `output`, of which `offset` need not
 * be set, the steps may leave out what is a hole on both sides. */
void pl_placement_start_blocks(const pl_placement *placement, pl_open_files *files, const pl_type *type,
                               const pl_counterpart *output, pl_blocks *out);

#endif
