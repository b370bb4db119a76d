/* Rectangular parts of N-dimensional arrays in C order. */
#include "core/box.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

int64_t pl_box_volume(const pl_box *box) {
    int64_t volume = 1;
    for (int axis = 0; axis < box->rank; axis++)
        volume *= box->count[axis];
    return volume;
}

bool pl_box_overlap(const pl_box *a, const pl_box *b, pl_box *out) {
    bool any = true;
    out->rank = a->rank;
    for (int axis = 0; axis < a->rank; axis++) {
        int64_t start = pl_max(a->start[axis], b->start[axis]);
        int64_t end = pl_min(a->start[axis] + a->count[axis], b->start[axis] + b->count[axis]);
        out->start[axis] = start;
        out->count[axis] = pl_max(end - start, 0);
        any &= end > start;
    }
    return any;
}

bool pl_box_contains(const pl_box *outer, const pl_box *inner) {
    for (int axis = 0; axis < inner->rank; axis++)
        if (inner->start[axis] < outer->start[axis] || pl_box_range(inner, axis).end > pl_box_range(outer, axis).end)
            return false;
    return true;
}

void pl_box_enclose(pl_box *bounds, const pl_box *box) {
    for (int axis = 0; axis < box->rank; axis++) {
        pl_range a = pl_box_range(bounds, axis), b = pl_box_range(box, axis);
        pl_box_set_range(bounds, axis, (pl_range){pl_min(a.start, b.start), pl_max(a.end, b.end)});
    }
}

void pl_box_pack(const pl_box *box, int64_t *packed) {
    for (int axis = 0; axis < box->rank; axis++) {
        packed[axis] = box->start[axis];
        packed[box->rank + axis] = box->count[axis];
    }
}

void pl_box_unpack(int rank, const int64_t *packed, pl_box *out) {
    out->rank = rank;
    for (int axis = 0; axis < rank; axis++) {
        out->start[axis] = packed[axis];
        out->count[axis] = packed[rank + axis];
    }
}

static const char *describe(const pl_box *box, bool with_ends, char text[PL_BOX_TEXT_SIZE]) {
    enum {
        LONGEST_AXIS = 48
    };
    size_t used = (size_t)snprintf(text, PL_BOX_TEXT_SIZE, "[");
    for (int axis = 0; axis < box->rank && used < PL_BOX_TEXT_SIZE - LONGEST_AXIS; axis++) {
        pl_range range = pl_box_range(box, axis);
        used += (size_t)snprintf(text + used, PL_BOX_TEXT_SIZE - used, "%s%" PRId64, axis ? ", " : "", range.start);
        if (with_ends)
            used += (size_t)snprintf(text + used, PL_BOX_TEXT_SIZE - used, ":%" PRId64, range.end);
    }
    (void)snprintf(text + used, PL_BOX_TEXT_SIZE - used, "]");
    return text;
}

const char *pl_box_text(const pl_box *box, char text[PL_BOX_TEXT_SIZE]) {
    return describe(box, true, text);
}

const char *pl_box_index_text(const pl_box *box, int64_t index, char text[PL_BOX_TEXT_SIZE]) {
    pl_box point = *box;
    for (int axis = box->rank - 1; axis >= 0; axis--) {
        point.start[axis] += index % box->count[axis];
        index /= box->count[axis];
    }
    return describe(&point, false, text);
}

void pl_box_cells(const pl_box *box, const int64_t *cell_shape, pl_box *out) {
    out->rank = box->rank;
    for (int axis = 0; axis < box->rank; axis++) {
        int64_t end = pl_divide_up(box->start[axis] + box->count[axis], cell_shape[axis]);
        out->start[axis] = box->start[axis] / cell_shape[axis];
        out->count[axis] = end - out->start[axis];
    }
}

int64_t pl_box_offset(const pl_box *box, const int64_t *point) {
    int64_t offset = 0;
    for (int axis = 0; axis < box->rank; axis++)
        offset = offset * box->count[axis] + (point[axis] - box->start[axis]);
    return offset;
}

