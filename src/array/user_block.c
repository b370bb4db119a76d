/* Copies are fast because axes that continue each other on both sides become one, and a transposition goes in tiles
 * that stay in the processor's cache. */
#include "array/user_block.h"

#include <inttypes.h>

enum {
    TILE_LENGTH = 32,
    CACHE_LINE = 64
};

static plait_status check_axis(plait_context *context, const char *name, int axis, int64_t start, int64_t count,
                               int64_t stride, int64_t extent, const char *of_what) {
    bool starts_inside = start >= 0 && count >= 0 && start <= extent;
    if (starts_inside && count <= pl_divide_up(extent - start, stride))
        return PLAIT_OK;
    if (stride > 1)
        return pl_fail(context, PLAIT_ERROR_ARGUMENT,
                       "%s: on axis %d, %" PRId64 " elements from %" PRId64 " with a stride of %" PRId64
                       " do not fit the %" PRId64 " of %s",
                       name, axis, count, start, stride, extent, of_what);
    return pl_fail(context, PLAIT_ERROR_ARGUMENT,
                   "%s: on axis %d, %" PRId64 " elements from %" PRId64 " do not fit the %" PRId64 " of %s", name, axis,
                   count, start, extent, of_what);
}

static plait_status check_axes(plait_context *context, const char *name, const plait_file_block *block,
                               bool may_stride) {
    const int64_t *in_memory = block->memory_shape ? block->memory_shape : block->count;
    int64_t file_size = block->element_size, memory_size = block->element_size;
    bool seen[PL_MAX_RANK] = {false};
    for (int axis = 0; axis < block->axes; axis++) {
        int64_t count = block->count[axis], stride = block->stride ? block->stride[axis] : 1;
        int64_t order = block->memory_order ? block->memory_order[axis] : axis;
        if (stride < 1 || (stride > 1 && !may_stride))
            return pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: on axis %d the stride is %" PRId64 ", but %s", name,
                           axis, stride, stride < 1 ? "must be 1 or more" : "only a read can have one");
        if (check_axis(context, name, axis, block->start[axis], count, stride, block->shape[axis], "the array") ||
            check_axis(context, name, axis, block->memory_start ? block->memory_start[axis] : 0, count, 1,
                       in_memory[axis], "the memory"))
            return pl_status(context);
        if (order < 0 || order >= block->axes || seen[order])
            return pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: `memory_order` must name each axis once", name);
        seen[order] = true;
        if (!pl_multiply(file_size, pl_max(block->shape[axis], 1), &file_size) ||
            !pl_multiply(memory_size, pl_max(in_memory[axis], 1), &memory_size))
            return pl_fail(context, PLAIT_ERROR_LIMIT, "%s: the size of the array overflows 63 bits", name);
    }
    return PLAIT_OK;
}

plait_status pl_user_block_check(plait_context *context, const char *name, const plait_file_block *block,
                                 bool may_stride, const void *values, pl_user_block *out) {
    if (block->axes < 0 || block->axes > PL_MAX_RANK || block->element_size < 1 ||
        (block->axes && (!block->shape || !block->start || !block->count)))
        return pl_fail(context, PLAIT_ERROR_ARGUMENT,
                       "%s: a block needs 0 to %d axes, an element size, a shape, a start and a count", name,
                       PL_MAX_RANK);
    if (check_axes(context, name, block, may_stride))
        return pl_status(context);
    out->box.rank = (int)block->axes;
    out->element_size = block->element_size;
    int64_t step = block->element_size, skipped = 0;
    for (int64_t place = block->axes - 1; place >= 0; place--) {
        int64_t axis = block->memory_order ? block->memory_order[place] : place;
        out->box.start[axis] = block->start[axis];
        out->box.count[axis] = block->count[axis];
        out->stride[axis] = block->stride && block->count[axis] > 1 ? block->stride[axis] : 1;
        out->steps[axis] = step;
        skipped += block->memory_start && block->count[axis] ? block->memory_start[axis] * step : 0;
        step *= block->memory_shape ? block->memory_shape[axis] : block->count[axis];
    }
    bool is_empty = !pl_box_volume(&out->box);
    out->values = is_empty || !values ? NULL : (char *)values + skipped;
    return is_empty || values ? PLAIT_OK : pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: the buffer is NULL", name);
}

