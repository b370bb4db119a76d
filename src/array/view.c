/* Blocks and lists of rows: checking them, and walking through them in file order. */
#include "array/view.h"

#include "array/user_block.h"
#include "core/collective.h"
#include "core/radix.h"

#include <inttypes.h>
#include <string.h>

/* Whether blocks cover an array once is decided without gathering them. A range of an axis is marked with
 * hash(end) - hash(start), and a block with the product of its ranges' marks, modulo a prime. The marks of blocks that
 * tile the array sum to the array's own; those of any others do so with a chance of at most 32 in 2^61. */
#define PRIME ((UINT64_C(1) << 61U) - 1)

static uint64_t hash(int axis, int64_t edge) {
    uint64_t bits = (uint64_t)edge + UINT64_C(0x9e3779b97f4a7c15) * (uint64_t)(axis + 1);
    for (int turn = 0; turn < 3; turn++)
        bits = (bits ^ (bits >> 31U)) * UINT64_C(0xd1342543de82ef95);
    return (bits ^ (bits >> 31U)) % PRIME;
}

static uint64_t mark_of(int axis, int64_t start, int64_t count) {
    return (hash(axis, start + count) + PRIME - hash(axis, start)) % PRIME;
}

static uint64_t times(uint64_t a, uint64_t b) {
    return (uint64_t)((__uint128_t)a * b % PRIME);
}

plait_status pl_view_check_cover(plait_context *context, const char *name, const pl_view *view) {
    /* In halves, so that no sum overflows. */
    int64_t sums[] = {(int64_t)(view->mark >> 32U), (int64_t)(view->mark & UINT32_MAX), view->count / (PL_GIB * 4),
                      view->count % (PL_GIB * 4)};
    if (pl_allreduce(context, sums, PL_COUNT(sums), MPI_SUM))
        return pl_status(context);
    uint64_t mark = (times((uint64_t)sums[0], UINT64_C(1) << 32U) + (uint64_t)sums[1]) % PRIME;
    int64_t given = 0;
    if (!pl_multiply(sums[2], PL_GIB * 4, &given) || !pl_add(given, sums[3], &given))
        given = INT64_MAX;
    if (view->rows && mark != mark_of(0, 0, given))
        return pl_fail(context, PLAIT_ERROR_ARGUMENT,
                       "%s: the ranks' %" PRId64 " rows overlap or leave a gap: each from 0 to %" PRId64
                       " must be given once",
                       name, given, given - 1);
    if (view->rows || (given == view->array_count && mark == view->array_mark))
        return PLAIT_OK;
    const char *fault = given > view->array_count   ? "overlap"
                        : given < view->array_count ? "leave a gap"
                                                    : "overlap and leave a gap";
    return pl_fail(context, PLAIT_ERROR_ARGUMENT,
                   "%s: the ranks' blocks %s: they hold %" PRId64 " elements of an array of %" PRId64, name, fault,
                   given, view->array_count);
}

static plait_status fail_too_large(plait_context *context, const char *name) {
    return pl_fail(context, PLAIT_ERROR_LIMIT, "%s: the size of the array overflows 63 bits", name);
}

static plait_status check_values(plait_context *context, const char *name, int64_t count, const void *values) {
    return count && !values ? pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: the buffer is NULL", name) : PLAIT_OK;
}

/* Adds a faster axis, as a part of the one before it if it is whole in the file and continues that one in memory. */
static void add_axis(pl_view *view, int64_t extent, int64_t start, int64_t count, int64_t every, int64_t stride) {
    pl_box *block = &view->block;
    int last = block->rank - 1;
    if (extent == 1 && last >= 0)
        return;
    bool continues = last >= 0 && count == extent && view->every[last] == 1 && view->strides[last] == count * stride;
    if (continues || (last >= 0 && block->count[last] == 1)) {
        block->start[last] = block->start[last] * extent + start;
        block->count[last] *= count;
        view->shape[last] *= extent;
    } else {
        last = block->rank++;
        block->start[last] = start;
        block->count[last] = count;
        view->shape[last] = extent;
    }
    view->every[last] = every;
    view->strides[last] = stride;
}

