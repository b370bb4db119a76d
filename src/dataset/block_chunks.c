/* Chunks are near to cubes, so that whichever way a reader splits the array, few lie on two of its ranks. Where the
 * writer's blocks start at multiples of some period, chunks divide that, and then none has to be exchanged. */
#include "dataset/block_chunks.h"

#include "core/collective.h"

#include <math.h>

/* A chunk may be this many times thinner than a cube, to fit between two blocks' faces. */
static const int64_t MOST_THINNING = 4;

static int64_t common_divisor(int64_t a, int64_t b) {
    return b ? common_divisor(b, a % b) : a;
}

typedef struct starts {
    plait_context *context;
    int rank;
    int64_t divisors[PL_MAX_RANK]; /* of all blocks' starts; 0 along an axis that is not split */
} starts;

static void pack_starts(void *state, pl_buffer *bytes) {
    const starts *all = state;
    for (int axis = 0; axis < all->rank; axis++)
        pl_put_int(all->context, bytes, all->divisors[axis]);
}

static void absorb_starts(void *state, pl_cursor *bytes) {
    starts *all = state;
    for (int axis = 0; axis < all->rank; axis++)
        all->divisors[axis] = common_divisor(all->divisors[axis], pl_take_int(bytes));
}

/* The side of the largest cube with so many axes and at most this volume. */
static int64_t side_of(int64_t volume, int axes) {
    return pl_max((int64_t)pow((double)volume + 0.5, 1.0 / axes), 1);
}

/* At most `most`. A divisor of the period, unless that is less than half; else equal parts of the length. */
static int64_t fit_length(int64_t length, int64_t period, int64_t most) {
    for (int64_t parts = pl_divide_up(period, most), last = 2 * parts; parts <= last; parts++)
        if (period % parts == 0 && (parts == 1 || 2 * (period / parts) > most))
            return period / parts;
    return pl_divide_up(length, pl_divide_up(length, most));
}

/* The axes with short periods come first, so that the others take up what they leave of the volume. */
static void share_volume(const pl_box *whole, const int64_t *periods, int64_t volume, int64_t *chunk) {
    bool is_set[PL_MAX_RANK] = {false};
    for (int left = whole->rank; left > 0; left--) {
        int next = -1;
        for (int axis = 0; axis < whole->rank; axis++)
            if (!is_set[axis] && (next < 0 || periods[axis] < periods[next]))
                next = axis;
        chunk[next] = fit_length(whole->count[next], periods[next], side_of(volume, left));
        volume /= chunk[next];
        is_set[next] = true;
    }
}

plait_status pl_choose_block_chunks(plait_context *context, const pl_box *whole, const pl_box *mine, int64_t volume,
                                    int64_t *chunk) {
    starts all = {context, whole->rank, {0}};
    for (int axis = 0; axis < all.rank && pl_box_volume(mine); axis++)
        all.divisors[axis] = mine->start[axis];
    pl_buffer merged = {0};
    if (!pl_merge_and_broadcast(context, &all, pack_starts, absorb_starts, &merged)) {
        absorb_starts(&all, &(pl_cursor){.at = merged.items, .left = merged.count});
        share_volume(whole, whole->count, volume, chunk);
        for (int axis = 0; axis < all.rank; axis++)
            if (all.divisors[axis] < pl_divide_up(chunk[axis], MOST_THINNING))
                all.divisors[axis] = whole->count[axis];
        share_volume(whole, all.divisors, volume, chunk);
    }
    free(merged.items);
    return pl_status(context);
}
