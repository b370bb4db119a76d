/* Rectangular parts of N-dimensional arrays in C order. */
#ifndef PL_CORE_BOX_H
#define PL_CORE_BOX_H

#include "core/sizes.h"

#include <stddef.h>

enum {
    PL_MAX_RANK = 32 /* HDF5's limit */
};

/* A box of rank 0 holds one element. */
typedef struct pl_box {
    int rank;
    int64_t start[PL_MAX_RANK], count[PL_MAX_RANK];
} pl_box;

/* The box must lie in an array whose size has been checked. */
int64_t pl_box_volume(const pl_box *box);

/* A box of rank 0 counts as one row. */
static inline pl_range pl_box_rows(const pl_box *box) {
    return box->rank ? (pl_range){box->start[0], box->start[0] + box->count[0]} : (pl_range){0, 1};
}

static inline pl_box pl_box_with_rows(const pl_box *box, pl_range rows) {
    pl_box moved = *box;
    moved.start[0] = rows.start;
    moved.count[0] = pl_length(rows);
    return moved;
}

/* False if they share nothing. `out` may be either of them. */
bool pl_box_overlap(const pl_box *a, const pl_box *b, pl_box *out);

/* The cells that the box touches, counted in cells, of a grid that starts at the origin. `out` may be `box`. */
void pl_box_cells(const pl_box *box, const int64_t *cell_shape, pl_box *out);

/* The position, in elements, of `point` in an array that holds `box`. */
int64_t pl_box_offset(const pl_box *box, const int64_t *point);

/* Steps `point` through the first `axes` axes of `box` in C order; false after the last. */
bool pl_box_next(const pl_box *box, int axes, int64_t *point);

/* How many leading axes must be stepped through so that the rest of `part` is one run in an array that holds `whole`.
 */
int pl_box_outer_axes(const pl_box *part, const pl_box *whole);

/* Elements that are consecutive in two arrays. Starts zeroed. */
typedef struct pl_box_run {
    int64_t from, to, length; /* in elements: where it starts in each array, and its length */
    int outer_axes;
    int64_t point[PL_MAX_RANK];
} pl_box_run;

/* Steps through `part` in C order, by the longest runs that are contiguous both in an array that holds `from` and in
 * one that holds `to`. Either may be `part` itself. False after the last run. */
bool pl_box_next_run(const pl_box *part, const pl_box *from, const pl_box *to, pl_box_run *run);

/* Copies what the two boxes share, between arrays that hold them. */
void pl_box_copy(const pl_box *from_box, const void *from, const pl_box *to_box, void *to, size_t element_size);

/* Copies `count` runs of `size` bytes, which start a step apart on each side. */
void pl_copy_spaced(int64_t count, int64_t size, const char *from, int64_t from_step, char *to, int64_t to_step);
/* Sets `count` elements to `element`, or to zeros if that is NULL. */
void pl_fill(void *values, int64_t count, const void *element, size_t element_size);

#endif
