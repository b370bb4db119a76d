/* Reading a dataset's values through HDF5. */
#include "h5/plugins.h"
#include "h5/read/state.h"

#include "core/budget.h"

#include <string.h>

enum {
    CHUNK_CACHE_SLOTS = 4099, /* a prime, so that a band of chunks spreads over them */
    CHUNKS_AT_ONCE = 256      /* HDF5 takes kilobytes for each chunk that a read touches, however small */
};

typedef struct pl_h5_dataset {
    pl_arena arena;
    const char *path;
    pl_h5_container *container;
    pl_object object;
    hid_t id, type;
    bool fills_holes; /* else HDF5 may leave the buffer as it is there */
    pl_h5_chunk_bounds chunks;
    pl_h5_segments segments; /* external storage */
} dataset;

void pl_h5_forget_last_read(pl_h5_file *file) {
    dataset *last = file->last_read;
    if (!last)
        return;
    pl_h5_release(last->type);
    pl_h5_release(last->id);
    free(last->segments.items);
    pl_arena_clear(&last->arena);
    free(last);
    file->last_read = NULL;
}

/* Room for one band of chunks if memory allows, so that reading row by row decodes each chunk once. */
static int64_t chunk_cache_size(const dataset *source) {
    const pl_spec *spec = source->object.spec;
    int64_t most = pl_budget(source->container->context, PL_FOR_HDF5_READ_CACHE);
    int64_t chunk = source->chunks.most;
    if (spec->layout != PL_CHUNKED || spec->pipeline.count == 0)
        return PL_MIB;
    return chunk * pl_clamp(pl_spec_chunks_across(spec), 1, pl_max(most / chunk, 1));
}

static void open_in_hdf5(dataset *source, const pl_h5_destination *end) {
    plait_context *context = source->container->context;
    /* A dataset that is open already would keep its cache. */
    pl_h5_replace_held(source->container->file, (pl_h5_held){0});
    hid_t access = H5Pcreate(H5P_DATASET_ACCESS), group = pl_h5_place_open(end->group);
    if (group >= 0 &&
        H5Pset_chunk_cache(access, CHUNK_CACHE_SLOTS, (size_t)chunk_cache_size(source), PL_H5_PREEMPTION) >= 0)
        source->id = H5Dopen2(group, end->name, access);
    if (source->id < 0)
        pl_h5_fail(context, PLAIT_ERROR_FORMAT, "cannot be opened");
    pl_h5_release(group);
    pl_h5_release(access);
}

static void learn_storage(dataset *source) {
    plait_context *context = source->container->context;
    const pl_spec *spec = source->object.spec;
    H5D_fill_value_t origin = H5D_FILL_VALUE_UNDEFINED;
    H5D_fill_time_t time = H5D_FILL_TIME_NEVER;
    hid_t settings = H5Dget_create_plist(source->id);
    if (settings < 0 || H5Pfill_value_defined(settings, &origin) < 0 || H5Pget_fill_time(settings, &time) < 0)
        pl_h5_fail(context, PLAIT_ERROR_FORMAT, "cannot read its settings");
    else if (spec->layout == PL_EXTERNAL && !pl_type_is_flat(spec->type))
        pl_fail(context, PLAIT_ERROR_UNSUPPORTED, "plait cannot read values of its type from external storage");
    else if (spec->layout == PL_EXTERNAL)
        pl_h5_list_segments(source->container, settings, source->object.rows * pl_spec_row_size(spec),
                            &source->segments);
    source->fills_holes =
        origin != H5D_FILL_VALUE_UNDEFINED && time != H5D_FILL_TIME_NEVER && spec->layout != PL_VIRTUAL;
    pl_h5_release(settings);
}

/* A dataset is often read just after it was found, and describing it again would cost as much as a small read. */
static bool describe(pl_h5_place place, pl_object *out) {
    *out = place.container->file->last_found;
    bool known = out->kind == PL_DATASET && out->file == place.container->number && out->header == place.address;
    return known || pl_h5_describe(place, false, out);
}

