/* The collective writer's schedule.
 *
 * It is fast because rounds span datasets, so that the number of collectives follows the bytes and the memory budget,
 * and because a task takes chunks that lie one below another, so that small ones share a fetch and the source's tall
 * ones are decoded once. */
#include "dataset/store/round.h"

#include "core/budget.h"
#include "core/collective.h"
#include "core/tasks.h"
#include "dataset/encoding.h"
#include "type/heap.h"

#include <math.h>

/* A round is small enough that storage works on one while the next is encoded. Bytes that are never buffered only
 * bound it for the sake of progress reports. */
static const int64_t ROUND_PER_WORKER = 16 * PL_MIB, UNBUFFERED_ROUND = 256 * PL_MIB;
static const int64_t TASK_SIZE = 256 * PL_KIB, PROGRESS_STEPS = 1 << 20;
/* Rank 0 holds every rank's writes of a round. */
static const int64_t MOST_WRITES = 1 << 14, LEAST_WRITES = 16, MOST_WRITES_ON_ROOT = 1 << 19;

/* How far this rank has got. It takes a few bands at a time, one position after another. */
typedef struct cursor {
    int64_t column;
    pl_range rows;       /* of those bands */
    int64_t position;    /* the next in them to look at; 0 when they are done */
    double bytes_before; /* in the columns passed */
    int64_t unbuffered;  /* bytes in this round */
} cursor;

static double size_of_rows(const pl_store_column *column, pl_range rows) {
    return (double)pl_length(rows) * (double)pl_spec_row_size(column->spec);
}

/* Several of the source's chunks tall, so that few are decoded twice where two steps meet. */
static int64_t bands_at_once(const pl_round *round, const pl_store_column *column) {
    if (pl_is_variable(round, column - round->columns))
        return 1;
    int64_t size = pl_spec_chunk_size(column->spec), wanted = TASK_SIZE / size;
    if (!pl_method_copies(column->method) && column->source_height > 1)
        wanted = pl_max(wanted, pl_divide_up(4 * column->source_height, column->spec->chunk[0]));
    return pl_clamp(pl_min(wanted, pl_worker_memory(round->context) / size), 1, MOST_WRITES);
}

static void add_unbuffered(pl_round *round, cursor *at, pl_chunk_write write, int64_t size) {
    write.chunk.size = (uint32_t)size;
    at->unbuffered += size;
    (void)PL_PUSH(round->context, &round->writes, write);
}

/* Whether each chunk is best fetched on its own, when it is written. */
static bool needs_no_buffer(const pl_store_column *column) {
    const pl_spec *spec = column->spec;
    return !spec->pipeline.count && pl_spec_chunk_size(spec) >= TASK_SIZE && column->source_height <= spec->chunk[0];
}

/* Returns whether the chunk is to be encoded, so that the one below can join its task. */
static bool add_chunk(pl_round *round, cursor *at, int64_t index, bool follows_encoded) {
    const pl_supplier *supplier = round->supplier;
    const pl_store_column *column = &round->columns[at->column];
    const pl_spec *spec = column->spec;
    pl_chunk_write write = {.column = at->column, .chunk.index = index, .origin = PL_UNFILTERED};
    pl_box box;
    pl_chunk stored;
    pl_column_box(column, index, column->mine, &box);
    if (column->area && !pl_owns_box(round, at->column, &box))
        return false;
    if (pl_is_variable(round, at->column)) {
        if (spec->layout == PL_CONTIGUOUS || !pl_chunk_is_hole(round, at->column, index))
            pl_round_add_to_encode(round, at->column, index, true);
    } else if (spec->layout == PL_CONTIGUOUS) {
        write.chunk.address = pl_cell_address(round, at->column, index);
        add_unbuffered(round, at, write, pl_box_volume(&box) * spec->type->size);
    } else if (pl_method_copies(column->method) &&
               supplier->find_stored(supplier->state, at->column, &box, &stored, &write.file)) {
        write.origin = PL_COPIED;
        write.offset = stored.address;
        write.chunk.mask = stored.mask;
        add_unbuffered(round, at, write, stored.size);
    } else if (pl_chunk_is_hole(round, at->column, index)) {
        return false;
    } else if (needs_no_buffer(column)) {
        add_unbuffered(round, at, write, pl_spec_chunk_size(spec));
    } else {
        pl_round_add_to_encode(round, at->column, index, !follows_encoded);
        return true;
    }
    return false;
}

/* The rows of the next bands, which are none at the column's end. They start at a chunk that is not a hole and stop at
 * a hole below it, so that scattered chunks are taken one band at a time. */
