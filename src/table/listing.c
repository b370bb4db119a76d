/* Listing groups and reading attributes: what the keepers find is merged, and given to every rank. */
#include "table/catalog.h"

#include <string.h>

typedef struct listing {
    plait_context *context;
    pl_arena *arena;
    pl_h5_file *file;
    const char *group;
    bool recursive;
    pl_map seen;
    PL_LIST(plait_table_entry) entries; /* the group itself is one */
} listing;

static void add(listing *list, plait_table_entry entry) {
    plait_context *context = list->context;
    size_t length = strlen(entry.path);
    if (pl_map_get(&list->seen, entry.path, length) >= 0 || !pl_map_set(context, &list->seen, entry.path, length, 0))
        return;
    entry.path = pl_arena_text(context, list->arena, entry.path);
    entry.link = entry.link ? pl_arena_text(context, list->arena, entry.link) : NULL;
    PL_PUSH(context, &list->entries, entry);
}

static pl_admission admit(void *state, const char *path) {
    const listing *list = state;
    size_t length = strlen(list->group);
    return list->recursive || strlen(path) <= length || !strchr(path + length + 1, '/') ? PL_TAKE : PL_SKIP;
}

static void visit(void *state, const pl_object *object) {
    listing *list = state;
    bool link = object->kind == PL_SOFT_LINK || object->kind == PL_HARD_LINK;
    plait_table_entry entry = {object->path, link ? object->target : NULL, PLAIT_ENTRY_OTHER};
    pl_object reached = *object;
    if (link && pl_h5_find(list->file, object->path, &reached)) {
        /* A link into a circle or a missing file leads nowhere, which is no reason to list nothing. */
        plait_status status = pl_status(list->context);
        if (status != PLAIT_ERROR_FORMAT && status != PLAIT_ERROR_LIMIT && status != PLAIT_ERROR_NOT_FOUND)
            return;
        pl_forgive(list->context);
    } else if (reached.kind == PL_GROUP || reached.kind == PL_DATASET) {
        entry.kind = reached.kind == PL_GROUP ? PLAIT_ENTRY_GROUP : PLAIT_ENTRY_DATASET;
    }
    add(list, entry);
}

static void pack_listing(void *state, pl_buffer *bytes) {
    const listing *list = state;
    for (int64_t i = 0; i < list->entries.count; i++) {
        pl_put_text(list->context, bytes, list->entries.items[i].path);
        pl_put_text(list->context, bytes, list->entries.items[i].link);
        pl_put_int(list->context, bytes, list->entries.items[i].kind);
    }
}

static void absorb_listing(void *state, pl_cursor *bytes) {
    listing *list = state;
    while (bytes->left > 0 && pl_ok(list->context)) {
        const char *path = pl_take_text(bytes), *link = pl_take_text(bytes);
        add(list, (plait_table_entry){path, link, (plait_entry_kind)pl_take_int(bytes)});
    }
}

/* A slash sorts before every other character, so that a group's contents follow it directly. */
static int compare_entries(const void *left, const void *right) {
    const char *a = ((const plait_table_entry *)left)->path, *b = ((const plait_table_entry *)right)->path;
    while (*a && *a == *b)
        a++, b++;
    return (*a == '/' ? 1 : 2 * (unsigned char)*a) - (*b == '/' ? 1 : 2 * (unsigned char)*b);
}

static void gather_entries(plait_table *table, listing *list) {
    plait_context *context = table->context;
    for (int64_t file = table->kept.start; file < table->kept.end && pl_ok(context); file++) {
        pl_object group;
        list->file = pl_open_input(&table->open_files, file);
        if (list->file && !pl_h5_find(list->file, list->group, &group) && group.kind == PL_GROUP)
            pl_h5_walk(list->file, list->group,
                       &(pl_visitor){.state = list, .lenient = true, .admit = admit, .visit = visit});
    }
    if (pl_merge(context, list, pack_listing, absorb_listing))
        return;
    pl_buffer bytes = {0};
    if (context->rank == 0)
        pack_listing(list, &bytes);
    if (!pl_broadcast_buffer(context, 0, &bytes) && context->rank != 0) {
        pl_map_clear(&list->seen);
        list->entries.count = 0;
        absorb_listing(list, &(pl_cursor){.at = bytes.items, .left = bytes.count});
    }
    free(bytes.items);
}

plait_status pl_table_list(plait_table *table, const char *group, bool recursive, pl_arena *arena, int64_t *count,
                           const plait_table_entry **entries) {
    plait_context *context = table->context;
    const char *path = pl_absolute_path(context, arena, group ? group : "/");
    listing list = {.context = context, .arena = arena, .group = path, .recursive = recursive};
    pl_match_text(context, path);
    pl_match_int(context, recursive);
    *count = -1;
    *entries = NULL;
    if (!pl_agree(context)) {
        gather_entries(table, &list);
        if (pl_ok(context) && list.entries.count) {
            qsort(list.entries.items, (size_t)list.entries.count, sizeof **entries, compare_entries);
            *count = list.entries.count - 1;
            *entries = pl_arena_copy(context, arena, list.entries.items + 1, *count * (int64_t)sizeof **entries);
        }
        pl_agree(context);
    }
    pl_map_clear(&list.seen);
    free(list.entries.items);
    return pl_status(context);
}

static void pack_first_attribute(plait_table *table, const char *path, const char *name, pl_buffer *bytes) {
    plait_context *context = table->context;
    for (int64_t file = table->kept.start; file < table->kept.end && pl_ok(context) && !bytes->count; file++) {
        pl_h5_file *handle = pl_open_input(&table->open_files, file);
        pl_object object;
        if (!handle || pl_h5_find(handle, path, &object) || object.kind == PL_ABSENT)
            continue;
        for (int64_t i = 0; i < object.attributes->count; i++)
            if (!strcmp(object.attributes->items[i].name, name))
                pl_attribute_pack(context, &object.attributes->items[i], bytes);
    }
}

plait_status pl_table_attribute(plait_table *table, const char *path, const char *name, pl_arena *arena,
                                pl_attribute *out) {
    plait_context *context = table->context;
    const char *clean = pl_ok(context) ? pl_absolute_path(context, arena, path) : NULL;
    pl_buffer bytes = {0};
    *out = (pl_attribute){0};
    pl_match_text(context, clean);
    pl_match_text(context, name);
    if (clean)
        pack_first_attribute(table, clean, name, &bytes);
    int64_t finder_from_end = bytes.count ? context->size - context->rank : 0;
    if (!pl_agree_max(context, &finder_from_end) && finder_from_end &&
        !pl_broadcast_buffer(context, context->size - (int)finder_from_end, &bytes)) {
        pl_attribute_unpack(context, arena, &(pl_cursor){.at = bytes.items, .left = bytes.count}, out);
        pl_agree(context);
    }
    free(bytes.items);
    return pl_status(context);
}
