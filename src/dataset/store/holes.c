/* Finding the next chunk that is not a hole.
 *
 * It is fast on a huge empty extent because it asks about many chunks at once: twice as many after a box that is a
 * hole, and half as many after one that is not. A gap of n chunks costs about log n questions, on whichever axes it
 * lies, and a dataset without holes costs one a chunk. */
#include "dataset/store/round.h"

/* Cells as wide as chunks and `height` rows tall, in C order from the dataset's origin. */
typedef struct cell_grid {
    const pl_spec *spec;
    int64_t height;
    pl_box area; /* that is searched */
} cell_grid;

/* Gives the largest box of at most `most` consecutive cells that starts with `first`, and returns how many it has. */
static int64_t box_of_cells(const cell_grid *grid, int64_t first, int64_t most, pl_box *out) {
    int64_t stride = 1, count = 1;
    out->rank = grid->area.rank;
    for (int axis = out->rank - 1; axis >= 0; axis--) {
        int64_t size = axis ? grid->spec->chunk[axis] : grid->height;
        int64_t along = pl_divide_up(grid->area.start[axis] + grid->area.count[axis], size);
        int64_t at = first / stride % along;
        bool spans_faster_axes = count == stride;
        int64_t steps = spans_faster_axes ? pl_min(most / stride, along - at) : 1;
        out->start[axis] = at * size;
        out->count[axis] = steps * size;
        count *= steps;
        stride *= along;
    }
    pl_box_overlap(out, &grid->area, out);
    return count;
}

/* The first cell from `cell` on that is not a hole in `rows`, or the number of cells up to their end. */
static int64_t next_filled_cell(const pl_round *round, int64_t column, pl_range rows, int64_t height, int64_t cell) {
    const pl_supplier *supplier = round->supplier;
    const pl_spec *spec = round->columns[column].spec;
    int64_t end = pl_divide_up(rows.end, height) * pl_spec_chunks_across(spec);
    if (!supplier->is_hole || spec->layout != PL_CHUNKED)
        return cell;
    cell_grid grid = {.spec = spec, .height = height};
    pl_spec_rows_box(spec, rows, &grid.area);
    for (int64_t most = 1; cell < end && pl_ok(round->context);) {
        pl_box box;
        most = pl_min(most, end - cell);
        int64_t count = box_of_cells(&grid, cell, most, &box);
        if (supplier->is_hole(supplier->state, column, &box)) {
            cell += count;
            most *= 2;
        } else if (count > 1) {
            most = count / 2;
        } else {
            return cell;
        }
    }
    return end;
}

int64_t pl_next_filled_chunk(const pl_round *round, int64_t column, pl_range rows) {
    const pl_spec *spec = round->columns[column].spec;
    int64_t first = rows.start / spec->chunk[0] * pl_spec_chunks_across(spec);
    return next_filled_cell(round, column, rows, spec->chunk[0], first);
}

int64_t pl_next_filled_position(const pl_round *round, int64_t column, pl_range rows, int64_t position) {
    if (!pl_length(rows))
        return pl_spec_chunks_across(round->columns[column].spec);
    return next_filled_cell(round, column, rows, rows.end, position);
}

bool pl_chunk_is_hole(const pl_round *round, int64_t column, int64_t chunk) {
    const pl_supplier *supplier = round->supplier;
    const pl_store_column *asked = &round->columns[column];
    if (!supplier->is_hole || asked->spec->layout != PL_CHUNKED)
        return false;
    pl_box box;
    pl_column_box(asked, chunk, asked->mine, &box);
    return supplier->is_hole(supplier->state, column, &box);
}
