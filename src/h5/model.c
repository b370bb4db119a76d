/* The geometry of a dataset's spec, and packing specs and attributes. */
#include "h5/model.h"

#include "type/values.h"

#include <string.h>

int64_t pl_spec_row_size(const pl_spec *spec) {
    return pl_spec_row_elements(spec) * spec->type->size;
}

int64_t pl_spec_chunk_size(const pl_spec *spec) {
    int64_t size = spec->type->size;
    for (int axis = 0; axis < spec->rank; axis++)
        size *= spec->chunk[axis];
    return size;
}

int64_t pl_spec_chunks_across(const pl_spec *spec) {
    int64_t count = 1;
    for (int axis = 1; axis < spec->rank; axis++)
        if (spec->chunk[axis])
            count *= pl_divide_up(spec->shape[axis], spec->chunk[axis]);
    return count;
}

void pl_spec_box(const pl_spec *spec, int64_t rows, pl_box *out) {
    out->rank = spec->rank;
    for (int axis = 0; axis < spec->rank; axis++) {
        out->start[axis] = 0;
        out->count[axis] = pl_spec_length(spec, rows, axis);
    }
}

void pl_spec_rows_box(const pl_spec *spec, pl_range rows, pl_box *out) {
    pl_spec_box(spec, pl_length(rows), out);
    out->start[0] = rows.start;
}

void pl_spec_chunk_box(const pl_spec *spec, int64_t index, pl_box *out) {
    out->rank = spec->rank;
    for (int axis = spec->rank - 1; axis > 0; axis--) {
        int64_t along = pl_max(pl_divide_up(spec->shape[axis], spec->chunk[axis]), 1);
        out->start[axis] = index % along * spec->chunk[axis];
        out->count[axis] = spec->chunk[axis];
        index /= along;
    }
    out->start[0] = index * spec->chunk[0];
    out->count[0] = spec->chunk[0];
}

int64_t pl_spec_chunk_at(const pl_spec *spec, const int64_t *point) {
    int64_t index = 0;
    for (int axis = 0; axis < spec->rank; axis++)
        index = index * pl_divide_up(spec->shape[axis], spec->chunk[axis]) + point[axis] / spec->chunk[axis];
    return index;
}

int64_t pl_spec_chunk_size_within(const pl_spec *spec, const pl_box *chunk, const pl_box *wanted) {
    pl_box part;
    if (!pl_box_overlap(chunk, wanted, &part))
        return 0;
    int64_t last[PL_MAX_RANK];
    for (int axis = 0; axis < part.rank; axis++)
        last[axis] = part.start[axis] + part.count[axis] - 1;
    return (pl_box_offset(chunk, last) + 1) * spec->type->size;
}

static bool fills_with_zeros(const pl_spec *spec) {
    const unsigned char *fill = spec->fill;
    for (int64_t at = 0; fill && at < spec->type->size; at++)
        if (fill[at])
            return false;
    return true;
}

bool pl_spec_shares_chunks(const pl_spec *a, const pl_spec *b) {
    if (a->layout != PL_CHUNKED || b->layout != PL_CHUNKED || a->rank != b->rank ||
        memcmp(a->chunk, b->chunk, (size_t)a->rank * sizeof *a->chunk) != 0 ||
        !pl_pipelines_agree(&a->pipeline, &b->pipeline))
        return false;
    /* Other types store addresses in their own file. */
    if (!pl_type_equal(a->type, b->type) || !pl_type_is_flat(a->type))
        return false;
    if (a->fill && b->fill)
        return pl_values_compare(a->type, 1, a->fill, b->fill) == 1;
    return fills_with_zeros(a) && fills_with_zeros(b);
}

static void pack_filter(plait_context *context, const pl_filter *filter, pl_buffer *bytes) {
    pl_put_int(context, bytes, filter->id);
    pl_put_int(context, bytes, filter->flags);
    pl_put_int(context, bytes, filter->value_count);
    pl_put(context, bytes, filter->values, filter->value_count * (int64_t)sizeof *filter->values);
    pl_put_text(context, bytes, filter->name);
}

static bool unpack_filter(plait_context *context, pl_arena *arena, pl_cursor *bytes, pl_filter *filter) {
    filter->id = (int)pl_take_int(bytes);
    filter->flags = (unsigned)pl_take_int(bytes);
    filter->value_count = (int)pl_take_int(bytes);
    filter->values = pl_unpack_bytes(context, arena, bytes, filter->value_count * (int64_t)sizeof *filter->values);
    return filter->values && pl_unpack_text(context, arena, bytes, &filter->name);
}

/* `values` may be NULL. */
static void pack_values(plait_context *context, const pl_type *type, int64_t count, const void *values,
                        pl_buffer *bytes) {
    pl_put_int(context, bytes, values != NULL);
    if (values)
        pl_values_pack(context, type, count, values, bytes);
}

