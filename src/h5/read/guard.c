/* Limits on the files that a file may refer to, and a search of a whole file for a way to the guarded one. */
#include "h5/names.h"
#include "h5/read/state.h"

typedef struct step {
    pl_h5_place place;
    const char *path;
} step;

typedef struct search {
    pl_h5_file *file;
    plait_context *context;
    PL_LIST(step) waiting;
    pl_map seen; /* places */
    pl_arena text;
} search;

void pl_h5_reader_guard(pl_h5_reader *reader, const char *path, const pl_identity *identity) {
    reader->guarded_path = path;
    reader->guarded = *identity;
}

void pl_h5_confine(pl_h5_file *file) {
    file->confined = true;
}

bool pl_h5_may_refer(pl_h5_file *file, int64_t device, int64_t inode) {
    const pl_h5_reader *reader = file->reader;
    if (!reader->guarded_path || device != reader->guarded.device || inode != reader->guarded.inode)
        return true;
    file->met_guarded = true;
    pl_fail(file->context, PLAIT_ERROR_DATA, "it reads from %s, so that file cannot be the output",
            reader->guarded_path);
    return false;
}

void pl_h5_overlook(pl_h5_file *file) {
    if (!file->searching || file->met_guarded || pl_status(file->context) == PLAIT_ERROR_MEMORY)
        return;
    pl_forgive(file->context);
    file->read_failed = false;
}

static void add_step(search *hunt, pl_h5_place place, const char *path) {
    if (pl_map_get(&hunt->seen, &place, sizeof place) < 0 &&
        pl_map_set(hunt->context, &hunt->seen, &place, sizeof place, 0))
        (void)PL_PUSH(hunt->context, &hunt->waiting, (step){place, path});
}

static void search_link(search *hunt, step group, const pl_h5_link *link, pl_arena *arena) {
    /* All that such a link passes through has a name of its own in this file. */
    if (link->kind == PL_H5_SOFT && group.place.container == hunt->file->containers.items[0])
        return;
    const char *path = pl_child_path(hunt->context, &hunt->text, group.path, link->name, "");
    pl_h5_destination end;
    if (path && pl_h5_follow(group.place, link, arena, &end))
        add_step(hunt, end.place, path);
    pl_h5_overlook(hunt->file);
    pl_h5_blame(hunt->file, path ? path : group.path);
}

/* Describing a dataset finds its sources. */
static void search_object(search *hunt, step next) {
    pl_object object;
    pl_h5_links links = {0};
    if (pl_h5_describe(next.place, false, &object) && object.kind == PL_GROUP)
        pl_h5_links_list(next.place, &links);
    pl_h5_overlook(hunt->file);
    pl_h5_blame(hunt->file, next.path);
    for (int64_t i = 0; i < links.count && pl_ok(hunt->context); i++)
        search_link(hunt, next, &links.items[i], &links.text);
    pl_h5_links_clear(&links);
}

plait_status pl_h5_search_for_guarded(pl_h5_reader *reader, int64_t number) {
    search hunt = {.context = reader->context};
    if (pl_h5_open(reader, number, &hunt.file))
        return pl_status(hunt.context);
    pl_h5_handler handler = pl_h5_silence();
    pl_h5_container *home = hunt.file->containers.items[0];
    hunt.file->searching = true;
    add_step(&hunt, (pl_h5_place){home, home->root}, "/");
    while (hunt.waiting.count && pl_ok(hunt.context))
        search_object(&hunt, hunt.waiting.items[--hunt.waiting.count]);
    pl_h5_restore(handler);
    pl_h5_close(hunt.file);
    free(hunt.waiting.items);
    pl_map_clear(&hunt.seen);
    pl_arena_clear(&hunt.text);
    return pl_status(hunt.context);
}
