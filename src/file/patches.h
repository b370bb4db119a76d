/* One rank's pending changes to a file's old bytes. A later change to a byte replaces an earlier one. */
#ifndef PL_FILE_PATCHES_H
#define PL_FILE_PATCHES_H

#include "core/context.h"
#include "core/sizes.h"

enum {
    PL_LARGEST_PATCH = 32 << 10
};

typedef struct pl_patches pl_patches;

plait_status pl_patches_create(plait_context *context, pl_patches **out);

/* Thread-safe. */
plait_status pl_patches_add(pl_patches *patches, int64_t offset, int64_t size, const void *bytes);
/* Thread-safe. Lays the changes over `bytes`, which hold that part of the file. */
plait_status pl_patches_overlay(pl_patches *patches, int64_t offset, int64_t size, void *bytes);

/* Thread-safe. Forgets the changes to these bytes. */
plait_status pl_patches_drop(pl_patches *patches, pl_range bytes);

/* Visits disjoint patches of at most PL_LARGEST_PATCH bytes, until a visit fails. */
typedef plait_status pl_patch_visitor(void *state, int64_t offset, int64_t size, const void *bytes);
plait_status pl_patches_each(const pl_patches *patches, pl_patch_visitor *visit, void *state);
void pl_patches_measure(const pl_patches *patches, int64_t *count, int64_t *bytes);

/* Collective; agrees first, and leaves its failure for the next agreement. Fails if two ranks change one byte. `name`
 * is the file's. */
plait_status pl_patches_require_disjoint(const pl_patches *patches, const char *name);

void pl_patches_destroy(pl_patches *patches);

#endif
