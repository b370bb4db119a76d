/* Describing one object: from what is known of headers like its own, or else by asking HDF5. */
#include "h5/parse/parse.h"

#include "type/heap.h"

#include <string.h>

enum {
    MOST_FILTER_VALUES = 256, /* HDF5 hands out no more */
    FILTER_NAME_SIZE = 256
};

#define LARGEST_ARRAY (((int64_t)1 << 62) - 1)

/* An object that is open in HDF5. */
typedef struct subject {
    pl_h5_place place;
    plait_context *context;
    hid_t id, settings;
    pl_arena arena;
} subject;

const pl_attributes pl_h5_no_attributes = {0};

static bool damaged(const subject *object, const char *part) {
    pl_h5_fail(object->context, PLAIT_ERROR_FORMAT, "cannot read its %s", part);
    return false;
}

/* Empty axes count as 1, so that the product of any of the lengths fits too. */
static bool grow_size(int64_t *size, uint64_t length) {
    return length <= LARGEST_ARRAY && pl_multiply(*size, pl_max((int64_t)length, 1), size) && *size <= LARGEST_ARRAY;
}

bool pl_h5_rows_fit(const pl_spec *spec, uint64_t rows) {
    int64_t size = spec->type->size;
    for (int axis = 1; axis < spec->rank; axis++)
        size *= pl_max(spec->shape[axis], 1);
    return grow_size(&size, rows);
}

const pl_type *pl_h5_type_in(pl_h5_container *container, pl_arena *arena, hid_t stored) {
    static const pl_type foreign = {
        .kind = PL_UNSUPPORTED, .size = 8, .description = "references within a linked file"};
    if (stored < 0) {
        pl_h5_fail(container->context, PLAIT_ERROR_FORMAT, "cannot read a type");
        return NULL;
    }
    const pl_type *type = pl_h5_type_import(container->context, arena, stored);
    pl_h5_release(stored);
    return type && container != container->file->containers.items[0] && pl_type_holds(type, PL_REFERENCE) ? &foreign
                                                                                                          : type;
}

bool pl_h5_extent_import(plait_context *context, hid_t space, int64_t element_size, pl_h5_extent *out) {
    hsize_t shape[H5S_MAX_RANK], most[H5S_MAX_RANK];
    H5S_class_t kind = space < 0 ? H5S_NO_CLASS : H5Sget_simple_extent_type(space);
    int rank = kind == H5S_SIMPLE ? H5Sget_simple_extent_dims(space, shape, most) : 0;
    if (kind == H5S_NO_CLASS || (kind == H5S_SIMPLE && rank < 1))
        pl_h5_fail(context, PLAIT_ERROR_FORMAT, "cannot read a shape");
    pl_h5_release(space);

    *out = (pl_h5_extent){.space = kind == H5S_SIMPLE   ? PL_SPACE_SIMPLE
                                   : kind == H5S_SCALAR ? PL_SPACE_SCALAR
                                                        : PL_SPACE_NULL,
                          .rank = rank};
    for (int axis = 0; axis < rank; axis++) {
        if (shape[axis] > most[axis])
            pl_fail(context, PLAIT_ERROR_FORMAT, "it is damaged: its shape is larger than its largest shape");
        if (!grow_size(&element_size, shape[axis]))
            pl_fail(context, PLAIT_ERROR_LIMIT, "its shape stands for 4 EiB or more");
        out->shape[axis] = (int64_t)shape[axis];
        out->unlimited |= (uint32_t)(most[axis] == H5S_UNLIMITED) << axis;
    }
    return pl_ok(context);
}

/* HDF5 searches the whole file for the name, so each is asked for once. "" if the type has none. */
static const char *path_of_named_type(pl_h5_container *container, hid_t type) {
    pl_h5_status status;
    if (!pl_h5_status_of(container->context, type, &status))
        return NULL;
    const char *known = pl_map_find(&container->type_paths, &status.address, sizeof status.address);
    if (known)
        return known;
    ssize_t length = pl_max(H5Iget_name(type, NULL, 0), 0);
    char *path = pl_arena_allocate(container->context, &container->file->reader->arena, length + 1, 1);
    if (path && length > 0)
        H5Iget_name(type, path, (size_t)length + 1);
    return pl_map_put(container->context, &container->type_paths, &status.address, sizeof status.address, path);
}

