/* The shape of the chunks of an array that ranks hold in blocks. */
#ifndef PL_DATASET_BLOCK_CHUNKS_H
#define PL_DATASET_BLOCK_CHUNKS_H

#include "core/box.h"
#include "core/context.h"

/* Collective; agrees. Gives chunks of at most `volume` elements for the array `whole`, which is not empty. `mine` is
 * this rank's block of it. */
plait_status pl_choose_block_chunks(plait_context *context, const pl_box *whole, const pl_box *mine, int64_t volume,
                                    int64_t *chunk);

#endif
