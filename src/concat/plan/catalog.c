/* Merging what the inputs hold, on one rank and then over all. */
#include "concat/plan/catalog.h"

#include "concat/plan/attributes.h"
#include "core/collective.h"

#include <string.h>

pl_entry *pl_catalog_find(const pl_catalog *catalog, const char *path) {
    int64_t at = pl_map_get(&catalog->by_path, path, strlen(path));
    pl_entry *entry = at >= 0 && at < catalog->entries.count ? &catalog->entries.items[at] : NULL;
    return entry && entry->kind != PL_ABSENT ? entry : NULL;
}

pl_entry *pl_catalog_enter(pl_catalog *catalog, const char *path) {
    plait_context *context = catalog->context;
    int64_t at = pl_map_get(&catalog->by_path, path, strlen(path));
    if (at >= 0)
        return &catalog->entries.items[at];
    pl_entry entry = {.path = pl_arena_text(context, &catalog->arena, path),
                      .first_filled = PL_NONE,
                      .conflict_input = PL_NONE,
                      .parent = PL_NONE,
                      .numbered = PL_NONE,
                      .scale = PL_NONE};
    at = catalog->entries.count;
    if (!entry.path || !PL_PUSH(context, &catalog->entries, entry) ||
        !pl_map_set(context, &catalog->by_path, path, strlen(path), at))
        return NULL;
    return &catalog->entries.items[at];
}

static const pl_spec *intern_spec(pl_catalog *catalog, const void *bytes, int64_t size) {
    plait_context *context = catalog->context;
    int64_t at = pl_map_get(&catalog->by_spec, bytes, (size_t)size);
    if (at >= 0)
        return catalog->specs.items[at];
    const pl_spec *spec = pl_spec_unpack(context, &catalog->arena, &(pl_cursor){.at = bytes, .left = size});
    bool kept = spec && PL_PUSH(context, &catalog->specs, spec) &&
                pl_map_set(context, &catalog->by_spec, bytes, (size_t)size, catalog->specs.count - 1);
    return kept ? spec : NULL;
}

const pl_spec *pl_catalog_spec(pl_catalog *catalog, const pl_spec *spec) {
    catalog->packed.count = 0;
    pl_spec_pack(catalog->context, spec, &catalog->packed);
    return pl_ok(catalog->context) ? intern_spec(catalog, catalog->packed.items, catalog->packed.count) : NULL;
}

bool pl_same_row_shape(const pl_spec *a, const pl_spec *b) {
    return a->space == b->space && a->rank == b->rank &&
           !memcmp(a->shape, b->shape, (size_t)a->rank * sizeof *a->shape);
}

pl_placement *pl_entry_placement(const pl_entry *entry, int64_t input) {
    int64_t low = 0;
    for (int64_t high = entry->placements.count; low < high;) {
        int64_t middle = (low + high) / 2;
        if (entry->placements.items[middle].input < input)
            low = middle + 1;
        else
            high = middle;
    }
    return low < entry->placements.count && entry->placements.items[low].input == input ? &entry->placements.items[low]
                                                                                        : NULL;
}

pl_merged_attribute *pl_entry_attribute(const pl_entry *entry, const char *name) {
    PL_EACH(merged, entry->attributes)
        if (!strcmp(merged->value.name, name))
            return merged;
    return NULL;
}

static const char *keep_text(pl_catalog *catalog, const char *text) {
    return text ? pl_arena_text(catalog->context, &catalog->arena, text) : NULL;
}

static void add_variant(pl_catalog *catalog, pl_entry *entry, pl_variant added) {
    PL_EACH(known, entry->variants)
        if (known->spec == added.spec ||
            (pl_same_row_shape(known->spec, added.spec) && pl_type_equal(known->spec->type, added.spec->type)))
            return;
    (void)PL_PUSH(catalog->context, &entry->variants, added);
}

