/* Finding the other files that a file refers to, and checking that they hold what it expects. HDF5 itself reads fill
 * values from a source that is missing, and reports success. */
#include "h5/read/state.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

enum {
    MOST_VIRTUAL_LEVELS = 16,
    MOST_DIGITS = 20
};

typedef struct identity {
    int64_t device, inode;
} identity;

static bool identify(const char *path, identity *out) {
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    *out = (identity){(int64_t)status.st_dev, (int64_t)status.st_ino};
    return true;
}

/* One number for a file under any spelling, so that a cycle through files is seen. -1 if there is no such file. */
static int64_t number_of(pl_h5_file *file, const char *path) {
    pl_inputs *inputs = file->reader->inputs;
    pl_map *numbers = &file->number_by_identity;
    int64_t first = file->containers.items[0]->number;
    identity found;
    if (numbers->count == 0 && identify(pl_inputs_path(inputs, first), &found))
        pl_map_set(file->context, numbers, &found, sizeof found, first);
    if (!pl_ok(file->context) || !identify(path, &found))
        return -1;
    int64_t number = pl_map_get(numbers, &found, sizeof found);
    if (number < 0 && pl_h5_may_refer(file, found.device, found.inode))
        number = pl_inputs_add(inputs, path);
    return number >= 0 && pl_map_set(file->context, numbers, &found, sizeof found, number) ? number : -1;
}

/* The length of a path's folder, with its last slash. */
static int folder_length(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash + 1 - path) : 0;
}

static int64_t look_beside(pl_h5_file *file, const char *neighbour, const char *name) {
    char path[PATH_MAX];
    int length = snprintf(path, sizeof path, "%.*s%s", folder_length(neighbour), neighbour, name);
    return length < (int)sizeof path ? number_of(file, path) : -1;
}

static int64_t look_beside_real_file(pl_h5_container *referrer, const char *name) {
    char real[PATH_MAX];
    if (!realpath(pl_inputs_path(referrer->file->reader->inputs, referrer->number), real))
        return -1;
    return look_beside(referrer->file, real, name);
}

/* `folders` are separated by colons, and may start with ${ORIGIN} for the folder of `origin`. */
static int64_t look_in_folders(pl_h5_file *file, const char *origin, const char *folders, const char *name) {
    static const char placeholder[] = "${ORIGIN}";
    int64_t number = -1;
    while (folders && *folders && number < 0) {
        bool relative = strncmp(folders, placeholder, strlen(placeholder)) == 0;
        folders += relative ? strlen(placeholder) : 0;
        int length = (int)strcspn(folders, ":");
        char path[PATH_MAX];
        if (snprintf(path, sizeof path, "%s%.*s/%s", relative ? "./" : "", length, folders, name) < (int)sizeof path)
            number = look_beside(file, relative ? origin : "", path);
        folders += length + strspn(folders + length, ":");
    }
    return number;
}

int64_t pl_h5_locate(pl_h5_container *referrer, const char *name, const char *variable) {
    pl_h5_file *file = referrer->file;
    const char *origin = pl_inputs_path(file->reader->inputs, referrer->number);
    int64_t number = -1;
    if (file->confined) {
        pl_fail(file->context, PLAIT_ERROR_DATA, "it depends on the file %s", name);
        return -1;
    }
    if (name[0] == '/') {
        number = number_of(file, name);
        name += folder_length(name);
    }
    if (number < 0)
        number = look_in_folders(file, origin, getenv(variable), name);
    if (number < 0)
        number = look_beside(file, origin, name);
    if (number < 0)
        number = number_of(file, name);
    return number < 0 ? look_beside_real_file(referrer, name) : number;
}

/* HDF5 tries the bare name last, and follows a symbolic link to the referrer only under its own drivers. */
int64_t pl_h5_locate_attempt(pl_h5_container *referrer, const char *name) {
    int64_t number = number_of(referrer->file, name);
    return number < 0 && name[0] != '/' ? look_beside_real_file(referrer, name) : number;
}

bool pl_h5_list_segments(pl_h5_container *container, hid_t settings, int64_t size, pl_h5_segments *out) {
    plait_context *context = container->context;
    for (unsigned i = 0; size > 0 && pl_ok(context); i++) {
        char name[PATH_MAX + 1] = "";
        off_t offset = 0;
        hsize_t room = 0;
        if (H5Pget_external(settings, i, PATH_MAX, name, &offset, &room) < 0 || offset < 0) {
            pl_h5_fail(context, PLAIT_ERROR_FORMAT, "cannot read where its data is stored");
            break;
        }
        pl_h5_segment segment = {pl_h5_locate(container, name, "HDF5_EXTFILE_PREFIX"), offset,
                                 room < (hsize_t)size ? (int64_t)room : size};
        if (segment.file < 0)
            pl_fail(context, PLAIT_ERROR_NOT_FOUND, "its data is stored in the file %s, which is missing", name);
        else if (segment.size > pl_inputs_size(container->file->reader->inputs, segment.file) - offset)
            pl_fail(context, PLAIT_ERROR_FORMAT, "its data is stored in the file %s, which is too short", name);
        else
            (void)PL_PUSH(context, out, segment);
        size -= segment.size;
        pl_h5_overlook(container->file);
    }
    return pl_ok(context);
}