static void bound_chunks(dataset *source) {
    const pl_object *object = &source->object;
    source->chunks = pl_h5_chunk_bounds_of((pl_h5_place){source->container, object->header}, object->spec);
    /* A last chunk may end with its values, which the engine checks wherever it reads the chunks itself. */
    if (object->spec->layout == PL_CHUNKED)
        source->chunks.least = 0;
}

static void open_dataset(pl_h5_file *file, const char *path, dataset *out) {
    plait_context *context = file->context;
    *out = (dataset){.id = H5I_INVALID_HID, .type = H5I_INVALID_HID};
    out->path = pl_arena_text(context, &out->arena, path);
    pl_h5_destination end;
    if (!pl_h5_resolve(file->containers.items[0], path, &out->arena, &end) || !describe(end.place, &out->object) ||
        out->object.kind != PL_DATASET) {
        pl_fail(context, PLAIT_ERROR_NOT_FOUND, "no such dataset");
        return;
    }
    const pl_type *type = out->object.spec->type;
    if (pl_type_holds(type, PL_UNSUPPORTED)) {
        char text[PL_TYPE_TEXT_SIZE];
        pl_fail(context, PLAIT_ERROR_UNSUPPORTED, "plait cannot read its type: %s", pl_type_describe(type, text));
        return;
    }
    out->container = end.place.container;
    bound_chunks(out);
    open_in_hdf5(out, &end);
    if (pl_ok(context))
        learn_storage(out);
    if (pl_ok(context))
        out->type = pl_h5_type_export(context, type);
}

static dataset *use_dataset(pl_h5_file *file, const char *path) {
    if (file->last_read && strcmp(file->last_read->path, path) == 0)
        return file->last_read;
    pl_h5_forget_last_read(file);
    file->last_read = pl_allocate(file->context, 1, sizeof(dataset));
    if (file->last_read)
        open_dataset(file, path, file->last_read);
    if (!pl_ok(file->context))
        pl_h5_forget_last_read(file);
    return file->last_read;
}

/* A variable-length value takes up to twice as much in a chunk as in memory. */
static bool suits_default_cache(const pl_spec *spec) {
    if (spec->layout != PL_CHUNKED)
        return spec->layout == PL_CONTIGUOUS || spec->layout == PL_COMPACT;
    return pl_spec_chunks_across(spec) == 1 && 2 * pl_spec_chunk_size(spec) <= PL_MIB;
}

/* Clearing the buffer for holes costs less than asking whether HDF5 fills them. */
static void read_from_held(pl_h5_container *container, const pl_object *object) {
    plait_context *context = container->context;
    hid_t id = pl_h5_hold((pl_h5_place){container, object->header});
    dataset *next = container->file->last_read = id >= 0 ? pl_allocate(context, 1, sizeof *next) : NULL;
    if (!next)
        return;
    H5Iinc_ref(id);
    *next = (dataset){.container = container, .object = *object, .id = id};
    next->path = pl_arena_text(context, &next->arena, object->path);
    next->type = pl_h5_type_export(context, object->spec->type);
    bound_chunks(next);
}

void pl_h5_expect_reads(pl_h5_file *file, const pl_object *object) {
    if (!pl_ok(file->context) || !suits_default_cache(object->spec))
        return;
    pl_h5_handler handler = pl_h5_silence();
    pl_h5_forget_last_read(file);
    pl_h5_container *container = pl_h5_container_get(file, object->file);
    if (container)
        read_from_held(container, object);
    if (pl_h5_blame(file, object->path))
        pl_h5_forget_last_read(file);
    pl_h5_restore(handler);
}

static bool lies_within(const pl_box *box, const pl_box *whole) {
    if (box->rank != whole->rank)
        return false;
    for (int axis = 0; axis < box->rank; axis++)
        if (box->start[axis] < 0 || box->count[axis] < 0 || box->count[axis] > whole->count[axis] - box->start[axis])
            return false;
    return true;
}

