/* Turns a spec into HDF5's type, space and creation list, and tries whether HDF5 keeps its filters as they are. */
#include "h5/write/creation.h"

#include "h5/filters.h"
#include "h5/types.h"
#include "h5/write/writer.h"

#include <string.h>

enum {
    MOST_CACHED = 256,
    MOST_FILTER_VALUES = 256, /* that H5Pget_filter2 returns */
    /* Positions among the scale-offset filter's values. */
    SCALE_OFFSET_ELEMENT_SIZE = 4,
    SCALE_OFFSET_HAS_FILL = 7,
    SCALE_OFFSET_FILL = 8
};

hid_t pl_h5_make_space(pl_space space, int rank, const int64_t *shape, const hsize_t *most) {
    if (space != PL_SPACE_SIMPLE)
        return H5Screate(space == PL_SPACE_SCALAR ? H5S_SCALAR : H5S_NULL);
    return H5Screate_simple(rank, pl_h5_sizes(shape), most);
}

hid_t pl_h5_spec_space(const pl_spec *spec, int64_t rows) {
    int64_t shape[PL_MAX_RANK];
    hsize_t most[PL_MAX_RANK];
    for (int axis = 0; axis < spec->rank; axis++) {
        shape[axis] = axis == 0 ? rows : spec->shape[axis];
        /* HDF5 refuses a chunk that exceeds a fixed axis. The caller relies on its grid, so the limit gives way. */
        int64_t limit = shape[axis] ? pl_max(shape[axis], spec->chunk[axis]) : 0;
        most[axis] = spec->unlimited >> axis & 1 ? H5S_UNLIMITED : (hsize_t)limit;
    }
    return pl_h5_make_space(spec->space, spec->rank, shape, spec->layout == PL_CHUNKED ? most : NULL);
}

bool pl_h5_set_creation(hid_t list, bool tracks_order) {
    return H5Pset_obj_track_times(list, false) >= 0 &&
           (!tracks_order || H5Pset_attr_creation_order(list, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED) >= 0);
}

bool pl_h5_set_format(hid_t access) {
    return H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_LATEST) >= 0;
}

static bool add_filter(hid_t creation, const pl_filter *filter, const pl_type *type) {
    bool installed = pl_h5_load_filter(filter);
    /* HDF5 accepts only optional filters on variable-length types. */
    unsigned flags = (filter->flags & H5Z_FLAG_DEFMASK) | (installed && pl_type_is_flat(type) ? 0 : H5Z_FLAG_OPTIONAL);
    bool prepends = installed && filter->id == PL_FILTER_BITSHUFFLE && filter->value_count >= PL_BITSHUFFLE_OWN_VALUES;
    int skipped = prepends ? PL_BITSHUFFLE_OWN_VALUES : 0;
    return H5Pset_filter(creation, filter->id, flags, (size_t)(filter->value_count - skipped),
                         skipped ? filter->values + skipped : filter->values) >= 0;
}

static bool set_chunks(hid_t creation, const pl_spec *spec) {
    bool ok = H5Pset_chunk(creation, spec->rank, pl_h5_sizes(spec->chunk)) >= 0;
    for (int i = 0; ok && i < spec->pipeline.count; i++)
        ok = add_filter(creation, &spec->pipeline.filters[i], spec->type);
    return ok;
}

static bool set_fill(plait_context *context, const pl_h5_properties *properties, hid_t file, const pl_spec *spec) {
    pl_arena arena = {0};
    const void *fill = pl_h5_values_export(context, &arena, file, spec->type, 1, pl_spec_declared_fill(spec));
    bool ok = fill && H5Pset_fill_value(properties->creation, properties->type, fill) >= 0;
    pl_arena_clear(&arena);
    return ok;
}

static void release_properties(const pl_h5_properties *properties) {
    pl_h5_release(properties->type);
    pl_h5_release(properties->creation);
}

/* Space is allocated at the first write, and filled unless that write covers it, which a reservation always does. */
static bool make_properties(plait_context *context, hid_t file, const pl_spec *spec, bool tracks_order,
                            pl_h5_properties *out) {
    out->creation = H5Pcreate(H5P_DATASET_CREATE);
    out->type = spec->type_path ? H5Topen2(file, spec->type_path, H5P_DEFAULT) : pl_h5_type_export(context, spec->type);
    H5D_fill_time_t time = spec->unused_fill ? H5D_FILL_TIME_NEVER : H5D_FILL_TIME_ALLOC;
    bool ok = out->type >= 0 && pl_h5_set_creation(out->creation, tracks_order);
    ok = ok && H5Pset_dset_no_attrs_hint(out->creation, true) >= 0 && H5Pset_fill_time(out->creation, time) >= 0;
    if (ok && spec->layout == PL_CHUNKED)
        ok = set_chunks(out->creation, spec);
    if (ok && pl_spec_declared_fill(spec))
        ok = set_fill(context, out, file, spec);
    if (ok)
        return true;
    pl_h5_fail(context, PLAIT_ERROR_UNSUPPORTED, "cannot store its type, chunks, filters or fill value");
    release_properties(out);
    return false;
}

