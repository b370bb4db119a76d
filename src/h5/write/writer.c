/* Opens and closes the HDF5 file that is being written, and keeps the objects in use open. */
#include "h5/write/state.h"

#include "core/budget.h"

#include <string.h>

enum {
    /* In bytes of the file. An object header takes some twenty times that in memory. */
    METADATA_CACHE_SIZE = 1 << 20,
    CHUNK_CACHE_SLOTS = 521
};

bool pl_h5_begin(pl_h5_writer *writer) {
    writer->handler = pl_h5_silence();
    writer->failed_before = !pl_ok(writer->context);
    return !writer->failed_before;
}

plait_status pl_h5_end(pl_h5_writer *writer, const char *path) {
    plait_context *context = writer->context;
    const char *file = pl_output_path(writer->output);
    pl_h5_restore(writer->handler);
    /* A failed read or write names the file itself, and the object at hand is not its cause. */
    if (!writer->failed_before && !pl_ok(context) && !writer->batch.output_failed)
        pl_fail_prefix(context, "%s%s%s", file, path ? ": " : "", path ? path : "");
    return pl_status(context);
}

plait_status pl_h5_end_naming(pl_h5_writer *writer, const char *path, pl_object_kind kind, int64_t rows) {
    pl_expect_object(writer->notes, path, kind, rows);
    pl_expect_listing_around(writer->notes, path);
    return pl_h5_end(writer, path);
}

bool pl_h5_check(pl_h5_writer *writer, int64_t result, const char *action) {
    if (result < 0)
        pl_h5_fail(writer->context, PLAIT_ERROR_FORMAT, "cannot %s", action);
    return pl_ok(writer->context);
}

static bool is_open_at(const pl_h5_open_object *object, const char *path, size_t length) {
    return object->id >= 0 && object->path.count == (int64_t)length + 1 &&
           memcmp(object->path.items, path, length) == 0;
}

/* Closing a dataset writes the chunks in its cache, which can fail. */
static void let_go(pl_h5_writer *writer, pl_h5_open_object *object) {
    if (object->id >= 0)
        pl_h5_check(writer, H5Oclose(object->id), "finish writing an object");
    object->id = H5I_INVALID_HID;
}

static bool set_path(pl_h5_writer *writer, pl_h5_open_object *object, const char *path, size_t length) {
    object->path.count = 0;
    pl_put(writer->context, &object->path, path, (int64_t)length);
    pl_put(writer->context, &object->path, "", 1);
    return pl_ok(writer->context);
}

static void close_current(pl_h5_writer *writer) {
    if (writer->facts.type)
        pl_h5_release(writer->facts.memory_type);
    writer->facts.type = NULL;
    writer->facts.has_grid = false;
    pl_arena_clear(&writer->facts_arena);
    let_go(writer, &writer->current);
}

bool pl_h5_adopt(pl_h5_writer *writer, const char *path, hid_t object) {
    close_current(writer);
    writer->current.id = object;
    return set_path(writer, &writer->current, path, strlen(path));
}

hid_t pl_h5_parent(pl_h5_writer *writer, const char *path, const char **name) {
    const char *slash = strrchr(path, '/');
    *name = !slash ? path : slash[1] ? slash + 1 : ".";
    if (!slash || slash == path)
        return writer->file;
    pl_h5_open_object *parent = &writer->parent;
    size_t length = (size_t)(slash - path);
    if (!is_open_at(parent, path, length)) {
        let_go(writer, parent);
        if (set_path(writer, parent, path, length)) {
            parent->id = H5Gopen2(writer->file, (const char *)parent->path.items, H5P_DEFAULT);
            pl_h5_check(writer, parent->id, "open its group");
        }
    }
    return parent->id;
}

hid_t pl_h5_begin_on(pl_h5_writer *writer, const char *path) {
    if (!pl_h5_begin(writer))
        return H5I_INVALID_HID;
    if (is_open_at(&writer->current, path, strlen(path)))
        return writer->current.id;
    const char *name = NULL;
    hid_t parent = pl_h5_parent(writer, path, &name);
    hid_t object = parent < 0 ? parent : H5Oopen(parent, name, H5P_DEFAULT);
    pl_h5_check(writer, object, "open it");
    return pl_h5_adopt(writer, path, object) ? object : H5I_INVALID_HID;
}

static void close_objects(pl_h5_writer *writer) {
    close_current(writer);
    let_go(writer, &writer->parent);
    pl_h5_property_cache_clear(&writer->properties);
}

plait_status pl_h5_remove(pl_h5_writer *writer, const char *path) {
    if (pl_h5_begin(writer)) {
        close_objects(writer);
        pl_h5_check(writer, H5Ldelete(writer->file, path, H5P_DEFAULT), "remove it");
    }
    return pl_h5_end_naming(writer, path, PL_ABSENT, 0);
}

static int64_t stored_size(void *state, int64_t file) {
    (void)file;
    return ((pl_h5_writer *)state)->file_size;
}

