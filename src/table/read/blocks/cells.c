/* Dividing each file's part of a dataset into cells. All ranks do that alike, from what the keepers tell. */
#include "core/budget.h"
#include "table/read/blocks/pieces.h"

#include <string.h>

enum {
    LOADS_IN_SPAN = 4, /* a load stays in the processor's cache until its pieces are placed */
    TALLEST_CELL = 32
};

/* Shrinks a shape, its slowest axes first, until it holds at most so many elements. */
static void shrink(int rank, int64_t *shape, int64_t most) {
    for (int axis = rank - 1; axis >= 0; axis--) {
        shape[axis] = pl_clamp(most, 1, shape[axis]);
        most /= shape[axis];
    }
}

/* Long runs are read fastest, but a cell of few rows cuts narrow blocks into tiny pieces. */
static void choose_cell(int rank, const int64_t *shape, int64_t most, int64_t most_blocks, int64_t *cell) {
    int64_t height = pl_min(pl_clamp(most_blocks, 1, TALLEST_CELL), shape[0]);
    memcpy(cell, shape, (size_t)rank * sizeof *cell);
    shrink(rank - 1, cell + 1, most / height);
    shrink(rank, cell, most);
}

/* `told` is the file's rows and then its chunk's shape, or zeros. */
static void divide_file(const pl_block_read *read, const int64_t *told, int64_t most_blocks, int64_t weight,
                        pl_file_cells *file) {
    const pl_dataset *dataset = read->strip.dataset;
    int64_t most = pl_budget(read->context, PL_FOR_READ_SPAN) / weight, cells = 1, cell_elements = 1;
    for (int axis = 0; axis < read->rank; axis++) {
        file->shape[axis] = pl_max(axis ? dataset->spec->shape[axis] : told[0], 1);
        file->cell[axis] = pl_min(told[1 + axis], file->shape[axis]);
    }
    if (!file->cell[0])
        choose_cell(read->rank, file->shape, most, most_blocks, file->cell);
    for (int axis = 0; axis < read->rank; axis++) {
        file->piece[axis] = file->cell[axis];
        file->grid[axis] = pl_divide_up(file->shape[axis], file->cell[axis]);
        cells *= file->grid[axis];
        cell_elements *= file->cell[axis];
    }
    shrink(read->rank, file->piece, most);
    file->load_cells = pl_max(most / LOADS_IN_SPAN / cell_elements, 1);
    file->stripe_rows = file->cell[0] * pl_max(file->load_cells / (cells / file->grid[0]), 1);
    file[1].first_row = file->first_row + told[0];
    file[1].first_cell = file->first_cell + (told[0] ? cells : 0);
}

static void make_room(pl_block_read *read, int64_t file_count) {
    int64_t rank = read->rank;
    read->files = pl_arena_allocate(read->context, &read->arena, file_count + 1, sizeof *read->files);
    int64_t *next = pl_arena_allocate(read->context, &read->arena, file_count * 4 * rank, sizeof *next);
    for (int64_t file = 0; read->files && next && file < file_count; file++, next += 4 * rank)
        read->files[file] =
            (pl_file_cells){.shape = next, .cell = next + rank, .piece = next + 2 * rank, .grid = next + 3 * rank};
}

plait_status pl_divide_into_cells(pl_block_read *read) {
    plait_context *context = read->context;
    const plait_table *table = read->round.table;
    int64_t length = 1 + read->rank, most_blocks = read->blocks.count;
    int64_t weight_at = table->file_count * length; /* after the files, since the ranks' types may differ */
    int64_t *told = pl_arena_allocate(context, &read->arena, weight_at + 1, sizeof *told);
    make_room(read, table->file_count);
    if (pl_agree_max(context, &most_blocks) || !most_blocks)
        return pl_status(context);
    for (int64_t file = table->kept.start; file < table->kept.end; file++) {
        const pl_object *object = pl_table_object(table, read->strip.dataset, file);
        told[file * length] = object->rows;
        if (object->rows)
            memcpy(told + file * length + 1, object->spec->chunk, (size_t)read->rank * sizeof *told);
    }
    told[weight_at] = pl_max(pl_table_value_weight(read->strip.dataset->type), pl_table_value_weight(read->strip.type));
    if (pl_allreduce(context, told, weight_at + 1, MPI_MAX))
        return pl_status(context);
    for (int64_t file = 0; file < table->file_count; file++)
        divide_file(read, told + file * length, most_blocks, told[weight_at], &read->files[file]);
    return PLAIT_OK;
}