static bool import_type(subject *dataset, pl_spec *spec) {
    pl_h5_container *container = dataset->place.container;
    hid_t type = H5Dget_type(dataset->id);
    if (type >= 0 && container == container->file->containers.items[0] && H5Tcommitted(type) > 0) {
        const char *path = path_of_named_type(container, type);
        spec->type_path = path && path[0] ? path : NULL;
    }
    spec->type = pl_h5_type_in(container, &dataset->arena, type);
    return spec->type && pl_ok(dataset->context);
}

static bool import_sources(subject *dataset, pl_spec *spec) {
    const pl_h5_source_storage *sources = pl_h5_check_virtual(dataset->place, dataset->settings);
    sources = sources ? pl_arena_copy(dataset->context, &dataset->arena, sources, sizeof *sources) : NULL;
    if (sources)
        spec->pipeline = (pl_pipeline){sources->filter_count, sources->filters};
    return sources != NULL;
}

static bool import_layout(subject *dataset, pl_spec *spec) {
    switch (H5Pget_layout(dataset->settings)) {
    case H5D_CONTIGUOUS:
        spec->layout = H5Pget_external_count(dataset->settings) > 0 ? PL_EXTERNAL : PL_CONTIGUOUS;
        return true;
    case H5D_CHUNKED:
        spec->layout = PL_CHUNKED;
        return true;
    case H5D_COMPACT:
        spec->layout = PL_COMPACT;
        return true;
    case H5D_VIRTUAL:
        spec->layout = PL_VIRTUAL;
        return import_sources(dataset, spec);
    default:
        return damaged(dataset, "layout");
    }
}

static bool import_shape(subject *dataset, pl_spec *spec, int64_t *rows) {
    pl_h5_extent extent;
    dataset->place.container->file->referrer = dataset->place.container;
    if (!pl_h5_extent_import(dataset->context, H5Dget_space(dataset->id), spec->type->size, &extent))
        return false;
    spec->space = extent.space;
    spec->rank = extent.rank;
    spec->unlimited = extent.unlimited;
    memcpy(spec->shape, extent.shape, sizeof spec->shape);
    spec->shape[0] = 0;
    *rows = extent.space == PL_SPACE_SCALAR ? 1 : extent.shape[0];
    return true;
}

static bool import_chunk_shape(subject *dataset, pl_spec *spec) {
    hsize_t chunk[H5S_MAX_RANK];
    if (spec->rank == 0 || H5Pget_chunk(dataset->settings, H5S_MAX_RANK, chunk) != spec->rank)
        return damaged(dataset, "chunk shape");
    int64_t size = spec->type->size;
    for (int axis = 0; axis < spec->rank; axis++) {
        if (chunk[axis] == 0)
            return damaged(dataset, "chunk shape");
        if (!grow_size(&size, chunk[axis]) || size > UINT32_MAX) {
            pl_fail(dataset->context, PLAIT_ERROR_LIMIT, "its chunks hold 4 GiB or more");
            return false;
        }
        spec->chunk[axis] = (int64_t)chunk[axis];
    }
    return true;
}

static bool import_filter(subject *dataset, int index, pl_filter *out) {
    unsigned values[MOST_FILTER_VALUES];
    size_t count = MOST_FILTER_VALUES;
    char name[FILTER_NAME_SIZE] = "";
    out->id = H5Pget_filter2(dataset->settings, (unsigned)index, &out->flags, &count, values, sizeof name, name, NULL);
    if (out->id < 0)
        return damaged(dataset, "filters");
    if (count > MOST_FILTER_VALUES) {
        pl_fail(dataset->context, PLAIT_ERROR_LIMIT, "filter %d has more than %d parameters", out->id,
                MOST_FILTER_VALUES);
        return false;
    }
    out->value_count = (int)count;
    out->values = pl_arena_copy(dataset->context, &dataset->arena, values, (int64_t)(count * sizeof *values));
    out->name = name[0] ? pl_arena_text(dataset->context, &dataset->arena, name) : NULL;
    /* Any later call on the dataset may need the filter, and HDF5 looks only for plugins. */
    if (pl_ok(dataset->context) && pl_filter_is_native(out))
        pl_h5_load_filter(out);
    return pl_ok(dataset->context);
}