bool pl_box_next(const pl_box *box, int axes, int64_t *point) {
    for (int axis = axes - 1; axis >= 0; axis--) {
        if (++point[axis] < box->start[axis] + box->count[axis])
            return true;
        point[axis] = box->start[axis];
    }
    return false;
}

int pl_box_outer_axes(const pl_box *part, const pl_box *whole) {
    int axes = part->rank > 0 ? part->rank - 1 : 0;
    while (axes > 0 && part->count[axes] == whole->count[axes])
        axes--;
    return axes;
}

static bool first_run(const pl_box *part, const pl_box *from, const pl_box *to, pl_box_run *run) {
    run->outer_axes = (int)pl_max(pl_box_outer_axes(part, from), pl_box_outer_axes(part, to));
    run->length = 1;
    for (int axis = run->outer_axes; axis < part->rank; axis++)
        run->length *= part->count[axis];
    memcpy(run->point, part->start, (size_t)part->rank * sizeof *run->point);
    return pl_box_volume(part) > 0;
}

bool pl_box_next_run(const pl_box *part, const pl_box *from, const pl_box *to, pl_box_run *run) {
    bool found = run->length ? pl_box_next(part, run->outer_axes, run->point) : first_run(part, from, to, run);
    run->from = pl_box_offset(from, run->point);
    run->to = pl_box_offset(to, run->point);
    return found;
}

static inline void copy_each(int64_t count, size_t size, const char *from, int64_t from_step, char *to,
                             int64_t to_step) {
    for (int64_t at = 0; at < count; at++)
        memcpy(to + at * to_step, from + at * from_step, size);
}

/* A constant size makes each copy one instruction, which matters when a column is one number wide. */
void pl_copy_spaced(int64_t count, int64_t size, const char *from, int64_t from_step, char *to, int64_t to_step) {
    if (from_step == size && to_step == size)
        memcpy(to, from, (size_t)(count * size));
    else if (size == 1)
        copy_each(count, 1, from, from_step, to, to_step);
    else if (size == 2)
        copy_each(count, 2, from, from_step, to, to_step);
    else if (size == 4)
        copy_each(count, 4, from, from_step, to, to_step);
    else if (size == 8)
        copy_each(count, 8, from, from_step, to, to_step);
    else
        copy_each(count, (size_t)size, from, from_step, to, to_step);
}

void pl_box_copy(const pl_box *from_box, const void *from, const pl_box *to_box, void *to, size_t element_size) {
    pl_box part;
    pl_box_run run = {0};
    if (!pl_box_overlap(from_box, to_box, &part) || !first_run(&part, from_box, to_box, &run))
        return;
    /* The last axis along which there are several runs is walked by strides. */
    int axis = run.outer_axes - 1;
    while (axis > 0 && part.count[axis] == 1)
        axis--;
    int64_t size = (int64_t)element_size;
    int64_t runs = axis < 0 ? 1 : part.count[axis], from_step = size, to_step = size;
    for (int inner = axis + 1; inner < part.rank; inner++) {
        from_step *= from_box->count[inner];
        to_step *= to_box->count[inner];
    }
    do
        pl_copy_spaced(runs, run.length * size, (const char *)from + pl_box_offset(from_box, run.point) * size,
                       from_step, (char *)to + pl_box_offset(to_box, run.point) * size, to_step);
    while (pl_box_next(&part, axis, run.point));
}

void pl_fill(void *values, int64_t count, const void *element, size_t element_size) {
    int64_t size = count * (int64_t)element_size;
    if (size <= 0)
        return;
    if (!element) {
        memset(values, 0, (size_t)size);
        return;
    }
    memcpy(values, element, element_size);
    for (int64_t done = (int64_t)element_size; done < size; done *= 2)
        memcpy((char *)values + done, values, (size_t)pl_min(done, size - done));
}
