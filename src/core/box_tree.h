/* Finding which of many boxes touch a given one, in a time that follows their number and not that of all. */
#ifndef PL_CORE_BOX_TREE_H
#define PL_CORE_BOX_TREE_H

#include "core/box.h"
#include "core/memory.h"

typedef struct pl_box_tree pl_box_tree;

/* For at least one packed box. NULL on failure. */
const pl_box_tree *pl_box_tree_build(plait_context *context, pl_arena *arena, int rank, int64_t count,
                                     const int64_t *const *boxes);

/* The smallest box that holds them all. */
void pl_box_tree_bounds(const pl_box_tree *tree, pl_box *out);

/* The number of the next box that touches `box`, or -1. `cursor` starts at 0. */
int64_t pl_box_tree_next(const pl_box_tree *tree, const pl_box *box, int64_t *cursor);

#endif
