/* Taking a box in parts of bounded size. */
#ifndef PL_CORE_BOX_CUT_H
#define PL_CORE_BOX_CUT_H

#include "core/box.h"

/* The largest box of at most `most` consecutive elements of `whole`, from its element `first` on. Returns its volume.
 * `out` may be `whole`. */
static inline int64_t pl_box_cut(const pl_box *whole, int64_t first, int64_t most, pl_box *out) {
    int64_t stride = 1, count = 1;
    out->rank = whole->rank;
    for (int axis = whole->rank - 1; axis >= 0; axis--) {
        int64_t length = whole->count[axis], at = first / stride % length;
        out->start[axis] = whole->start[axis] + at;
        out->count[axis] = count == stride ? pl_min(most / stride, length - at) : 1;
        count *= out->count[axis];
        stride *= length;
    }
    return count;
}

#endif
