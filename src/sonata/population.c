/* Finding a file's populations, and opening one: its groups, its properties and its size. */
#include "sonata/population.h"

#include "core/radix.h"
#include "h5/names.h"
#include "type/values.h"

#include <string.h>

enum {
    MOST_NAMES_SHOWN = 12
};

typedef PL_LIST(const char *) text_list;

static const char *kind_word(plait_population_kind kind) {
    return kind == PLAIT_POPULATION_NODES ? "node" : "edge";
}

static const char *join(plait_population *population, const char *group, const char *name) {
    return pl_ok(population->context) ? pl_child_path(population->context, &population->arena, group, name, "") : NULL;
}

static plait_status list_names(plait_table *table, plait_population_kind kind, pl_arena *arena, int64_t *count,
                               const char *const **out) {
    plait_context *context = pl_table_context(table);
    const plait_table_entry *entries = NULL;
    int64_t entry_count = 0;
    *count = 0;
    if (kind != PLAIT_POPULATION_NODES && kind != PLAIT_POPULATION_EDGES)
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: %d is no kind of population", context->operation, (int)kind);
    if (table->file_count > 1)
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: a population lies in one file, whose rows its indices count",
                table->name);
    if (pl_table_list(table, kind == PLAIT_POPULATION_NODES ? "/nodes" : "/edges", false, arena, &entry_count,
                      &entries))
        return pl_status(context);
    const char **names = pl_arena_allocate(context, arena, entry_count + 1, sizeof *names);
    for (int64_t i = 0; names && i < entry_count; i++)
        if (entries[i].kind == PLAIT_ENTRY_GROUP)
            names[(*count)++] = pl_last_name(entries[i].path);
    *out = names;
    return pl_agree(context);
}

static void refuse_name(const plait_population *population, const char *name, int64_t count, const char *const *names) {
    plait_context *context = population->context;
    const char *file = population->table->name, *kind = kind_word(population->kind);
    pl_buffer list = {0};
    for (int64_t i = 0; i < pl_min(count, MOST_NAMES_SHOWN + 1); i++) {
        const char *shown = i < MOST_NAMES_SHOWN ? names[i] : "...";
        pl_put(context, &list, ", ", i ? 2 : 0);
        pl_put(context, &list, shown, (int64_t)strlen(shown));
    }
    if (!count)
        pl_fail(context, PLAIT_ERROR_NOT_FOUND, "%s has no SONATA %s population", file, kind);
    else if (name)
        pl_fail(context, PLAIT_ERROR_NOT_FOUND, "%s has no %s population \"%s\", only: %.*s", file, kind, name,
                (int)list.count, (char *)list.items);
    else
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s has several %s populations, so name one of: %.*s", file, kind,
                (int)list.count, (char *)list.items);
    free(list.items);
}

static void choose(plait_population *population, const char *name) {
    int64_t count = 0;
    const char *const *names = NULL;
    if (list_names(population->table, population->kind, &population->arena, &count, &names) || !names)
        return;
    int64_t found = 0;
    while (found < count && (name ? strcmp(name, names[found]) != 0 : count != 1))
        found++;
    if (found < count)
        population->info.name = names[found];
    else
        refuse_name(population, name, count, names);
    population->path =
        join(population, population->kind == PLAIT_POPULATION_NODES ? "/nodes" : "/edges", population->info.name);
}

static void note_group(plait_population *population, const char *path) {
    const char *name = pl_last_name(path);
    size_t digits = strspn(name, "0123456789");
    if (digits && digits <= 18 && !name[digits])
        PL_PUSH(population->context, &population->groups, (pl_sonata_group){strtoll(name, NULL, 10), path});
}