/* One of the two names in a mapping, as it is stored. NULL on failure. */
static const char *stored_name(plait_context *context, pl_arena *arena, hid_t settings, size_t mapping,
                               ssize_t (*get)(hid_t, size_t, char *, size_t)) {
    ssize_t length = get(settings, mapping, NULL, 0);
    char *name = length < 0 ? NULL : pl_arena_allocate(context, arena, length + 1, 1);
    if (name && get(settings, mapping, name, (size_t)length + 1) >= 0)
        return name;
    pl_h5_fail(context, PLAIT_ERROR_FORMAT, "cannot read the name of a source");
    return NULL;
}

/* Undoes the escaping of '%', and puts `block` for "%b", which makes the name a pattern. NULL on failure. */
static const char *expand_name(plait_context *context, pl_arena *arena, const char *stored, int64_t block,
                               bool *is_pattern) {
    char *name = pl_arena_allocate(context, arena, (int64_t)strlen(stored) + 1, MOST_DIGITS), *to = name;
    for (const char *from = stored; name && *from; from++) {
        bool numbered = from[0] == '%' && from[1] == 'b';
        from += numbered || (from[0] == '%' && from[1] == '%');
        if (numbered)
            to += snprintf(to, MOST_DIGITS, "%lld", (long long)block);
        else
            *to++ = *from;
        *is_pattern |= numbered;
    }
    return name;
}

static bool is_unlimited(hid_t selection) {
    hsize_t start[H5S_MAX_RANK], stride[H5S_MAX_RANK], count[H5S_MAX_RANK], block[H5S_MAX_RANK];
    if (H5Sget_select_type(selection) != H5S_SEL_HYPERSLABS || H5Sis_regular_hyperslab(selection) <= 0 ||
        H5Sget_regular_hyperslab(selection, start, stride, count, block) < 0)
        return false;
    for (int axis = 0; axis < H5Sget_simple_extent_ndims(selection); axis++)
        if (count[axis] == H5S_UNLIMITED || block[axis] == H5S_UNLIMITED)
            return true;
    return false;
}

static bool selection_fits(hid_t selection, const pl_box *box) {
    hsize_t first[H5S_MAX_RANK], last[H5S_MAX_RANK];
    if (H5Sget_simple_extent_ndims(selection) != box->rank || H5Sget_select_bounds(selection, first, last) < 0)
        return false;
    for (int axis = 0; axis < box->rank; axis++)
        if (last[axis] >= (hsize_t)box->count[axis])
            return false;
    return true;
}

static bool holds_mapped_part(hid_t settings, size_t mapping, const pl_object *source) {
    pl_box whole;
    pl_spec_box(source->spec, source->rows, &whole);
    hid_t to = H5Pget_virtual_vspace(settings, mapping), from = H5I_INVALID_HID;
    bool holds = to >= 0 && (is_unlimited(to) || H5Sget_select_npoints(to) == 0);
    if (to >= 0 && !holds)
        from = H5Pget_virtual_srcspace(settings, mapping);
    if (from >= 0)
        holds = H5Sget_select_type(from) == H5S_SEL_ALL ? pl_box_volume(&whole) >= H5Sget_select_npoints(to)
                                                        : selection_fits(from, &whole);
    pl_h5_release(from);
    pl_h5_release(to);
    return holds;
}

static const pl_h5_source_storage *known_storage(pl_h5_place dataset) {
    const pl_h5_file *file = dataset.container->file;
    int64_t number = pl_map_get(&file->sound_virtuals, &dataset, sizeof dataset);
    return number < 0 ? NULL : &file->source_storage.items[number];
}

pl_h5_chunk_bounds pl_h5_chunk_bounds_of(pl_h5_place dataset, const pl_spec *spec) {
    const pl_h5_source_storage *sources = spec->layout == PL_VIRTUAL ? known_storage(dataset) : NULL;
    if (spec->layout != PL_CHUNKED)
        return sources ? sources->chunks : (pl_h5_chunk_bounds){0};
    /* A variable-length value takes up to twice as much in a chunk as in memory. */
    int64_t size = pl_spec_chunk_size(spec);
    return pl_type_is_flat(spec->type) ? (pl_h5_chunk_bounds){size, size} : (pl_h5_chunk_bounds){0, 2 * size};
}