static bool import_pipeline(subject *dataset, pl_spec *spec) {
    int count = H5Pget_nfilters(dataset->settings);
    if (count < 0 || count > H5Z_MAX_NFILTERS)
        return damaged(dataset, "filters");
    pl_filter *filters = pl_arena_allocate(dataset->context, &dataset->arena, count, sizeof *filters);
    spec->pipeline = (pl_pipeline){count, filters};
    for (int i = 0; filters && i < count; i++)
        if (!import_filter(dataset, i, &filters[i]))
            return false;
    return filters != NULL;
}

/* A value that is never to be written is not read either: HDF5 leaves a reader's zeros in its place. */
static bool import_fill(subject *dataset, pl_spec *spec) {
    H5D_fill_value_t origin;
    H5D_fill_time_t time;
    if (H5Pfill_value_defined(dataset->settings, &origin) < 0 || H5Pget_fill_time(dataset->settings, &time) < 0)
        return damaged(dataset, "fill value");
    if (origin != H5D_FILL_VALUE_USER_DEFINED || pl_type_holds(spec->type, PL_UNSUPPORTED))
        return true;

    void *fill = pl_arena_allocate(dataset->context, &dataset->arena, 1, (size_t)spec->type->size);
    hid_t type = fill ? pl_h5_type_export(dataset->context, spec->type) : H5I_INVALID_HID;
    bool read = type >= 0 && (H5Pget_fill_value(dataset->settings, type, fill) >= 0 || damaged(dataset, "fill value"));
    pl_h5_release(type);
    if (time == H5D_FILL_TIME_NEVER && spec->layout != PL_VIRTUAL)
        spec->unused_fill = fill;
    else
        spec->fill = fill;
    return read && pl_h5_values_import(dataset->context, &dataset->arena, dataset->id, &dataset->place.container->paths,
                                       spec->type, 1, fill);
}

static bool locate_contiguous(subject *dataset, const pl_spec *spec, pl_object *out) {
    uint64_t size = (uint64_t)(out->rows * pl_spec_row_size(spec)), stored = H5Dget_storage_size(dataset->id);
    if (size == 0 || stored == 0)
        return true;
    uint64_t address = H5Dget_offset(dataset->id), file_size = (uint64_t)dataset->place.container->size;
    bool is_known = pl_type_is_flat(spec->type) || (pl_type_uses_heap(spec->type) && out->heap_base >= 0);
    if (is_known && stored < size / (uint64_t)spec->type->size * (uint64_t)pl_type_stored_size(spec->type))
        pl_fail(dataset->context, PLAIT_ERROR_FORMAT, "it is damaged: its shape needs more bytes than it has");
    else if (address > file_size || stored > file_size - address)
        pl_fail(dataset->context, PLAIT_ERROR_FORMAT, "its data lies past the end of the file");
    out->address = (int64_t)address;
    return pl_ok(dataset->context);
}

static bool check_storage(subject *dataset, const pl_spec *spec, pl_object *out) {
    int64_t size = out->rows * pl_spec_row_size(spec);
    if (spec->layout == PL_CONTIGUOUS)
        return locate_contiguous(dataset, spec, out);
    if (spec->layout == PL_COMPACT && pl_type_is_flat(spec->type) && H5Dget_storage_size(dataset->id) < (hsize_t)size)
        pl_fail(dataset->context, PLAIT_ERROR_FORMAT, "it is damaged: its shape needs more bytes than it has");
    if (spec->layout == PL_EXTERNAL) {
        pl_h5_segments segments = {0};
        pl_h5_list_segments(dataset->place.container, dataset->settings, size, &segments);
        free(segments.items);
    }
    return pl_ok(dataset->context);
}

static const pl_type *keep_type(pl_h5_reader *reader, const pl_type *type) {
    plait_context *context = reader->context;
    pl_buffer key = {0};
    pl_type_pack(context, type, &key);
    const pl_type *kept = pl_ok(context) ? pl_map_find(&reader->types, key.items, key.count) : NULL;
    if (!kept && pl_ok(context)) {
        kept = pl_type_unpack(context, &reader->arena, &(pl_cursor){.at = key.items, .left = key.count});
        kept = pl_map_put(context, &reader->types, key.items, key.count, kept);
    }
    free(key.items);
    return kept;
}

