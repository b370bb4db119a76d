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

static void drop_rows_of_no_width(const pl_catalog *catalog, pl_entry *entry) {
    int64_t kept = 0;
    PL_EACH(variant, entry->variants)
        if (pl_spec_row_size(variant->spec))
            entry->variants.items[kept++] = *variant;
        else
            entry->rows -= variant->rows;
    entry->variants.count = kept;
    for (int64_t at = 0; entry->objects && at < pl_length(catalog->kept); at++)
        if (entry->objects[at].rows && !pl_spec_row_size(entry->objects[at].spec))
            entry->objects[at].rows = 0;
}

static void check_shapes(const pl_catalog *catalog, const pl_entry *entry, bool joins_scalars, const char *advice) {
    const char *const *inputs = catalog->files->paths;
    const pl_variant *first = entry->variants.items;
    char here[PL_TYPE_TEXT_SIZE], there[PL_TYPE_TEXT_SIZE];
    PL_EACH(variant, entry->variants) {
        bool are_columns = joins_scalars && first->spec->rank <= 1 && variant->spec->rank <= 1;
        if (!are_columns && !pl_same_row_shape(first->spec, variant->spec))
            pl_fail(catalog->context, PLAIT_ERROR_DATA, "%s: %s: has shape %s, but %s in %s%s", inputs[variant->input],
                    entry->path, pl_shape_text(variant->spec, -1, here), pl_shape_text(first->spec, -1, there),
                    inputs[first->input], advice);
    }
}

/* Blames the first type that the earlier ones cannot take in. */
static void refuse_types(pl_catalog *catalog, const pl_entry *entry, const pl_type *const *types) {
    const char *const *inputs = catalog->files->paths;
    const pl_variant *variants = entry->variants.items;
    int64_t odd = 1;
    while (odd < entry->variants.count - 1 && pl_type_unify(catalog->context, &catalog->arena, types, odd + 1))
        odd++;
    char here[PL_TYPE_TEXT_SIZE], there[PL_TYPE_TEXT_SIZE];
    pl_fail(catalog->context, PLAIT_ERROR_DATA, "%s: %s: no type holds both its %s and the %s of %s%s without loss",
            inputs[variants[odd].input], entry->path, pl_type_describe(types[odd], here),
            pl_type_describe(types[0], there), inputs[variants[0].input], odd > 1 ? " (and the types in between)" : "");
}

static const pl_type *common_type(pl_catalog *catalog, const pl_entry *entry) {
    int64_t count = entry->variants.count;
    const pl_type **types = pl_allocate(catalog->context, count, sizeof(const pl_type *));
    if (!types)
        return NULL;
    for (int64_t at = 0; at < count; at++)
        types[at] = entry->variants.items[at].spec->type;
    const pl_type *common = pl_type_unify(catalog->context, &catalog->arena, types, count);
    if (!common)
        refuse_types(catalog, entry, types);
    free((void *)types);
    return common;
}

pl_dataset pl_common_schema(pl_catalog *catalog, pl_entry *entry, bool joins_scalars, const char *advice) {
    if (entry->largest_size)
        drop_rows_of_no_width(catalog, entry);
    check_shapes(catalog, entry, joins_scalars, advice);
    const pl_spec *spec = entry->variants.count ? entry->variants.items[0].spec : entry->largest;
    pl_dataset dataset = {entry->path, spec, spec->type, entry->rows, pl_spec_row_elements(spec), entry};
    bool is_joined = spec->space != PL_SPACE_SCALAR || joins_scalars;
    if (entry->variants.count > 1 && is_joined)
        dataset.type = common_type(catalog, entry);
    return dataset;
}