static bool has_kind(const pl_h5_source_storage *storage, const pl_filter *filter) {
    uint32_t codec = pl_pipeline_codecs(&(pl_pipeline){1, filter});
    for (const pl_filter *known = storage->filters; known < storage->filters + storage->filter_count; known++)
        if (known->id == filter->id && pl_pipeline_codecs(&(pl_pipeline){1, known}) == codec)
            return true;
    return false;
}

static void note_storage(pl_h5_source_storage *storage, pl_h5_place source, const pl_spec *spec) {
    if (!spec->pipeline.count)
        return;
    pl_h5_chunk_bounds own = pl_h5_chunk_bounds_of(source, spec), *all = &storage->chunks;
    *all = (pl_h5_chunk_bounds){all->most ? pl_min(all->least, own.least) : own.least, pl_max(all->most, own.most)};
    for (int at = 0; at < spec->pipeline.count && storage->filter_count < PL_H5_MOST_SOURCE_FILTERS; at++)
        if (!has_kind(storage, &spec->pipeline.filters[at]))
            storage->filters[storage->filter_count++] = spec->pipeline.filters[at];
}

typedef struct source_names {
    pl_h5_container *container;
    hid_t settings;
    size_t number;
    const char *file_name, *path; /* as stored */
    bool is_pattern;              /* it stands for as many sources as exist */
    pl_h5_source_storage *storage;
} source_names;

/* Returns whether it exists. */
static bool check_source(const source_names *from, pl_h5_container *container, const char *path, pl_arena *arena) {
    pl_h5_destination end;
    pl_object source;
    bool exists = pl_h5_resolve(container, path, arena, &end) && pl_h5_describe(end.place, false, &source) &&
                  source.kind == PL_DATASET;
    if (!exists && !from->is_pattern)
        pl_fail(container->context, PLAIT_ERROR_NOT_FOUND, "no such dataset");
    else if (exists && !holds_mapped_part(from->settings, from->number, &source))
        pl_fail(container->context, PLAIT_ERROR_DATA, "it is smaller than the part that is mapped from it");
    else if (exists)
        note_storage(from->storage, end.place, source.spec);
    if (container->file->virtual_depth == 1)
        pl_fail_prefix(container->context, "its source %s in %s", path,
                       pl_inputs_path(container->file->reader->inputs, container->number));
    return exists;
}

/* Returns whether the mapping may have a further block. */
static bool check_block(source_names *from, int64_t block, pl_arena *arena) {
    pl_h5_container *container = from->container;
    const char *name = expand_name(container->context, arena, from->file_name, block, &from->is_pattern);
    const char *path = expand_name(container->context, arena, from->path, block, &from->is_pattern);
    if (!name || !path)
        return false;
    int64_t number = strcmp(name, ".") == 0 ? container->number : pl_h5_locate(container, name, "HDF5_VDS_PREFIX");
    pl_h5_container *source = number < 0 ? NULL : pl_h5_container_get(container->file, number);
    if (!source && !from->is_pattern)
        pl_fail(container->context, PLAIT_ERROR_NOT_FOUND, "its source file %s is missing", name);
    return source && check_source(from, source, path, arena) && from->is_pattern;
}

static void check_mapping(pl_h5_container *container, hid_t settings, size_t number, pl_h5_source_storage *storage) {
    plait_context *context = container->context;
    pl_arena arena = {0};
    source_names from = {.container = container, .settings = settings, .number = number, .storage = storage};
    from.file_name = stored_name(context, &arena, settings, number, H5Pget_virtual_filename);
    from.path = stored_name(context, &arena, settings, number, H5Pget_virtual_dsetname);
    for (int64_t block = 0; from.file_name && from.path && pl_ok(context) && check_block(&from, block, &arena);)
        block++;
    pl_arena_clear(&arena);
    pl_h5_overlook(container->file);
}

const pl_h5_source_storage *pl_h5_check_virtual(pl_h5_place dataset, hid_t settings) {
    pl_h5_file *file = dataset.container->file;
    plait_context *context = file->context;
    if (known_storage(dataset))
        return known_storage(dataset);
    pl_h5_source_storage storage = {0};
    size_t count = 0;
    if (file->virtual_depth == MOST_VIRTUAL_LEVELS)
        pl_fail(context, PLAIT_ERROR_LIMIT, "virtual datasets form a cycle, or a chain of more than %d",
                MOST_VIRTUAL_LEVELS);
    else if (H5Pget_virtual_count(settings, &count) < 0)
        pl_h5_fail(context, PLAIT_ERROR_FORMAT, "cannot list its sources");
    file->virtual_depth++;
    for (size_t mapping = 0; mapping < count && pl_ok(context); mapping++)
        check_mapping(dataset.container, settings, mapping, &storage);
    file->virtual_depth--;
    if (pl_ok(context) && PL_PUSH(context, &file->source_storage, storage))
        pl_map_set(context, &file->sound_virtuals, &dataset, sizeof dataset, file->source_storage.count - 1);
    return known_storage(dataset);
}
