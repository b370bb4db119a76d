/* Rectangular parts of N-dimensional arrays in C order. */
#ifndef PL_CORE_BOX_H
#define PL_CORE_BOX_H

#include "core/sizes.h"

#include <stddef.h>

enum {
    PL_MAX_RANK = 32, /* HDF5's limit */
    PL_BOX_TEXT_SIZE = 256
};

/* A box of rank 0 holds one element. */
typedef struct pl_box {
    int rank;
    int64_t start[PL_MAX_RANK], count[PL_MAX_RANK];
} pl_box;

/* The box must lie in an array whose size has been checked. */
int64_t pl_box_volume(const pl_box *box);

/* Along one axis. A box of rank 0 counts as one row. */
static inline pl_range pl_box_range(const pl_box *box, int axis) {
    return box->rank ? (pl_range){box->start[axis], box->start[axis] + box->count[axis]} : (pl_range){0, 1};
}

static inline pl_range pl_box_rows(const pl_box *box) {
    return pl_box_range(box, 0);
}

static inline void pl_box_set_range(pl_box *box, int axis, pl_range range) {
    box->start[axis] = range.start;
    box->count[axis] = pl_length(range);
}

static inline pl_box pl_box_with_rows(const pl_box *box, pl_range rows) {
    pl_box moved = *box;
    pl_box_set_range(&moved, 0, rows);
    return moved;
}

/* False if they share nothing. `out` may be either of them. */
bool pl_box_overlap(const pl_box *a, const pl_box *b, pl_box *out);
bool pl_box_contains(const pl_box *outer, const pl_box *inner);
/* Widens `bounds` until it holds `box` too. */
void pl_box_enclose(pl_box *bounds, const pl_box *box);

/* A packed box is its starts and then its counts, and takes no room for the axes that it lacks. */
void pl_box_pack(const pl_box *box, int64_t *packed);
void pl_box_unpack(int rank, const int64_t *packed, pl_box *out);

/* Writes a text such as "[0:2, 4:7]", or for one of the box's values "[1, 5]", and returns it. */
const char *pl_box_text(const pl_box *box, char text[PL_BOX_TEXT_SIZE]);
const char *pl_box_index_text(const pl_box *box, int64_t index, char text[PL_BOX_TEXT_SIZE]);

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
