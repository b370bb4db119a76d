/* Settling on one type and row shape for an entry's variants, or refusing them. */
#include "dataset/schema.h"

#include <inttypes.h>
#include <stdio.h>

const char *pl_shape_text(const pl_spec *spec, int64_t rows, char text[PL_TYPE_TEXT_SIZE]) {
    if (spec->space != PL_SPACE_SIMPLE)
        return spec->space == PL_SPACE_SCALAR ? "scalar" : "null";
    int used =
        rows < 0 ? snprintf(text, PL_TYPE_TEXT_SIZE, "(N") : snprintf(text, PL_TYPE_TEXT_SIZE, "(%" PRId64, rows);
    for (int axis = 1; axis < spec->rank && used < PL_TYPE_TEXT_SIZE - 32; axis++)
        used += snprintf(text + used, (size_t)(PL_TYPE_TEXT_SIZE - used), ", %" PRId64, spec->shape[axis]);
    (void)snprintf(text + used, (size_t)(PL_TYPE_TEXT_SIZE - used), ")");
    return text;
}

void pl_drop_rows_of_no_width(const pl_catalog *catalog, pl_entry *entry) {
    if (!entry->largest_size || !entry->rows_of_no_width)
        return;
    int64_t kept = 0;
    PL_EACH(variant, entry->variants)
        if (pl_spec_row_size(variant->spec))
            entry->variants.items[kept++] = *variant;
    entry->variants.count = kept;
    entry->rows -= entry->rows_of_no_width;
    entry->rows_of_no_width = 0;
    for (int64_t at = 0; entry->objects && at < pl_length(catalog->kept); at++)
        if (entry->objects[at].rows && !pl_spec_row_size(entry->objects[at].spec))
            entry->objects[at].rows = 0;
}

uint32_t pl_varying_axes(const pl_entry *entry) {
    uint32_t axes = 0;
    PL_EACH(variant, entry->variants)
        axes |= pl_differing_axes(entry->variants.items, variant);
    return axes;
}

static void check_shapes(const pl_catalog *catalog, const pl_entry *entry, const pl_shape_rule *rule) {
    const char *const *inputs = catalog->files->paths;
    const pl_variant *first = entry->variants.items;
    bool shows_rows = rule->free_axes != 1U;
    char here[PL_TYPE_TEXT_SIZE], there[PL_TYPE_TEXT_SIZE];
    PL_EACH(variant, entry->variants) {
        bool are_columns = rule->joins_scalars && first->spec->rank <= 1 && variant->spec->rank <= 1;
        uint32_t differing = pl_differing_axes(first, variant);
        if (!are_columns && (differing == UINT32_MAX || differing & ~rule->free_axes))
            pl_fail(catalog->context, PLAIT_ERROR_DATA, "%s: %s: has shape %s, but %s in %s%s", inputs[variant->input],
                    entry->path, pl_shape_text(variant->spec, shows_rows ? variant->rows : -1, here),
                    pl_shape_text(first->spec, shows_rows ? first->rows : -1, there), inputs[first->input],
                    rule->advice);
    }
}

/* The different types of an entry, in the order of the inputs. */
typedef PL_LIST(const pl_type *) type_list;

static int64_t first_input_with(const pl_entry *entry, const pl_type *type) {
    PL_EACH(variant, entry->variants)
        if (variant->spec->type == type)
            return variant->input;
    return entry->first_input;
}

/* Blames the first type that the earlier ones cannot take in. */
static void refuse_types(pl_catalog *catalog, const pl_entry *entry, const type_list *list) {
    const char *const *inputs = catalog->files->paths;
    const pl_type *const *types = list->items;
    int64_t odd = 1;
    while (odd < list->count - 1 && pl_type_unify(catalog->context, &catalog->arena, types, odd + 1))
        odd++;
    char here[PL_TYPE_TEXT_SIZE], there[PL_TYPE_TEXT_SIZE];
    pl_fail(catalog->context, PLAIT_ERROR_DATA, "%s: %s: no type holds both its %s and the %s of %s%s without loss",
            inputs[first_input_with(entry, types[odd])], entry->path, pl_type_describe(types[odd], here),
            pl_type_describe(types[0], there), inputs[first_input_with(entry, types[0])],
            odd > 1 ? " (and the types in between)" : "");
}

static const pl_type *common_type(pl_catalog *catalog, const pl_entry *entry) {
    type_list types = {0};
    PL_EACH(variant, entry->variants) {
        bool is_new = true;
        PL_EACH(known, types)
            is_new &= !pl_type_equal(*known, variant->spec->type);
        if (is_new)
            (void)PL_PUSH(catalog->context, &types, variant->spec->type);
    }
    const pl_type *common = entry->variants.items[0].spec->type;
    if (types.count > 1)
        common = pl_type_unify(catalog->context, &catalog->arena, types.items, types.count);
    if (types.count > 1 && !common)
        refuse_types(catalog, entry, &types);
    free((void *)types.items);
    return common;
}

pl_dataset pl_common_schema(pl_catalog *catalog, pl_entry *entry, const pl_shape_rule *rule) {
    pl_drop_rows_of_no_width(catalog, entry);
    check_shapes(catalog, entry, rule);
    const pl_spec *spec = entry->variants.count ? entry->variants.items[0].spec : entry->largest;
    pl_dataset dataset = {entry->path, spec, spec->type, entry->rows, pl_spec_row_elements(spec), entry};
    bool is_joined = spec->space != PL_SPACE_SCALAR || rule->joins_scalars;
    if (rule->type)
        dataset.type = rule->type;
    else if (entry->variants.count > 1 && is_joined)
        dataset.type = common_type(catalog, entry);
    return dataset;
}