/* Collective. Adds the paths of the datasets in a group, and with `note_groups` notes the numbered groups in it. */
static plait_status list_datasets(plait_population *population, const char *group, bool note_groups, text_list *paths) {
    const plait_table_entry *entries = NULL;
    int64_t count = 0;
    if (pl_table_list(population->table, group, false, &population->arena, &count, &entries))
        return pl_status(population->context);
    for (int64_t i = 0; i < count; i++) {
        if (entries[i].kind == PLAIT_ENTRY_DATASET)
            PL_PUSH(population->context, paths, entries[i].path);
        else if (note_groups && entries[i].kind == PLAIT_ENTRY_GROUP)
            note_group(population, entries[i].path);
    }
    return PLAIT_OK;
}

/* Collective. NULL on failure. */
static const pl_dataset **find_all(plait_population *population, const text_list *paths) {
    const pl_dataset **found =
        pl_arena_allocate(population->context, &population->arena, paths->count, sizeof(pl_dataset *));
    return pl_table_find(population->table, paths->count, paths->items, found) ? NULL : found;
}

static pl_property *add_property(plait_population *population, const char *name, const pl_dataset *own) {
    plait_context *context = population->context;
    int64_t number = pl_map_get(&population->numbers, name, strlen(name));
    if (number >= 0)
        return &population->properties.items[number];
    pl_property property = {.name = name, .own = own};
    if (!own)
        property.groups =
            pl_arena_allocate(context, &population->arena, population->groups.count, sizeof *property.groups);
    bool added = pl_ok(context) && PL_PUSH(context, &population->properties, property) &&
                 pl_map_set(context, &population->numbers, name, strlen(name), population->properties.count - 1);
    return added ? &population->properties.items[population->properties.count - 1] : NULL;
}

/* A scalar describes the population or group as a whole, not its first row. */
static bool is_column(const pl_dataset *dataset) {
    return dataset->spec && dataset->spec->rank > 0;
}

static plait_status add_own_datasets(plait_population *population) {
    text_list paths = {0};
    const pl_dataset **found =
        list_datasets(population, population->path, true, &paths) ? NULL : find_all(population, &paths);
    for (int64_t i = 0; found && i < paths.count; i++)
        if (is_column(found[i]))
            add_property(population, pl_last_name(paths.items[i]), found[i]);
    pl_sort_records(population->context, population->groups.items, population->groups.count, sizeof(pl_sonata_group));
    free(paths.items);
    return pl_agree(population->context);
}

static plait_status add_attributes(plait_population *population, int64_t group) {
    plait_context *context = population->context;
    const char *path = population->groups.items[group].path, *library = join(population, path, "@library");
    size_t name_at = strlen(path) + 1;
    text_list paths = {0};
    if (!list_datasets(population, path, false, &paths))
        list_datasets(population, join(population, path, "dynamics_params"), false, &paths);
    int64_t count = paths.count;
    for (int64_t i = 0; i < count; i++)
        PL_PUSH(context, &paths, join(population, library, paths.items[i] + name_at));
    const pl_dataset **found = find_all(population, &paths);
    for (int64_t i = 0; found && i < count; i++) {
        if (!is_column(found[i]))
            continue;
        pl_property *property = add_property(population, paths.items[i] + name_at, NULL);
        bool enumerated = found[count + i]->spec && pl_type_is_numeric(found[i]->type);
        if (property && !property->own)
            property->groups[group] = (pl_sonata_attribute){found[i], enumerated ? found[count + i] : NULL};
    }
    free(paths.items);
    return pl_agree(context);
}

static plait_type common_type(plait_population *population, plait_type a, plait_type b) {
    if (a == b || !a || !b)
        return a == b ? a : PLAIT_TYPE_STORED;
    const pl_type *pair[] = {pl_type_native(a), pl_type_native(b)};
    const pl_type *both = pl_type_unify(population->context, &population->arena, pair, 2);
    if (both)
        return pl_table_natural_type(both);
    return pl_type_is_numeric(pair[0]) && pl_type_is_numeric(pair[1]) ? PLAIT_TYPE_LONG_DOUBLE : PLAIT_TYPE_STORED;
}

