/* What a variable cannot be read without: its dimensions, coordinates, bounds and grid mapping, and what ties the
 * samples of a ragged array to their instances. The scan has not seen those, so the rank that has a variable's first
 * input looks for them there, and all ranks include what any has found. */
#include "concat/conventions/cf/cf.h"
#include "concat/conventions/netcdf.h"
#include "concat/conventions/scales.h"
#include "concat/plan/attributes.h"
#include "concat/plan/input_attributes.h"
#include "core/collective.h"

#include <string.h>

/* Each holds names of variables or dimensions. In the last, a word before a colon names a term instead. */
static const char *const NAMING[] = {"coordinates",        "bounds",           "climatology",  "grid_mapping",
                                     "instance_dimension", "sample_dimension", "formula_terms"};

typedef struct search {
    pl_job *job;
    pl_h5_file *file;
    pl_map found;
    pl_buffer paths;      /* the same, as texts */
    pl_map dimension_ids; /* that the file's coordinates with several axes name */
    pl_arena arena;
} search;

static bool is_wanted(const search *all, const char *path) {
    return path && (pl_map_get(&all->found, path, strlen(path)) != PL_NONE || !pl_is_left_out(all->job, path));
}

static void add_path(search *all, const char *path) {
    if (path && !is_wanted(all, path) && pl_map_set(all->job->context, &all->found, path, strlen(path), 0))
        pl_put_text(all->job->context, &all->paths, path);
}

/* `list` may be NULL. */
static void add_scales(search *all, const pl_attribute *list) {
    for (int64_t axis = 0; list && pl_is_dimension_list(list) && axis < list->count; axis++) {
        pl_sequence scales = pl_scales_of_axis(list, axis);
        for (size_t at = 0; at < scales.count; at++)
            add_path(all, pl_scale_path(scales, at));
    }
}

static bool has_dataset(const search *all, const char *path) {
    pl_object found;
    return path && !pl_h5_find(all->file, path, &found) && found.kind == PL_DATASET;
}

/* CF looks for a name in the variable's group, and then in those above it. NULL if it is in none. */
static const char *resolve(search *all, const char *user, const char *name) {
    plait_context *context = all->job->context;
    if (*name == '/')
        return has_dataset(all, name) ? name : NULL;
    while (!strncmp(name, "../", strlen("../")))
        name += strlen("../");
    for (const char *group = user; group && group[1];) {
        group = pl_parent_path(context, &all->arena, group);
        const char *path = group ? pl_child_path(context, &all->arena, group, name, "") : NULL;
        if (has_dataset(all, path))
            return path;
    }
    return NULL;
}

static void add_named(search *all, const pl_object *object, const char *attribute) {
    char *names = pl_find_text(all->job->context, &all->arena, object->attributes, attribute), *rest = NULL;
    bool has_terms = !strcmp(attribute, "formula_terms");
    for (char *name = names ? strtok_r(names, " \t\n,", &rest) : NULL; name; name = strtok_r(NULL, " \t\n,", &rest)) {
        char *colon = strchr(name, ':');
        if (colon && !has_terms)
            *colon = '\0';
        if (!colon || !has_terms)
            add_path(all, resolve(all, object->path, name));
    }
}

static const pl_integers *integers_of(search *all, const pl_object *object, const char *name) {
    const pl_attribute *attribute = pl_find_attribute(object->attributes, name);
    return attribute ? pl_attribute_integers(all->job->context, &all->arena, attribute) : NULL;
}

static void add_companions(search *all, const pl_object *object) {
    const pl_integers *ids = pl_has_scale_class(object) ? integers_of(all, object, PL_DIMENSION_IDS) : NULL;
    for (int axis = 1; ids && axis < ids->count; axis++)
        pl_map_set(all->job->context, &all->dimension_ids, &ids->items[axis], sizeof *ids->items, 0);
    add_scales(all, pl_find_attribute(object->attributes, PL_DIMENSION_LIST));
    for (int at = 0; at < PL_COUNT(NAMING); at++)
        add_named(all, object, NAMING[at]);
}

