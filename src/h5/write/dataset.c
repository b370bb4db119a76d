/* Creates datasets in the HDF5 file that is being written, and reserves or writes their values. */
#include "core/box_cut.h"
#include "h5/types.h"
#include "h5/write/limits.h"
#include "h5/write/state.h"
#include "type/heap.h"
#include "type/values.h"

#include <inttypes.h>

static void note_grid(pl_h5_facts *facts, const pl_spec *spec, int64_t rows) {
    facts->has_grid = spec->layout == PL_CHUNKED;
    facts->filtered = spec->pipeline.count > 0;
    facts->rank = spec->rank;
    for (int axis = 0; axis < spec->rank; axis++) {
        facts->shape[axis] = (hsize_t)(axis == 0 ? rows : spec->shape[axis]);
        facts->chunk[axis] = (hsize_t)spec->chunk[axis];
    }
}

plait_status pl_h5_make_dataset(pl_h5_writer *writer, const char *path, const pl_spec *spec, int64_t rows,
                                bool tracks_order) {
    if (!pl_h5_begin(writer))
        return pl_h5_end(writer, path);
    const char *name = NULL;
    hid_t parent = pl_h5_parent(writer, path, &name);
    const pl_h5_properties *properties =
        pl_h5_properties_for(writer->context, &writer->properties, writer->file, spec, tracks_order);
    if (!properties)
        return pl_h5_end(writer, path);
    hid_t space = pl_h5_spec_space(spec, rows);
    hid_t dataset = space < 0 ? space
                              : H5Dcreate2(parent, name, properties->type, space, writer->link_creation,
                                           properties->creation, H5P_DEFAULT);
    pl_h5_check(writer, dataset, "create the dataset");
    pl_h5_release(space);
    if (pl_h5_adopt(writer, path, dataset))
        note_grid(&writer->facts, spec, rows);
    return pl_h5_end_naming(writer, path, PL_DATASET, rows);
}

static bool learn_shape(pl_h5_writer *writer, hid_t dataset) {
    hid_t space = H5Dget_space(dataset);
    writer->facts.rank = space < 0 ? -1 : H5Sget_simple_extent_dims(space, writer->facts.shape, NULL);
    pl_h5_check(writer, writer->facts.rank, "learn its shape");
    pl_h5_release(space);
    return pl_ok(writer->context);
}

plait_status pl_h5_resize(pl_h5_writer *writer, const char *path, int axis, int64_t length) {
    hid_t dataset = pl_h5_begin_on(writer, path);
    hsize_t *shape = writer->facts.shape;
    if (dataset >= 0 && learn_shape(writer, dataset) && shape[axis] != (hsize_t)length) {
        shape[axis] = (hsize_t)length;
        if (H5Dset_extent(dataset, shape) < 0)
            pl_h5_fail(writer->context, PLAIT_ERROR_DATA, "cannot resize its axis %d to %" PRId64, axis, length);
        pl_expect_object(writer->notes, path, PL_DATASET, (int64_t)shape[0]);
    }
    return pl_h5_end(writer, path);
}

static bool learn_grid(pl_h5_writer *writer, hid_t dataset) {
    pl_h5_facts *facts = &writer->facts;
    if (facts->has_grid || !learn_shape(writer, dataset))
        return facts->has_grid;
    hid_t creation = H5Dget_create_plist(dataset);
    unsigned options = 0;
    if (pl_h5_check(writer, H5Pget_chunk(creation, PL_MAX_RANK, facts->chunk), "learn its chunks") &&
        pl_h5_check(writer, H5Pget_chunk_opts(creation, &options), "learn its chunks")) {
        facts->filtered = H5Pget_nfilters(creation) != 0;
        if (facts->filtered && (options & H5D_CHUNK_DONT_FILTER_PARTIAL_CHUNKS))
            pl_fail(writer->context, PLAIT_ERROR_UNSUPPORTED,
                    "cannot add chunks to a dataset that leaves its partial chunks unfiltered");
    }
    pl_h5_release(creation);
    return facts->has_grid = pl_ok(writer->context);
}

static bool find_corner(pl_h5_writer *writer, int64_t index, hsize_t *corner) {
    const pl_h5_facts *facts = &writer->facts;
    hsize_t left = (hsize_t)index;
    bool inside = index >= 0;
    for (int axis = facts->rank - 1; inside && axis >= 0; axis--) {
        hsize_t across = (hsize_t)pl_divide_up((int64_t)facts->shape[axis], (int64_t)facts->chunk[axis]);
        inside = across > 0;
        corner[axis] = inside ? left % across * facts->chunk[axis] : 0;
        left = inside ? left / across : 0;
    }
    if (!inside || left > 0)
        pl_fail(writer->context, PLAIT_ERROR_ARGUMENT, "chunk %" PRId64 " lies outside the dataset", index);
    return pl_ok(writer->context);
}

/* Gives the address that the marker stood for, which from now on belongs to whichever rank writes there. */
static void claim_marked(pl_h5_writer *writer, int64_t size, int64_t *address) {
    pl_range marked;
    if (!pl_h5_marked(writer->driver, &marked) || pl_length(marked) != size) {
        pl_fail(writer->context, PLAIT_ERROR_UNSUPPORTED, "HDF5 did not say where it reserved %" PRId64 " bytes", size);
        return;
    }
    pl_batch_cede(&writer->batch, marked);
    *address = marked.start;
}

static bool enter_chunk(pl_h5_writer *writer, hid_t dataset, const hsize_t *corner, uint32_t mask, uint32_t size) {
    const void *marker = pl_h5_marker(writer->driver);
    return marker && pl_h5_check(writer, H5Dwrite_chunk(dataset, H5P_DEFAULT, mask, corner, size, marker),
                                 "reserve room for a chunk");
}