/* A group's empty dataset has a say only until one with rows is met. */
static void describe(plait_population *population, pl_property *property) {
    plait_property_info *info = &property->info;
    bool settled = false;
    for (int64_t group = 0; group < (property->own ? 1 : population->groups.count); group++) {
        pl_sonata_attribute attribute =
            property->own ? (pl_sonata_attribute){property->own, NULL} : property->groups[group];
        if (!attribute.values || (settled && !attribute.values->rows))
            continue;
        plait_type type = attribute.library ? PLAIT_TYPE_STRING : pl_table_natural_type(attribute.values->type);
        if (!settled)
            *info = (plait_property_info){.row_elements = attribute.values->row_elements, .type = type};
        property->ragged |= info->row_elements != attribute.values->row_elements;
        info->type = property->ragged ? PLAIT_TYPE_STORED : common_type(population, info->type, type);
        info->enumerated |= attribute.library != NULL;
        settled = attribute.values->rows > 0;
    }
}

static int compare_properties(const void *left, const void *right) {
    const pl_property *a = left, *b = right;
    return !a->own != !b->own ? !a->own - !b->own : strcmp(a->name, b->name);
}

static void order_properties(plait_population *population) {
    plait_context *context = population->context;
    int64_t count = population->properties.count;
    const char **names = pl_arena_allocate(context, &population->arena, count + 1, sizeof *names);
    if (count)
        qsort(population->properties.items, (size_t)count, sizeof(pl_property), compare_properties);
    for (int64_t i = 0; i < count && pl_ok(context); i++) {
        names[i] = population->properties.items[i].name;
        pl_map_set(context, &population->numbers, names[i], strlen(names[i]), i);
        describe(population, &population->properties.items[i]);
    }
    population->info.property_count = count;
    population->info.properties = names;
}

static const pl_dataset *own_dataset(const plait_population *population, const char *name) {
    const pl_property *property = pl_population_property(population, name);
    return property ? property->own : NULL;
}

static void count_rows(plait_population *population) {
    bool nodes = population->kind == PLAIT_POPULATION_NODES;
    population->group_id = own_dataset(population, nodes ? "node_group_id" : "edge_group_id");
    population->group_index = own_dataset(population, nodes ? "node_group_index" : "edge_group_index");
    const pl_dataset *witnesses[] = {own_dataset(population, nodes ? "node_type_id" : PL_SOURCE_IDS),
                                     own_dataset(population, nodes ? "node_id" : PL_TARGET_IDS), population->group_id,
                                     population->group_index};
    const pl_dataset *first = NULL;
    for (int i = 0; i < PL_COUNT(witnesses); i++) {
        first = first ? first : witnesses[i];
        if (witnesses[i] && witnesses[i]->rows && witnesses[i]->row_elements != 1)
            pl_fail(population->context, PLAIT_ERROR_FORMAT, "%s: %s should hold one number in each row",
                    population->table->name, witnesses[i]->path);
        if (witnesses[i] && witnesses[i]->rows != first->rows)
            pl_fail(population->context, PLAIT_ERROR_FORMAT, "%s: %s and %s differ in length", population->table->name,
                    first->path, witnesses[i]->path);
    }
    population->info.rows = first ? first->rows : 0;
    for (int64_t i = 0; !first && i < population->properties.count; i++) {
        const pl_property *property = &population->properties.items[i];
        const pl_dataset *column = property->own ? property->own : property->groups[0].values;
        population->info.rows = pl_max(population->info.rows, column ? column->rows : 0);
    }
}

/* Collective. */
static const char *node_population(plait_population *population, const char *ids) {
    const pl_type *text_type = pl_type_native(PLAIT_TYPE_STRING);
    pl_attribute attribute;
    const char *name = NULL;
    if (!pl_table_attribute(population->table, join(population, population->path, ids), "node_population",
                            &population->arena, &attribute) &&
        attribute.count == 1 && pl_table_converts(attribute.type, text_type))
        pl_convert(population->context, &population->arena, 1, attribute.type, attribute.values, text_type, &name);
    return name;
}

