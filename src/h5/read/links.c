/* A group's links, and where links and paths lead. HDF5 is asked about one link at a time, so that plait sees every
 * file that a way passes through. */
#include "h5/names.h"
#include "h5/parse/parse.h"
#include "h5/read/growth.h"

#include <string.h>

enum {
    MOST_HOPS = 64 /* soft and external links on one way */
};

#if H5_VERSION_GE(1, 12, 0)
typedef H5L_info2_t link_info;
#define ITERATE_LINKS H5Literate2
#define GET_LINK_INFO H5Lget_info2
#else
typedef H5L_info_t link_info;
#define ITERATE_LINKS H5Literate
#define GET_LINK_INFO H5Lget_info
#endif

typedef struct listing {
    plait_context *context;
    pl_h5_links *links;
} listing;

typedef struct journey {
    pl_arena *arena;
    int hops;
} journey;

static bool import_address(hid_t group, const link_info *info, pl_h5_link *link) {
#if H5_VERSION_GE(1, 12, 0)
    haddr_t address = HADDR_UNDEF;
    bool known = H5VLnative_token_to_addr(group, info->u.token, &address) >= 0;
    link->address = (int64_t)address;
    return known;
#else
    (void)group;
    link->address = (int64_t)info->u.address;
    return true;
#endif
}

static bool import_target(plait_context *context, pl_arena *arena, hid_t group, size_t size, pl_h5_link *link) {
    char *value = pl_arena_allocate(context, arena, (int64_t)size + 1, 1);
    if (!value || H5Lget_val(group, link->name, value, size, H5P_DEFAULT) < 0)
        return false;
    link->target = value;
    return link->kind == PL_H5_SOFT || H5Lunpack_elink_val(value, size, NULL, &link->file_name, &link->target) >= 0;
}

static bool import_link(plait_context *context, pl_arena *arena, hid_t group, const char *name, const link_info *info,
                        pl_h5_link *out) {
    *out = (pl_h5_link){.name = pl_arena_text(context, arena, name),
                        .kind = info->type == H5L_TYPE_HARD       ? PL_H5_HARD
                                : info->type == H5L_TYPE_SOFT     ? PL_H5_SOFT
                                : info->type == H5L_TYPE_EXTERNAL ? PL_H5_EXTERNAL
                                                                  : PL_H5_CUSTOM,
                        .creation_order = info->corder_valid ? info->corder : -1};
    if (!out->name)
        return false;
    if (out->kind == PL_H5_HARD)
        return import_address(group, info, out);
    return out->kind == PL_H5_CUSTOM || import_target(context, arena, group, info->u.val_size, out);
}

static herr_t collect_link(hid_t group, const char *name, const link_info *info, void *state) {
    listing *list = state;
    pl_h5_link link;
    bool kept = import_link(list->context, &list->links->text, group, name, info, &link) &&
                PL_PUSH(list->context, list->links, link);
    return kept ? 0 : -1;
}

static void list_through_hdf5(pl_h5_place group, pl_h5_links *out) {
    listing list = {group.container->context, out};
    hid_t id = pl_h5_place_open(group);
    if (id >= 0 && ITERATE_LINKS(id, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, collect_link, &list) < 0)
        pl_h5_fail(list.context, PLAIT_ERROR_FORMAT, "cannot list the group");
    pl_h5_release(id);
}

static int compare_names(const void *a, const void *b) {
    return strcmp(((const pl_h5_link *)a)->name, ((const pl_h5_link *)b)->name);
}

static bool names_rise(const pl_h5_links *links) {
    for (int64_t i = 1; i < links->count; i++)
        if (compare_names(&links->items[i - 1], &links->items[i]) >= 0)
            return false;
    return true;
}

static bool names_are_legal(const pl_h5_links *links) {
    for (int64_t i = 0; i < links->count; i++) {
        const char *name = links->items[i].name;
        if (!name[0] || strchr(name, '/') || strcmp(name, ".") == 0)
            return false;
    }
    return true;
}

bool pl_h5_links_list(pl_h5_place group, pl_h5_links *out) {
    plait_context *context = group.container->context;
    if (!pl_h5_parse_links(group, out) && pl_ok(context)) {
        out->count = 0;
        list_through_hdf5(group, out);
    }
    if (!pl_ok(context))
        return false;
    if (!names_rise(out))
        qsort(out->items, (size_t)out->count, sizeof *out->items, compare_names);
    if (!names_rise(out) || !names_are_legal(out))
        pl_fail(context, PLAIT_ERROR_FORMAT, "the group is damaged: a name in it is repeated or impossible");
    return pl_ok(context);
}

