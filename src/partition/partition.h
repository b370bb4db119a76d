/* A partition's contents, and the forms in which it travels to a client. */
#ifndef PL_PARTITION_PARTITION_H
#define PL_PARTITION_PARTITION_H

#include "core/memory.h"

#include <plait/partition.h>

enum {
    PL_MOST_DIMENSIONS = 3,
    PL_MOST_LEVELS = 24,
    PL_MOST_REGIONS = 1 << PL_MOST_LEVELS,
    PL_LEAF = -1
};

/* A node of a bisection's tree. Children come after their parent, the lower side first. */
typedef struct pl_cut {
    double at;
    int32_t axis; /* or PL_LEAF */
    int32_t next; /* the lower child, or a leaf's owner */
} pl_cut;

/* Laid out as redev's triples are. */
typedef struct pl_class {
    int32_t dimension, id, rank;
} pl_class;

struct plait_partition {
    plait_context *context;
    plait_partition_kind kind;
    int dimensions;
    int64_t count;             /* regions, classes or ids */
    int64_t parts;             /* the highest owner, plus one */
    PL_LIST(pl_cut) cuts;      /* the root is first */
    PL_LIST(pl_class) classes; /* sorted by dimension and id */
};

/* A bisection in redev's form: see plait_partition_create_cuts. */
typedef struct pl_heap {
    int64_t count;
    double *cuts;
    int *ranks;
} pl_heap;

/* Not collective. Each returns NULL on failure. */
plait_partition *pl_partition_new(plait_context *context, plait_partition_kind kind);
plait_partition *pl_partition_from_heap(plait_context *context, int dimensions, int64_t count, const double *cuts,
                                        const int *ranks);
plait_partition *pl_partition_from_classes(plait_context *context, int64_t count, const pl_class *classes);
plait_partition *pl_partition_unpack(plait_context *context, const pl_buffer *bytes);

/* Not collective. The caller frees the heap's arrays, also after a failure. */
void pl_partition_to_heap(plait_context *context, const plait_partition *partition, pl_heap *heap);
void pl_partition_pack(plait_context *context, const plait_partition *partition, pl_buffer *bytes);

/* Collective. Gives every rank the partition that rank `root` has in `*partition`. */
plait_status pl_partition_share(plait_context *context, int root, plait_partition **partition);

/* Collective, and agrees. Ends a call that creates a partition: hands it to the user, or destroys it. */
plait_status pl_partition_publish(plait_context *context, plait_partition *partition, plait_partition **out);

#endif
