/* Opening files and objects in HDF5, and saying why a file cannot be opened. */
#include "h5/parse/parse.h"

#include <string.h>

enum {
    MOST_OPEN_CONTAINERS = 16, /* each costs HDF5 about a megabyte */
    LATEST_SUPERBLOCK = 3,     /* these two versions hold from HDF5 1.10 to 2.2 */
    LATEST_HEADER = 2,
    SMALL_CACHE_SIZE = 128 << 10,
    SUPERBLOCK_SIZE = 56 /* enough to hold the file's size in every version */
};

static const char *name_of(const pl_h5_container *container) {
    return pl_inputs_path(container->file->reader->inputs, container->number);
}

/* The superblock lies at 0, or after a user block of 512, 1024, 2048... bytes. Returns -1 if there is none. */
static int64_t find_superblock(pl_h5_container *container, unsigned char bytes[SUPERBLOCK_SIZE]) {
    for (int64_t offset = 0; offset + 8 <= container->size; offset = pl_max(2 * offset, 512)) {
        memset(bytes, 0, SUPERBLOCK_SIZE);
        if (pl_h5_fetch(container->file, container->number, offset, pl_min(SUPERBLOCK_SIZE, container->size - offset),
                        bytes))
            break;
        if (memcmp(bytes, "\211HDF\r\n\032\n", 8) == 0)
            return offset;
    }
    return -1;
}

/* The size that a superblock at `offset` gives its file, or 0 if that is not plain to see. */
static uint64_t promised_size(const unsigned char *superblock, int64_t offset) {
    int version = superblock[8];
    if (superblock[version < 2 ? 13 : 9] != 8)
        return 0;
    const unsigned char *base = superblock + (version < 2 ? 24 + 4 * version : 12);
    return pl_h5_number(base + 16, 8) - pl_h5_number(base, 8) + (uint64_t)offset;
}

static const char *other_format(pl_h5_container *container) {
    char start[4] = "";
    if (container->size == 0)
        return ": it is empty";
    pl_h5_fetch(container->file, container->number, 0, pl_min(sizeof start, container->size), start);
    if (memcmp(start, "CDF", 3) == 0 && start[3] < ' ')
        return ": it is classic netCDF, which `nccopy -k nc4` converts";
    return memcmp(start, "\016\003\023\001", 4) == 0 ? ": it is HDF4, which `h4toh5` converts" : "";
}

static void explain_refusal(pl_h5_container *container) {
    plait_context *context = container->context;
    unsigned char superblock[SUPERBLOCK_SIZE];
    int64_t offset = find_superblock(container, superblock);
    const char *name = name_of(container);
    if (offset < 0)
        pl_fail(context, PLAIT_ERROR_FORMAT, "%s is not an HDF5 file%s", name, other_format(container));
    else if (container->size - offset < SUPERBLOCK_SIZE)
        pl_fail(context, PLAIT_ERROR_FORMAT, "%s is cut off: it has only %lld bytes", name, (long long)container->size);
    else if (superblock[8] > LATEST_SUPERBLOCK)
        pl_h5_fail_as_too_new(context, name, "its superblock has an unknown version");
    else if (promised_size(superblock, offset) > (uint64_t)container->size)
        pl_fail(context, PLAIT_ERROR_FORMAT, "%s is cut off: it has %lld of its %llu bytes", name,
                (long long)container->size, (unsigned long long)promised_size(superblock, offset));
    else
        pl_h5_fail(context, PLAIT_ERROR_FORMAT, "%s cannot be opened", name);
}

/* HDF5 keeps a file for as long as an object in it is open, so this is safe at any time. */
static void close_referred_containers(pl_h5_file *file) {
    for (int64_t i = file->containers.count - 1; i > 0 && file->open_containers > 1; i--) {
        pl_h5_container *container = file->containers.items[i];
        file->open_containers -= container->id >= 0;
        pl_h5_release(container->id);
        container->id = H5I_INVALID_HID;
    }
}

/* Without the parser every header passes through HDF5's cache, mostly once, and takes ten times its size there. The
 * cache still grows for what is needed again. */
static void start_with_small_cache(hid_t access) {
    H5AC_cache_config_t cache = {.version = H5AC__CURR_CACHE_CONFIG_VERSION};
    if (H5Pget_mdc_config(access, &cache) < 0)
        return;
    cache.initial_size = cache.min_size = SMALL_CACHE_SIZE;
    cache.lower_hr_threshold = 0.5;
    H5Pset_mdc_config(access, &cache);
}

static bool ensure_open(pl_h5_container *container) {
    pl_h5_file *file = container->file;
    if (container->id >= 0)
        return true;
    if (file->open_containers >= MOST_OPEN_CONTAINERS)
        close_referred_containers(file);
    if (file->reader->distrust)
        start_with_small_cache(pl_h5_driver_access(file->driver));
    file->opening = container->number;
    container->id = H5Fopen(name_of(container), H5F_ACC_RDONLY, pl_h5_driver_access(file->driver));
    file->opening = -1;
    if (container->id < 0)
        explain_refusal(container);
    file->open_containers += container->id >= 0;
    return container->id >= 0;
}

/* With a cache image, the structures at their own addresses may be stale. */
static bool has_cache_image(hid_t id) {
    haddr_t address = HADDR_UNDEF;
    hsize_t size = 0;
    return H5Fget_mdc_image_info(id, &address, &size) < 0 || size > 0;
}