void pl_h5_links_clear(pl_h5_links *links) {
    free(links->items);
    pl_arena_clear(&links->text);
    *links = (pl_h5_links){0};
}

/* False, with no failure, if `group` is not a group or lacks the name. */
static bool look_up(pl_h5_place group, const char *name, pl_arena *arena, pl_h5_link *out) {
    plait_context *context = group.container->context;
    hid_t id = pl_h5_place_open(group);
    if (id < 0)
        return false;
    link_info info;
    htri_t exists = H5Iget_type(id) == H5I_GROUP ? H5Lexists(id, name, H5P_DEFAULT) : 0;
    if (exists > 0 &&
        (GET_LINK_INFO(id, name, &info, H5P_DEFAULT) < 0 || !import_link(context, arena, id, name, &info, out)))
        exists = -1;
    if (exists < 0)
        pl_h5_fail(context, PLAIT_ERROR_FORMAT, "cannot look up %s", name);
    pl_h5_release(id);
    return exists > 0;
}

static bool follow(journey *way, pl_h5_place group, const pl_h5_link *link, pl_h5_destination *out);

static bool resolve(journey *way, pl_h5_place start, const char *path, pl_h5_destination *out) {
    if (path[0] == '/')
        start.address = start.container->root;
    *out = (pl_h5_destination){.place = start, .group = start, .name = "."};
    char *names = pl_arena_text(start.container->context, way->arena, path), *rest = NULL;
    if (!names)
        return false;
    for (const char *name = strtok_r(names, "/", &rest); name; name = strtok_r(NULL, "/", &rest)) {
        pl_h5_link link;
        if (strcmp(name, ".") != 0 &&
            !(look_up(out->place, name, way->arena, &link) && follow(way, out->place, &link, out)))
            return false;
    }
    return true;
}

static bool follow_external(journey *way, pl_h5_container *referrer, const pl_h5_link *link, pl_h5_destination *out) {
    plait_context *context = referrer->context;
    int64_t number = pl_h5_locate(referrer, link->file_name, "HDF5_EXT_PREFIX");
    if (number < 0) {
        pl_fail(context, PLAIT_ERROR_NOT_FOUND, "it links to the file %s, which is missing", link->file_name);
        return false;
    }
    pl_h5_container *container = pl_h5_container_get(referrer->file, number);
    if (container && resolve(way, (pl_h5_place){container, container->root}, link->target, out))
        return true;
    pl_fail(context, PLAIT_ERROR_NOT_FOUND, "it links to %s in %s, which has no such object", link->target,
            link->file_name);
    return false;
}

static bool follow(journey *way, pl_h5_place group, const pl_h5_link *link, pl_h5_destination *out) {
    plait_context *context = group.container->context;
    if (link->kind == PL_H5_HARD) {
        *out = (pl_h5_destination){.place = {group.container, link->address}, .group = group, .name = link->name};
        return true;
    }
    if (link->kind == PL_H5_CUSTOM)
        pl_fail(context, PLAIT_ERROR_UNSUPPORTED, "%s is a user-defined link, which plait cannot follow", link->name);
    else if (++way->hops > MOST_HOPS)
        pl_fail(context, PLAIT_ERROR_LIMIT, "its links form a cycle, or a chain of more than %d", MOST_HOPS);
    else if (link->kind == PL_H5_SOFT)
        return resolve(way, group, link->target, out);
    else
        return follow_external(way, group.container, link, out);
    return false;
}

bool pl_h5_follow(pl_h5_place group, const pl_h5_link *link, pl_arena *arena, pl_h5_destination *out) {
    return follow(&(journey){.arena = arena}, group, link, out);
}

bool pl_h5_resolve(pl_h5_container *container, const char *path, pl_arena *arena, pl_h5_destination *out) {
    return resolve(&(journey){.arena = arena}, (pl_h5_place){container, container->root}, path, out);
}

bool pl_h5_is_link(pl_h5_file *file, const char *path) {
    pl_h5_handler handler = pl_h5_silence();
    pl_arena arena = {0};
    const char *parent = pl_ok(file->context) && path[1] ? pl_parent_path(file->context, &arena, path) : NULL;
    pl_h5_destination group;
    pl_h5_link link;
    bool is_link = parent && pl_h5_resolve(file->containers.items[0], parent, &arena, &group) &&
                   look_up(group.place, pl_last_name(path), &arena, &link) && link.kind != PL_H5_HARD;
    pl_arena_clear(&arena);
    pl_h5_restore(handler);
    pl_h5_blame(file, path);
    return is_link;
}