static pl_range next_bands(const pl_round *round, const cursor *at) {
    const pl_store_column *column = &round->columns[at->column];
    pl_range left = pl_column_own_rows(column);
    left.start = pl_max(left.start, at->rows.end);
    if (!pl_length(left))
        return (pl_range){0};
    int64_t height = column->spec->chunk[0], across = pl_spec_chunks_across(column->spec);
    int64_t first = pl_next_filled_chunk(round, at->column, left), band = first / across;
    int64_t most = pl_min(bands_at_once(round, column), pl_divide_up(left.end, height) - band), count = 1;
    while (count < most && !pl_chunk_is_hole(round, at->column, first + count * across))
        count++;
    return pl_overlap(left, (pl_range){band * height, (band + count) * height});
}

/* Adds the chunks at one position of the bands, or moves to the next column. */
static void advance(pl_round *round, cursor *at) {
    const pl_store_column *column = &round->columns[at->column];
    if (!at->position)
        at->rows = next_bands(round, at);
    if (!pl_length(at->rows)) {
        *at = (cursor){.column = at->column + 1,
                       .bytes_before = at->bytes_before + size_of_rows(column, column->mine),
                       .unbuffered = at->unbuffered};
        return;
    }
    int64_t height = column->spec->chunk[0], across = pl_spec_chunks_across(column->spec);
    int64_t position = pl_next_filled_position(round, at->column, at->rows, at->position);
    at->position = position + 1 < across ? position + 1 : 0;
    if (position == across)
        return;
    bool encoded = false;
    for (int64_t band = at->rows.start / height; band * height < at->rows.end && pl_ok(round->context); band++)
        encoded = add_chunk(round, at, band * across + position, encoded);
}

/* The share of this rank's work that is left, in PROGRESS_STEPS; 0 only when all is done. */
static int64_t work_left(const pl_round *round, const cursor *at, double mine) {
    if (at->column == round->column_count)
        return 0;
    const pl_store_column *column = &round->columns[at->column];
    int64_t row = at->position ? at->rows.start : at->rows.end;
    double done = at->bytes_before + size_of_rows(column, (pl_range){column->mine.start, row});
    return pl_max((int64_t)((1 - done / fmax(mine, 1)) * (double)PROGRESS_STEPS), 1);
}

static void store_own_chunks(pl_round *round, int64_t round_size) {
    plait_context *context = round->context;
    int64_t most_writes = pl_clamp(MOST_WRITES_ON_ROOT / context->size, LEAST_WRITES, MOST_WRITES);
    double mine = 0, all = 0;
    for (int64_t at = 0; at < round->column_count; at++) {
        mine += size_of_rows(&round->columns[at], round->columns[at].mine);
        all += size_of_rows(&round->columns[at], round->columns[at].rows);
    }
    all = fmin(all, 0x1p62);
    cursor at = {0};
    for (int64_t left = PROGRESS_STEPS; left > 0;) {
        pl_progress(context, "write", (int64_t)(all * (1 - (double)left / (double)PROGRESS_STEPS)), (int64_t)all);
        at.unbuffered = 0;
        while (pl_ok(context) && at.column < round->column_count && round->encoded_bound < round_size &&
               at.unbuffered < UNBUFFERED_ROUND && round->writes.count < most_writes)
            advance(round, &at);
        pl_round_run(round);
        left = work_left(round, &at, mine);
        if (pl_agree_max(context, &left))
            return;
    }
    pl_progress(context, "write", (int64_t)all, (int64_t)all);
}

/* A contiguous column is written by a grid of its own, whose cells are runs of the file. */
static void lay_grid(pl_round *round, pl_arena *arena, int64_t at) {
    plait_context *context = round->context;
    pl_store_column *column = &round->columns[at];
    pl_spec *grid = pl_arena_copy(context, arena, column->spec, sizeof *grid);
    int64_t row_size = pl_spec_row_size(column->spec), most = pl_min(pl_worker_memory(context), PL_GIB);
    if (!grid)
        return;
    pl_choose_chunks(grid, -1, pl_max(pl_min(4 * column->source_height, most / row_size + 1) * row_size, PL_MIB), NULL);
    if (pl_spec_chunk_size(grid) > most)
        pl_choose_chunks(grid, -1, most, NULL);
    column->spec = grid;
    if (context->rank == 0)
        pl_h5_reserve_contiguous(round->writer, column->path, &round->addresses[at]);
}