void pl_dense_steps(int rank, const int64_t *shape, int64_t element_size, int64_t *steps) {
    for (int axis = rank - 1; axis >= 0; axis--)
        steps[axis] = axis == rank - 1 ? element_size : steps[axis + 1] * shape[axis + 1];
}

void pl_user_block_gather(const pl_user_block *block, const pl_box *box, void *dense) {
    pl_box part;
    if (!pl_box_overlap(&block->box, box, &part))
        return;
    const char *from = block->values;
    for (int axis = 0; axis < part.rank; axis++)
        from += (part.start[axis] - block->box.start[axis]) * block->steps[axis];
    int64_t steps[PL_MAX_RANK] = {0};
    pl_dense_steps(box->rank, box->count, block->element_size, steps);
    char *to = (char *)dense + pl_box_offset(box, part.start) * block->element_size;
    pl_copy_stepped(part.rank, part.count, block->element_size, from, block->steps, to, steps);
}

/* One axis of a copy, with its step on each side. */
typedef struct loop {
    int64_t count, from, to;
} loop;

static const loop ONCE = {1, 0, 0};

/* Leaves the innermost loop first, and those that continue it merged into it. Returns how many are left. */
static int merge_loops(loop *loops, int count) {
    int kept = 0;
    for (int at = 0; at < count; at++) {
        loop *inner = &loops[kept ? kept - 1 : 0];
        if (kept && loops[at].from == inner->from * inner->count && loops[at].to == inner->to * inner->count)
            inner->count *= loops[at].count;
        else
            loops[kept++] = loops[at];
    }
    return kept;
}

/* `written` is the fastest axis of the destination. If `read` is a faster one of the source, that is a transposition.
 */
static void copy_plane(loop written, loop read, int64_t size, const char *from, char *to) {
    int64_t tile = read.from < written.from && size < CACHE_LINE ? TILE_LENGTH : written.count;
    for (int64_t first = 0; first < written.count; first += tile)
        for (int64_t at = 0; at < read.count; at++)
            pl_copy_spaced(pl_min(tile, written.count - first), size, from + first * written.from + at * read.from,
                           written.from, to + first * written.to + at * read.to, written.to);
}

static void run_loops(const loop *loops, int count, int64_t size, const char *from, char *to) {
    if (count <= 2) {
        copy_plane(count ? loops[0] : ONCE, count == 2 ? loops[1] : ONCE, size, from, to);
        return;
    }
    const loop *outer = &loops[count - 1];
    for (int64_t at = 0; at < outer->count; at++)
        run_loops(loops, count - 1, size, from + at * outer->from, to + at * outer->to);
}

void pl_copy_stepped(int rank, const int64_t *count, int64_t element_size, const char *from, const int64_t *from_steps,
                     char *to, const int64_t *to_steps) {
    /* The bytes of an element are the innermost loop. The others are ordered as the destination is. */
    loop loops[PL_MAX_RANK + 1];
    loops[0] = (loop){element_size, 1, 1};
    int used = 1;
    for (int axis = rank - 1; axis >= 0; axis--) {
        if (!count[axis])
            return;
        if (count[axis] == 1)
            continue;
        int at = used++;
        for (; at > 1 && loops[at - 1].to > to_steps[axis]; at--)
            loops[at] = loops[at - 1];
        loops[at] = (loop){count[axis], from_steps[axis], to_steps[axis]};
    }
    used = merge_loops(loops, used);
    for (int at = 3; at < used; at++) {
        if (loops[at].from < loops[2].from) {
            loop faster = loops[at];
            loops[at] = loops[2];
            loops[2] = faster;
        }
    }
    run_loops(loops + 1, used - 1, loops[0].count, from, to);
}
