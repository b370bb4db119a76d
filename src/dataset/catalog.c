/* Merging what the inputs hold, and sending it between ranks. */
#include "dataset/catalog.h"

#include <string.h>

int64_t pl_catalog_enter(pl_catalog *catalog, const char *path) {
    plait_context *context = catalog->context;
    int64_t number = pl_map_get(&catalog->by_path, path, strlen(path));
    if (number != PL_NONE)
        return number;
    pl_entry *entry = pl_arena_allocate(context, &catalog->arena, 1, sizeof *entry);
    const char *kept = pl_arena_text(context, &catalog->arena, path);
    if (!entry || !kept || !PL_PUSH(context, &catalog->entries, entry))
        return PL_NONE;
    *entry = (pl_entry){.path = kept, .first_filled = PL_NONE, .conflict_input = PL_NONE};
    number = catalog->entries.count - 1;
    return pl_map_set(context, &catalog->by_path, path, strlen(path), number) ? number : PL_NONE;
}

static const pl_spec *intern_spec(pl_catalog *catalog, const void *bytes, int64_t size) {
    plait_context *context = catalog->context;
    int64_t at = pl_map_get(&catalog->by_spec, bytes, (size_t)size);
    if (at >= 0)
        return catalog->specs.items[at];
    const pl_spec *spec = pl_spec_unpack(context, &catalog->arena, &(pl_cursor){.at = bytes, .left = size});
    if (!spec || !PL_PUSH(context, &catalog->specs, spec))
        return NULL;
    return pl_map_set(context, &catalog->by_spec, bytes, (size_t)size, catalog->specs.count - 1) ? spec : NULL;
}

const pl_spec *pl_catalog_spec(pl_catalog *catalog, const pl_spec *spec) {
    catalog->packed.count = 0;
    pl_spec_pack(catalog->context, spec, &catalog->packed);
    return pl_ok(catalog->context) ? intern_spec(catalog, catalog->packed.items, catalog->packed.count) : NULL;
}

void pl_catalog_forget_entries(pl_catalog *catalog) {
    PL_EACH(entry, catalog->entries)
        free((*entry)->variants.items);
    catalog->entries.count = 0;
    pl_map_clear(&catalog->by_path);
}

void pl_catalog_clear(pl_catalog *catalog) {
    pl_catalog_forget_entries(catalog);
    free(catalog->entries.items);
    free(catalog->specs.items);
    free(catalog->packed.items);
    pl_map_clear(&catalog->by_spec);
    pl_arena_clear(&catalog->arena);
    *catalog = (pl_catalog){.context = catalog->context, .inputs = catalog->inputs};
}

bool pl_same_row_shape(const pl_spec *a, const pl_spec *b) {
    return a->space == b->space && a->rank == b->rank &&
           !memcmp(a->shape, b->shape, (size_t)a->rank * sizeof *a->shape);
}

pl_entry pl_entry_of(const pl_object *object, int64_t input, pl_variant *variant) {
    pl_entry entry = {.path = object->path,
                      .input_count = 1,
                      .first_input = input,
                      .kind = object->kind,
                      .target = object->kind >= PL_SOFT_LINK ? object->target : NULL,
                      .creation_order = object->creation_order,
                      .tracks_order = object->tracks_order,
                      .first_filled = input,
                      .conflict_input = PL_NONE,
                      .largest = object->kind == PL_NAMED_TYPE ? object->spec : NULL};
    if (object->kind != PL_DATASET)
        return entry;
    *variant = (pl_variant){object->spec, input};
    entry.variants.items = variant;
    entry.variants.count = object->rows > 0;
    entry.rows = object->rows;
    entry.largest = object->spec;
    entry.largest_size = object->rows * pl_spec_row_size(object->spec);
    if (!entry.largest_size)
        entry.first_filled = PL_NONE;
    entry.checksummed = entry.largest_size && pl_pipeline_find(&object->spec->pipeline, PL_FILTER_FLETCHER32);
    entry.compressed = entry.largest_size && pl_pipeline_compresses(&object->spec->pipeline);
    return entry;
}

static void add_variant(pl_catalog *catalog, pl_entry *entry, pl_variant added) {
    PL_EACH(known, entry->variants)
        if (known->spec == added.spec ||
            (pl_same_row_shape(known->spec, added.spec) && pl_type_equal(known->spec->type, added.spec->type)))
            return;
    (void)PL_PUSH(catalog->context, &entry->variants, added);
}