/* A column through HDF5 is written at once, and leaves no rows for the rounds. */
static void adopt_column(pl_round *round, pl_arena *arena, int64_t at) {
    pl_store_column *column = &round->columns[at];
    *column = round->given[at];
    bool is_empty = !pl_spec_row_size(column->spec) || !pl_length(column->rows);
    if (!is_empty && column->method == PL_THROUGH_HDF5 && round->context->rank == 0)
        pl_store_through_hdf5(round, at);
    if (is_empty || column->method == PL_THROUGH_HDF5) {
        column->mine = column->rows = (pl_range){0};
        return;
    }
    if (!pl_type_is_flat(column->spec->type)) {
        column->spec = pl_stored_spec(round->context, arena, column->spec);
        round->has_variable_columns = true;
    }
    if (column->spec && column->spec->layout == PL_CONTIGUOUS)
        lay_grid(round, arena, at);
}

/* A rank that supplies boxes looks at whole chunks, to tell its own from those that it shares. */
static void widen_to_bands(pl_store_column *column) {
    int64_t height = column->spec->chunk[0];
    if (column->area && pl_length(column->mine))
        column->mine = (pl_range){column->mine.start / height * height,
                                  pl_min(pl_round_up(column->mine.end, height), column->rows.end)};
}

static void announce_boxes(const pl_round *round, int64_t at) {
    const pl_store_column *column = &round->columns[at];
    if (!round->supplier->announce || !pl_length(column->mine) || !pl_ok(round->context))
        return;
    pl_box box;
    pl_spec_chunk_box(column->spec, 0, &box);
    if (column->spec->layout == PL_CHUNKED && !needs_no_buffer(column))
        box.count[0] *= bands_at_once(round, column);
    round->supplier->announce(round->supplier->state, at, box.count);
}

static void free_writes(pl_round *round) {
    free(round->writes.items);
    free(round->runs.items);
    free(round->encoded.items);
}

static void destroy_round(pl_round *round) {
    for (int at = 0; round->workers && at < pl_worker_count(round->context); at++) {
        pl_coder_destroy(round->workers[at].coder);
        free(round->workers[at].values.items);
        free(round->workers[at].chunk.items);
        free(round->workers[at].run.items);
    }
    free_writes(round);
    free_writes(round->earlier);
    free(round->tasks.items);
    free(round->shares.items);
    free(round->variable_boxes.items);
    free(round->corners.items);
    pl_heap_writer_clear(&round->heap);
}

/* HDF5 would fill a contiguous dataset with copies of a variable-length fill value, which nothing would delete. */
bool pl_can_store(const pl_spec *spec) {
    bool is_filled_first = spec->layout == PL_CONTIGUOUS && spec->fill;
    return spec->space == PL_SPACE_SIMPLE &&
           (pl_type_is_flat(spec->type) || (pl_type_uses_heap(spec->type) && !is_filled_first));
}

plait_status pl_store(plait_context *context, pl_output *output, pl_h5_writer *writer, const pl_store_column *columns,
                      int64_t count, const pl_supplier *supplier) {
    pl_arena arena = {0};
    pl_round round = {.context = context,
                      .output = output,
                      .writer = writer,
                      .supplier = supplier,
                      .given = columns,
                      .column_count = count,
                      .earlier = &(pl_round){.context = context},
                      .heap = {context, output, .h5 = writer}};
    round.notes = pl_read_back_of(context, output);
    round.columns = pl_arena_allocate(context, &arena, count, sizeof *round.columns);
    round.addresses = pl_arena_allocate(context, &arena, count, sizeof *round.addresses);
    round.workers = pl_arena_allocate(context, &arena, pl_worker_count(context), sizeof *round.workers);
    for (int64_t at = 0; at < count && pl_ok(context); at++) {
        adopt_column(&round, &arena, at);
        if (pl_ok(context))
            widen_to_bands(&round.columns[at]);
        announce_boxes(&round, at);
    }

    int64_t workers = pl_worker_count(context);
    if (!pl_agree_max(context, &workers) &&
        !pl_broadcast(context, 0, round.addresses, count * (int64_t)sizeof(int64_t))) {
        /* With several workers, a round's writes wait while the next is encoded. Each may pass its size by a task. */
        int64_t parts = workers > 1 ? 3 : 1;
        int64_t round_size = pl_min(pl_budget(context, PL_FOR_STORE_ROUND) / parts, workers * ROUND_PER_WORKER);
        if (context->size > 1)
            pl_store_shared_chunks(&round, round_size / 2);
        if (pl_ok(context))
            store_own_chunks(&round, round_size);
        pl_round_finish(&round);
    }
    destroy_round(&round);
    pl_arena_clear(&arena);
    return pl_agree(context);
}
