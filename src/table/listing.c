/* Listing groups: what the keepers find is merged, and given to every rank. */
#include "table/reader.h"

#include <string.h>

typedef struct listing {
    pl_catalog catalog; /* has each path as what it leads to, with the target of a link; the group itself is one */
    pl_h5_file *file;
    const char *group;
    bool recursive;
} listing;

static pl_admission admit(void *state, const char *path) {
    const listing *list = state;
    size_t length = strlen(list->group);
    return list->recursive || strlen(path) <= length || !strchr(path + length + 1, '/') ? PL_TAKE : PL_SKIP;
}

/* A link into a circle or a missing file leads nowhere, which is no reason to list nothing. */
static pl_object_kind kind_behind(const listing *list, const pl_object *link) {
    pl_object reached;
    plait_status status = pl_h5_find(list->file, link->path, &reached);
    if (status == PLAIT_ERROR_FORMAT || status == PLAIT_ERROR_LIMIT || status == PLAIT_ERROR_NOT_FOUND)
        pl_forgive(list->catalog.context);
    return reached.kind == PL_ABSENT ? link->kind : reached.kind;
}

static void visit(void *state, const pl_object *object) {
    listing *list = state;
    pl_entry found = {.kind = object->target ? kind_behind(list, object) : object->kind, .target = object->target};
    int64_t number = pl_catalog_enter(&list->catalog, object->path);
    if (number != PL_NONE)
        pl_entry_merge(&list->catalog, list->catalog.entries.items[number], &found);
}

/* A slash sorts before every other character, so that a group's contents follow it directly. */
static int compare_entries(const void *left, const void *right) {
    const char *a = ((const plait_table_entry *)left)->path, *b = ((const plait_table_entry *)right)->path;
    while (*a && *a == *b)
        a++, b++;
    return (*a == '/' ? 1 : 2 * (unsigned char)*a) - (*b == '/' ? 1 : 2 * (unsigned char)*b);
}

static void list_kept_files(plait_table *table, listing *list) {
    for (int64_t file = table->kept.start; file < table->kept.end && pl_ok(table->context); file++) {
        pl_object group;
        list->file = pl_open_input(&table->open_files, file);
        if (list->file && !pl_h5_find(list->file, list->group, &group) && group.kind == PL_GROUP)
            pl_h5_walk(list->file, list->group,
                       &(pl_visitor){.state = list, .lenient = true, .admit = admit, .visit = visit});
    }
}

/* NULL on failure. */
static plait_table_entry *sorted_entries(const pl_catalog *catalog, pl_arena *arena) {
    plait_context *context = catalog->context;
    plait_table_entry *entries = pl_arena_allocate(context, arena, catalog->entries.count, sizeof *entries);
    for (int64_t i = 0; i < catalog->entries.count && pl_ok(context); i++) {
        const pl_entry *entry = catalog->entries.items[i];
        entries[i] = (plait_table_entry){pl_arena_text(context, arena, entry->path),
                                         pl_arena_text(context, arena, entry->target), PLAIT_ENTRY_OTHER};
        if (entry->kind == PL_GROUP || entry->kind == PL_DATASET)
            entries[i].kind = entry->kind == PL_GROUP ? PLAIT_ENTRY_GROUP : PLAIT_ENTRY_DATASET;
    }
    if (!pl_ok(context))
        return NULL;
    qsort(entries, (size_t)catalog->entries.count, sizeof *entries, compare_entries);
    return entries;
}

plait_status pl_table_list(plait_table *table, const char *group, bool recursive, pl_arena *arena, int64_t *count,
                           const plait_table_entry **entries) {
    plait_context *context = table->context;
    const char *path = pl_absolute_path(context, arena, group ? group : "/");
    listing list = {{.context = context, .files = &table->open_files}, .group = path, .recursive = recursive};
    pl_match_text(context, path);
    pl_match_int(context, recursive);
    *count = -1;
    *entries = NULL;
    if (pl_agree(context))
        return pl_status(context);
    list_kept_files(table, &list);
    pl_catalog_unite(&list.catalog, &list.catalog.entries);
    const plait_table_entry *sorted = sorted_entries(&list.catalog, arena);
    if (sorted && list.catalog.entries.count) {
        *count = list.catalog.entries.count - 1;
        *entries = sorted + 1;
    }
    pl_catalog_clear(&list.catalog);
    return pl_agree(context);
}
