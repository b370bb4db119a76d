/* The benchmark's grid through plait, with the default options. */
#include "grid.h"

#include <plait/table.h>
#include <stdio.h>

static plait_file_block block_of(const grid *mine) {
    return (plait_file_block){.size = sizeof(plait_file_block),
                              .axes = AXES,
                              .shape = mine->shape,
                              .start = mine->start,
                              .count = mine->count,
                              .memory_shape = mine->memory_shape,
                              .memory_start = mine->memory_start};
}

static bool finish(plait_context *context, bool failed) {
    if (failed)
        fprintf(stderr, "%s\n", plait_context_error(context));
    plait_context_destroy(context);
    return !failed;
}

bool write_grid(const grid *mine) {
    plait_context *context = NULL;
    plait_writer *writer = NULL;
    plait_file_block block = block_of(mine);
    bool failed = plait_context_create(MPI_COMM_WORLD, NULL, &context) ||
                  plait_writer_create(context, mine->path, NULL, &writer) ||
                  plait_writer_write_block(writer, DATASET, PLAIT_TYPE_FLOAT64, NULL, &block, mine->values) ||
                  plait_writer_commit(writer);
    plait_writer_destroy(writer);
    return finish(context, failed);
}

bool read_grid(const grid *mine) {
    plait_context *context = NULL;
    plait_table *table = NULL;
    plait_file_block block = block_of(mine);
    bool failed = plait_context_create(MPI_COMM_WORLD, NULL, &context) ||
                  plait_table_open(context, 1, &mine->path, &table) ||
                  plait_table_read_block(table, DATASET, PLAIT_TYPE_FLOAT64, &block, mine->values);
    plait_table_destroy(table);
    return finish(context, failed);
}
