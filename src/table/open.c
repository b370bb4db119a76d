/* Opening and closing a table. */
#include "table/read/routing.h"

#include <inttypes.h>

/* NULL on failure. */
static plait_table *create(plait_context *context, int64_t file_count, const char *const *paths) {
    plait_table *table = pl_allocate_zeroed(context, 1, sizeof *table);
    if (!table)
        return NULL;
    const char **files = pl_arena_allocate(context, &table->arena, file_count, sizeof *files);
    table->context = context;
    table->paths = files;
    table->file_count = file_count;
    table->kept_ends = pl_arena_allocate(context, &table->arena, context->size, sizeof *table->kept_ends);
    table->open_files = (pl_open_files){.context = context, .paths = files, .capacity = PL_MOST_OPEN_FILES};
    for (int64_t file = 0; file < file_count && pl_ok(context); file++) {
        pl_match_text(context, paths[file]);
        files[file] = pl_arena_text(context, &table->arena, paths[file]);
        if (!paths[file])
            pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: path %" PRId64 " is NULL", context->operation, file);
    }
    if (pl_ok(context))
        table->name = file_count == 1 ? files[0]
                                      : pl_arena_format(context, &table->arena, "%s (and %" PRId64 " more)", paths[0],
                                                        file_count - 1);
    return table;
}

/* Each rank keeps a block of the files. Its catalog starts empty. */
static void start_catalog(plait_table *table) {
    plait_context *context = table->context;
    for (int rank = 0; rank < context->size; rank++)
        table->kept_ends[rank] = plait_block_start(table->file_count, context->size, rank + 1);
    table->kept = pl_own_block(context, table->file_count);
    table->catalog = pl_arena_allocate(context, &table->arena, 1, sizeof *table->catalog);
    if (!table->catalog || pl_inputs_create(context, &table->open_files.inputs))
        return;
    *table->catalog = (pl_catalog){.context = context, .files = &table->open_files, .kept = table->kept};
    pl_h5_reader_create(context, table->open_files.inputs, &table->open_files.reader);
    for (int64_t file = table->kept.start; file < table->kept.end && pl_ok(context); file++)
        pl_input_file(&table->open_files, file);
}

/* Collective. The table, or NULL on all ranks if any has failed. */
static plait_table *agree_on(plait_context *context, plait_table *table) {
    if (!pl_agree(context))
        return table;
    plait_table_destroy(table);
    return NULL;
}

plait_status pl_table_open(plait_context *context, int64_t file_count, const char *const *paths, bool updated,
                           plait_table **out) {
    plait_table *table = NULL;
    if (file_count < 1 || !paths || !out)
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s needs at least one path, and a place for the table",
                context->operation);
    else
        table = create(context, file_count, paths);
    if (table && pl_ok(context)) {
        table->open_files.updated = updated ? file_count : 0;
        start_catalog(table);
    }
    table = agree_on(context, table);
    if (out)
        *out = table;
    return pl_status(context);
}

plait_status pl_table_over_catalog(pl_catalog *catalog, int64_t file_count, plait_table **out) {
    plait_context *context = catalog->context;
    plait_table *table = agree_on(context, create(context, file_count, catalog->files->paths));
    *out = table;
    if (!table)
        return pl_status(context);
    table->borrows = true;
    table->catalog = catalog;
    table->kept = catalog->kept;
    table->open_files.inputs = catalog->files->inputs;
    table->open_files.reader = catalog->files->reader;
    table->kept_ends[context->rank] = pl_length(table->kept);
    pl_allgather(context, table->kept_ends, sizeof *table->kept_ends);
    for (int rank = 1; rank < context->size; rank++)
        table->kept_ends[rank] += table->kept_ends[rank - 1];
    return pl_status(context);
}

void plait_table_destroy(plait_table *table) {
    if (!table)
        return;
    pl_routing_forget(table);
    pl_kept_chunks_leave(table->kept_chunks, table->open_files.inputs);
    pl_close_inputs(&table->open_files);
    if (table->catalog && !table->borrows) {
        pl_catalog_clear(table->catalog);
        pl_h5_reader_destroy(table->open_files.reader);
        pl_inputs_destroy(table->open_files.inputs);
    }
    pl_map_clear(&table->empty_groups);
    free((void *)table->datasets.items);
    pl_arena_clear(&table->texts);
    pl_arena_clear(&table->attribute);
    pl_arena_clear(&table->attribute_list);
    pl_arena_clear(&table->listing);
    pl_arena_clear(&table->arena);
    free(table);
}
