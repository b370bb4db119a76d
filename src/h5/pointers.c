/* Values that point elsewhere, to and from the form that HDF5 gives them in memory. */
#include "h5/types.h"

#include "core/sizes.h"
#include "h5/library.h"
#include "h5/names.h"
#include "type/scalars.h"

typedef struct translator translator;

struct translator {
    plait_context *context;
    pl_arena *arena;
    hid_t location, file;
    pl_h5_paths *paths;
    pl_map seen; /* each reference or path met so far, to the bits of what it became */
    bool ok;
    /* Called for each string, sequence and reference. */
    void (*translate)(translator *state, const pl_type *type, char *value);
};

static void translate_all(translator *state, const pl_type *type, int64_t count, char *values, int64_t step) {
    if (count <= 0 || pl_type_is_flat(type) || type->kind == PL_UNSUPPORTED)
        return;
    if (type->kind == PL_COMPOUND) {
        for (int at = 0; at < type->member_count; at++)
            translate_all(state, type->members[at].type, count, values + type->members[at].offset, step);
        return;
    }
    for (int64_t at = 0; at < count; at++) {
        if (type->kind == PL_ARRAY)
            translate_all(state, type->base, type->size / type->base->size, values + at * step, type->base->size);
        else
            state->translate(state, type, values + at * step);
    }
}

static bool translate(translator *state, const pl_type *type, int64_t count, void *values) {
    state->file = H5I_INVALID_HID;
    state->ok = true;
    translate_all(state, type, count, values, type->size);
    if (state->file >= 0)
        H5Fclose(state->file);
    pl_map_clear(&state->seen);
    return state->ok;
}

static hid_t file_of(translator *state) {
    if (state->file < 0)
        state->file = H5Iget_file_id(state->location);
    return state->file;
}

static void *copy_to_arena(translator *state, const void *bytes, int64_t size) {
    void *copy = state->ok ? pl_arena_copy(state->context, state->arena, bytes, size) : NULL;
    state->ok = copy != NULL;
    return copy;
}

/* If `key` was met before, writes what it became over `value`. */
static bool recall(const translator *state, const void *key, size_t size, char *value) {
    int64_t bits = pl_map_get(&state->seen, key, size);
    if (bits != -1)
        memcpy(value, &bits, sizeof(hobj_ref_t));
    return bits != -1;
}

static void remember(translator *state, const void *key, size_t size, const char *value) {
    int64_t bits = 0;
    memcpy(&bits, value, sizeof(hobj_ref_t));
    state->ok = state->ok && pl_map_set(state->context, &state->seen, key, size, bits);
}

/* An object with several names keeps the first, as in a walk by name. */
static bool add_path(const translator *state, hobj_ref_t address, const char *name) {
    pl_h5_paths *paths = state->paths;
    return pl_map_find(&paths->by_address, &address, sizeof address) ||
           pl_map_put(state->context, &paths->by_address, &address, sizeof address,
                      pl_child_path(state->context, &paths->text, "/", name, ""));
}

static herr_t add_link(hid_t root, const char *name, const H5L_info_t *link, void *state) {
    if (link->type != H5L_TYPE_HARD)
        return 0;
    /* In the native file format a link's token starts with the object's address, just as a reference does. */
    hobj_ref_t address = 0;
    memcpy(&address, &link->u, sizeof address);
    (void)root;
    return add_path(state, address, name) ? 0 : -1;
}

static bool search(translator *state) {
    hobj_ref_t root = 0;
    hid_t file = file_of(state);
    if (H5Rcreate(&root, file, "/", H5R_OBJECT, H5I_INVALID_HID) >= 0 && add_path(state, root, "") &&
        H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, add_link, state) >= 0)
        return true;
    pl_fail(state->context, PLAIT_ERROR_FORMAT, "cannot search the file for the objects that its references name");
    return false;
}

static void import_reference(translator *state, char *value) {
    hobj_ref_t address = 0;
    memcpy(&address, value, sizeof address);
    pl_store_text(NULL, value);
    if (!address || !state->ok || recall(state, &address, sizeof address, value))
        return;
    pl_h5_paths *paths = state->paths;
    if (!paths->searched)
        state->ok = paths->searched = search(state);
    const char *path = pl_map_find(&paths->by_address, &address, sizeof address);
    if (path)
        pl_store_text(copy_to_arena(state, path, (int64_t)strlen(path)), value);
    remember(state, &address, sizeof address, value);
}

static void import_region(translator *state, char *value) {
    static const char NOWHERE[sizeof(hdset_reg_ref_t)];
    hobj_ref_t dataset = 0;
    pl_region region = {0};
    if (state->ok && memcmp(value, NOWHERE, sizeof NOWHERE) != 0) {
        hid_t object = H5Rdereference2(file_of(state), H5P_DEFAULT, H5R_DATASET_REGION, value);
        state->ok = pl_h5_region_import(state->context, file_of(state), value, &region);
        H5Rcreate(&dataset, object, ".", H5R_OBJECT, H5I_INVALID_HID);
        pl_h5_release(object);
    }
    memcpy(value, NOWHERE, sizeof NOWHERE);
    import_reference(state, (char *)&dataset);
    region.path = pl_load_text(&dataset);
    const char *text = region.path ? pl_region_print(state->context, state->arena, &region) : NULL;
    state->ok = state->ok && (text || !region.path);
    pl_store_text(text, value);
    free(region.coordinates);
}