static bool unpack_values(plait_context *context, pl_arena *arena, pl_cursor *bytes, const pl_type *type, int64_t count,
                          const void **out) {
    void *values = pl_take_int(bytes) ? pl_arena_allocate(context, arena, count, (size_t)type->size) : NULL;
    if (values)
        pl_values_unpack(context, arena, type, count, bytes, values);
    if (bytes->overrun)
        pl_fail(context, PLAIT_ERROR_FORMAT, "a packed description is cut short");
    *out = values;
    return pl_ok(context);
}

void pl_spec_pack(plait_context *context, const pl_spec *spec, pl_buffer *bytes) {
    pl_type_pack(context, spec->type, bytes);
    pl_spec_pack_untyped(context, spec, bytes);
}

void pl_spec_pack_untyped(plait_context *context, const pl_spec *spec, pl_buffer *bytes) {
    pl_put_text(context, bytes, spec->type_path);
    pl_put_int(context, bytes, spec->space);
    pl_put_int(context, bytes, spec->layout);
    pl_put_int(context, bytes, spec->unlimited);
    pl_put_int(context, bytes, spec->rank);
    for (int axis = 0; axis < spec->rank; axis++) {
        pl_put_int(context, bytes, spec->shape[axis]);
        pl_put_int(context, bytes, spec->chunk[axis]);
    }
    pl_put_int(context, bytes, spec->pipeline.count);
    for (int at = 0; at < spec->pipeline.count; at++)
        pack_filter(context, &spec->pipeline.filters[at], bytes);
    pack_values(context, spec->type, 1, spec->fill, bytes);
    pack_values(context, spec->type, 1, spec->unused_fill, bytes);
}

const pl_spec *pl_spec_unpack(plait_context *context, pl_arena *arena, pl_cursor *bytes) {
    const pl_type *type = pl_type_unpack(context, arena, bytes);
    return type ? pl_spec_unpack_untyped(context, arena, type, bytes) : NULL;
}

const pl_spec *pl_spec_unpack_untyped(plait_context *context, pl_arena *arena, const pl_type *type, pl_cursor *bytes) {
    pl_spec *spec = pl_arena_allocate(context, arena, 1, sizeof *spec);
    if (!spec)
        return NULL;
    spec->type = type;
    if (!pl_unpack_text(context, arena, bytes, &spec->type_path))
        return NULL;
    spec->space = (pl_space)pl_take_int(bytes);
    spec->layout = (pl_layout)pl_take_int(bytes);
    spec->unlimited = (uint32_t)pl_take_int(bytes);
    spec->rank = (int)pl_clamp(pl_take_int(bytes), 0, PL_MAX_RANK);
    for (int axis = 0; axis < spec->rank; axis++) {
        spec->shape[axis] = pl_take_int(bytes);
        spec->chunk[axis] = pl_take_int(bytes);
    }
    int count = (int)pl_take_int(bytes);
    pl_filter *filters = pl_arena_allocate(context, arena, count, sizeof *filters);
    if (!filters)
        return NULL;
    for (int at = 0; at < count; at++)
        if (!unpack_filter(context, arena, bytes, &filters[at]))
            return NULL;
    spec->pipeline = (pl_pipeline){count, filters};
    if (!unpack_values(context, arena, bytes, spec->type, 1, &spec->fill))
        return NULL;
    return unpack_values(context, arena, bytes, spec->type, 1, &spec->unused_fill) ? spec : NULL;
}

void pl_attribute_pack(plait_context *context, const pl_attribute *attribute, pl_buffer *bytes) {
    pl_type_pack(context, attribute->type, bytes);
    pl_put_text(context, bytes, attribute->name);
    pl_put_int(context, bytes, attribute->space);
    pl_put_int(context, bytes, attribute->count);
    pl_put_int(context, bytes, attribute->rank);
    pl_put(context, bytes, attribute->shape, attribute->rank * (int64_t)sizeof *attribute->shape);
    pack_values(context, attribute->type, attribute->count, attribute->values, bytes);
}

bool pl_attribute_unpack(plait_context *context, pl_arena *arena, pl_cursor *bytes, pl_attribute *out) {
    *out = (pl_attribute){.type = pl_type_unpack(context, arena, bytes)};
    if (!out->type || !pl_unpack_text(context, arena, bytes, &out->name))
        return false;
    out->space = (pl_space)pl_take_int(bytes);
    out->count = pl_take_int(bytes);
    out->rank = (int)pl_take_int(bytes);
    out->shape = pl_unpack_bytes(context, arena, bytes, out->rank * (int64_t)sizeof *out->shape);
    return out->shape && unpack_values(context, arena, bytes, out->type, out->count, &out->values);
}

bool pl_attribute_copy(plait_context *context, pl_arena *arena, const pl_attribute *attribute, pl_attribute *out) {
    pl_buffer bytes = {0};
    pl_attribute_pack(context, attribute, &bytes);
    pl_cursor packed = {.at = bytes.items, .left = bytes.count};
    bool copied = pl_ok(context) && pl_attribute_unpack(context, arena, &packed, out);
    free(bytes.items);
    return copied;
}