static plait_status read_stored(void *state, int64_t file, int64_t offset, int64_t size, void *bytes) {
    (void)file;
    return pl_batch_read(&((pl_h5_writer *)state)->batch, offset, size, bytes);
}

/* Never fails, so that the driver goes on passing writes, which HDF5 may read back while it closes the file. */
static plait_status write_stored(void *state, int64_t file, int64_t offset, int64_t size, const void *bytes) {
    (void)file;
    pl_h5_writer *writer = state;
    const char *first = bytes;
    if (writer->zeros != PL_WRITE_ZEROS && size > PL_KIB && !*first && !memcmp(first, first + 1, (size_t)size - 1)) {
        if (writer->zeros == PL_DROP_ZEROS)
            return PLAIT_OK;
        writer->zeros = PL_DROP_ZEROS;
    }
    pl_batch_write(&writer->batch, offset, size, bytes);
    return PLAIT_OK;
}

static void resize_stored(void *state, int64_t file, int64_t size) {
    (void)file;
    ((pl_h5_writer *)state)->file_size = size;
}

/* A cache of fixed size keeps memory flat. The chunk cache lets a chunk be written in pieces and compressed once. */
static bool set_caches(hid_t access, int64_t chunk_cache_size) {
    H5AC_cache_config_t cache = {.version = H5AC__CURR_CACHE_CONFIG_VERSION};
    if (H5Pget_mdc_config(access, &cache) < 0)
        return false;
    cache.set_initial_size = true;
    cache.initial_size = cache.min_size = METADATA_CACHE_SIZE;
    cache.min_clean_fraction = 0;
    cache.incr_mode = H5C_incr__off;
    cache.decr_mode = H5C_decr__off;
    return H5Pset_mdc_config(access, &cache) >= 0 &&
           H5Pset_cache(access, 0, CHUNK_CACHE_SLOTS, (size_t)chunk_cache_size, PL_H5_PREEMPTION) >= 0;
}

static bool set_group_creation(hid_t list, bool tracks_order) {
    return pl_h5_set_creation(list, tracks_order) &&
           (!tracks_order || H5Pset_link_creation_order(list, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED) >= 0);
}

static bool prepare(pl_h5_writer *writer) {
    pl_h5_storage storage = {
        .state = writer, .size = stored_size, .read = read_stored, .write = write_stored, .resize = resize_stored};
    if (pl_h5_driver_create(writer->context, &storage, &writer->driver))
        return false;
    hid_t access = pl_h5_driver_access(writer->driver);
    writer->link_creation = H5Pcreate(H5P_LINK_CREATE);
    writer->attribute_creation = H5Pcreate(H5P_ATTRIBUTE_CREATE);
    writer->group_creation[false] = H5Pcreate(H5P_GROUP_CREATE);
    writer->group_creation[true] = H5Pcreate(H5P_GROUP_CREATE);
    bool ok = pl_h5_set_format(access) && set_caches(access, pl_budget(writer->context, PL_FOR_HDF5_WRITE_CACHE)) &&
              H5Pset_char_encoding(writer->link_creation, H5T_CSET_UTF8) >= 0 &&
              H5Pset_char_encoding(writer->attribute_creation, H5T_CSET_UTF8) >= 0 &&
              set_group_creation(writer->group_creation[false], false) &&
              set_group_creation(writer->group_creation[true], true);
    return pl_h5_check(writer, ok ? 0 : -1, "set up HDF5");
}

static pl_h5_writer *new_writer(plait_context *context, pl_output *output) {
    pl_h5_writer *writer = pl_allocate_zeroed(context, 1, sizeof *writer);
    if (!writer)
        return NULL;
    writer->context = writer->batch.context = context;
    writer->output = writer->batch.output = output;
    writer->file = writer->link_creation = writer->attribute_creation = H5I_INVALID_HID;
    writer->group_creation[false] = writer->group_creation[true] = H5I_INVALID_HID;
    writer->parent.id = writer->current.id = H5I_INVALID_HID;
    return writer;
}

static plait_status hand_over(pl_h5_writer *writer, pl_h5_writer **out) {
    plait_status status = pl_h5_end(writer, NULL);
    if (status == PLAIT_OK)
        *out = writer;
    else
        pl_h5_writer_destroy(writer);
    return status;
}

plait_status pl_h5_create(plait_context *context, pl_output *output, int64_t user_block_size, bool tracks_order,
                          pl_h5_writer **out) {
    *out = NULL;
    pl_h5_writer *writer = new_writer(context, output);
    if (!writer)
        return pl_status(context);
    writer->batch.mirror_end = pl_budget(context, PL_FOR_HEADER_BLOCKS);
    if (pl_h5_begin(writer) && prepare(writer)) {
        hid_t creation = H5Pcreate(H5P_FILE_CREATE);
        if (set_group_creation(creation, tracks_order) && H5Pset_userblock(creation, (hsize_t)user_block_size) >= 0)
            writer->file =
                H5Fcreate(pl_output_path(output), H5F_ACC_TRUNC, creation, pl_h5_driver_access(writer->driver));
        pl_h5_check(writer, writer->file, "create an HDF5 file");
        pl_h5_release(creation);
    }
    return hand_over(writer, out);
}

