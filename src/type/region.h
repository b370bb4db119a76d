/* The text that stands for a region reference in memory: a letter for points or blocks, the rank, the coordinates and
 * the dataset's path, as in "b 1 4 9 /hits". A block is its first and its last corner. */
#ifndef PL_TYPE_REGION_H
#define PL_TYPE_REGION_H

#include "type/type.h"

typedef struct pl_region {
    bool is_points;
    int rank;
    int64_t count; /* of coordinates */
    uint64_t *coordinates;
    const char *path;
} pl_region;

static inline bool pl_type_is_region(const pl_type *type) {
    return type->kind == PL_REFERENCE && type->size > (int64_t)sizeof(char *);
}

/* NULL on failure. */
const char *pl_region_print(plait_context *context, pl_arena *arena, const pl_region *region);
/* For a text from pl_region_print. Free `coordinates`; the path points into the text. */
bool pl_region_parse(plait_context *context, const char *text, pl_region *out);

#endif
