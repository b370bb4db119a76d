/* Walking a file's tree, and finding one object in it. */
#include "h5/read/first_path.h"
#include "h5/read/state.h"

#include <string.h>

typedef struct walk {
    pl_h5_file *file;
    plait_context *context;
    const pl_visitor *visitor;
    pl_buffer path; /* ends in a NUL that is not counted */
    pl_h5_place ancestors[PL_H5_MAX_DEPTH + 1];
    int depth;
    int64_t object_count;
    pl_map first_paths; /* by place, of objects that may be met again */
    pl_arena text;
} walk;

static const char *path_of(const walk *tour) {
    return (const char *)tour->path.items;
}

/* Replaces all after the first `kept` bytes of the path by "/name". */
static bool set_path(walk *tour, int64_t kept, const char *name) {
    int64_t length = (int64_t)strlen(name);
    if (!PL_RESERVE(tour->context, &tour->path, kept + length + 2))
        return false;
    tour->path.items[kept] = '/';
    memcpy(tour->path.items + kept + 1, name, (size_t)length + 1);
    tour->path.count = kept + 1 + length;
    return true;
}

static bool is_ancestor(const walk *tour, pl_h5_place place) {
    for (int i = 0; i < tour->depth; i++)
        if (tour->ancestors[i].container == place.container && tour->ancestors[i].address == place.address)
            return true;
    return false;
}

static void visit(const walk *tour, const pl_object *object) {
    pl_h5_reader *reader = tour->file->reader;
    reader->largest_walk = pl_max(reader->largest_walk, tour->object_count);
    reader->visits++;
    tour->visitor->visit(tour->visitor->state, object);
    reader->visits--;
}

static void report_link(walk *tour, pl_object_kind kind, const char *target, int64_t creation_order) {
    pl_object link = {.path = path_of(tour),
                      .target = target,
                      .kind = kind,
                      .creation_order = creation_order,
                      .attributes = &pl_h5_no_attributes,
                      .file = tour->ancestors[tour->depth - 1].container->number,
                      .address = -1};
    visit(tour, &link);
}

static bool forgives(const walk *tour) {
    plait_status status = pl_status(tour->context);
    bool is_out_of_reach = status == PLAIT_ERROR_NOT_FOUND || (status == PLAIT_ERROR_DATA && tour->file->confined);
    if (!tour->visitor->lenient || !is_out_of_reach)
        return false;
    pl_forgive(tour->context);
    return true;
}

static void visit_link(walk *tour, pl_h5_place group, const pl_h5_link *link, pl_arena *arena);

static void enter_group(walk *tour, pl_h5_place group) {
    pl_h5_links links = {0};
    if (pl_h5_links_list(group, &links) && links.count > 0 && tour->depth == PL_H5_MAX_DEPTH)
        pl_fail(tour->context, PLAIT_ERROR_LIMIT, "groups are nested more than %d deep", PL_H5_MAX_DEPTH);
    pl_h5_blame(tour->file, path_of(tour));

    int64_t kept = tour->path.count == 1 ? 0 : tour->path.count;
    tour->ancestors[tour->depth++] = group;
    for (int64_t i = 0; i < links.count && pl_ok(tour->context) && set_path(tour, kept, links.items[i].name); i++)
        visit_link(tour, group, &links.items[i], &links.text);
    tour->depth--;
    pl_h5_links_clear(&links);
}

/* With `claims`, later names of the object are reported as links to this one. */
static void visit_object(walk *tour, pl_h5_place place, int64_t creation_order, bool claims) {
    pl_object object;
    pl_h5_reader_trim(tour->file->reader);
    if (!pl_h5_describe(place, tour->visitor->attributes, &object)) {
        if (!forgives(tour)) {
            pl_h5_blame(tour->file, path_of(tour));
            return;
        }
        object = (pl_object){.kind = PL_DATASET, .attributes = &pl_h5_no_attributes, .address = -1};
    }
    /* Every group is noted, so that not even a wrong count of names leads round a cycle. */
    if (claims && (object.name_count > 1 || object.kind == PL_GROUP) &&
        !pl_map_put(tour->context, &tour->first_paths, &place, sizeof place,
                    pl_arena_text(tour->context, &tour->text, path_of(tour))))
        return;
    object.path = path_of(tour);
    object.creation_order = creation_order;
    visit(tour, &object);
    if (object.kind == PL_GROUP && pl_ok(tour->context))
        enter_group(tour, place);
}