static bool has_paged_free_space(const pl_h5_writer *writer) {
    H5F_fspace_strategy_t strategy = H5F_FSPACE_STRATEGY_NONE;
    hbool_t persists = false;
    hid_t file = H5Fopen(pl_output_path(writer->output), H5F_ACC_RDONLY, pl_h5_driver_access(writer->driver));
    hid_t creation = file < 0 ? file : H5Fget_create_plist(file);
    bool known = creation >= 0 && H5Pget_file_space_strategy(creation, &strategy, &persists, NULL) >= 0;
    pl_h5_release(creation);
    pl_h5_release(file);
    return known && persists && strategy == H5F_FSPACE_STRATEGY_PAGE;
}

/* Since 1.12, H5Fclose can loop for ever as it stores a paged file's two lists of free space, because the room that it
 * takes for either makes both longer. So such a file forgets its free space, by the property that h5clear sets. */
static void open_for_update(pl_h5_writer *writer, hbool_t forgets) {
    hid_t access = pl_h5_driver_access(writer->driver);
    if (forgets == writer->forgets_free_space || H5Pset(access, "null_fsm_addr", &forgets) >= 0)
        writer->file = H5Fopen(pl_output_path(writer->output), H5F_ACC_RDWR, access);
    writer->forgets_free_space = forgets;
    pl_h5_check(writer, writer->file, "open it as an HDF5 file");
}

static bool close_file(pl_h5_writer *writer) {
    herr_t result = H5Fclose(writer->file);
    writer->file = H5I_INVALID_HID;
    return pl_h5_check(writer, result, "finish the HDF5 file");
}

/* Forgetting leaves the file's old end on record, and HDF5 1.10 would later write from there on. A plain closing
 * records the new end, and has no lists to store. */
static void record_end(pl_h5_writer *writer) {
    open_for_update(writer, false);
    if (writer->file >= 0)
        close_file(writer);
}

plait_status pl_h5_update(plait_context *context, pl_output *output, pl_h5_writer **out) {
    *out = NULL;
    pl_h5_writer *writer = new_writer(context, output);
    if (!writer)
        return pl_status(context);
    writer->file_size = pl_output_size(output);
    writer->notes = pl_read_back_of(context, output);
    /* HDF5 would take an empty file for a new one. */
    if (pl_h5_begin(writer) && writer->file_size == 0) {
        pl_fail(context, PLAIT_ERROR_FORMAT, "the file is empty");
    } else if (pl_ok(context) && prepare(writer)) {
        open_for_update(writer, H5_VERSION_GE(1, 12, 0) && has_paged_free_space(writer));
    }
    return hand_over(writer, out);
}

plait_status pl_h5_reserve_heap(pl_h5_writer *writer, int64_t size, pl_heap_room *out) {
    if (!pl_h5_begin(writer))
        return pl_h5_end(writer, NULL);
    hid_t creation = H5Fget_create_plist(writer->file);
    hsize_t base = 0;
    haddr_t end = 0;
    bool ok = creation >= 0 && H5Pget_userblock(creation, &base) >= 0 &&
              H5Fincrement_filesize(writer->file, (hsize_t)size) >= 0 && H5Fget_eoa(writer->file, &end) >= 0;
    *out = (pl_heap_room){(int64_t)end - size, (int64_t)base};
    if (pl_h5_check(writer, ok ? 0 : -1, "reserve room for variable-length values"))
        pl_batch_cede(&writer->batch, (pl_range){out->address, (int64_t)end});
    pl_h5_release(creation);
    return pl_h5_end(writer, NULL);
}

plait_status pl_h5_finish(pl_h5_writer *writer) {
    if (pl_h5_begin(writer)) {
        close_objects(writer);
        if (close_file(writer) && writer->forgets_free_space)
            record_end(writer);
        pl_batch_flush(&writer->batch);
        pl_output_set_size(writer->output, writer->file_size);
    }
    return pl_h5_end(writer, NULL);
}

void pl_h5_writer_destroy(pl_h5_writer *writer) {
    if (!writer)
        return;
    pl_h5_handler handler = pl_h5_silence();
    writer->batch.stopped = true;
    close_objects(writer);
    pl_h5_release(writer->file);
    pl_h5_release(writer->link_creation);
    pl_h5_release(writer->attribute_creation);
    pl_h5_release(writer->group_creation[false]);
    pl_h5_release(writer->group_creation[true]);
    pl_h5_driver_destroy(writer->driver);
    pl_h5_restore(handler);
    pl_batch_clear(&writer->batch);
    free(writer->parent.path.items);
    free(writer->current.path.items);
    free(writer);
}
