/* Merging what the inputs hold, and sending it between ranks. */
#include "dataset/catalog.h"

#include "core/collective.h"

#include <string.h>

static pl_entry absent_entry(const char *path) {
    return (pl_entry){.path = path, .first_filled = PL_NONE, .conflict_input = PL_NONE};
}

static void free_lists(pl_entry *entry) {
    free(entry->variants.items);
    free(entry->present.items);
    free(entry->filled.items);
}

int64_t pl_catalog_enter(pl_catalog *catalog, const char *path) {
    plait_context *context = catalog->context;
    int64_t number = pl_map_get(&catalog->by_path, path, strlen(path));
    if (number != PL_NONE)
        return number;
    pl_entry *entry = pl_arena_allocate(context, &catalog->arena, 1, sizeof *entry);
    const char *kept = pl_arena_text(context, &catalog->arena, path);
    if (!entry || !kept || !PL_PUSH(context, &catalog->entries, entry))
        return PL_NONE;
    *entry = absent_entry(kept);
    number = catalog->entries.count - 1;
    return pl_map_set(context, &catalog->by_path, path, strlen(path), number) ? number : PL_NONE;
}

void pl_catalog_clear(pl_catalog *catalog) {
    PL_EACH(entry, catalog->entries)
        free_lists(*entry);
    free((void *)catalog->entries.items);
    pl_map_clear(&catalog->by_path);
    pl_arena_clear(&catalog->arena);
    *catalog = (pl_catalog){.context = catalog->context, .files = catalog->files, .kept = catalog->kept};
}

void pl_entry_note(pl_catalog *catalog, pl_entry *entry, const pl_object *dataset, int64_t input) {
    plait_context *context = catalog->context;
    pl_ranges_add(context, &entry->present, (pl_range){input, input + 1});
    if (dataset->rows && pl_spec_row_size(dataset->spec))
        pl_ranges_add(context, &entry->filled, (pl_range){input, input + 1});
    if (input < catalog->kept.start || input >= catalog->kept.end)
        return;
    if (!entry->objects)
        entry->objects = pl_arena_allocate(context, &catalog->arena, pl_length(catalog->kept), sizeof(pl_object));
    if (!entry->objects)
        return;
    pl_object *kept = &entry->objects[input - catalog->kept.start];
    *kept = *dataset;
    bool is_renamed = strcmp(dataset->path, entry->path) != 0;
    kept->path = is_renamed ? pl_arena_text(context, &catalog->arena, dataset->path) : entry->path;
    kept->attributes = NULL; /* they were only lent */
}

void pl_entry_move_notes(pl_entry *from, pl_entry *to) {
    to->present = from->present;
    to->filled = from->filled;
    to->objects = from->objects;
    from->present = from->filled = (pl_ranges){0};
}

const pl_object *pl_entry_object(const pl_catalog *catalog, const pl_entry *entry, int64_t input) {
    static const pl_object absent = {.kind = PL_ABSENT};
    return entry->objects ? &entry->objects[input - catalog->kept.start] : &absent;
}

static bool have_same_axes(const pl_spec *a, const pl_spec *b) {
    return a->space == b->space && a->rank == b->rank;
}

bool pl_same_row_shape(const pl_spec *a, const pl_spec *b) {
    return have_same_axes(a, b) && !memcmp(a->shape, b->shape, (size_t)a->rank * sizeof *a->shape);
}

uint32_t pl_differing_axes(const pl_variant *a, const pl_variant *b) {
    if (!have_same_axes(a->spec, b->spec))
        return UINT32_MAX;
    uint32_t axes = 0;
    for (int axis = 0; axis < a->spec->rank; axis++)
        if (pl_spec_length(a->spec, a->rows, axis) != pl_spec_length(b->spec, b->rows, axis))
            axes |= 1U << axis;
    return axes;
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
    *variant = (pl_variant){object->spec, input, object->rows};
    entry.variants.items = variant;
    entry.variants.count = object->rows > 0;
    entry.rows = object->rows;
    entry.largest = object->spec;
    entry.largest_size = object->rows * pl_spec_row_size(object->spec);
    if (!entry.largest_size) {
        entry.first_filled = PL_NONE;
        entry.rows_of_no_width = object->rows;
    }
    entry.checksummed = entry.largest_size && pl_pipeline_find(&object->spec->pipeline, PL_FILTER_FLETCHER32);
    entry.compressed = entry.largest_size && pl_pipeline_compresses(&object->spec->pipeline);
    return entry;
}

