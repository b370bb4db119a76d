/* Partitions: which rank of a server owns a point, a classified mesh entity or a global id.
 *
 * A partition is whole on every rank and never changes, so owners are looked up without communication. A server hands
 * its partition to each client when a channel opens (plait/couple.h). After a failure `*out` is NULL. */
#ifndef PLAIT_PARTITION_H
#define PLAIT_PARTITION_H

#include <plait/core.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct plait_partition plait_partition;

typedef enum plait_partition_kind {
    PLAIT_PARTITION_BISECTION = 1, /* of space, by planes across the axes */
    PLAIT_PARTITION_CLASSES = 2,   /* of (dimension, id) pairs */
    PLAIT_PARTITION_BLOCKS = 3     /* of the ids from 0 up */
} plait_partition_kind;

typedef struct plait_partition_info {
    size_t size;
    int64_t count; /* regions, classes or ids */
    plait_partition_kind kind;
    int dimensions; /* of a bisection's points; otherwise 0, as from an older redev server, which does not say */
} plait_partition_info;

/* Collective; all arguments must match. A bisection of space in 1 to 3 `dimensions`, from given cuts, in redev's form.
 * `count` is a power of two, and the length of both arrays. `cuts` is a binary heap rooted at index 1, whose level k
 * cuts axis k % dimensions: a point strictly below cuts[i] goes on to 2i, any other to 2i + 1. A point that reaches
 * index count + j belongs to ranks[j]. */
PLAIT_API plait_status plait_partition_create_cuts(plait_context *context, int dimensions, int64_t count,
                                                   const double *cuts, const int *ranks, plait_partition **out);

/* Collective; `dimensions` and `parts` must match. Bisects all ranks' points into `parts` regions of nearly equal
 * weight, owned by ranks 0 to parts - 1. `parts` is any number up to 2^24, or 0 for the context's rank count.
 * `points` holds `dimensions` finite coordinates for each of this rank's `count` points. `weights` are finite and not
 * negative, or NULL for 1 each. The result does not depend on which rank holds which point. Points that lie on one
 * cutting plane stay together. */
PLAIT_API plait_status plait_partition_create_bisection(plait_context *context, int parts, int dimensions,
                                                        int64_t count, const double *points, const double *weights,
                                                        plait_partition **out);

/* Collective. The class (dimensions[i], ids[i]), of dimension 0 to 3, belongs to ranks[i]. Each rank gives any share
 * of the classes. One that is given two different owners is PLAIT_ERROR_DATA. */
PLAIT_API plait_status plait_partition_create_classes(plait_context *context, int64_t count, const int *dimensions,
                                                      const int *ids, const int *ranks, plait_partition **out);

/* Collective; all arguments must match. Splits the ids 0 to count - 1 as plait_block_start does, over `parts` ranks,
 * or over the context's if `parts` is 0. */
PLAIT_API plait_status plait_partition_create_blocks(plait_context *context, int parts, int64_t count,
                                                     plait_partition **out);

/* Not collective. Set `out->size` first. */
PLAIT_API void plait_partition_describe(const plait_partition *partition, plait_partition_info *out);

/* Not collective. Each of these three writes the owners of `count` things to `ranks`, and needs a partition of its own
 * kind. A thing without an owner (a coordinate that is NaN, an unknown class, an id out of range) gets -1, and the
 * call, having looked up all the others, returns PLAIT_ERROR_NOT_FOUND and names the first.
 * `dimensions` must be the partition's, if it has any. */
PLAIT_API plait_status plait_partition_locate_points(const plait_partition *partition, int dimensions, int64_t count,
                                                     const double *points, int *ranks);
PLAIT_API plait_status plait_partition_locate_classes(const plait_partition *partition, int64_t count,
                                                      const int *dimensions, const int *ids, int *ranks);
PLAIT_API plait_status plait_partition_locate_ids(const plait_partition *partition, int64_t count, const int64_t *ids,
                                                  int *ranks);

/* Not collective. */
PLAIT_API void plait_partition_destroy(plait_partition *partition);

#ifdef __cplusplus
}
#endif
#endif
