/* The geometry of a dataset's form, and packing forms and attributes. */
#include "h5/model.h"

#include "type/values.h"

#include <string.h>

int64_t pl_form_row_size(const pl_form *form) {
    int64_t size = form->type->size;
    for (int axis = 1; axis < form->rank; axis++)
        size *= form->shape[axis];
    return size;
}

int64_t pl_form_chunk_size(const pl_form *form) {
    int64_t size = form->type->size;
    for (int axis = 0; axis < form->rank; axis++)
        size *= form->chunk[axis];
    return size;
}

int64_t pl_form_chunks_across(const pl_form *form) {
    int64_t count = 1;
    for (int axis = 1; axis < form->rank; axis++)
        if (form->chunk[axis])
            count *= pl_divide_up(form->shape[axis], form->chunk[axis]);
    return count;
}

void pl_form_box(const pl_form *form, int64_t rows, pl_box *out) {
    out->rank = form->rank;
    for (int axis = 0; axis < form->rank; axis++) {
        out->start[axis] = 0;
        out->count[axis] = axis ? form->shape[axis] : rows;
    }
}

void pl_form_chunk_box(const pl_form *form, int64_t index, pl_box *out) {
    out->rank = form->rank;
    for (int axis = form->rank - 1; axis > 0; axis--) {
        int64_t along = pl_max(pl_divide_up(form->shape[axis], form->chunk[axis]), 1);
        out->start[axis] = index % along * form->chunk[axis];
        out->count[axis] = form->chunk[axis];
        index /= along;
    }
    out->start[0] = index * form->chunk[0];
    out->count[0] = form->chunk[0];
}

int64_t pl_form_chunk_size_within(const pl_form *form, const pl_box *chunk, const pl_box *wanted) {
    pl_box part;
    if (!pl_box_overlap(chunk, wanted, &part))
        return 0;
    int64_t last[PL_MAX_RANK];
    for (int axis = 0; axis < part.rank; axis++)
        last[axis] = part.start[axis] + part.count[axis] - 1;
    return (pl_box_offset(chunk, last) + 1) * form->type->size;
}

static bool filters_agree(const pl_filter *a, const pl_filter *b) {
    if (a->id != b->id || a->id == PL_FILTER_DEFLATE)
        return a->id == b->id;
    return a->value_count == b->value_count &&
           (!a->value_count || !memcmp(a->values, b->values, (size_t)a->value_count * sizeof *a->values));
}

static bool fills_with_zeros(const pl_form *form) {
    const unsigned char *fill = form->fill;
    for (int64_t at = 0; fill && at < form->type->size; at++)
        if (fill[at])
            return false;
    return true;
}

bool pl_form_shares_chunks(const pl_form *a, const pl_form *b) {
    if (a->layout != PL_CHUNKED || b->layout != PL_CHUNKED || a->rank != b->rank ||
        memcmp(a->chunk, b->chunk, (size_t)a->rank * sizeof *a->chunk) != 0 || a->pipeline.count != b->pipeline.count)
        return false;
    /* Other types store addresses in their own file. */
    if (!pl_type_equal(a->type, b->type) || !pl_type_is_flat(a->type))
        return false;
    for (int at = 0; at < a->pipeline.count; at++)
        if (!filters_agree(&a->pipeline.filters[at], &b->pipeline.filters[at]))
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

void pl_form_pack(plait_context *context, const pl_form *form, pl_buffer *bytes) {
    pl_type_pack(context, form->type, bytes);
    pl_put_text(context, bytes, form->type_path);
    pl_put_int(context, bytes, form->space);
    pl_put_int(context, bytes, form->layout);
    pl_put_int(context, bytes, form->unlimited);
    pl_put_int(context, bytes, form->rank);
    for (int axis = 0; axis < form->rank; axis++) {
        pl_put_int(context, bytes, form->shape[axis]);
        pl_put_int(context, bytes, form->chunk[axis]);
    }
    pl_put_int(context, bytes, form->pipeline.count);
    for (int at = 0; at < form->pipeline.count; at++)
        pack_filter(context, &form->pipeline.filters[at], bytes);
    pack_values(context, form->type, 1, form->fill, bytes);
    pack_values(context, form->type, 1, form->unused_fill, bytes);
}

const pl_form *pl_form_unpack(plait_context *context, pl_arena *arena, pl_cursor *bytes) {
    pl_form *form = pl_arena_allocate(context, arena, 1, sizeof *form);
    if (!form)
        return NULL;
    form->type = pl_type_unpack(context, arena, bytes);
    if (!form->type || !pl_unpack_text(context, arena, bytes, &form->type_path))
        return NULL;
    form->space = (pl_space)pl_take_int(bytes);
    form->layout = (pl_layout)pl_take_int(bytes);
    form->unlimited = (uint32_t)pl_take_int(bytes);
    form->rank = (int)pl_clamp(pl_take_int(bytes), 0, PL_MAX_RANK);
    for (int axis = 0; axis < form->rank; axis++) {
        form->shape[axis] = pl_take_int(bytes);
        form->chunk[axis] = pl_take_int(bytes);
    }
    int count = (int)pl_take_int(bytes);
    pl_filter *filters = pl_arena_allocate(context, arena, count, sizeof *filters);
    if (!filters)
        return NULL;
    for (int at = 0; at < count; at++)
        if (!unpack_filter(context, arena, bytes, &filters[at]))
            return NULL;
    form->pipeline = (pl_pipeline){count, filters};
    if (!unpack_values(context, arena, bytes, form->type, 1, &form->fill))
        return NULL;
    return unpack_values(context, arena, bytes, form->type, 1, &form->unused_fill) ? form : NULL;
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
