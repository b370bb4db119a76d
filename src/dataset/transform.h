/* How values change between a source and the output. A transform is plain data, so it can be sent to another rank.
 * Applied to a source's values it gives both what concat writes and what verify expects. */
#ifndef PL_DATASET_TRANSFORM_H
#define PL_DATASET_TRANSFORM_H

#include "core/box.h"
#include "type/type.h"

typedef enum pl_transform_kind {
    PL_UNCHANGED,
    PL_SHIFT_OFFSETS,     /* adds `shift` to every value */
    PL_SHIFT_ROW_NUMBERS, /* the same, but a negative one means "none" and stays. None may exceed `limit` */
    PL_SHIFT_IDS,         /* the same, with no limit */
    PL_SHIFT_NEW_KEYS,    /* adds `shift` to the first column; a second one holds counts */
    PL_SHIFT_KEYS,        /* the same, and each key must be from 0 to below `limit` */
    PL_SHIFT_MASTER_KEYS, /* the same, and each must be its own row's number */
    PL_SHIFT_REGIONS      /* moves region references to the places that their datasets have in the output */
} pl_transform_kind;

typedef struct pl_transform {
    pl_transform_kind kind;
    int64_t shift, limit;
} pl_transform;

/* Values to transform in place, and what a transform may need to know of where they come from. */
typedef struct pl_transform_values {
    plait_context *context;
    const pl_type *type;
    const pl_box *box; /* in the source's coordinates */
    void *values;
    pl_arena *arena; /* for what they point to; may be NULL for a flat type */

    const char *file, *path; /* for messages */
    const char *target;      /* likewise: the dataset or group whose rows they number */
    /* Where this file's part of a dataset starts in the output, and along which axis. */
    int64_t (*find_origin)(void *state, const char *path, int *axis);
    void *state;
} pl_transform_values;

/* A value that breaks the kind's limits, or no longer fits its type, is a failure. */
void pl_transform_apply(const pl_transform *transform, const pl_transform_values *values);

/* Whether unwritten values need not pass through it. */
bool pl_transform_keeps_holes(const pl_transform *transform);

bool pl_holds_regions(const pl_type *type);

/* The row that holds a box's value number `index`. */
static inline int64_t pl_box_row(const pl_box *box, int64_t index) {
    return box->rank ? box->start[0] + index / (pl_box_volume(box) / box->count[0]) : 0;
}

#endif