static void reserve_chunk(pl_h5_writer *writer, hid_t dataset, pl_chunk *chunk) {
    hsize_t corner[PL_MAX_RANK], old_size = 0;
    if (!learn_grid(writer, dataset) || !find_corner(writer, chunk->index, corner))
        return;
    /* HDF5 keeps the old mask of a chunk that is replaced at the same size, so go by way of another size. */
    bool same_size =
        writer->facts.filtered && H5Dget_chunk_storage_size(dataset, corner, &old_size) >= 0 && old_size == chunk->size;
    if (same_size && !enter_chunk(writer, dataset, corner, chunk->mask, chunk->size > 1 ? chunk->size - 1 : 2))
        return;
    if (enter_chunk(writer, dataset, corner, chunk->mask, chunk->size))
        claim_marked(writer, chunk->size, &chunk->address);
}

plait_status pl_h5_reserve_chunk(pl_h5_writer *writer, const char *path, pl_chunk *chunk) {
    hid_t dataset = pl_h5_begin_on(writer, path);
    if (dataset >= 0)
        reserve_chunk(writer, dataset, chunk);
    return pl_h5_end(writer, path);
}

static bool learn_type(pl_h5_writer *writer, hid_t dataset) {
    pl_h5_facts *facts = &writer->facts;
    if (facts->type)
        return true;
    hid_t stored = H5Dget_type(dataset);
    if (pl_h5_check(writer, stored, "learn its type"))
        facts->type = pl_h5_type_import(writer->context, &writer->facts_arena, stored);
    if (facts->type)
        facts->memory_type = pl_h5_type_export(writer->context, facts->type);
    pl_h5_release(stored);
    return pl_ok(writer->context);
}

static void write_box(pl_h5_writer *writer, hid_t dataset, const pl_box *box, const void *values) {
    const pl_h5_facts *facts = &writer->facts;
    pl_arena arena = {0};
    const void *exported =
        pl_h5_values_export(writer->context, &arena, writer->file, facts->type, pl_box_volume(box), values);
    if (exported && !pl_h5_move_box(dataset, true, box, facts->type, facts->memory_type, (void *)exported))
        pl_h5_fail(writer->context, PLAIT_ERROR_FORMAT, "cannot write its values");
    pl_arena_clear(&arena);
}

/* An element at a time, where HDF5 would lose the strings of several. */
static void write_safely(pl_h5_writer *writer, hid_t dataset, const pl_box *box, const char *values) {
    const pl_type *type = writer->facts.type;
    int64_t count = pl_box_volume(box);
    if (!pl_h5_values_fault(type, count)) {
        write_box(writer, dataset, box, values);
        return;
    }
    if (pl_h5_values_fault(type, 1))
        pl_fail(writer->context, PLAIT_ERROR_UNSUPPORTED, "%s", pl_h5_values_fault(type, 1));
    for (int64_t at = 0; at < count && pl_ok(writer->context); at++) {
        pl_box element;
        pl_box_cut(box, at, 1, &element);
        write_box(writer, dataset, &element, values + at * type->size);
    }
}

static void reserve_flat(pl_h5_writer *writer, hid_t dataset, int64_t size, int64_t *address) {
    hid_t type = H5Dget_type(dataset);
    const void *marker = pl_h5_marker(writer->driver);
    if (marker &&
        pl_h5_check(writer, H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, marker), "reserve room for it"))
        claim_marked(writer, size, address);
    pl_h5_release(type);
}

/* HDF5 would convert the marker, so it is given one empty value. It then clears all the others, which is dropped, but
 * for the start: it reads that value back, to delete what it pointed to. */
static void reserve_variable(pl_h5_writer *writer, hid_t dataset, int64_t size, int64_t *address) {
    pl_box first = {.rank = writer->facts.rank};
    for (int axis = 0; axis < first.rank; axis++)
        first.count[axis] = 1;
    void *empty = pl_arena_allocate(writer->context, &writer->facts_arena, 1, (size_t)writer->facts.type->size);
    writer->zeros = PL_WRITE_FIRST_ZEROS;
    if (empty && H5Dget_storage_size(dataset) == 0)
        write_box(writer, dataset, &first, empty);
    writer->zeros = PL_WRITE_ZEROS;
    *address = pl_ok(writer->context) ? (int64_t)H5Dget_offset(dataset) : -1;
    if (pl_h5_check(writer, *address, "reserve room for it"))
        pl_batch_cede(&writer->batch, (pl_range){*address, *address + size});
}

plait_status pl_h5_reserve_contiguous(pl_h5_writer *writer, const char *path, int64_t *address) {
    hid_t dataset = pl_h5_begin_on(writer, path);
    if (dataset < 0 || !learn_shape(writer, dataset) || !learn_type(writer, dataset))
        return pl_h5_end(writer, path);
    int64_t size = pl_type_stored_size(writer->facts.type);
    for (int axis = 0; axis < writer->facts.rank; axis++)
        size *= (int64_t)writer->facts.shape[axis];
    *address = 0;
    if (size > 0)
        (pl_type_is_flat(writer->facts.type) ? reserve_flat : reserve_variable)(writer, dataset, size, address);
    return pl_h5_end(writer, path);
}

plait_status pl_h5_write(pl_h5_writer *writer, const char *path, const pl_box *box, const void *values) {
    hid_t dataset = pl_h5_begin_on(writer, path);
    if (dataset >= 0 && pl_box_volume(box) > 0 && learn_type(writer, dataset)) {
        write_safely(writer, dataset, box, values);
        if (writer->notes)
            pl_expect_values(writer->notes, path, box,
                             pl_values_checksum(0, writer->facts.type, pl_box_volume(box), values));
    }
    return pl_h5_end(writer, path);
}