/* HDF5 would look for these files in the working folder, and read zeros past their ends. */
static void read_external(const dataset *source, const pl_box *box, const pl_box *whole, char *values) {
    int64_t element_size = source->object.spec->type->size;

    const pl_h5_segment *segment = source->segments.items;
    int64_t segment_start = 0;
    for (pl_box_run run = {0}; pl_box_next_run(box, whole, box, &run);) {
        int64_t at = run.from * element_size, end = at + run.length * element_size;
        while (at < end) {
            for (; at >= segment_start + segment->size; segment++)
                segment_start += segment->size;
            int64_t size = pl_min(end, segment_start + segment->size) - at;
            if (pl_h5_fetch(source->container->file, segment->file, segment->offset + at - segment_start, size, values))
                return;
            values += size;
            at += size;
        }
    }
}

static void explain_failed_read(const dataset *source) {
    plait_context *context = source->container->context;
    const pl_pipeline *pipeline = &source->object.spec->pipeline;
    hid_t errors = H5Eget_current_stack();
    char text[PL_H5_EXPLANATION_SIZE];
    for (int i = 0; i < pipeline->count; i++)
        if (!pl_h5_load_filter(&pipeline->filters[i]))
            pl_fail(context, PLAIT_ERROR_UNSUPPORTED, "it needs %s", pl_h5_explain_filter(&pipeline->filters[i], text));
    H5Eset_current_stack(errors);
    pl_h5_fail(context, PLAIT_ERROR_FORMAT, "cannot read its values");
}

static void read_through_hdf5(const dataset *source, const pl_box *box, pl_arena *arena, void *values) {
    pl_h5_container *container = source->container;
    const pl_type *type = source->object.spec->type;
    int64_t count = pl_box_volume(box);
    if (!source->fills_holes || !pl_type_is_flat(type))
        memset(values, 0, (size_t)(count * type->size));

    container->file->referrer = container;
    pl_h5_expect_chunks(source->chunks);
    bool is_read = pl_h5_move_box(source->id, false, box, type, source->type, values);
    pl_h5_expect_chunks((pl_h5_chunk_bounds){0});
    if (is_read)
        pl_h5_values_import(container->context, arena, source->id, &container->paths, type, count, values);
    else
        explain_failed_read(source);
}

static void read_in_slabs(const dataset *source, const pl_box *box, pl_arena *arena, char *values) {
    const pl_spec *spec = source->object.spec;
    int64_t step = spec->chunk[0] * pl_max(CHUNKS_AT_ONCE / pl_spec_chunks_across(spec), 1);
    int64_t end = box->start[0] + box->count[0];
    for (pl_box slab = *box; slab.start[0] < end && pl_ok(source->container->context); slab.start[0] += slab.count[0]) {
        slab.count[0] = pl_min(step - slab.start[0] % step, end - slab.start[0]);
        read_through_hdf5(source, &slab, arena, values);
        values += pl_box_volume(&slab) * spec->type->size;
    }
}

static void read_box(const dataset *source, const pl_box *box, pl_arena *arena, void *values) {
    const pl_spec *spec = source->object.spec;
    if (spec->space == PL_SPACE_NULL)
        return;
    pl_box whole;
    pl_spec_box(spec, source->object.rows, &whole);
    if (!lies_within(box, &whole)) {
        pl_fail(source->container->context, PLAIT_ERROR_ARGUMENT, "the part to be read lies outside it");
        return;
    }
    if (pl_box_volume(box) == 0)
        return;
    if (spec->layout == PL_EXTERNAL)
        read_external(source, box, &whole, values);
    else if (spec->layout == PL_CHUNKED)
        read_in_slabs(source, box, arena, values);
    else
        read_through_hdf5(source, box, arena, values);
}

plait_status pl_h5_read(pl_h5_file *file, const char *path, const pl_box *box, pl_arena *arena, void *values) {
    if (!pl_ok(file->context))
        return pl_status(file->context);
    pl_h5_handler handler = pl_h5_silence();
    const dataset *source = use_dataset(file, path);
    if (source)
        read_box(source, box, arena, values);
    pl_h5_restore(handler);
    return pl_h5_blame(file, path);
}
