/* A block as a user describes it: checking it, and copying between its memory and dense arrays. */
#ifndef PL_ARRAY_USER_BLOCK_H
#define PL_ARRAY_USER_BLOCK_H

#include "core/box.h"
#include "core/context.h"

#include <plait/file.h>

typedef struct pl_user_block {
    pl_box box;                  /* its start in the whole array, and its count */
    int64_t stride[PL_MAX_RANK]; /* in the whole array, between its elements */
    int64_t element_size;
    char *values;               /* its first element, past any halo; NULL if it has none */
    int64_t steps[PL_MAX_RANK]; /* in bytes of memory, between its elements */
} pl_user_block;

/* Not collective, and matches nothing. `block` has been through pl_options_read, and has its `shape` and
 * `element_size`. A stride other than 1 is refused unless it `may_stride`. Messages start with `name`. */
plait_status pl_user_block_check(plait_context *context, const char *name, const plait_file_block *block,
                                 bool may_stride, const void *values, pl_user_block *out);

/* Copies what a block with no stride shares with `box`, into an array in C order that holds `box`. Thread-safe. */
void pl_user_block_gather(const pl_user_block *block, const pl_box *box, void *dense);

/* The bytes between the elements of an array in C order, along each axis. */
void pl_dense_steps(int rank, const int64_t *shape, int64_t element_size, int64_t *steps);

/* Copies `count` elements along each axis, between arrays whose elements lie any positive `steps` apart. */
void pl_copy_stepped(int rank, const int64_t *count, int64_t element_size, const char *from, const int64_t *from_steps,
                     char *to, const int64_t *to_steps);

#endif
