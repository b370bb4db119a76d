/* Which datasets are the siblings of a table's column, for the rule of dataset/gaps.h.
 *
 * They are those of its group that are as long as it is in the first and the last file that have rows of it, so a group
 * may also hold datasets of other lengths, such as settings. A dataset that is asked for next to it is one too. */
#include "dataset/gaps.h"

#include "table/reader.h"

#include <string.h>

/* A column, the first and last file that have rows of it, and how many they have. */
typedef struct column_ends {
    plait_table *table;
    const char *path;
    int64_t files[2], rows[2];
} column_ends;

/* The datasets of one group of one file that have rows. */
typedef struct group_listing {
    plait_context *context;
    pl_arena arena;
    const char *group;
    PL_LIST(const char *) paths;
} group_listing;

static pl_admission admit(void *state, const char *path) {
    const group_listing *found = state;
    return pl_last_name(path) - path <= (int64_t)strlen(found->group) + 1 ? PL_TAKE : PL_SKIP;
}

static void visit(void *state, const pl_object *object) {
    group_listing *found = state;
    if (object->kind == PL_DATASET && object->rows && object->spec->rank && pl_spec_row_size(object->spec))
        PL_PUSH(found->context, &found->paths, pl_arena_text(found->context, &found->arena, object->path));
}

/* A file with nothing in it is common, and is searched once for all of a group's columns. */
static void list_group(plait_table *table, int64_t file, group_listing *found) {
    plait_context *context = table->context;
    pl_buffer key = {0};
    pl_put_int(context, &key, file);
    pl_put_text(context, &key, found->group);
    if (pl_ok(context) && pl_map_get(&table->empty_groups, key.items, (size_t)key.count) < 0) {
        pl_h5_file *handle = pl_open_input(&table->open_files, file);
        pl_object group;
        if (handle && !pl_h5_find(handle, found->group, &group) && group.kind == PL_GROUP)
            pl_h5_walk(handle, found->group,
                       &(pl_visitor){.state = found, .lenient = true, .admit = admit, .visit = visit});
        if (pl_ok(context) && !found->paths.count)
            pl_map_set(context, &table->empty_groups, key.items, (size_t)key.count, 0);
    }
    free(key.items);
}

static bool is_as_long(const column_ends *column, const char *path) {
    for (int end = 0; end < 2; end++) {
        pl_h5_file *handle = pl_open_input(&column->table->open_files, column->files[end]);
        pl_object object;
        if (!handle || pl_h5_find(handle, path, &object) || object.rows != column->rows[end])
            return false;
    }
    return true;
}

static pl_sibling find_in_group(void *state, pl_range gap) {
    const column_ends *column = state;
    plait_table *table = column->table;
    plait_context *context = table->context;
    group_listing found = {.context = context};
    pl_sibling sibling = {0};
    found.group = pl_parent_path(context, &found.arena, column->path);
    for (int64_t file = gap.start; file < gap.end && !sibling.path && pl_ok(context); file++) {
        found.paths.count = 0;
        list_group(table, file, &found);
        for (int64_t i = 0; i < found.paths.count && !sibling.path && pl_ok(context); i++)
            if (is_as_long(column, found.paths.items[i]))
                sibling = (pl_sibling){pl_arena_text(context, &table->arena, found.paths.items[i]), file};
    }
    free((void *)found.paths.items);
    pl_arena_clear(&found.arena);
    return sibling;
}

/* A gap after the last rows shifts nothing. */
static void check_column(plait_table *table, const pl_dataset *dataset, const int64_t *rows) {
    int64_t first = dataset->entry->first_filled, last = table->file_count - 1;
    while (!rows[last])
        last--;
    column_ends column = {table, dataset->path, {first, last}, {rows[first], rows[last]}};
    pl_gap_rule rule = {.inputs = pl_overlap(table->kept, (pl_range){0, last}),
                        .find_sibling = find_in_group,
                        .state = &column,
                        .advice = "leave that file out to read it"};
    pl_check_gaps(table->catalog, dataset->entry, &rule);
}

plait_status pl_table_check_gaps(plait_table *table, int64_t count, const pl_dataset *const *datasets) {
    plait_context *context = table->context;
    if (table->file_count == 1)
        return PLAIT_OK;
    int64_t *rows = pl_allocate(context, table->file_count, sizeof *rows);
    plait_status status = PLAIT_OK;
    for (int64_t i = 0; i < count && !status; i++) {
        const pl_dataset *dataset = datasets[i];
        if (((const pl_table_dataset *)dataset)->in_step || !dataset->entry->largest_size || !dataset->spec->rank)
            continue;
        status = pl_table_file_rows(table, dataset, rows);
        if (!status && rows)
            check_column(table, dataset, rows);
    }
    free(rows);
    if (status || pl_agree(context))
        return pl_status(context);
    for (int64_t i = 0; i < count; i++)
        ((pl_table_dataset *)datasets[i])->in_step = true;
    return PLAIT_OK;
}

static pl_sibling find_in_neighbour(void *state, pl_range gap) {
    const pl_entry *neighbour = state;
    pl_range filled = pl_first_inside(&neighbour->filled, gap);
    return (pl_sibling){pl_length(filled) ? neighbour->path : NULL, filled.start};
}

static bool share_group(const char *a, const char *b) {
    int64_t length = pl_last_name(a) - a;
    return length == pl_last_name(b) - b && !memcmp(a, b, (size_t)length);
}

void pl_table_check_pairs(plait_table *table, int64_t count, const pl_dataset *const *datasets) {
    pl_gap_rule rule = {
        .inputs = table->kept, .find_sibling = find_in_neighbour, .advice = "read them apart if that is meant"};
    for (int64_t i = 0; i + 1 < count; i++) {
        if (!share_group(datasets[i]->path, datasets[i + 1]->path))
            continue;
        for (int side = 0; side < 2; side++) {
            rule.state = (void *)datasets[i + !side]->entry;
            pl_check_gaps(table->catalog, datasets[i + side]->entry, &rule);
        }
    }
}