static bool learn_geometry(pl_h5_container *container) {
    hsize_t user_block = 0;
    size_t address_size = 0, length_size = 0;
    unsigned chunk_k = 0, group_k = 0, leaf_k = 0;
    hid_t settings = H5Fget_create_plist(container->id);
    bool known = settings >= 0 && H5Pget_userblock(settings, &user_block) >= 0 &&
                 H5Pget_sizes(settings, &address_size, &length_size) >= 0 && H5Pget_istore_k(settings, &chunk_k) >= 0 &&
                 H5Pget_sym_k(settings, &group_k, &leaf_k) >= 0;
    if (!known)
        pl_h5_fail(container->context, PLAIT_ERROR_FORMAT, "cannot read its settings");
    pl_h5_release(settings);

    pl_h5_status root;
    if (!known || !pl_h5_status_of(container->context, container->id, &root)) {
        pl_fail_prefix(container->context, "%s", name_of(container));
        return false;
    }
    container->base = (int64_t)user_block;
    container->root = root.address;
    container->chunk_fanout = 2 * (int)chunk_k;
    container->group_fanout = 2 * (int)group_k;
    container->symbols_per_node = 2 * (int)leaf_k;
    container->is_plain = address_size == 8 && length_size == 8 && !has_cache_image(container->id);
    container->parsable = container->is_plain && !container->file->reader->distrust;
    return true;
}

pl_h5_container *pl_h5_container_get(pl_h5_file *file, int64_t number) {
    plait_context *context = file->context;
    pl_h5_container *container = pl_map_find(&file->container_by_number, &number, sizeof number);
    if (container)
        return container;

    container = pl_allocate(context, 1, sizeof *container);
    if (!container)
        return NULL;
    *container = (pl_h5_container){.file = file,
                                   .context = context,
                                   .number = number,
                                   .size = pl_inputs_size(file->reader->inputs, number),
                                   .id = H5I_INVALID_HID};
    pl_h5_handler handler = pl_h5_silence();
    if (!ensure_open(container) || !learn_geometry(container) ||
        !PL_RESERVE(context, &file->containers, file->containers.count + 1) ||
        !pl_map_put(context, &file->container_by_number, &number, sizeof number, container)) {
        pl_h5_container_destroy(container);
        container = NULL;
    } else {
        file->containers.items[file->containers.count++] = container;
    }
    pl_h5_restore(handler);
    return container;
}

void pl_h5_container_destroy(pl_h5_container *container) {
    container->file->open_containers -= container->id >= 0;
    pl_h5_release(container->id);
    pl_h5_paths_clear(&container->paths);
    pl_map_clear(&container->type_paths);
    free(container);
}

static void explain_closed_object(pl_h5_place place) {
    pl_h5_container *container = place.container;
    unsigned char start[5] = {0};
    if (pl_ok(container->context) && pl_h5_holds(container, (uint64_t)place.address, sizeof start))
        pl_h5_fetch(container->file, container->number, container->base + place.address, sizeof start, start);
    if (memcmp(start, "OHDR", 4) == 0 && start[4] > LATEST_HEADER)
        pl_h5_fail_as_too_new(container->context, "cannot be opened", "its object header has an unknown version");
    else
        pl_h5_fail(container->context, PLAIT_ERROR_FORMAT, "cannot be opened");
}

hid_t pl_h5_place_open(pl_h5_place place) {
    if (!ensure_open(place.container))
        return H5I_INVALID_HID;
#if H5_VERSION_GE(1, 12, 0)
    H5O_token_t token;
    hid_t object = H5VLnative_addr_to_token(place.container->id, (haddr_t)place.address, &token) < 0
                       ? H5I_INVALID_HID
                       : H5Oopen_by_token(place.container->id, token);
#else
    hid_t object = H5Oopen_by_addr(place.container->id, (haddr_t)place.address);
#endif
    if (object < 0)
        explain_closed_object(place);
    return object;
}

void pl_h5_replace_held(pl_h5_file *file, pl_h5_held next) {
    if (file->held.place.container)
        pl_h5_release(file->held.id);
    file->held = next;
}

hid_t pl_h5_hold(pl_h5_place place) {
    pl_h5_file *file = place.container->file;
    if (file->held.place.container == place.container && file->held.place.address == place.address)
        return file->held.id;
    hid_t id = pl_h5_place_open(place);
    if (id >= 0)
        pl_h5_replace_held(file, (pl_h5_held){place, id});
    return id;
}

bool pl_h5_status_of(plait_context *context, hid_t object, pl_h5_status *out) {
    haddr_t address = HADDR_UNDEF;
#if H5_VERSION_GE(1, 12, 0)
    H5O_info2_t info;
    bool known =
        H5Oget_info3(object, &info, H5O_INFO_BASIC) >= 0 && H5VLnative_token_to_addr(object, info.token, &address) >= 0;
#else
    H5O_info_t info;
    bool known = H5Oget_info2(object, &info, H5O_INFO_BASIC) >= 0;
    if (known)
        address = info.addr;
#endif
    if (known)
        *out = (pl_h5_status){.type = info.type, .address = (int64_t)address, .name_count = info.rc};
    else
        pl_h5_fail(context, PLAIT_ERROR_FORMAT, "cannot read an object's header");
    return known;
}
