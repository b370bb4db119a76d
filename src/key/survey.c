/* Looking through a file's groups for a key's columns and datasets. */
#include "key/survey.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

plait_status pl_key_refuse(const pl_key_file *file, plait_status status, const char *path, const char *format, ...) {
    char cause[PL_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    pl_compose(file->context, cause, format, arguments);
    va_end(arguments);
    return pl_fail(file->context, status, "%s: %s: %s", pl_table_name(file->table), path, cause);
}

plait_status pl_key_file_open(plait_table *table, pl_key_file *out) {
    plait_context *context = pl_table_context(table);
    *out = (pl_key_file){.context = context, .table = table};
    if (pl_table_file_count(table) != 1)
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: each file numbers its own events, so keys need a table of one file",
                pl_table_name(table));
    int64_t count = 0;
    const plait_table_entry *listed = NULL;
    if (pl_agree(context) || pl_table_list(table, "/", true, &out->arena, &count, &listed))
        return pl_status(context);
    plait_table_entry *entries = pl_arena_allocate(context, &out->arena, count + 1, sizeof *entries);
    for (int64_t at = 0; at <= count && pl_ok(context); at++) {
        entries[at] = at ? listed[at - 1] : (plait_table_entry){"/", NULL, PLAIT_ENTRY_GROUP};
        pl_map_set(context, &out->by_path, entries[at].path, strlen(entries[at].path), at);
    }
    out->entries = entries;
    out->count = count + 1;
    return pl_agree(context);
}

void pl_key_file_close(pl_key_file *file) {
    pl_map_clear(&file->by_path);
    pl_arena_clear(&file->arena);
}

const plait_table_entry *pl_key_file_entry(pl_key_file *file, const char *group, const char *name, const char *suffix) {
    char *path = pl_format(file->context, "%s/%s%s", group[1] ? group : "", name, suffix);
    int64_t at = path ? pl_map_get(&file->by_path, path, strlen(path)) : -1;
    free(path);
    return at < 0 ? NULL : &file->entries[at];
}

/* The datasets of all groups are looked up at once. */
typedef struct lookup {
    PL_LIST(const char *) paths;
    PL_LIST(const pl_dataset **) places;
} lookup;

static const char *dataset_path(pl_key_file *file, const char *group, const char *name, const char *suffix) {
    const plait_table_entry *entry = pl_key_file_entry(file, group, name, suffix);
    return entry && entry->kind == PLAIT_ENTRY_DATASET ? entry->path : NULL;
}

static bool ask_for(pl_key_file *file, lookup *wanted, const char *path, const pl_dataset **place) {
    return path && PL_PUSH(file->context, &wanted->paths, path) && PL_PUSH(file->context, &wanted->places, place);
}

static void list_groups(pl_key_file *file, pl_file_key *key) {
    const char *name = pl_key_name(key);
    key->groups.count = 0;
    key->master = NULL;
    for (int64_t at = 0; at < file->count && pl_ok(file->context); at++) {
        const char *path = file->entries[at].path;
        if (file->entries[at].kind == PLAIT_ENTRY_GROUP &&
            (dataset_path(file, path, name, "") || dataset_path(file, path, name, PL_NUMBERS_SUFFIX) ||
             dataset_path(file, path, name, PL_COUNTS_SUFFIX)))
            (void)PL_PUSH(file->context, &key->groups, (pl_key_group){.path = path});
    }
}

static void ask_for_group(pl_key_file *file, const pl_file_key *key, pl_key_group *group, lookup *wanted) {
    ask_for(file, wanted, dataset_path(file, group->path, pl_key_name(key), PL_NUMBERS_SUFFIX), &group->numbers);
    ask_for(file, wanted, dataset_path(file, group->path, pl_key_name(key), PL_COUNTS_SUFFIX), &group->counts);
    group->has_columns = true;
    for (int at = 0; at < key->name_count; at++)
        group->has_columns &=
            ask_for(file, wanted, dataset_path(file, group->path, key->names[at], ""), &group->columns[at]);
}

plait_status pl_key_survey(pl_key_file *file, pl_file_key *key) {
    plait_context *context = file->context;
    lookup wanted = {0};
    list_groups(file, key);
    for (int64_t at = 0; at < key->groups.count; at++) {
        pl_key_group *group = &key->groups.items[at];
        ask_for_group(file, key, group, &wanted);
        if (key->master_path && !strcmp(group->path, key->master_path))
            key->master = group;
    }
    const pl_dataset **found = pl_allocate(context, wanted.paths.count, sizeof(void *));
    if (!pl_agree(context) && wanted.paths.count &&
        !pl_table_find(file->table, wanted.paths.count, wanted.paths.items, found))
        for (int64_t at = 0; at < wanted.places.count; at++)
            *wanted.places.items[at] = found[at];
    free(found);
    free(wanted.paths.items);
    free(wanted.places.items);
    return pl_status(context);
}

plait_status pl_key_require_columns(const pl_key_file *file, const pl_file_key *key, pl_key_group *group) {
    int64_t rows = group->columns[0]->rows;
    group->spec = (pl_tuple_spec){0};
    for (int at = 0; at < key->name_count; at++) {
        const pl_dataset *column = group->columns[at];
        if (column->rows != rows)
            return pl_key_refuse(file, PLAIT_ERROR_DATA, column->path,
                                 "has %" PRId64 " rows, but the key's other columns have %" PRId64, column->rows, rows);
        if (rows && !pl_tuple_add_column(&group->spec, column->spec))
            return pl_key_refuse(file, PLAIT_ERROR_DATA, column->path,
                                 "a key needs columns of integers, at most %d in all", PL_MOST_KEY_VALUES);
    }
    int expected = key->master->spec.width;
    if (rows && expected && group->spec.width != expected)
        return pl_key_refuse(file, PLAIT_ERROR_DATA, group->columns[0]->path,
                             "has %d values in a key, but the master group has %d", group->spec.width, expected);
    return PLAIT_OK;
}

void pl_key_rows_create(plait_context *context, const pl_file_key *key, const pl_key_group *group, int64_t most,
                        pl_key_rows *out) {
    int64_t *room = pl_allocate(context, most * group->spec.width, sizeof *room);
    *out = (pl_key_rows){.values = room};
    for (; room && out->width < group->spec.width && out->count < key->name_count; out->count++) {
        const pl_dataset *column = group->columns[out->count];
        plait_type type = group->spec.is_unsigned[out->width] ? PLAIT_TYPE_UINT64 : PLAIT_TYPE_INT64;
        out->requests[out->count] = (pl_request){column->path, pl_type_native(type), .values = room};
        for (int64_t at = 0; at < column->row_elements; at++, out->width++) {
            out->places[out->width].first = room + at;
            out->places[out->width].stride = column->row_elements;
        }
        room += most * column->row_elements;
    }
}