static void merge_dataset(pl_catalog *catalog, pl_entry *entry, const pl_entry *later) {
    if (entry->rule.action == PL_JOIN && later->rule.action != PL_JOIN)
        entry->rule = (pl_rule){later->rule.action, keep_text(catalog, later->rule.reason),
                                keep_text(catalog, later->rule.target), later->rule.given};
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
    if (later->old_spec) {
        entry->old_spec = later->old_spec;
        entry->old_rows = later->old_rows;
    }
}

static void merge_comment(pl_catalog *catalog, pl_comment *kept, pl_comment later) {
    if (!later.text)
        return;
    if (!kept->text)
        *kept = (pl_comment){keep_text(catalog, later.text), later.input, later.differs_in};
    else if (kept->differs_in == PL_NONE)
        kept->differs_in = strcmp(kept->text, later.text) != 0 ? later.input : later.differs_in;
}

void pl_entry_merge(pl_catalog *catalog, pl_entry *entry, const pl_entry *later) {
    if (entry->kind == PL_ABSENT) {
        entry->kind = later->kind;
        entry->target = keep_text(catalog, later->target);
        entry->first_input = later->first_input;
        entry->creation_order = later->creation_order;
        entry->tracks_order = later->tracks_order;
        entry->included = later->included;
    }
    bool conflicts = entry->kind != later->kind || (entry->target && strcmp(entry->target, later->target) != 0);
    if (entry->conflict_input == PL_NONE) {
        entry->conflict_input = conflicts ? later->first_input : later->conflict_input;
        entry->conflict_kind = conflicts ? later->kind : later->conflict_kind;
    }
    if (conflicts || !pl_ok(catalog->context))
        return;
    merge_dataset(catalog, entry, later);
    pl_attributes_merge(catalog, entry, later);
    merge_comment(catalog, &entry->comment, later->comment);
    entry->input_count += later->input_count;
    if (entry->first_filled == PL_NONE)
        entry->first_filled = later->first_filled;
}

void pl_catalog_merge_user_block(pl_catalog *catalog, pl_user_block later) {
    pl_user_block *kept = &catalog->user_block;
    if (!kept->size)
        *kept = later;
    else if (later.size && kept->differs_in == PL_NONE)
        kept->differs_in =
            later.size != kept->size || later.checksum != kept->checksum ? later.input : later.differs_in;
}

static void pack_spec(pl_catalog *catalog, const pl_spec *spec, pl_buffer *bytes) {
    catalog->packed.count = 0;
    if (spec)
        pl_spec_pack(catalog->context, spec, &catalog->packed);
    pl_put_int(catalog->context, bytes, catalog->packed.count);
    pl_put(catalog->context, bytes, catalog->packed.items, catalog->packed.count);
}

static const pl_spec *unpack_spec(pl_catalog *catalog, pl_cursor *bytes) {
    int64_t size = pl_take_int(bytes);
    return size && pl_ok(catalog->context) ? intern_spec(catalog, pl_take(bytes, size), size) : NULL;
}

/* The struct travels whole, and what it points to follows. */
static void pack_entry(pl_catalog *catalog, const pl_entry *entry, pl_buffer *bytes) {
    plait_context *context = catalog->context;
    pl_put(context, bytes, entry, offsetof(pl_entry, placements));
    pl_put_text(context, bytes, entry->path);
    pl_put_text(context, bytes, entry->target);
    pl_put_text(context, bytes, entry->comment.text);
    pl_put_text(context, bytes, entry->rule.reason);
    pl_put_text(context, bytes, entry->rule.target);
    pack_spec(catalog, entry->largest, bytes);
    pack_spec(catalog, entry->old_spec, bytes);
    PL_EACH(variant, entry->variants) {
        pl_put_int(context, bytes, variant->input);
        pack_spec(catalog, variant->spec, bytes);
    }
    PL_EACH(merged, entry->attributes)
        pl_merged_attribute_pack(context, merged, bytes);
}

static void free_lists(pl_entry *entry) {
    PL_EACH(merged, entry->attributes)
        free(merged->terms.items);
    free(entry->attributes.items);
    free(entry->variants.items);
    free(entry->placements.items);
    free(entry->present.items);
    free(entry->starts.items);
}