/* Rows of no width may be dropped later, so they cannot stand for others. */
static bool are_comparable(const pl_spec *a, const pl_spec *b) {
    return a == b || (have_same_axes(a, b) && !pl_spec_row_elements(a) == !pl_spec_row_elements(b));
}

static void add_variant(pl_catalog *catalog, pl_entry *entry, pl_variant added) {
    const pl_variant *first = NULL;
    uint32_t varying = 0;
    bool has_type = false;
    PL_EACH(known, entry->variants) {
        if (!are_comparable(known->spec, added.spec))
            continue;
        first = first ? first : known;
        varying |= pl_differing_axes(first, known);
        has_type |= known->spec->type == added.spec->type || pl_type_equal(known->spec->type, added.spec->type);
    }
    if (!has_type || pl_differing_axes(first, &added) & ~varying)
        (void)PL_PUSH(catalog->context, &entry->variants, added);
}

static void merge_dataset(pl_catalog *catalog, pl_entry *entry, const pl_entry *later) {
    if (!pl_add(entry->rows, later->rows, &entry->rows)) {
        pl_fail(catalog->context, PLAIT_ERROR_LIMIT, "%s: %s: the joined rows overflow 63 bits",
                catalog->files->paths[later->first_input], entry->path);
        return;
    }
    entry->rows_of_no_width += later->rows_of_no_width;
    PL_EACH(variant, later->variants)
        add_variant(catalog, entry, *variant);
    entry->codecs_differ |= later->codecs_differ;
    if (entry->largest_size && later->largest_size)
        entry->codecs_differ |=
            pl_pipeline_codecs(&entry->largest->pipeline) != pl_pipeline_codecs(&later->largest->pipeline);
    if (!entry->largest || later->largest_size > entry->largest_size) {
        entry->largest = later->largest;
        entry->largest_size = later->largest_size;
    }
    entry->compressed |= later->compressed;
    entry->checksummed |= later->checksummed;
}

bool pl_entry_merge(pl_catalog *catalog, pl_entry *entry, const pl_entry *later) {
    if (entry->kind == PL_ABSENT) {
        entry->first_input = later->first_input;
        entry->kind = later->kind;
        entry->target = pl_arena_text(catalog->context, &catalog->arena, later->target);
        entry->creation_order = later->creation_order;
        entry->tracks_order = later->tracks_order;
    }
    bool leads_elsewhere = entry->target && later->target && strcmp(entry->target, later->target) != 0;
    bool conflicts = entry->kind != later->kind || leads_elsewhere;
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
    pl_put_int(catalog->context, bytes, spec != NULL);
    if (spec)
        pl_spec_pack(catalog->context, spec, bytes);
}

const pl_spec *pl_catalog_unpack_spec(pl_catalog *catalog, pl_cursor *bytes) {
    if (!pl_take_int(bytes) || !pl_ok(catalog->context))
        return NULL;
    pl_arena arena = {0};
    const pl_spec *spec = pl_spec_unpack(catalog->context, &arena, bytes);
    const pl_spec *kept = spec ? pl_h5_keep_spec(catalog->files->reader, spec) : NULL;
    pl_arena_clear(&arena);
    return kept;
}

/* The struct goes as it is, less this rank's notes. What it points to follows. */
void pl_entry_pack(pl_catalog *catalog, const pl_entry *entry, pl_buffer *bytes) {
    plait_context *context = catalog->context;
    pl_put(context, bytes, entry, offsetof(pl_entry, present));
    pl_put_text(context, bytes, entry->path);
    pl_put_text(context, bytes, entry->target);
    pl_catalog_pack_spec(catalog, entry->largest, bytes);
    PL_EACH(variant, entry->variants) {
        pl_put_int(context, bytes, variant->input);
        pl_put_int(context, bytes, variant->rows);
        pl_catalog_pack_spec(catalog, variant->spec, bytes);
    }
}

