/* Finding a table's datasets: each path is looked up in the catalog once, when it is first asked for. */
#include "table/reader.h"

#include <string.h>

static const int64_t MOST_ROWS = INT64_MAX / 2;

/* NULL on failure. */
static pl_table_dataset *dataset_for(plait_table *table, pl_arena *scratch, const char *given) {
    plait_context *context = table->context;
    if (!given) {
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: a dataset's path is NULL", context->operation);
        return NULL;
    }
    const char *path = pl_absolute_path(context, scratch, given);
    pl_match_text(context, path);
    int64_t number = path ? pl_catalog_enter(table->catalog, path) : PL_NONE;
    while (table->datasets.count <= number && pl_ok(context))
        (void)PL_PUSH(context, &table->datasets, NULL);
    if (!pl_ok(context))
        return NULL;
    if (!table->datasets.items[number])
        table->datasets.items[number] = pl_arena_allocate(context, &table->arena, 1, sizeof(pl_table_dataset));
    pl_table_dataset *found = table->datasets.items[number];
    if (found)
        found->entry = table->catalog->entries.items[number];
    return found;
}

static void settle(plait_table *table, pl_table_dataset *found) {
    pl_entry *entry = found->entry;
    found->dataset = (pl_dataset){.path = entry->path, .entry = entry};
    if (entry->conflict_input != PL_NONE) {
        const char *first = table->paths[entry->first_input], *other = table->paths[entry->conflict_input];
        bool first_has_it = entry->kind == PL_DATASET;
        pl_fail(table->context, PLAIT_ERROR_DATA, "%s is a dataset in %s but not in %s", entry->path,
                first_has_it ? first : other, first_has_it ? other : first);
    } else if (entry->kind == PL_DATASET) {
        found->dataset = pl_common_schema(table->catalog, entry,
                                          &(pl_shape_rule){.free_axes = 1U, .joins_scalars = true, .advice = ""});
    }
    if (found->dataset.rows > MOST_ROWS)
        pl_fail(table->context, PLAIT_ERROR_LIMIT, "%s: %s has more than 2^62 rows", table->name, entry->path);
}

plait_status pl_table_find(plait_table *table, int64_t count, const char *const *paths, const pl_dataset **out) {
    plait_context *context = table->context;
    PL_LIST(pl_table_dataset *) added = {0};
    pl_entries entries = {0};
    pl_arena scratch = {0};
    for (int64_t i = 0; i < count && pl_ok(context); i++) {
        pl_table_dataset *found = dataset_for(table, &scratch, paths[i]);
        out[i] = found ? &found->dataset : NULL;
        if (found && !found->known && PL_PUSH(context, &entries, found->entry))
            found->known = PL_PUSH(context, &added, found);
    }
    if (!pl_agree(context) && added.count) {
        if (!table->borrows)
            pl_catalog_look_up(table->catalog, &entries);
        for (int64_t i = 0; i < added.count && pl_ok(context); i++)
            settle(table, added.items[i]);
        pl_agree(context);
    }
    /* They are known on all ranks or on none, so all agree on what is left to look up. */
    PL_EACH(found, added)
        (*found)->known = pl_ok(context);
    free((void *)added.items);
    free((void *)entries.items);
    pl_arena_clear(&scratch);
    return pl_status(context);
}

plait_status pl_table_require(plait_table *table, int64_t count, const char *const *paths, const pl_dataset **out) {
    if (pl_table_find(table, count, paths, out))
        return pl_status(table->context);
    for (int64_t i = 0; i < count; i++)
        if (out[i] && !out[i]->spec)
            return pl_fail(table->context, PLAIT_ERROR_NOT_FOUND, "%s: there is no dataset %s", table->name,
                           out[i]->path);
    return PLAIT_OK;
}

plait_status pl_table_file_rows(plait_table *table, const pl_dataset *dataset, int64_t *rows) {
    if (pl_agree(table->context))
        return pl_status(table->context);
    memset(rows, 0, (size_t)table->file_count * sizeof *rows);
    for (int64_t file = table->kept.start; file < table->kept.end; file++)
        rows[file] = pl_table_object(table, dataset, file)->rows;
    return pl_allreduce(table->context, rows, table->file_count, MPI_SUM);
}
