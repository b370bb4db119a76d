/* Finding keys in a table. Describing a dataset is collective, so a survey is made twice: first by name alone, to learn
 * which datasets it needs, and again when they have been described all at once. */
#include "key/table.h"

#include <string.h>

const plait_table_entry *pl_key_table_entry(const pl_key_table *keys, const char *path) {
    int64_t at = path ? pl_map_get(&keys->by_path, path, strlen(path)) : -1;
    return at < 0 ? NULL : &keys->entries.items[at];
}

static pl_key_dataset find_dataset(void *state, const char *path) {
    pl_key_table *keys = state;
    const plait_table_entry *entry = pl_key_table_entry(keys, path);
    if (!entry || entry->kind != PLAIT_ENTRY_DATASET)
        return (pl_key_dataset){0};
    int64_t id = entry - keys->entries.items;
    const pl_dataset *dataset = keys->datasets[id];
    if (dataset)
        return (pl_key_dataset){entry->path, dataset->spec, dataset->rows, id};
    (void)PL_PUSH(keys->file.context, &keys->undescribed, id);
    return (pl_key_dataset){entry->path, .id = id};
}

/* Collective. */
static plait_status describe_datasets(pl_key_table *keys) {
    plait_context *context = keys->file.context;
    int64_t count = keys->undescribed.count;
    const char **paths = pl_allocate(context, count, sizeof(void *));
    const pl_dataset **found = pl_allocate(context, count, sizeof(void *));
    for (int64_t at = 0; paths && at < count; at++)
        paths[at] = keys->entries.items[keys->undescribed.items[at]].path;
    if (!pl_agree(context) && count && !pl_table_find(keys->table, count, paths, found))
        for (int64_t at = 0; at < count; at++)
            keys->datasets[keys->undescribed.items[at]] = found[at];
    keys->undescribed.count = 0;
    free(paths);
    free(found);
    return pl_status(context);
}

/* Collective. */
static plait_status read_attribute(void *state, const pl_key_dataset *dataset, pl_attribute *out) {
    pl_key_table *keys = state;
    return pl_table_attribute(keys->table, dataset->path, PL_KEY_ATTRIBUTE, &keys->arena, out);
}

/* Collective. */
static bool read_ends(void *state, const pl_key_dataset *dataset, int64_t ends[2]) {
    const pl_key_table *keys = state;
    plait_selection *rows = pl_selection_create_rows(keys->file.context, 2, (int64_t[]){0, dataset->rows - 1});
    pl_request request = {dataset->path, pl_type_native(PLAIT_TYPE_INT64), .values = ends};
    request.column_count = dataset->spec->shape[1] > 1;
    plait_status status = pl_table_read(keys->table, rows, 1, &request, NULL);
    plait_selection_destroy(rows);
    return !status;
}

static void add_entry(pl_key_table *keys, plait_table_entry entry) {
    if (PL_PUSH(keys->file.context, &keys->entries, entry))
        pl_map_set(keys->file.context, &keys->by_path, entry.path, strlen(entry.path), keys->entries.count - 1);
}

plait_status pl_key_table_open(plait_table *table, pl_key_table *out) {
    plait_context *context = table->context;
    *out = (pl_key_table){.table = table};
    out->file = (pl_key_file){context, table->name, out, find_dataset, find_dataset, read_attribute, read_ends};
    if (table->file_count != 1)
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: each file numbers its own events, so keys need a table of one file",
                out->file.name);
    int64_t count = 0;
    const plait_table_entry *listed = NULL;
    if (pl_agree(context) || pl_table_list(table, "/", true, &out->arena, &count, &listed))
        return pl_status(context);
    add_entry(out, (plait_table_entry){"/", NULL, PLAIT_ENTRY_GROUP});
    for (int64_t at = 0; at < count; at++)
        add_entry(out, listed[at]);
    out->datasets = pl_arena_allocate(context, &out->arena, out->entries.count, sizeof(void *));
    return pl_agree(context);
}

void pl_key_table_close(pl_key_table *keys) {
    free(keys->entries.items);
    free(keys->undescribed.items);
    pl_map_clear(&keys->by_path);
    pl_arena_clear(&keys->arena);
}

static void survey_groups(pl_key_table *keys, pl_key *key) {
    plait_context *context = keys->file.context;
    key->groups.count = 0;
    PL_EACH(entry, keys->entries) {
        pl_key_group group;
        if (entry->kind == PLAIT_ENTRY_GROUP && pl_ok(context) &&
            pl_key_survey_group(&keys->file, &key->definition, entry->path, &group))
            (void)PL_PUSH(context, &key->groups, group);
    }
    key->master = pl_key_group_at(key, key->definition.master);
}

