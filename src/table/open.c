/* Opening and closing a table. */
#include "table/read/routing.h"

#include <inttypes.h>
#include <string.h>

static void copy_paths(plait_table *table, const char *const *paths) {
    plait_context *context = table->context;
    table->files = pl_arena_allocate(context, &table->arena, table->file_count, sizeof *table->files);
    for (int64_t file = 0; file < table->file_count && pl_ok(context); file++) {
        pl_match_text(context, paths[file]);
        if (paths[file])
            table->files[file] = pl_arena_text(context, &table->arena, paths[file]);
        else
            pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: path %" PRId64 " is NULL", context->operation, file);
    }
    if (!pl_ok(context))
        return;
    char *name = pl_format(context, "%s (and %" PRId64 " more)", paths[0], table->file_count - 1);
    table->name = table->file_count > 1 && name ? pl_arena_text(context, &table->arena, name) : table->files[0];
    free(name);
}

plait_status pl_table_open(plait_context *context, int64_t file_count, const char *const *paths, bool held,
                           plait_table **out) {
    plait_table *table = NULL;
    if (file_count < 1 || !paths || !out)
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s needs at least one path, and a place for the table",
                context->operation);
    else
        table = pl_allocate_zeroed(context, 1, sizeof *table);
    if (table) {
        table->context = context;
        table->file_count = file_count;
        table->kept = (pl_range){plait_block_start(file_count, context->size, context->rank),
                                 plait_block_start(file_count, context->size, context->rank + 1)};
        copy_paths(table, paths);
        if (pl_ok(context) && !pl_inputs_create(context, &table->inputs))
            pl_h5_reader_create(context, table->inputs, &table->reader);
        table->open_files = (pl_open_files){.context = context,
                                            .inputs = table->inputs,
                                            .reader = table->reader,
                                            .paths = table->files,
                                            .capacity = PL_MOST_OPEN_FILES,
                                            .updated = held ? file_count : 0};
        for (int64_t file = table->kept.start; file < table->kept.end && pl_ok(context); file++)
            pl_input_file(&table->open_files, file);
    }
    if (pl_agree(context)) {
        plait_table_destroy(table);
        table = NULL;
    }
    if (out)
        *out = table;
    return pl_status(context);
}

plait_context *pl_table_context(const plait_table *table) {
    return table ? table->context : NULL;
}

int64_t pl_table_file_count(const plait_table *table) {
    return table->file_count;
}

const char *pl_table_file(const plait_table *table, int64_t file) {
    return table->files[file];
}

const char *pl_table_name(const plait_table *table) {
    return table->name;
}

void plait_table_destroy(plait_table *table) {
    if (!table)
        return;
    pl_routing_forget(table);
    pl_close_inputs(&table->open_files);
    if (table->reader)
        pl_h5_reader_destroy(table->reader);
    if (table->inputs)
        pl_inputs_destroy(table->inputs);
    pl_map_clear(&table->numbers);
    pl_map_clear(&table->barren);
    free(table->entries.items);
    pl_arena_clear(&table->texts);
    pl_arena_clear(&table->attribute);
    pl_arena_clear(&table->listing);
    pl_arena_clear(&table->arena);
    free(table);
}
