/* How boxes that may overlap or leave gaps cover a larger one. */
#ifndef PL_CORE_BOX_COVER_H
#define PL_CORE_BOX_COVER_H

#include "core/box.h"
#include "core/memory.h"

/* A piece of the whole, which one box holds or none touches. */
typedef struct pl_cover_piece {
    pl_box box;
    int64_t holder; /* the lowest number of a box that holds it; -1 for a gap */
    int64_t touching_count;
    const int64_t *touching; /* the numbers of all that touch it, the holder too */
} pl_cover_piece;

/* Cuts `whole` into pieces, and visits each until the context holds a failure. `boxes` are packed. Boxes that form a
 * grid give one piece each. */
void pl_cut_into_pieces(plait_context *context, const pl_box *whole, int64_t count, const int64_t *const *boxes,
                        void (*visit)(void *state, const pl_cover_piece *piece), void *state);

#endif
