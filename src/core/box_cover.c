/* A region is cut in two along a face of some box, until one box holds it or none touches it. A cut is chosen to halve
 * the boxes and to pass through few, so n boxes take about n log² n steps and seldom fall into several pieces. */
#include "core/box_cover.h"

enum {
    CROSSING_COST = 4 /* of a box that a cut passes through, in boxes on the fuller side */
};

typedef struct cover {
    plait_context *context;
    int rank;
    const int64_t *const *boxes;
    void (*visit)(void *state, const pl_cover_piece *piece);
    void *state;
    int64_t *starts, *ends; /* room for those of all boxes, along one axis */
} cover;

typedef struct cut {
    int axis;
    int64_t at;
    int64_t before, after; /* boxes that reach into each side */
    int64_t cost;
} cut;

/* Copies the numbers of the boxes that touch the region, and returns how many they are. `out` may be `numbers`. */
static int64_t keep_touching(const cover *all, const pl_box *region, const int64_t *numbers, int64_t count,
                             int64_t *out) {
    int64_t kept = 0;
    for (int64_t at = 0; at < count; at++) {
        pl_box box;
        pl_box_unpack(all->rank, all->boxes[numbers[at]], &box);
        if (pl_box_overlap(&box, region, &box))
            out[kept++] = numbers[at];
    }
    return kept;
}

static int64_t find_holder(const cover *all, const pl_box *region, const int64_t *numbers, int64_t count) {
    for (int64_t at = 0; at < count; at++) {
        pl_box box;
        pl_box_unpack(all->rank, all->boxes[numbers[at]], &box);
        if (pl_box_contains(&box, region))
            return numbers[at];
    }
    return -1;
}

static int by_value(const void *left, const void *right) {
    return PL_COMPARE({*(const int64_t *)left, *(const int64_t *)right});
}

/* Starts are tried first, so that where two boxes overlap the later one stays whole and its chunks still line up. */
static void try_axis(const cover *all, const pl_box *region, int axis, const int64_t *numbers, int64_t count,
                     cut *best) {
    int64_t *starts = all->starts, *ends = all->ends;
    for (int64_t at = 0; at < count; at++) {
        const int64_t *box = all->boxes[numbers[at]];
        starts[at] = box[axis];
        ends[at] = box[axis] + box[all->rank + axis];
    }
    qsort(starts, (size_t)count, sizeof *starts, by_value);
    qsort(ends, (size_t)count, sizeof *ends, by_value);
    pl_range range = pl_box_range(region, axis);
    for (int64_t face = 0; face < 2 * count; face++) {
        cut tried = {.axis = axis, .at = face < count ? starts[face] : ends[face - count]};
        if (tried.at <= range.start || tried.at >= range.end)
            continue;
        tried.before = PL_SEARCH(at, 0, count, starts[at] >= tried.at);
        tried.after = count - PL_SEARCH(at, 0, count, ends[at] > tried.at);
        tried.cost = pl_max(tried.before, tried.after) + CROSSING_COST * (tried.before + tried.after - count);
        if (tried.cost < best->cost)
            *best = tried;
    }
}

/* Changes `numbers`. Only the emptier side is a recursion, which keeps it shallow. */
static void cut_region(const cover *all, pl_box region, int64_t *numbers, int64_t count) {
    while (pl_ok(all->context)) {
        int64_t holder = find_holder(all, &region, numbers, count);
        if (holder >= 0 || !count) {
            all->visit(all->state, &(pl_cover_piece){region, holder, count, numbers});
            return;
        }
        cut best = {.cost = INT64_MAX};
        for (int axis = 0; axis < all->rank; axis++)
            try_axis(all, &region, axis, numbers, count, &best);
        pl_range range = pl_box_range(&region, best.axis), sides[] = {{range.start, best.at}, {best.at, range.end}};
        bool is_emptier_after = best.after < best.before;

        int64_t *fewer = pl_allocate(all->context, pl_min(best.before, best.after), sizeof *fewer);
        pl_box_set_range(&region, best.axis, sides[is_emptier_after]);
        if (fewer)
            cut_region(all, region, fewer, keep_touching(all, &region, numbers, count, fewer));
        free(fewer);
        pl_box_set_range(&region, best.axis, sides[!is_emptier_after]);
        count = keep_touching(all, &region, numbers, count, numbers);
    }
}

void pl_cut_into_pieces(plait_context *context, const pl_box *whole, int64_t count, const int64_t *const *boxes,
                        void (*visit)(void *state, const pl_cover_piece *piece), void *state) {
    int64_t *numbers = pl_box_volume(whole) ? pl_allocate(context, 3 * count, sizeof *numbers) : NULL;
    if (!numbers)
        return;
    cover all = {context, whole->rank, boxes, visit, state, numbers + count, numbers + 2 * count};
    for (int64_t at = 0; at < count; at++)
        numbers[at] = at;
    cut_region(&all, *whole, numbers, keep_touching(&all, whole, numbers, count, numbers));
    free(numbers);
}
