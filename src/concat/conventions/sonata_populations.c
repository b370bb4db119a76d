/* Finding SONATA's populations among the entries, with their columns and groups. */
#include "concat/conventions/sonata.h"
#include "core/radix.h"
#include "table/index_names.h"

#include <string.h>

/* Of nodes, and of edges. */
static const char *const COLUMN_NAMES[PL_POPULATION_COLUMNS][2] = {
    [PL_TYPE_ID] = {"node_type_id", "edge_type_id"},
    [PL_SOURCE_ID] = {NULL, PL_SOURCE_IDS},
    [PL_TARGET_ID] = {NULL, PL_TARGET_IDS},
    [PL_NODE_ID] = {"node_id", NULL},
    [PL_GROUP_ID] = {"node_group_id", "edge_group_id"},
    [PL_GROUP_INDEX] = {"node_group_index", "edge_group_index"},
};

pl_job_entry *pl_sonata_child(pl_job *job, int64_t parent, const char *name) {
    const char *path = pl_child_path(job->context, &job->arena, job->entries.items[parent].path, name, "");
    return path ? pl_job_find(job, path) : NULL;
}

const char *pl_population_column_name(const pl_joined_population *population, pl_population_column column) {
    return COLUMN_NAMES[column][population->is_edges];
}

const char *pl_population_column_path(pl_job *job, const pl_joined_population *population,
                                      pl_population_column column) {
    const char *name = pl_population_column_name(population, column);
    const char *path = pl_child_path(job->context, &job->arena, pl_population_path(job, population), name, "");
    return path ? path : "";
}

int64_t pl_find_attribute_group(const pl_joined_population *population, int64_t id) {
    int64_t count = population->group_count, found = PL_SEARCH(at, 0, count, population->groups[at].id >= id);
    return found < count && population->groups[found].id == id ? found : PL_NONE;
}

void pl_refuse_other_names(pl_job *job, const pl_joined_population *population, pl_population_column column) {
    const pl_job_entry *dataset = pl_column_of(job, population, column);
    const char *path = pl_population_column_path(job, population, column);
    PL_EACH(link, job->entries) {
        bool is_link = link->kind == PL_SOFT_LINK || link->kind == PL_HARD_LINK;
        if (is_link && link->parent == population->entry && pl_job_dataset(job, link->path) == dataset)
            pl_refuse(job, link->seen->first_input, link,
                      "is a link, so %s cannot be renumbered alone; --format plain joins it as it is", path);
    }
}

const pl_placement *pl_population_slab(const pl_job *job, const pl_joined_population *population, int64_t input) {
    for (pl_population_column column = 0; column < PL_POPULATION_COLUMNS; column++) {
        const pl_job_entry *entry = pl_column_of(job, population, column);
        const pl_placement *slab = entry ? pl_entry_placement(entry, input) : NULL;
        if (slab && slab->source.rows && slab->source.access != PL_BY_SPOOL)
            return slab;
    }
    return NULL;
}

int64_t pl_population_rows(const pl_job *job, const pl_joined_population *population, int64_t input) {
    const pl_placement *slab = pl_population_slab(job, population, input);
    return slab ? slab->source.rows : 0;
}

int64_t pl_attribute_group_rows(const pl_job *job, const pl_attribute_group *group, int64_t input) {
    int64_t rows = 0;
    for (int64_t at = 0; at < group->column_count; at++)
        rows = pl_max(rows, pl_rows_in_input(&job->entries.items[group->columns[at]], input));
    return rows;
}

/* PL_NONE unless the entry is a group whose name is a number. */
static int64_t group_id_of(const pl_job_entry *entry) {
    const char *name = pl_last_name(entry->path);
    size_t digits = strspn(name, "0123456789");
    return entry->kind == PL_GROUP && digits && digits <= 18 && !name[digits] ? strtoll(name, NULL, 10) : PL_NONE;
}

static bool is_attribute_of(const pl_job *job, const pl_job_entry *entry, int64_t group) {
    if (entry->parent == PL_NONE)
        return false;
    const pl_job_entry *parent = &job->entries.items[entry->parent];
    return entry->parent == group ||
           (parent->parent == group && !strcmp(pl_last_name(parent->path), "dynamics_params"));
}

