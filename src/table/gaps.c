/* Finding a column that one file of a list lacks, although the table that it belongs to has rows there.
 *
 * A sibling belongs to the same table if it is as long as the column in the first and the last file that have rows of
 * the column. So a group may also hold datasets of other lengths, such as settings. */
#include "table/catalog.h"

#include <string.h>

/* The first and last file that have rows of a column, and how many they have. */
typedef struct extent {
    int64_t files[2], rows[2];
} extent;

/* The datasets of one group of one file that have rows. */
typedef struct siblings {
    plait_context *context;
    pl_arena arena;
    const char *group;
    PL_LIST(const char *) paths;
} siblings;

static pl_admission admit(void *state, const char *path) {
    const siblings *found = state;
    return pl_last_name(path) - path <= (int64_t)strlen(found->group) + 1 ? PL_TAKE : PL_SKIP;
}

static void visit(void *state, const pl_object *object) {
    siblings *found = state;
    if (object->kind == PL_DATASET && object->rows && object->spec->rank)
        PL_PUSH(found->context, &found->paths, pl_arena_text(found->context, &found->arena, object->path));
}

/* A file with nothing in it is common, and is searched once for all of a group's columns. */
static void find_siblings(plait_table *table, int64_t file, siblings *found) {
    plait_context *context = table->context;
    pl_buffer key = {0};
    pl_put_int(context, &key, file);
    pl_put_text(context, &key, found->group);
    if (pl_ok(context) && pl_map_get(&table->barren, key.items, (size_t)key.count) < 0) {
        pl_h5_file *handle = pl_open_input(&table->open_files, file);
        pl_object group;
        if (handle && !pl_h5_find(handle, found->group, &group) && group.kind == PL_GROUP)
            pl_h5_walk(handle, found->group,
                       &(pl_visitor){.state = found, .lenient = true, .admit = admit, .visit = visit});
        if (pl_ok(context) && !found->paths.count)
            pl_map_set(context, &table->barren, key.items, (size_t)key.count, 0);
    }
    free(key.items);
}

static bool has_extent(plait_table *table, const char *path, const extent *column) {
    for (int end = 0; end < 2; end++) {
        pl_h5_file *handle = pl_open_input(&table->open_files, column->files[end]);
        pl_object object;
        if (!handle || pl_h5_find(handle, path, &object) || object.rows != column->rows[end])
            return false;
    }
    return true;
}

static void check_gap(plait_table *table, const pl_dataset *dataset, const extent *column, int64_t file) {
    plait_context *context = table->context;
    siblings found = {.context = context};
    found.group = pl_parent_path(context, &found.arena, dataset->path);
    find_siblings(table, file, &found);
    for (int64_t i = 0; i < found.paths.count && pl_ok(context); i++)
        if (has_extent(table, found.paths.items[i], column))
            pl_fail(context, PLAIT_ERROR_DATA,
                    "%s has rows of %s but none of %s, whose later rows would not line up; leave that file out to "
                    "read it",
                    table->files[file], found.paths.items[i], dataset->path);
    free(found.paths.items);
    pl_arena_clear(&found.arena);
}

/* A gap after the last rows shifts nothing. */
static void check_column(plait_table *table, const pl_dataset *dataset, const int64_t *rows) {
    int64_t first = 0, last = table->file_count - 1;
    while (!rows[first])
        first++;
    while (!rows[last])
        last--;
    extent column = {{first, last}, {rows[first], rows[last]}};
    for (int64_t file = table->kept.start; file < pl_min(table->kept.end, last) && pl_ok(table->context); file++)
        if (!rows[file])
            check_gap(table, dataset, &column, file);
}

plait_status pl_table_check_gaps(plait_table *table, int64_t count, const pl_dataset *const *datasets) {
    plait_context *context = table->context;
    if (table->file_count == 1)
        return PLAIT_OK;
    int64_t *rows = pl_allocate(context, table->file_count, sizeof *rows);
    plait_status status = PLAIT_OK;
    for (int64_t i = 0; i < count && !status; i++) {
        const pl_dataset *dataset = datasets[i];
        if (((const pl_catalog_entry *)dataset)->in_step || !dataset->rows || !dataset->spec->rank)
            continue;
        status = pl_table_file_rows(table, dataset, rows);
        if (!status && rows)
            check_column(table, dataset, rows);
    }
    free(rows);
    if (status || pl_agree(context))
        return pl_status(context);
    for (int64_t i = 0; i < count; i++)
        ((pl_catalog_entry *)datasets[i])->in_step = true;
    return PLAIT_OK;
}