static void survey(plait_population *population, const char *name) {
    choose(population, name);
    plait_status status = add_own_datasets(population);
    for (int64_t group = 0; !status && group < population->groups.count; group++)
        status = add_attributes(population, group);
    if (status)
        return;
    order_properties(population);
    if (pl_ok(population->context))
        count_rows(population);
    if (population->kind == PLAIT_POPULATION_EDGES) {
        population->info.source = node_population(population, PL_SOURCE_IDS);
        population->info.target = node_population(population, PL_TARGET_IDS);
    }
    pl_agree(population->context);
}

const pl_property *pl_population_property(const plait_population *population, const char *name) {
    int64_t number = name ? pl_map_get(&population->numbers, name, strlen(name)) : -1;
    return number < 0 ? NULL : &population->properties.items[number];
}

const pl_property *pl_population_require(const plait_population *population, const char *name) {
    const pl_property *property = pl_population_property(population, name);
    if (!name)
        pl_fail(population->context, PLAIT_ERROR_ARGUMENT, "%s: a property's name is NULL",
                population->context->operation);
    else if (!property)
        pl_fail(population->context, PLAIT_ERROR_NOT_FOUND, "%s: %s has no property \"%s\"", population->table->name,
                population->path, name);
    return property;
}

int64_t pl_population_group(const plait_population *population, int64_t id) {
    const pl_sonata_group *groups = population->groups.items;
    int64_t count = population->groups.count, found = PL_SEARCH(at, 0, count, groups[at].id >= id);
    return found < count && groups[found].id == id ? found : count;
}

bool pl_population_enter(const plait_population *population, const char *operation, bool complete) {
    return pl_table_enter(population ? population->table : NULL, operation, complete);
}

plait_status plait_population_list(plait_table *table, plait_population_kind kind, int64_t *count,
                                   const char *const **names) {
    int64_t found = 0;
    const char *const *list = NULL;
    if (pl_table_enter(table, __func__, count && names) &&
        !list_names(table, kind, pl_table_new_listing(table), &found, &list) && count && names) {
        *count = found;
        *names = list;
    }
    return pl_status(pl_table_context(table));
}

plait_status plait_population_open(plait_table *table, plait_population_kind kind, const char *name,
                                   plait_population **out) {
    if (out)
        *out = NULL;
    if (!pl_table_enter(table, __func__, out))
        return pl_status(pl_table_context(table));
    plait_context *context = table->context;
    plait_population *population = pl_allocate_zeroed(context, 1, sizeof *population);
    pl_match_int(context, kind);
    pl_match_text(context, name);
    if (!pl_agree(context)) {
        *population = (plait_population){.context = context, .table = table, .kind = kind};
        survey(population, name);
    }
    if (pl_ok(context) && out)
        *out = population;
    else
        plait_population_destroy(population);
    return pl_status(context);
}

void plait_population_describe(const plait_population *population, plait_population_info *out) {
    if (population)
        pl_result_write(out, &population->info, sizeof population->info);
}

plait_status plait_population_describe_property(const plait_population *population, const char *name,
                                                plait_property_info *out) {
    bool entered = pl_population_enter(population, __func__, out);
    const pl_property *property = entered ? pl_population_require(population, name) : NULL;
    if (property)
        pl_result_write(out, &property->info, sizeof property->info);
    return pl_population_status(population);
}

void plait_population_destroy(plait_population *population) {
    if (!population)
        return;
    free(population->groups.items);
    free(population->properties.items);
    pl_map_clear(&population->numbers);
    pl_arena_clear(&population->texts);
    pl_arena_clear(&population->labels);
    pl_arena_clear(&population->arena);
    free(population);
}