pl_entry pl_entry_unpack(pl_catalog *catalog, pl_cursor *bytes) {
    pl_entry entry = {0};
    memcpy(&entry, pl_take(bytes, offsetof(pl_entry, present)), offsetof(pl_entry, present));
    entry.path = pl_take_text(bytes);
    entry.target = pl_take_text(bytes);
    entry.largest = pl_catalog_unpack_spec(catalog, bytes);
    int64_t left = entry.variants.count;
    memset(&entry.variants, 0, sizeof entry.variants);
    for (; left > 0 && pl_ok(catalog->context); left--) {
        pl_variant variant = {.input = pl_take_int(bytes)};
        variant.rows = pl_take_int(bytes);
        variant.spec = pl_catalog_unpack_spec(catalog, bytes);
        (void)PL_PUSH(catalog->context, &entry.variants, variant);
    }
    return entry;
}

/* The entries that the ranks merge. */
typedef struct merging {
    pl_catalog *catalog;
    const pl_entries *entries;
} merging;

static void pack(void *state, pl_buffer *bytes) {
    const merging *merge = state;
    PL_EACH(entry, *merge->entries)
        if ((*entry)->kind != PL_ABSENT)
            pl_entry_pack(merge->catalog, *entry, bytes);
}

static void absorb(void *state, pl_cursor *bytes) {
    pl_catalog *catalog = ((const merging *)state)->catalog;
    while (bytes->left && pl_ok(catalog->context)) {
        pl_entry later = pl_entry_unpack(catalog, bytes);
        int64_t number = pl_ok(catalog->context) ? pl_catalog_enter(catalog, later.path) : PL_NONE;
        if (number != PL_NONE)
            pl_entry_merge(catalog, catalog->entries.items[number], &later);
        free_lists(&later);
    }
}

/* Leaves only the path and what this rank has noted. */
static void forget_merged(pl_entry *entry) {
    pl_entry emptied = absent_entry(entry->path);
    pl_entry_move_notes(entry, &emptied);
    free_lists(entry);
    *entry = emptied;
}

void pl_catalog_unite(pl_catalog *catalog, const pl_entries *entries) {
    merging merge = {catalog, entries};
    pl_buffer bytes = {0};
    if (catalog->context->size > 1 && !pl_merge_and_broadcast(catalog->context, &merge, pack, absorb, &bytes)) {
        PL_EACH(entry, *entries)
            forget_merged(*entry);
        absorb(&merge, &(pl_cursor){.at = bytes.items, .left = bytes.count});
    }
    free(bytes.items);
}

static void look_up_in(pl_catalog *catalog, pl_h5_file *file, int64_t input, pl_entry *entry) {
    pl_object object;
    if (pl_h5_find(file, entry->path, &object) || object.kind == PL_ABSENT)
        return;
    if (object.kind == PL_DATASET)
        pl_entry_note(catalog, entry, &object, input);
    else
        object.kind = PL_GROUP;
    pl_variant variant;
    pl_entry later = pl_entry_of(&object, input, &variant);
    pl_entry_merge(catalog, entry, &later);
}

void pl_catalog_look_up(pl_catalog *catalog, const pl_entries *entries) {
    plait_context *context = catalog->context;
    PL_EACH(entry, *entries) {
        forget_merged(*entry);
        (*entry)->present.count = (*entry)->filled.count = 0;
    }
    for (int64_t input = catalog->kept.start; input < catalog->kept.end && pl_ok(context); input++) {
        pl_h5_file *file = pl_open_input(catalog->files, input);
        for (int64_t at = 0; at < entries->count && pl_ok(context); at++)
            look_up_in(catalog, file, input, entries->items[at]);
    }
    pl_catalog_unite(catalog, entries);
}