static void empty_cache(pl_h5_property_cache *cache) {
    for (int64_t i = 0; i < cache->list.count; i++)
        release_properties(&cache->list.items[i]);
    cache->list.count = 0;
    pl_map_clear(&cache->numbers);
}

const pl_h5_properties *pl_h5_properties_for(plait_context *context, pl_h5_property_cache *cache, hid_t file,
                                             const pl_spec *spec, bool tracks_order) {
    pl_buffer *key = &cache->key;
    key->count = 0;
    pl_spec_pack(context, spec, key);
    pl_put_int(context, key, tracks_order);
    if (!pl_ok(context))
        return NULL;
    int64_t known = pl_map_get(&cache->numbers, key->items, (size_t)key->count);
    if (known >= 0)
        return &cache->list.items[known];

    if (cache->list.count == MOST_CACHED)
        empty_cache(cache);
    int64_t number = cache->list.count;
    if (!PL_RESERVE(context, &cache->list, number + 1) ||
        !make_properties(context, file, spec, tracks_order, &cache->list.items[number]))
        return NULL;
    cache->list.count++;
    return pl_map_set(context, &cache->numbers, key->items, (size_t)key->count, number) ? &cache->list.items[number]
                                                                                        : NULL;
}

void pl_h5_property_cache_clear(pl_h5_property_cache *cache) {
    empty_cache(cache);
    free(cache->list.items);
    free(cache->key.items);
    *cache = (pl_h5_property_cache){0};
}

/* Scale-offset leaves stack garbage after the fill value, which it never reads. */
static size_t values_in_use(const pl_filter *filter) {
    if (filter->id != H5Z_FILTER_SCALEOFFSET || filter->value_count <= SCALE_OFFSET_FILL)
        return (size_t)filter->value_count;
    int64_t fill_size = filter->values[SCALE_OFFSET_HAS_FILL] ? filter->values[SCALE_OFFSET_ELEMENT_SIZE] : 0;
    return (size_t)pl_min(SCALE_OFFSET_FILL + pl_divide_up(fill_size, sizeof(unsigned)), filter->value_count);
}

static bool keeps_filters(hid_t dataset, const pl_pipeline *pipeline) {
    hid_t creation = H5Dget_create_plist(dataset);
    bool same = H5Pget_nfilters(creation) == pipeline->count;
    for (int i = 0; same && i < pipeline->count; i++) {
        const pl_filter *filter = &pipeline->filters[i];
        unsigned values[MOST_FILTER_VALUES];
        size_t count = MOST_FILTER_VALUES;
        same = H5Pget_filter2(creation, (unsigned)i, NULL, &count, values, 0, NULL, NULL) == filter->id &&
               count == (size_t)filter->value_count && count <= MOST_FILTER_VALUES &&
               (count == 0 || memcmp(values, filter->values, values_in_use(filter) * sizeof *values) == 0);
    }
    pl_h5_release(creation);
    return same;
}

static bool try_dataset(plait_context *context, hid_t file, const pl_spec *spec) {
    pl_spec unnamed = *spec;
    unnamed.type_path = NULL;
    pl_h5_properties properties;
    if (!make_properties(context, file, &unnamed, false, &properties))
        return false;
    hid_t space = pl_h5_spec_space(spec, spec->chunk[0]);
    hid_t dataset = H5Dcreate2(file, "trial", properties.type, space, H5P_DEFAULT, properties.creation, H5P_DEFAULT);
    bool same = dataset >= 0 && keeps_filters(dataset, &spec->pipeline);
    pl_h5_release(dataset);
    pl_h5_release(space);
    release_properties(&properties);
    return same;
}

bool pl_h5_reproduces_filters(plait_context *context, const pl_spec *spec) {
    if (!pl_ok(context) || spec->layout != PL_CHUNKED || !pl_type_is_flat(spec->type))
        return false;
    pl_h5_handler handler = pl_h5_silence();
    hid_t file = pl_h5_trial_file();
    bool same = file >= 0 && try_dataset(context, file, spec);
    pl_h5_release(file);
    pl_h5_restore(handler);
    pl_forgive(context);
    return same;
}