/* Specs that differ only in their shapes share one type, which may be a large compound or enum. */
const pl_spec *pl_h5_keep_spec(pl_h5_reader *reader, const pl_spec *spec) {
    plait_context *context = reader->context;
    const pl_type *type = keep_type(reader, spec->type);
    pl_buffer key = {0};
    pl_spec_pack_untyped(context, spec, &key);
    pl_put_int(context, &key, (int64_t)(intptr_t)type);
    const pl_spec *kept = pl_ok(context) ? pl_map_find(&reader->specs, key.items, key.count) : NULL;
    if (!kept && pl_ok(context)) {
        kept = pl_spec_unpack_untyped(context, &reader->arena, type, &(pl_cursor){.at = key.items, .left = key.count});
        kept = pl_map_put(context, &reader->specs, key.items, key.count, kept);
    }
    free(key.items);
    return kept;
}

static void describe_dataset(subject *dataset, pl_object *out) {
    pl_spec spec = {0};
    if (!import_layout(dataset, &spec) || !import_type(dataset, &spec) || !import_shape(dataset, &spec, &out->rows))
        return;
    if (spec.layout == PL_CHUNKED && !(import_chunk_shape(dataset, &spec) && import_pipeline(dataset, &spec)))
        return;
    if (import_fill(dataset, &spec) && check_storage(dataset, &spec, out))
        out->spec = pl_h5_keep_spec(dataset->place.container->file->reader, &spec);
}

static void describe_named_type(subject *type, pl_object *out) {
    pl_spec spec = {.type = pl_h5_type_in(type->place.container, &type->arena, H5Tcopy(type->id))};
    if (spec.type)
        out->spec = pl_h5_keep_spec(type->place.container->file->reader, &spec);
}

static bool open_subject(subject *object, pl_object *out) {
    pl_h5_status status;
    object->id = pl_h5_place_open(object->place);
    if (object->id < 0 || !pl_h5_status_of(object->context, object->id, &status))
        return false;
    out->name_count = status.name_count;
    if (status.type == H5O_TYPE_GROUP) {
        out->kind = PL_GROUP;
        object->settings = H5Gget_create_plist(object->id);
    } else {
        out->kind = status.type == H5O_TYPE_DATASET ? PL_DATASET : PL_NAMED_TYPE;
        object->settings = out->kind == PL_DATASET ? H5Dget_create_plist(object->id) : H5Tget_create_plist(object->id);
    }
    herr_t (*get_order)(hid_t, unsigned *) =
        out->kind == PL_GROUP ? H5Pget_link_creation_order : H5Pget_attr_creation_order;
    unsigned order = 0;
    if (object->settings < 0 || get_order(object->settings, &order) < 0)
        return damaged(object, "settings");
    out->tracks_order = order & H5P_CRT_ORDER_TRACKED;
    return true;
}

/* Fills in the spec and the attributes, where `out` lacks them. */
static void ask_hdf5(pl_h5_place place, pl_object *out) {
    subject object = {.place = place, .context = place.container->context, .settings = H5I_INVALID_HID};
    if (open_subject(&object, out)) {
        if (out->kind == PL_DATASET && !out->spec)
            describe_dataset(&object, out);
        else if (out->kind == PL_NAMED_TYPE)
            describe_named_type(&object, out);
    }
    if (pl_ok(object.context) && !out->attributes)
        out->attributes = pl_h5_attributes_import(place.container, object.id, object.settings);
    pl_h5_release(object.settings);
    /* Without the parser, HDF5 is often asked for a dataset's chunks or values next. */
    pl_h5_file *file = place.container->file;
    if (pl_ok(object.context) && file->reader->distrust && out->kind == PL_DATASET && out->spec &&
        out->spec->layout != PL_VIRTUAL)
        pl_h5_replace_held(file, (pl_h5_held){place, object.id});
    else
        pl_h5_release(object.id);
    pl_arena_clear(&object.arena);
}

bool pl_h5_describe(pl_h5_place place, bool attributes, pl_object *out) {
    plait_context *context = place.container->context;
    *out = (pl_object){.creation_order = -1,
                       .attributes = attributes ? NULL : &pl_h5_no_attributes,
                       .file = place.container->number,
                       .address = -1,
                       .heap_base = place.container->is_plain ? place.container->base : -1,
                       .header = place.address};
    if (!pl_h5_recall_object(place, out) && pl_ok(context)) {
        ask_hdf5(place, out);
        if (pl_ok(context))
            pl_h5_remember_object(place, out, attributes);
    }
    return pl_ok(context);
}