static void import_value(translator *state, const pl_type *type, char *value) {
    if (pl_type_is_region(type)) {
        import_region(state, value);
    } else if (type->kind == PL_REFERENCE) {
        import_reference(state, value);
    } else if (type->kind == PL_STRING) {
        char *text = pl_load_text(value);
        pl_store_text(text ? copy_to_arena(state, text, (int64_t)strlen(text)) : NULL, value);
        H5free_memory(text);
    } else {
        pl_sequence read = pl_load_sequence(value), moved = {0};
        int64_t count = (int64_t)read.count;
        translate_all(state, type->base, count, read.items, type->base->size);
        moved.items = count ? copy_to_arena(state, read.items, count * type->base->size) : NULL;
        moved.count = moved.items ? read.count : 0;
        memcpy(value, &moved, sizeof moved);
        H5free_memory(read.items);
    }
}

bool pl_h5_values_import(plait_context *context, pl_arena *arena, hid_t location, pl_h5_paths *paths,
                         const pl_type *type, int64_t count, void *values) {
    translator state = {
        .context = context, .arena = arena, .location = location, .paths = paths, .translate = import_value};
    return translate(&state, type, count, values);
}

void pl_h5_paths_clear(pl_h5_paths *paths) {
    pl_map_clear(&paths->by_address);
    pl_arena_clear(&paths->text);
    *paths = (pl_h5_paths){0};
}

static void export_reference(translator *state, char *value) {
    const char *path = pl_load_text(value);
    if (!path || recall(state, path, strlen(path), value))
        return;
    hobj_ref_t address = 0;
    if (H5Rcreate(&address, file_of(state), path, H5R_OBJECT, H5I_INVALID_HID) < 0) {
        pl_fail(state->context, PLAIT_ERROR_NOT_FOUND, "it refers to %s, which is not in the output", path);
        state->ok = false;
    }
    memcpy(value, &address, sizeof address);
    remember(state, path, strlen(path), value);
}

static void export_region(translator *state, char *value) {
    const char *text = pl_load_text(value);
    pl_region region = {0};
    memset(value, 0, sizeof(hdset_reg_ref_t));
    state->ok = !text || (pl_region_parse(state->context, text, &region) &&
                          pl_h5_region_export(state->context, file_of(state), &region, value));
    free(region.coordinates);
}

static void export_value(translator *state, const pl_type *type, char *value) {
    if (!state->ok || !pl_type_holds(type, PL_REFERENCE))
        return;
    if (type->kind == PL_REFERENCE) {
        (pl_type_is_region(type) ? export_region : export_reference)(state, value);
        return;
    }
    pl_sequence sequence = pl_load_sequence(value);
    sequence.items = copy_to_arena(state, sequence.items, (int64_t)sequence.count * type->base->size);
    memcpy(value, &sequence, sizeof sequence);
    if (sequence.items)
        translate_all(state, type->base, (int64_t)sequence.count, sequence.items, type->base->size);
}

const void *pl_h5_values_export(plait_context *context, pl_arena *arena, hid_t location, const pl_type *type,
                                int64_t count, const void *values) {
    if (!values || !pl_type_holds(type, PL_REFERENCE))
        return values;
    void *copy = pl_arena_copy(context, arena, values, count * type->size);
    translator state = {.context = context, .arena = arena, .location = location, .translate = export_value};
    return copy && translate(&state, type, count, copy) ? copy : NULL;
}

/* HDF5 clears its conversion buffers for each call, which by default costs far more than converting a few values. */
static hid_t transfer_list(const pl_type *type, int64_t count) {
    /* A value that points elsewhere takes up to twice as much in the file as in memory. */
    int64_t size = pl_max(2 * count * type->size, 16 * PL_KIB);
    if (pl_type_is_flat(type) || size >= PL_MIB)
        return H5P_DEFAULT;
    hid_t list = H5Pcreate(H5P_DATASET_XFER);
    if (list >= 0)
        H5Pset_buffer(list, (size_t)size, NULL, NULL);
    return list;
}

bool pl_h5_move_box(hid_t dataset, bool writing, const pl_box *box, const pl_type *type, hid_t memory_type,
                    void *values) {
    const hsize_t *start = pl_h5_sizes(box->start), *count = pl_h5_sizes(box->count);
    hid_t memory = H5Screate_simple(box->rank, count, NULL), list = transfer_list(type, pl_box_volume(box));
    hid_t stored = H5Dget_space(dataset);
    herr_t result = stored < 0 ? -1 : 0;
    if (result >= 0 && box->rank > 0)
        result = H5Sselect_hyperslab(stored, H5S_SELECT_SET, start, NULL, count, NULL);
    if (result >= 0)
        result = writing ? H5Dwrite(dataset, memory_type, memory, stored, list, values)
                         : H5Dread(dataset, memory_type, memory, stored, list, values);
    hid_t errors = result < 0 ? H5Eget_current_stack() : H5I_INVALID_HID; /* the next call would clear it */
    pl_h5_release(stored);
    if (list != H5P_DEFAULT)
        pl_h5_release(list);
    pl_h5_release(memory);
    if (errors >= 0)
        H5Eset_current_stack(errors);
    return result >= 0;
}
