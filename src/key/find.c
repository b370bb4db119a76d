/* Working out the keys that a file holds: their names, their master groups and their columns. */
#include "key/survey.h"

#include <string.h>

/* The length of the key's name in a dataset's name; 0 if it is no key's dataset. */
static int64_t stem_length(const char *name) {
    const char *dot = strrchr(name, '.');
    return dot && (!strcmp(dot, PL_NUMBERS_SUFFIX) || !strcmp(dot, PL_COUNTS_SUFFIX)) ? dot - name : 0;
}

const char **pl_key_names(pl_key_file *file) {
    plait_context *context = file->context;
    const char **names = pl_arena_allocate(context, &file->arena, file->count, sizeof *names);
    pl_map seen = {0};
    for (int64_t at = 0; at < file->count && pl_ok(context); at++) {
        const char *name = pl_last_name(file->entries[at].path);
        int64_t length = file->entries[at].kind == PLAIT_ENTRY_DATASET ? stem_length(name) : 0, count = seen.count;
        if (length && pl_map_get(&seen, name, (size_t)length) < 0 &&
            pl_map_set(context, &seen, name, (size_t)length, 0))
            names[count] = pl_arena_copy(context, &file->arena, name, length);
    }
    if (!seen.count)
        pl_fail(context, PLAIT_ERROR_NOT_FOUND,
                "%s: no dataset is named NAME.seq or NAME.seq_cnt; `plait key add` adds a key",
                pl_table_name(file->table));
    pl_map_clear(&seen);
    return pl_ok(context) ? names : NULL;
}

static const pl_dataset *key_dataset(const pl_key_group *group) {
    return group->numbers ? group->numbers : group->counts;
}

/* Collective. */
static plait_status survey_keyed_groups(pl_key_file *file, pl_file_key *key) {
    if (pl_key_survey(file, key))
        return pl_status(file->context);
    int64_t kept = 0;
    key->master = NULL;
    for (int64_t at = 0; at < key->groups.count; at++) {
        pl_key_group *group = &key->groups.items[kept];
        *group = key->groups.items[at];
        if (key_dataset(group) && key->master_path && !strcmp(group->path, key->master_path))
            key->master = group;
        kept += key_dataset(group) != NULL;
    }
    key->groups.count = kept;
    return PLAIT_OK;
}

/* The group may have been renamed since, so only the columns' own names count. */
static void adopt_columns(pl_key_file *file, pl_file_key *key, const char *group, const char *text, size_t length) {
    char *list = pl_arena_copy(file->context, &file->arena, text, (int64_t)length);
    pl_file_key defined = {.master_path = group, .groups = key->groups};
    for (const char *path = NULL; (path = strsep(&list, ","));) {
        if (defined.name_count == PL_MOST_KEY_VALUES)
            return;
        defined.names[defined.name_count++] = pl_last_name(path);
    }
    if (defined.name_count && !strcmp(pl_key_name(&defined), pl_key_name(key)))
        *key = defined;
}

/* Collective. */
static plait_status read_definition(pl_key_file *file, pl_file_key *key) {
    const char *given = key->master_path;
    for (int64_t at = 0; at < key->groups.count; at++) {
        const pl_key_group *group = &key->groups.items[at];
        pl_attribute note;
        const char *text = NULL;
        size_t length = 0;
        if (given && strcmp(group->path, given) != 0)
            continue;
        if (pl_table_attribute(file->table, key_dataset(group)->path, PL_KEY_ATTRIBUTE, &file->arena, &note))
            return pl_status(file->context);
        if (note.name && pl_attribute_text(&note, &text, &length)) {
            adopt_columns(file, key, group->path, text, length);
            break;
        }
    }
    return pl_agree(file->context);
}

/* Collective. Whether the group's key starts at 0 and ends at its last row, as the master's does. */
static bool counts_its_rows(pl_key_file *file, const pl_key_group *group) {
    const pl_dataset *dataset = key_dataset(group);
    if (dataset->type->kind != PL_INTEGER || dataset->spec->rank > 2 || dataset->row_elements < 1 ||
        (group->has_columns && group->columns[0]->rows != dataset->rows))
        return false;
    if (!dataset->rows)
        return true;
    int64_t ends[2] = {0, dataset->rows - 1}, values[2];
    plait_selection *rows = pl_selection_create_rows(file->context, 2, ends);
    pl_request request = {dataset->path, pl_type_native(PLAIT_TYPE_INT64), .values = values};
    request.column_count = dataset->row_elements > 1;
    bool read = !pl_table_read(file->table, rows, 1, &request, NULL);
    plait_selection_destroy(rows);
    return read && values[0] == ends[0] && values[1] == ends[1];
}

/* Collective. Other programs do not record the master. It is the longest group whose key counts its rows; if none
 * does, a group with a usual name is taken, so that a check can say what is wrong with it. */
static plait_status guess_master(pl_key_file *file, pl_file_key *key) {
    int64_t best = 0;
    for (int64_t at = 0; at < key->groups.count && pl_ok(file->context); at++) {
        const pl_key_group *group = &key->groups.items[at];
        int64_t usual = pl_is_usual_master(group->path), score = 2 * key_dataset(group)->rows + usual;
        if (score > best && !counts_its_rows(file, group))
            score = usual;
        key->master_path = score > best ? group->path : key->master_path;
        best = pl_max(best, score);
    }
    return pl_status(file->context);
}

static void name_key(pl_key_file *file, const char *given, const char *name, pl_file_key *key) {
    const char *path = given ? pl_absolute_path(file->context, &file->arena, given) : NULL;
    *key = (pl_file_key){.names = {name}, .name_count = 1};
    if (!path)
        return;
    int64_t stem = stem_length(pl_last_name(path));
    key->names[0] = stem ? pl_arena_copy(file->context, &file->arena, pl_last_name(path), stem) : pl_last_name(path);
    key->master_path = pl_parent_path(file->context, &file->arena, path);
}

plait_status pl_key_find(pl_key_file *file, const char *given, const char *name, pl_file_key *key) {
    plait_context *context = file->context;
    name_key(file, given, name, key);
    if (pl_agree(context) || survey_keyed_groups(file, key) || read_definition(file, key) ||
        (!key->master_path && guess_master(file, key)) || survey_keyed_groups(file, key) || key->master)
        return pl_status(context);
    if (given)
        return pl_key_refuse(file, PLAIT_ERROR_NOT_FOUND, key->master_path, "there is no %s.seq or %s.seq_cnt",
                             pl_key_name(key), pl_key_name(key));
    return pl_fail(context, PLAIT_ERROR_DATA, "%s: no group's %s.seq counts its rows from 0, so none is the master",
                   pl_table_name(file->table), name);
}

int64_t pl_key_events(const pl_file_key *key) {
    return key_dataset(key->master)->rows;
}