plait_status pl_view_of_block(plait_context *context, const char *name, const plait_file_block *given, bool may_stride,
                              const void *values, pl_view *out) {
    *out = (pl_view){0};
    plait_file_block block;
    pl_user_block own;
    if (pl_options_read(context, given, &block, sizeof block) ||
        pl_user_block_check(context, name, &block, may_stride, values, &own))
        return pl_status(context);
    pl_match_int(context, block.element_size);
    *out = (pl_view){.element_size = block.element_size, .count = 1, .array_count = 1, .mark = 1, .array_mark = 1};
    for (int axis = 0; axis < block.axes; axis++) {
        pl_match_int(context, block.shape[axis]);
        out->count *= block.count[axis];
        out->array_count *= block.shape[axis];
        out->mark = times(out->mark, mark_of(axis, block.start[axis], block.count[axis]));
        out->array_mark = times(out->array_mark, mark_of(axis, 0, block.shape[axis]));
    }
    if (!out->count)
        return PLAIT_OK;
    out->values = own.values;
    add_axis(out, 1, 0, 1, 1, block.element_size);
    for (int axis = 0; axis < block.axes; axis++)
        add_axis(out, block.shape[axis], block.start[axis], block.count[axis], own.stride[axis], own.steps[axis]);
    return PLAIT_OK;
}

pl_view pl_view_of_range(pl_range positions, int64_t array_count, int64_t element_size, const void *values) {
    pl_view view = {.element_size = element_size,
                    .count = pl_length(positions),
                    .values = (char *)values,
                    .array_count = array_count,
                    .mark = mark_of(0, positions.start, pl_length(positions)),
                    .array_mark = mark_of(0, 0, array_count)};
    add_axis(&view, array_count, positions.start, view.count, 1, element_size);
    return view;
}

plait_status pl_view_of_rows(plait_context *context, const char *name, int64_t row_size, int64_t count,
                             const int64_t *rows, const void *values, pl_view *out) {
    *out = (pl_view){0};
    pl_match_int(context, row_size);
    int64_t size = 0;
    if (row_size < 1 || count < 0 || (count && !rows))
        return pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: rows need a size, a count and their numbers", name);
    if (!pl_multiply(count, row_size, &size))
        return fail_too_large(context, name);
    pl_row *sorted = check_values(context, name, count, values) ? NULL : pl_allocate(context, count, sizeof *sorted);
    if (!sorted)
        return pl_status(context);
    *out = (pl_view){.element_size = row_size, .count = count, .values = (char *)values, .rows = sorted};
    for (int64_t at = 0; at < count; at++) {
        if (rows[at] < 0 || rows[at] >= INT64_MAX / row_size)
            return pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: no file has a row %" PRId64, name, rows[at]);
        sorted[at] = (pl_row){rows[at], at};
        out->mark = (out->mark + mark_of(0, rows[at], 1)) % PRIME;
        out->array_count = pl_max(out->array_count, rows[at] + 1);
    }
    return pl_sort_records(context, sorted, count, sizeof *sorted) ? PLAIT_OK : pl_status(context);
}

/* Also gives the element's distance in memory from the first. */
static int64_t locate(const pl_view *view, int64_t index, int64_t *distance) {
    const pl_box *block = &view->block;
    int64_t position = 0, step = 1;
    *distance = 0;
    for (int axis = block->rank - 1; axis >= 0; axis--) {
        int64_t along = index % block->count[axis];
        index /= block->count[axis];
        position += (block->start[axis] + along * view->every[axis]) * step;
        step *= view->shape[axis];
        *distance += along * view->strides[axis];
    }
    return position;
}

int64_t pl_view_position(const pl_view *view, int64_t index) {
    int64_t distance = 0;
    return view->rows ? view->rows[index].position : locate(view, index, &distance);
}

int64_t pl_view_index(const pl_view *view, int64_t position) {
    return PL_SEARCH(index, 0, view->count, pl_view_position(view, index) >= position);
}

/* How many of a block's elements in a row are neighbours in the file. */
static int64_t line_length(const pl_view *view) {
    int last = view->block.rank - 1;
    return view->every[last] == 1 ? view->block.count[last] : 1;
}

pl_view_run pl_view_next_run(const pl_view *view, pl_range indices) {
    if (view->rows) {
        const pl_row *rows = view->rows + indices.start;
        int64_t count = 1;
        while (count < pl_length(indices) && rows[count].position == rows->position + count &&
               rows[count].place == rows->place + count)
            count++;
        return (pl_view_run){rows->position, count, view->element_size,
                             view->values + rows->place * view->element_size};
    }
    int last = view->block.rank - 1;
    int64_t distance = 0, position = locate(view, indices.start, &distance), line = line_length(view);
    return (pl_view_run){position, pl_min(line - indices.start % line, pl_length(indices)), view->strides[last],
                         view->values + distance};
}

int64_t pl_view_contiguous_runs(const pl_view *view) {
    if (view->count && !view->rows) {
        int last = view->block.rank - 1;
        return view->count / (view->strides[last] == view->element_size ? line_length(view) : 1);
    }
    int64_t runs = 0;
    for (int64_t index = 0; index < view->count; runs++)
        index += pl_view_next_run(view, (pl_range){index, view->count}).count;
    return runs;
}

void pl_view_clear(pl_view *view) {
    free(view->rows);
    *view = (pl_view){0};
}
