/* A rank's view of an array in a file, as in MPI-IO: which elements are its own, and where they are in its memory.
 *
 * An element's `position` counts in the file's array, and its `index` among this rank's elements in file order. */
#ifndef PL_ARRAY_VIEW_H
#define PL_ARRAY_VIEW_H

#include "core/box.h"
#include "core/context.h"

#include <plait/file.h>

typedef struct pl_row {
    int64_t position, place; /* in the file, and in memory */
} pl_row;

typedef struct pl_view {
    int64_t element_size, count;
    char *values; /* a block's first element, or the rows */
    pl_row *rows; /* by position; NULL for a block */
    pl_box block; /* with axes merged wherever both the file and memory allow */
    int64_t shape[PL_MAX_RANK], strides[PL_MAX_RANK];
    int64_t every[PL_MAX_RANK]; /* the block's stride in the file */
    int64_t array_count;        /* of a block's whole array */
    uint64_t mark;              /* see pl_view_check_cover */
    uint64_t array_mark;
} pl_view;

/* Elements that are neighbours in the file, `stride` bytes apart in memory. */
typedef struct pl_view_run {
    int64_t position, count, stride;
    char *values;
} pl_view_run;

/* Not collective. These two check a user's arguments, and match those that must. `name` is the file's. */
plait_status pl_view_of_block(plait_context *context, const char *name, const plait_file_block *given, bool may_stride,
                              const void *values, pl_view *out);
plait_status pl_view_of_rows(plait_context *context, const char *name, int64_t row_size, int64_t count,
                             const int64_t *rows, const void *values, pl_view *out);
/* A part of an array of `array_count` elements. */
pl_view pl_view_of_range(pl_range positions, int64_t array_count, int64_t element_size, const void *values);

/* Collective, with no agreement: all ranks fail alike unless together they hold each element once. */
plait_status pl_view_check_cover(plait_context *context, const char *name, const pl_view *view);

/* How many of this rank's elements lie before `position`. */
int64_t pl_view_index(const pl_view *view, int64_t position);
int64_t pl_view_position(const pl_view *view, int64_t index);
/* The longest run at the start of `indices`, which is not empty. */
pl_view_run pl_view_next_run(const pl_view *view, pl_range indices);
/* Into how many runs the elements fall that are contiguous both in the file and in memory. */
int64_t pl_view_contiguous_runs(const pl_view *view);

void pl_view_clear(pl_view *view);

#endif
