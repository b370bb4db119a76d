/* Fill values across a change of type. */
#include "dataset/fill.h"

#include "type/values.h"

/* A spec's fill value in a type that holds it; NULL for zeros. */
static const void *fill_as(plait_context *context, pl_arena *arena, const pl_spec *spec, const void *fill,
                           const pl_type *type) {
    if (!fill || pl_type_equal(spec->type, type))
        return fill;
    void *converted = pl_arena_allocate(context, arena, 1, (size_t)type->size);
    return converted && pl_convert(context, arena, 1, spec->type, fill, type, converted) == 1 ? converted : NULL;
}

void pl_take_fill(plait_context *context, pl_arena *arena, pl_spec *output, const pl_spec *input) {
    output->fill = input ? fill_as(context, arena, input, input->fill, output->type) : NULL;
    /* HDF5 insists on filling variable-length values. */
    bool may_skip = input && !pl_type_holds(output->type, PL_STRING) && !pl_type_holds(output->type, PL_SEQUENCE);
    output->unused_fill = may_skip ? fill_as(context, arena, input, input->unused_fill, output->type) : NULL;
}

bool pl_same_fill(plait_context *context, const pl_spec *input, const pl_spec *output, const pl_type *type) {
    /* Under the fill time "never", a hole leaves a reader's buffer as it is. */
    if (output->unused_fill && !input->unused_fill)
        return false;
    /* Zeros stay zeros in a wider type, but for an enum whose values were mapped and a string padded otherwise. */
    if (!(pl_type_equal(input->type, type) && pl_type_equal(output->type, type)) &&
        (pl_type_holds(type, PL_ENUM) || pl_type_holds(type, PL_FIXED_STRING)))
        return false;
    pl_arena arena = {0};
    const void *left = fill_as(context, &arena, input, input->fill, type);
    const void *right = fill_as(context, &arena, output, output->fill, type);
    const void *zeros = pl_arena_allocate(context, &arena, 1, (size_t)type->size);
    bool same = zeros && pl_values_compare(type, 1, left ? left : zeros, right ? right : zeros) == 1;
    pl_arena_clear(&arena);
    return same;
}
