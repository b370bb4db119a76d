/* What keeps a dataset of a reopened file from growing: its storage, or what else in the file rests on its rows. */
#include "table/write/old_file.h"

#include "h5/read/growth.h"
#include "table/index_names.h"
#include "table/key_names.h"
#include "type/heap.h"

#include <string.h>

#define USE_CONCAT "; `plait concat` with --append keeps that right"

static const char IN_ANNDATA[] = "it is part of an AnnData object" USE_CONCAT;

/* A group's members, which come by name: a key's column is met before the key. */
typedef struct members {
    plait_context *context;
    pl_map paths;
    bool has_key, has_indices, has_edges;
} members;

static pl_admission admit_keys(void *state, const char *path) {
    members *found = state;
    const char *name = pl_last_name(path);
    found->has_indices |= !strcmp(name, PL_INDICES) || !strcmp(name, PL_ALLEN_INDICES);
    found->has_edges |= !strcmp(name, PL_SOURCE_IDS);
    pl_map_set(found->context, &found->paths, path, strlen(path), 0);
    return pl_has_key_suffix(path) ? PL_TAKE : PL_SKIP;
}

static void note_key(void *state, const pl_object *object) {
    members *found = state;
    found->has_key |=
        object->kind == PL_DATASET && object->spec && pl_is_key_dataset(&found->paths, object->path, object->spec);
}

/* AnnData's root and its mappings may also hold a user's own datasets. */
static bool is_anndata_element(const pl_object *object) {
    const pl_attribute *encoding = pl_find_attribute(object->attributes, "encoding-type");
    return encoding && !pl_attribute_is(encoding, encoding->name, "anndata") &&
           !pl_attribute_is(encoding, encoding->name, "dict");
}

const char *pl_old_group_obstacle(plait_context *context, pl_h5_file *file, const pl_object *group) {
    if (is_anndata_element(group))
        return IN_ANNDATA;
    members found = {.context = context};
    pl_h5_walk(file, group->path, &(pl_visitor){&found, .admit = admit_keys, .visit = note_key, .lenient = true});
    pl_map_clear(&found.paths);
    if (found.has_key)
        return "its group has a partition key" USE_CONCAT;
    return found.has_edges && found.has_indices ? "its population has SONATA indices" USE_CONCAT : NULL;
}

/* A search of the whole file for the datasets in groups that have an obstacle. */
typedef struct search {
    plait_context *context;
    pl_h5_file *file;
    pl_arena arena;
    PL_LIST(const char *) groups;
    const char *group, *obstacle; /* at hand */
    pl_map *found;
} search;

static pl_admission admit_own(void *state, const char *path) {
    const search *all = state;
    bool is_too_deep = all->group && strchr(path + strlen(all->group) + 1, '/');
    return is_too_deep || pl_h5_is_link(all->file, path) ? PL_SKIP : PL_TAKE;
}

static void note_own(void *state, const pl_object *object) {
    search *all = state;
    if (!all->group && object->kind == PL_GROUP)
        (void)PL_PUSH(all->context, &all->groups, pl_arena_text(all->context, &all->arena, object->path));
    if (all->group && object->kind == PL_DATASET)
        pl_map_put(all->context, all->found, &object->header, sizeof object->header, all->obstacle);
}

static void search_groups(plait_context *context, pl_h5_file *file, pl_map *found) {
    search all = {context, file, .found = found};
    pl_visitor visitor = {&all, .admit = admit_own, .visit = note_own, .lenient = true};
    pl_h5_walk(file, "/", &visitor);
    pl_object group;
    for (int64_t at = 0; at < all.groups.count && !pl_h5_find(file, all.groups.items[at], &group); at++) {
        all.group = group.path;
        all.obstacle = pl_old_group_obstacle(context, file, &group);
        if (all.obstacle)
            pl_h5_walk(file, all.group, &visitor);
    }
    free(all.groups.items);
    pl_arena_clear(&all.arena);
}

/* Nothing leads from an object to its other names, so the first dataset that has any costs a search. */
static const char *find_by_other_names(plait_writer *writer, pl_h5_file *file, const pl_object *dataset) {
    pl_old_file *old = writer->old;
    if (dataset->name_count < 2 && !pl_h5_is_link(file, dataset->path))
        return NULL;
    if (!old->is_searched)
        search_groups(writer->context, file, &old->obstacles);
    old->is_searched = pl_ok(writer->context);
    return pl_map_find(&old->obstacles, &dataset->header, sizeof dataset->header);
}

bool pl_skips_first_filter(const pl_spec *spec) {
    const pl_filter *first = spec->pipeline.count ? spec->pipeline.filters : NULL;
    return first && first->id == PL_FILTER_SHUFFLE && !first->value_count;
}

static const char *find_in_values(const pl_h5_file *file, const pl_spec *spec) {
    const pl_type *type = spec->type;
    int skipped = pl_skips_first_filter(spec);
    if (spec->pipeline.count &&
        !pl_pipeline_is_native(&(pl_pipeline){spec->pipeline.count - skipped, spec->pipeline.filters + skipped}))
        return "only HDF5 can apply its filters; try `plait concat` with --append";
    if (pl_type_is_flat(type))
        return NULL;
    bool is_writable = pl_type_uses_heap(type) && (type->kind == PL_SEQUENCE || !pl_type_holds(type, PL_SEQUENCE));
    if (!is_writable || spec->fill || !pl_h5_takes_collections(file))
        return "only HDF5 can add its values to this file's heap; try `plait concat` with --append";
    return NULL;
}

static const char *find_in_growth(pl_h5_file *file, const char *path) {
    pl_growth growth;
    if (pl_h5_learn_growth(file, path, &growth))
        return NULL;
    if (growth.shared_space)
        return "its shape is a shared header message, which HDF5 breaks when it grows";
    return growth.plain_edges ? "its partial chunks are left unfiltered; try `plait concat` with --append" : NULL;
}

const char *pl_old_dataset_obstacle(plait_writer *writer, pl_h5_file *file, const pl_object *dataset,
                                    const pl_writer_object *parent) {
    const pl_spec *spec = dataset->spec;
    if (dataset->kind != PL_DATASET || spec->layout != PL_CHUNKED || !(spec->unlimited & 1U))
        return "it is not chunked with an unlimited first axis";
    if (pl_find_attribute(dataset->attributes, "NROWS"))
        return "PyTables keeps its number of rows" USE_CONCAT;
    const char *obstacle = is_anndata_element(dataset) ? IN_ANNDATA : parent->cannot_grow;
    obstacle = obstacle ? obstacle : find_in_values(file, spec);
    obstacle = obstacle ? obstacle : find_in_growth(file, dataset->path);
    return obstacle ? obstacle : find_by_other_names(writer, file, dataset);
}