static void absorb_entry(pl_catalog *catalog, pl_cursor *bytes) {
    plait_context *context = catalog->context;
    pl_entry later = {0};
    memcpy(&later, pl_take(bytes, offsetof(pl_entry, placements)), offsetof(pl_entry, placements));
    int64_t variant_count = later.variants.count, attribute_count = later.attributes.count;
    memset(&later.variants, 0, sizeof later.variants);
    memset(&later.attributes, 0, sizeof later.attributes);
    later.path = pl_take_text(bytes);
    later.target = pl_take_text(bytes);
    later.comment.text = pl_take_text(bytes);
    later.rule.reason = pl_take_text(bytes);
    later.rule.target = pl_take_text(bytes);
    later.largest = unpack_spec(catalog, bytes);
    later.old_spec = unpack_spec(catalog, bytes);
    for (int64_t at = 0; at < variant_count && pl_ok(context); at++) {
        pl_variant variant = {.input = pl_take_int(bytes)};
        variant.spec = unpack_spec(catalog, bytes);
        (void)PL_PUSH(context, &later.variants, variant);
    }
    for (int64_t at = 0;
         at < attribute_count && pl_ok(context) && PL_PUSH(context, &later.attributes, (pl_merged_attribute){0}); at++)
        pl_merged_attribute_unpack(catalog, bytes, &later.attributes.items[at]);
    pl_entry *entry = pl_ok(context) ? pl_catalog_enter(catalog, later.path) : NULL;
    if (entry)
        pl_entry_merge(catalog, entry, &later);
    free_lists(&later);
}

static void pack(void *state, pl_buffer *bytes) {
    pl_catalog *catalog = state;
    pl_put(catalog->context, bytes, &catalog->user_block, sizeof catalog->user_block);
    PL_EACH(entry, catalog->entries)
        if (entry->kind != PL_ABSENT)
            pack_entry(catalog, entry, bytes);
}

static void absorb(void *state, pl_cursor *bytes) {
    pl_catalog *catalog = state;
    pl_user_block block;
    memcpy(&block, pl_take(bytes, sizeof block), sizeof block);
    pl_catalog_merge_user_block(catalog, block);
    while (bytes->left && pl_ok(catalog->context))
        absorb_entry(catalog, bytes);
}

static void move_own_part(pl_entry *from, pl_entry *to) {
    to->placements = from->placements;
    to->present = from->present;
    to->stored_size = from->stored_size;
    from->placements.items = NULL;
    from->present.items = NULL;
}

plait_status pl_catalog_unite(pl_catalog *catalog) {
    plait_context *context = catalog->context;
    if (pl_agree(context) || context->size == 1 || pl_merge(context, catalog, pack, absorb))
        return pl_status(context);
    pl_buffer bytes = {0};
    if (context->rank == 0)
        pack(catalog, &bytes);
    pl_catalog own = *catalog;
    if (!pl_broadcast_buffer(context, 0, &bytes)) {
        catalog->entries = (__typeof__(catalog->entries)){0};
        catalog->by_path = (pl_map){0};
        catalog->user_block = (pl_user_block){0};
        absorb(catalog, &(pl_cursor){.at = bytes.items, .left = bytes.count});
        PL_EACH(entry, own.entries) {
            pl_entry *united = pl_catalog_find(catalog, entry->path);
            if (united)
                move_own_part(entry, united);
            free_lists(entry);
        }
        free(own.entries.items);
        pl_map_clear(&own.by_path);
    }
    free(bytes.items);
    return pl_agree(context);
}

void pl_catalog_clear(pl_catalog *catalog) {
    PL_EACH(entry, catalog->entries)
        free_lists(entry);
    free(catalog->entries.items);
    free(catalog->specs.items);
    free(catalog->packed.items);
    pl_map_clear(&catalog->by_path);
    pl_map_clear(&catalog->by_spec);
    pl_arena_clear(&catalog->arena);
    *catalog = (pl_catalog){.context = catalog->context, .inputs = catalog->inputs};
}