static bool is_wanted_by_id(search *all, const pl_object *object) {
    const pl_integers *id = pl_has_scale_class(object) ? integers_of(all, object, PL_DIMENSION_ID) : NULL;
    return id && id->count == 1 && pl_map_get(&all->dimension_ids, id->items, sizeof *id->items) != PL_NONE;
}

static bool ties_wanted_samples(search *all, const pl_object *object) {
    const pl_attribute *list = pl_find_attribute(object->attributes, PL_DIMENSION_LIST);
    const char *counted = pl_find_text(all->job->context, &all->arena, object->attributes, "sample_dimension");
    if (counted)
        return is_wanted(all, resolve(all, object->path, counted));
    bool is_index = pl_find_attribute(object->attributes, "instance_dimension") && list && pl_is_dimension_list(list) &&
                    list->count && pl_scales_of_axis(list, 0).count;
    return is_index && is_wanted(all, pl_scale_path(pl_scales_of_axis(list, 0), 0));
}

static void visit(void *state, const pl_object *object) {
    search *all = state;
    if (object->kind != PL_DATASET)
        return;
    if (is_wanted_by_id(all, object) || ties_wanted_samples(all, object))
        add_path(all, object->path);
    if (is_wanted(all, object->path))
        add_companions(all, object);
    pl_arena_clear(&all->arena);
}

static void search_input(search *all, int64_t input) {
    all->file = pl_open_input(&all->job->open_files, input);
    for (int64_t known = -1; all->file && known < all->found.count + all->dimension_ids.count;) {
        known = all->found.count + all->dimension_ids.count;
        pl_h5_walk(all->file, "/", &(pl_visitor){all, true, .visit = visit, .lenient = true});
    }
    pl_map_clear(&all->dimension_ids);
}

static void search_own_inputs(search *all) {
    pl_job *job = all->job;
    pl_range own = pl_own_inputs(job);
    pl_map searched = {0};
    PL_EACH(entry, job->entries) {
        int64_t first = entry->seen->first_input;
        if (entry->kind != PL_DATASET)
            continue;
        if (first >= own.start && first < own.end && pl_map_get(&searched, &first, sizeof first) == PL_NONE &&
            pl_map_set(job->context, &searched, &first, sizeof first, 0))
            search_input(all, first);
        if (pl_input_at_odds(pl_entry_attribute(entry, PL_DIMENSION_LIST)) != PL_NONE)
            for (int64_t input = own.start; input < own.end; input++)
                add_scales(all, pl_input_attribute(job, input, entry, PL_DIMENSION_LIST));
    }
    pl_map_clear(&searched);
}

static void pack(void *state, pl_buffer *bytes) {
    const search *all = state;
    pl_put(all->job->context, bytes, all->paths.items, all->paths.count);
}

static void absorb(void *state, pl_cursor *bytes) {
    while (bytes->left)
        add_path(state, pl_take_text(bytes));
}

bool pl_include_companions(pl_job *job) {
    if (!job->rules.has_includes || !pl_looks_like_netcdf(job))
        return false;
    search all = {.job = job};
    pl_buffer merged = {0};
    pl_names names = {0};
    search_own_inputs(&all);
    if (!pl_agree(job->context) && !pl_merge_and_broadcast(job->context, &all, pack, absorb, &merged))
        for (pl_cursor bytes = {.at = merged.items, .left = merged.count}; bytes.left;) {
            const char *path = pl_take_text(&bytes);
            if (pl_rules_add(job->context, &job->arena, &job->rules, PL_INCLUDES, path) && !pl_is_left_out(job, path))
                pl_names_add(&names, path);
        }
    if (names.length)
        pl_job_explain(job, "the included variables bring along what they need: %s", pl_names_text(&names));
    free(merged.items);
    free(all.paths.items);
    pl_map_clear(&all.found);
    return names.length > 0;
}