plait_status pl_key_table_survey(pl_key_table *keys, pl_key *key) {
    survey_groups(keys, key);
    bool was_described = !keys->undescribed.count;
    if (describe_datasets(keys) || was_described)
        return pl_status(keys->file.context);
    survey_groups(keys, key);
    return pl_agree(keys->file.context);
}

static bool fits_key(pl_key_dataset dataset) {
    return dataset.spec && pl_fits_key(dataset.path, dataset.spec);
}

/* Collective. A plain array of integers with no column beside it shows a key only if it could be the master's. */
static bool shows_key(pl_key_table *keys, pl_key_dataset dataset) {
    if (!fits_key(dataset))
        return false;
    if (!dataset.rows || pl_is_key_dataset(&keys->by_path, dataset.path, dataset.spec))
        return true;
    return pl_key_counts_own_rows(&keys->file, &(pl_key_group){.numbers = dataset, .column_count = 1});
}

/* Collective. */
static void list_keys(pl_key_table *keys, pl_key_definitions *out) {
    plait_context *context = keys->file.context;
    pl_map names = {0};
    out->count = 0;
    PL_EACH(entry, keys->entries) {
        if (!pl_has_key_suffix(entry->path) || !shows_key(keys, find_dataset(keys, entry->path)))
            continue;
        pl_key_definition key = pl_key_from_path(context, &keys->arena, entry->path);
        key.master = NULL;
        if (!pl_ok(context) || pl_map_get(&names, key.name, strlen(key.name)) >= 0)
            continue;
        pl_map_set(context, &names, key.name, strlen(key.name), 0);
        (void)PL_PUSH(context, out, key);
    }
    pl_map_clear(&names);
}

plait_status pl_key_table_list(pl_key_table *keys, const char *given, pl_key_definitions *out) {
    plait_context *context = keys->file.context;
    if (given) {
        const char *path = pl_absolute_path(context, &keys->arena, given);
        if (path)
            (void)PL_PUSH(context, out, pl_key_from_path(context, &keys->arena, path));
        return pl_agree(context);
    }
    list_keys(keys, out);
    if (describe_datasets(keys))
        return pl_status(context);
    list_keys(keys, out);
    if (!out->count)
        pl_fail(context, PLAIT_ERROR_NOT_FOUND,
                "%s: no dataset is the NAME.seq or NAME.seq_cnt of a key; `plait key add` adds a key", keys->file.name);
    return pl_agree(context);
}

/* Collective. A dataset of the key's name that is no key is passed over, unless it lies where the key belongs, beside
 * the last column, or the user has said that this name is a key's. Then reading it will tell what is wrong with it. */
static plait_status survey_keyed_groups(pl_key_table *keys, pl_key *key, bool is_named) {
    if (pl_key_table_survey(keys, key))
        return pl_status(keys->file.context);
    int64_t kept = 0;
    PL_EACH(group, key->groups) {
        bool expects_key = is_named || pl_key_last_column(group)->path;
        if (!expects_key && !fits_key(group->numbers))
            group->numbers = (pl_key_dataset){0};
        if (!expects_key && !fits_key(group->counts))
            group->counts = (pl_key_dataset){0};
        if (pl_key_main_dataset(group)->path)
            key->groups.items[kept++] = *group;
    }
    key->groups.count = kept;
    key->master = pl_key_group_at(key, key->definition.master);
    return PLAIT_OK;
}

/* Collective. If no group could be the master, one with a usual name is taken, so that a check can say what is wrong
 * with it. NULL if there is none. */
static const char *choose_master(const pl_key_table *keys, const pl_key *key) {
    const pl_key_group *master = pl_key_guess_master(&keys->file, key);
    PL_EACH(group, key->groups)
        if (!master && pl_is_usual_master(group->path))
            master = group;
    return master ? master->path : NULL;
}

plait_status pl_key_table_find(pl_key_table *keys, pl_key *key) {
    const pl_key_file *file = &keys->file;
    pl_key_definition *definition = &key->definition;
    bool is_named = definition->master;
    if (survey_keyed_groups(keys, key, is_named))
        return pl_status(file->context);
    if (pl_key_read_definition(file, &keys->arena, key) || pl_agree(file->context))
        return pl_status(file->context);
    if (!definition->master)
        definition->master = choose_master(keys, key);
    if (survey_keyed_groups(keys, key, is_named) || key->master)
        return pl_status(file->context);
    if (is_named)
        return pl_key_refuse(file, PLAIT_ERROR_NOT_FOUND, definition->master, "there is no %s.seq or %s.seq_cnt",
                             definition->name, definition->name);
    return pl_fail(file->context, PLAIT_ERROR_DATA,
                   "%s: no group's %s.seq counts its rows from 0, so none is the master", file->name, definition->name);
}
