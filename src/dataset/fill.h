/* Fill values across a change of type. */
#ifndef PL_DATASET_FILL_H
#define PL_DATASET_FILL_H

#include "h5/model.h"

/* Gives `output` the fill value and fill time of `input`, or none if that is NULL. A converted value is in `arena`. */
void pl_take_fill(plait_context *context, pl_arena *arena, pl_spec *output, const pl_spec *input);

/* Whether the input's holes are sure to read alike, as values of `type`, if they stay holes in the output. */
bool pl_same_fill(plait_context *context, const pl_spec *input, const pl_spec *output, const pl_type *type);

#endif