static void find_group_columns(pl_job *job, pl_attribute_group *group) {
    PL_LIST(int64_t) found = {0};
    PL_EACH(entry, job->entries) {
        const pl_job_entry *column =
            is_attribute_of(job, entry, group->entry) ? pl_job_dataset(job, entry->path) : NULL;
        if (column && pl_is_joined_column(column) && column->seen->largest_size)
            (void)PL_PUSH(job->context, &found, column - job->entries.items);
    }
    group->columns = pl_arena_copy(job->context, &job->arena, found.items, found.count * (int64_t)sizeof *found.items);
    group->column_count = group->columns ? found.count : 0;
    free(found.items);
}

static void find_groups(pl_job *job, pl_joined_population *population) {
    PL_LIST(pl_attribute_group) found = {0};
    PL_EACH(entry, job->entries)
        if (entry->parent == population->entry && group_id_of(entry) != PL_NONE)
            (void)PL_PUSH(job->context, &found,
                          (pl_attribute_group){group_id_of(entry), .entry = entry - job->entries.items});
    PL_EACH(group, found)
        find_group_columns(job, group);
    pl_sort_records(job->context, found.items, found.count, sizeof *found.items);
    int64_t size = found.count * (int64_t)sizeof *found.items;
    population->groups = pl_arena_copy(job->context, &job->arena, found.items, size);
    population->group_count = population->groups ? found.count : 0;
    free(found.items);
}

/* Returns whether they show it to be a population. Any graph may have a node_id. */
static bool find_columns(pl_job *job, pl_joined_population *population) {
    bool has_any = false, has_magic = pl_entry_attribute(pl_job_find(job, "/"), "magic") != NULL;
    for (pl_population_column column = 0; column < PL_POPULATION_COLUMNS; column++) {
        bool may_exist = pl_population_column_name(population, column) != NULL;
        const pl_job_entry *entry =
            may_exist ? pl_job_dataset(job, pl_population_column_path(job, population, column)) : NULL;
        population->columns[column] = pl_is_joined_column(entry) ? entry - job->entries.items : PL_NONE;
        has_any |= population->columns[column] != PL_NONE && (column != PL_NODE_ID || has_magic);
    }
    return has_any;
}

/* --include may have left only a group. */
static bool has_library(pl_job *job, const pl_joined_population *population) {
    for (int64_t at = 0; at < population->group_count; at++)
        if (population->groups[at].column_count && pl_sonata_child(job, population->groups[at].entry, "@library"))
            return true;
    return false;
}

void pl_find_populations(pl_job *job) {
    PL_LIST(pl_joined_population) found = {0};
    PL_EACH(entry, job->entries) {
        const char *parent = entry->parent == PL_NONE ? "" : job->entries.items[entry->parent].path;
        pl_joined_population population = {entry - job->entries.items, .is_edges = !strcmp(parent, "/edges")};
        if (entry->kind != PL_GROUP || (!population.is_edges && strcmp(parent, "/nodes") != 0))
            continue;
        find_groups(job, &population);
        if ((find_columns(job, &population) || has_library(job, &population)) &&
            PL_PUSH(job->context, &found, population))
            pl_claim(job, entry, PL_SONATA_NAME);
    }
    pl_sonata all = {pl_arena_copy(job->context, &job->arena, found.items, found.count * (int64_t)sizeof *found.items),
                     found.count};
    if (found.count && all.items)
        job->sonata = pl_arena_copy(job->context, &job->arena, &all, sizeof all);
    free(found.items);
}

static bool has_numbers_of_no_common_type(pl_job *job, const pl_job_entry *column) {
    const pl_type *common = NULL;
    PL_EACH(variant, column->seen->variants)
        if (!pl_type_is_numeric(variant->spec->type))
            return false;
    PL_EACH(variant, column->seen->variants) {
        const pl_type *pair[] = {common ? common : variant->spec->type, variant->spec->type};
        common = pl_type_unify(job->context, &job->arena, pair, 2);
        if (!common)
            return true;
    }
    return false;
}

void pl_choose_id_types(pl_job *job, pl_joined_population *population) {
    for (pl_population_column column = 0; column < PL_POPULATION_COLUMNS; column++) {
        pl_job_entry *entry = pl_column_of(job, population, column);
        if (!entry || !has_numbers_of_no_common_type(job, entry))
            continue;
        entry->type = pl_type_native(PLAIT_TYPE_INT64);
        pl_spec unfilled = {.type = entry->type, .rank = 1};
        entry->fill_like = pl_arena_copy(job->context, &job->arena, &unfilled, sizeof unfilled);
        entry->rewrites = entry->old_spec && !pl_type_equal(entry->old_spec->type, entry->type);
    }
}