static void merge_dataset(pl_catalog *catalog, pl_entry *entry, const pl_entry *later) {
    PL_EACH(variant, later->variants)
        add_variant(catalog, entry, *variant);
    if (!entry->largest || later->largest_size > entry->largest_size) {
        entry->largest = later->largest;
        entry->largest_size = later->largest_size;
    }
    if (!pl_add(entry->rows, later->rows, &entry->rows))
        pl_fail(catalog->context, PLAIT_ERROR_LIMIT, "%s: %s: the joined rows overflow 63 bits",
                catalog->inputs[later->first_input], entry->path);
    entry->compressed |= later->compressed;
    entry->checksummed |= later->checksummed;
}

bool pl_entry_merge(pl_catalog *catalog, pl_entry *entry, const pl_entry *later) {
    if (entry->kind == PL_ABSENT) {
        entry->first_input = later->first_input;
        entry->kind = later->kind;
        entry->target = later->target ? pl_arena_text(catalog->context, &catalog->arena, later->target) : NULL;
        entry->creation_order = later->creation_order;
        entry->tracks_order = later->tracks_order;
    }
    bool conflicts = entry->kind != later->kind || (entry->target && strcmp(entry->target, later->target) != 0);
    if (entry->conflict_input == PL_NONE) {
        entry->conflict_input = conflicts ? later->first_input : later->conflict_input;
        entry->conflict_kind = conflicts ? later->kind : later->conflict_kind;
    }
    if (conflicts || !pl_ok(catalog->context))
        return false;
    merge_dataset(catalog, entry, later);
    entry->input_count += later->input_count;
    if (entry->first_filled == PL_NONE)
        entry->first_filled = later->first_filled;
    return pl_ok(catalog->context);
}

void pl_catalog_pack_spec(pl_catalog *catalog, const pl_spec *spec, pl_buffer *bytes) {
    catalog->packed.count = 0;
    if (spec)
        pl_spec_pack(catalog->context, spec, &catalog->packed);
    pl_put_int(catalog->context, bytes, catalog->packed.count);
    pl_put(catalog->context, bytes, catalog->packed.items, catalog->packed.count);
}

const pl_spec *pl_catalog_unpack_spec(pl_catalog *catalog, pl_cursor *bytes) {
    int64_t size = pl_take_int(bytes);
    const void *packed = pl_take(bytes, size);
    return size && pl_ok(catalog->context) ? intern_spec(catalog, packed, size) : NULL;
}

void pl_entry_pack(pl_catalog *catalog, const pl_entry *entry, pl_buffer *bytes) {
    plait_context *context = catalog->context;
    pl_put_text(context, bytes, entry->path);
    pl_put_int(context, bytes, entry->input_count);
    pl_put_int(context, bytes, entry->first_input);
    pl_put_int(context, bytes, entry->kind);
    pl_put_text(context, bytes, entry->target);
    pl_put_int(context, bytes, entry->creation_order);
    pl_put_int(context, bytes, entry->tracks_order);
    pl_put_int(context, bytes, entry->first_filled);
    pl_put_int(context, bytes, entry->conflict_input);
    pl_put_int(context, bytes, entry->conflict_kind);
    pl_put_int(context, bytes, entry->rows);
    pl_catalog_pack_spec(catalog, entry->largest, bytes);
    pl_put_int(context, bytes, entry->largest_size);
    pl_put_int(context, bytes, entry->compressed);
    pl_put_int(context, bytes, entry->checksummed);
    pl_put_int(context, bytes, entry->variants.count);
    PL_EACH(variant, entry->variants) {
        pl_put_int(context, bytes, variant->input);
        pl_catalog_pack_spec(catalog, variant->spec, bytes);
    }
}

pl_entry pl_entry_unpack(pl_catalog *catalog, pl_cursor *bytes) {
    pl_entry entry = {.path = pl_take_text(bytes)};
    entry.input_count = pl_take_int(bytes);
    entry.first_input = pl_take_int(bytes);
    entry.kind = (pl_object_kind)pl_take_int(bytes);
    entry.target = pl_take_text(bytes);
    entry.creation_order = pl_take_int(bytes);
    entry.tracks_order = pl_take_int(bytes);
    entry.first_filled = pl_take_int(bytes);
    entry.conflict_input = pl_take_int(bytes);
    entry.conflict_kind = (pl_object_kind)pl_take_int(bytes);
    entry.rows = pl_take_int(bytes);
    entry.largest = pl_catalog_unpack_spec(catalog, bytes);
    entry.largest_size = pl_take_int(bytes);
    entry.compressed = pl_take_int(bytes);
    entry.checksummed = pl_take_int(bytes);
    for (int64_t left = pl_take_int(bytes); left > 0; left--) {
        pl_variant variant = {.input = pl_take_int(bytes)};
        variant.spec = pl_catalog_unpack_spec(catalog, bytes);
        (void)PL_PUSH(catalog->context, &entry.variants, variant);
    }
    return entry;
}
