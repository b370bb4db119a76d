/* Finding the next chunk that this rank has work on: one that is not a hole, or one that it shares.
 *
 * It is fast on a huge empty extent because it asks about many chunks at once: twice as many after a box without work,
 * and half as many after one with some. A gap of n chunks costs about log n questions, on whichever axes it lies, and a
 * dataset without holes costs one a chunk. */
#include "dataset/store/round.h"

/* Cells as wide as chunks and `height` rows tall, from the dataset's origin to the area's end. */
typedef struct search {
    const pl_round *round;
    int64_t column;
    int64_t height;
    int fastest_axis; /* the others are in C order */
    bool wants_shared;
    pl_box area;
} search;

pl_range pl_column_own_rows(const pl_store_column *column) {
    pl_range mine = column->mine;
    int64_t height = column->spec->chunk[0];
    if (column->spec->layout == PL_CONTIGUOUS || column->area || !pl_length(mine))
        return mine;
    int64_t start = pl_min(pl_round_up(mine.start, height), mine.end);
    return (pl_range){start, mine.end == column->rows.end ? mine.end : pl_max(mine.end / height * height, start)};
}

bool pl_next_own_part(const pl_round *round, int64_t column, const pl_box *box, int64_t *cursor, pl_box *part) {
    const pl_store_column *asked = &round->columns[column];
    if (asked->area)
        return round->supplier->next_part(round->supplier->state, column, box, cursor, part);
    pl_spec_rows_box(asked->spec, asked->mine, part);
    return (*cursor)++ == 0 && pl_box_overlap(part, box, part);
}

static int64_t count_own_values(const pl_round *round, int64_t column, const pl_box *box) {
    int64_t count = 0;
    pl_box part;
    for (int64_t cursor = 0; pl_next_own_part(round, column, box, &cursor, &part);)
        count += pl_box_volume(&part);
    return count;
}

bool pl_owns_box(const pl_round *round, int64_t column, const pl_box *box) {
    return count_own_values(round, column, box) == pl_box_volume(box);
}

static bool is_hole(const pl_round *round, int64_t column, const pl_box *box) {
    const pl_supplier *supplier = round->supplier;
    return supplier->is_hole && supplier->is_hole(supplier->state, column, box);
}

static bool may_hold_work(const search *look, const pl_box *box) {
    if (is_hole(look->round, look->column, box))
        return false;
    if (!look->wants_shared)
        return true;
    int64_t own = count_own_values(look->round, look->column, box);
    return own && own < pl_box_volume(box);
}

static int64_t cell_length(const search *look, int axis) {
    return axis ? look->round->columns[look->column].spec->chunk[axis] : look->height;
}

static int64_t cells_along(const search *look, int axis) {
    return pl_divide_up(pl_box_range(&look->area, axis).end, cell_length(look, axis));
}

static int64_t count_cells(const search *look) {
    int64_t count = 1;
    for (int axis = 0; axis < look->area.rank; axis++)
        count *= cells_along(look, axis);
    return count;
}

/* Gives the largest box of at most `most` consecutive cells that starts with `first`, and returns how many it has. */
static int64_t box_of_cells(const search *look, int64_t first, int64_t most, pl_box *out) {
    int64_t stride = 1, count = 1;
    out->rank = look->area.rank;
    for (int place = out->rank - 1; place >= 0; place--) {
        int axis = place == out->rank - 1 ? look->fastest_axis : place + (place >= look->fastest_axis);
        int64_t along = cells_along(look, axis), at = first / stride % along;
        bool spans_faster_axes = count == stride;
        int64_t steps = spans_faster_axes ? pl_min(most / stride, along - at) : 1;
        out->start[axis] = at * cell_length(look, axis);
        out->count[axis] = steps * cell_length(look, axis);
        count *= steps;
        stride *= along;
    }
    pl_box_overlap(out, &look->area, out);
    return count;
}

/* The first cell from `cell` on that holds work, and its box; or the number of cells. */
static int64_t next_cell(const search *look, int64_t cell, pl_box *box) {
    int64_t end = count_cells(look);
    for (int64_t most = 1; cell < end && pl_ok(look->round->context);) {
        most = pl_min(most, end - cell);
        int64_t count = box_of_cells(look, cell, most, box);
        if (!may_hold_work(look, box)) {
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

static int64_t next_filled_cell(const pl_round *round, int64_t column, pl_range rows, int64_t height, int64_t cell) {
    const pl_spec *spec = round->columns[column].spec;
    if (!round->supplier->is_hole)
        return cell;
    search look = {round, column, height, .fastest_axis = spec->rank - 1};
    pl_box box;
    pl_spec_rows_box(spec, rows, &look.area);
    return next_cell(&look, cell, &box);
}

int64_t pl_next_filled_chunk(const pl_round *round, int64_t column, pl_range rows) {
    const pl_spec *spec = round->columns[column].spec;
    int64_t first = rows.start / spec->chunk[0] * pl_spec_chunks_across(spec);
    return next_filled_cell(round, column, rows, spec->chunk[0], first);
}

int64_t pl_next_filled_position(const pl_round *round, int64_t column, pl_range rows, int64_t position) {
    return next_filled_cell(round, column, rows, rows.end, position);
}

bool pl_chunk_is_hole(const pl_round *round, int64_t column, int64_t chunk) {
    const pl_store_column *asked = &round->columns[column];
    pl_box box;
    pl_column_box(asked, chunk, asked->mine, &box);
    return is_hole(round, column, &box);
}

int64_t pl_next_shared_chunk(const pl_round *round, int64_t column, int64_t *turn) {
    const pl_store_column *asked = &round->columns[column];
    bool owns_all = !asked->area && pl_length(pl_column_own_rows(asked)) == pl_length(asked->mine);
    if (owns_all || !pl_length(asked->mine))
        return -1;
    search look = {round, column, asked->spec->chunk[0], asked->split_axis, .wants_shared = true};
    pl_box box;
    pl_spec_rows_box(asked->spec, asked->rows, &look.area);
    *turn = next_cell(&look, *turn, &box);
    return *turn < count_cells(&look) ? pl_spec_chunk_at(asked->spec, box.start) : -1;
}