static void visit_destination(walk *tour, pl_h5_place place, const pl_h5_link *link, pl_admission admission) {
    const char *first_path = pl_map_find(&tour->first_paths, &place, sizeof place);
    if (admission == PL_TAKE && first_path) {
        report_link(tour, PL_HARD_LINK, first_path, link->creation_order);
    } else if (admission == PL_FOLLOW && is_ancestor(tour, place)) {
        pl_fail(tour->context, PLAIT_ERROR_DATA, "it links to a group that holds it, so it cannot be followed");
        pl_h5_blame(tour->file, path_of(tour));
    } else {
        visit_object(tour, place, link->creation_order,
                     !first_path && (admission == PL_TAKE || link->kind == PL_H5_HARD));
    }
}

static void visit_link(walk *tour, pl_h5_place group, const pl_h5_link *link, pl_arena *arena) {
    const pl_visitor *visitor = tour->visitor;
    pl_admission admission = visitor->admit ? visitor->admit(visitor->state, path_of(tour)) : PL_TAKE;
    if (admission == PL_SKIP || !pl_ok(tour->context))
        return;
    /* A soft link in another file names a path there, which would mean something else here. */
    bool at_home = group.container == tour->file->containers.items[0];
    bool stays_link = link->kind == PL_H5_SOFT && admission == PL_TAKE && at_home;
    pl_h5_destination end;
    if (++tour->object_count > PL_H5_MAX_OBJECTS) {
        pl_fail(tour->context, PLAIT_ERROR_LIMIT, "the file has more than %d objects", PL_H5_MAX_OBJECTS);
    } else if (!stays_link && pl_h5_follow(group, link, arena, &end)) {
        visit_destination(tour, end.place, link, admission);
        return;
    } else if (!at_home) {
        pl_fail(tour->context, PLAIT_ERROR_NOT_FOUND, "it links to %s in %s, which has no such object", link->target,
                pl_inputs_path(tour->file->reader->inputs, group.container->number));
    }
    char *far_target =
        forgives(tour) && link->file_name ? pl_format(tour->context, "%s:%s", link->file_name, link->target) : NULL;
    if (!pl_h5_blame(tour->file, path_of(tour)))
        report_link(tour, PL_SOFT_LINK, far_target ? far_target : link->target, link->creation_order);
    free(far_target);
}

static bool set_root_path(walk *tour, const char *root) {
    if (!set_path(tour, 0, root + strspn(root, "/")))
        return false;
    while (tour->path.count > 1 && tour->path.items[tour->path.count - 1] == '/')
        tour->path.items[--tour->path.count] = '\0';
    return true;
}

plait_status pl_h5_walk(pl_h5_file *file, const char *root, const pl_visitor *visitor) {
    plait_context *context = file->context;
    if (!pl_ok(context))
        return pl_status(context);
    pl_h5_handler handler = pl_h5_silence();
    walk tour = {.file = file, .context = context, .visitor = visitor};
    pl_h5_destination start;
    if (set_root_path(&tour, root) && pl_h5_resolve(file->containers.items[0], root, &tour.text, &start)) {
        visit_object(&tour, start.place, -1, true);
    } else {
        pl_fail(context, PLAIT_ERROR_NOT_FOUND, "no such object");
        pl_h5_blame(file, root);
    }
    free(tour.path.items);
    pl_map_clear(&tour.first_paths);
    pl_arena_clear(&tour.text);
    pl_h5_restore(handler);
    return pl_status(context);
}

const char *pl_h5_first_path(pl_h5_file *file, const char *path) {
    pl_h5_container *home = file->containers.items[0];
    pl_h5_handler handler = pl_h5_silence();
    pl_arena arena = {0};
    pl_h5_destination end;
    bool is_here = pl_h5_resolve(home, path, &arena, &end) && end.place.container == home;
    pl_arena_clear(&arena);
    pl_h5_restore(handler);
    pl_h5_blame(file, path);
    return is_here ? pl_map_find(&home->paths.by_address, &end.place.address, sizeof end.place.address) : NULL;
}

plait_status pl_h5_find(pl_h5_file *file, const char *path, pl_object *out) {
    *out = (pl_object){.path = path, .creation_order = -1, .attributes = &pl_h5_no_attributes, .address = -1};
    if (!pl_ok(file->context))
        return pl_status(file->context);
    pl_h5_handler handler = pl_h5_silence();
    pl_h5_reader_trim(file->reader);
    pl_arena arena = {0};
    pl_h5_destination end;
    pl_object found;
    if (pl_h5_resolve(file->containers.items[0], path, &arena, &end) && pl_h5_describe(end.place, true, &found)) {
        file->last_found = found;
        found.path = path;
        *out = found;
    }
    pl_arena_clear(&arena);
    pl_h5_restore(handler);
    return pl_h5_blame(file, path);
}
