/* The collective writer's schedule. Rounds span datasets, so their number follows the bytes and the memory budget. */
#include "dataset/store/round.h"

#include "core/collective.h"
#include "core/tasks.h"

#include <math.h>

/* A round is small enough that storage works on one while the next is encoded. Bytes that are never buffered only
 * bound it for the sake of progress reports. */
static const int64_t ROUND_PER_WORKER = 16 * PL_MIB, UNBUFFERED_ROUND = 256 * PL_MIB;
static const int64_t UNIT_SIZE = 256 * PL_KIB, PROGRESS_STEPS = 1 << 20;
/* Rank 0 holds every rank's records of a round. */
static const int64_t MOST_RECORDS = 1 << 14, LEAST_RECORDS = 16, MOST_RECORDS_ON_ROOT = 1 << 19;

/* How far this rank has got. A band is a few rows of chunks, taken one tile of the row after another. */
typedef struct position {
    int64_t column, row, tile, band_end;
    double bytes_before; /* in the columns passed */
    int64_t unbuffered;  /* bytes in this round */
} position;

static double size_of_rows(const pl_store_column *column, pl_range rows) {
    return (double)pl_length(rows) * (double)pl_spec_row_size(column->spec);
}

/* Several grains tall, so that little of the source is decoded twice where two bands meet. */
static int64_t band_height(const pl_round *round, const pl_store_column *column) {
    int64_t size = pl_spec_chunk_size(column->spec), height = column->spec->chunk[0];
    int64_t wanted = pl_max(UNIT_SIZE / size, column->copies ? 1 : pl_divide_up(4 * column->grain, height));
    return height * pl_clamp(pl_min(wanted, pl_worker_memory(round->context) / size), 1, MOST_RECORDS);
}

static void add_unbuffered(pl_round *round, position *at, pl_record record, int64_t size) {
    record.chunk.size = (uint32_t)size;
    at->unbuffered += size;
    (void)PL_PUSH(round->context, &round->records, record);
}

/* Returns whether the chunk is to be encoded, so that the one below can join its unit. */
static bool add_chunk(pl_round *round, position *at, int64_t index, bool follows_encoded) {
    const pl_store_source *source = round->source;
    const pl_store_column *column = &round->columns[at->column];
    const pl_spec *spec = column->spec;
    pl_record record = {.column = at->column, .chunk.index = index, .origin = PL_UNFILTERED};
    pl_box box, whole;
    pl_extent stored;
    pl_column_box(column, index, column->mine, &box);
    if (spec->layout == PL_CONTIGUOUS) {
        pl_spec_box(spec, column->rows.end, &whole);
        record.chunk.address = round->addresses[at->column] + pl_box_offset(&whole, box.start) * spec->type->size;
        add_unbuffered(round, at, record, pl_box_volume(&box) * spec->type->size);
    } else if (column->copies && source->find_stored(source->state, at->column, &box, &stored)) {
        record = (pl_record){
            at->column, {.index = index, .mask = stored.mask}, PL_COPIED, .file = stored.file, .offset = stored.offset};
        add_unbuffered(round, at, record, stored.size);
    } else if (source->is_hole && source->is_hole(source->state, at->column, &box)) {
        return false;
    } else if (!spec->pipeline.count && pl_spec_chunk_size(spec) >= UNIT_SIZE && column->grain <= spec->chunk[0]) {
        add_unbuffered(round, at, record, pl_spec_chunk_size(spec));
    } else {
        pl_round_encode(round, at->column, index, !follows_encoded);
        return true;
    }
    return false;
}

/* A band stops early at a row of chunks that are all holes, so that they are not asked about one by one. */
static int64_t band_end(const pl_round *round, const position *at, pl_range own) {
    const pl_store_source *source = round->source;
    const pl_store_column *column = &round->columns[at->column];
    int64_t height = column->spec->chunk[0], start = at->row / height * height;
    int64_t end = pl_min(start + band_height(round, column), own.end);
    if (source->skip_holes && column->spec->layout == PL_CHUNKED)
        for (int64_t row = start + height; row < end; row += height)
            if (source->skip_holes(source->state, at->column, row) >= row + height)
                return row;
    return end;
}

/* Adds one tile of one band, or moves to the next column. */
static void advance(pl_round *round, position *at) {
    const pl_store_source *source = round->source;
    const pl_store_column *column = &round->columns[at->column];
    pl_range own = pl_column_own_rows(column);
    at->row = pl_max(at->row, own.start);
    if (at->row < own.end && !at->tile && source->skip_holes && column->spec->layout == PL_CHUNKED)
        at->row = source->skip_holes(source->state, at->column, at->row);
    if (at->row >= own.end) {
        *at = (position){.column = at->column + 1,
                         .bytes_before = at->bytes_before + size_of_rows(column, column->mine),
                         .unbuffered = at->unbuffered};
        return;
    }
    int64_t height = column->spec->chunk[0], across = pl_spec_chunks_across(column->spec);
    if (!at->tile)
        at->band_end = band_end(round, at, own);
    bool encoded = false;
    for (int64_t below = at->row / height; below * height < at->band_end && pl_ok(round->context); below++)
        encoded = add_chunk(round, at, below * across + at->tile, encoded);
    at->tile = (at->tile + 1) % across;
    at->row = at->tile ? at->row : at->band_end;
}

/* The share of this rank's work that is left, in PROGRESS_STEPS; 0 only when all is done. */
static int64_t work_left(const pl_round *round, const position *at, double mine) {
    if (at->column == round->column_count)
        return 0;
    const pl_store_column *column = &round->columns[at->column];
    double done = at->bytes_before + size_of_rows(column, (pl_range){column->mine.start, at->row});
    return pl_max((int64_t)((1 - done / fmax(mine, 1)) * (double)PROGRESS_STEPS), 1);
}

static void store_own_chunks(pl_round *round, int64_t round_size) {
    plait_context *context = round->context;
    int64_t most_records = pl_clamp(MOST_RECORDS_ON_ROOT / context->size, LEAST_RECORDS, MOST_RECORDS);
    double mine = 0, all = 0;
    for (int64_t at = 0; at < round->column_count; at++) {
        mine += size_of_rows(&round->columns[at], round->columns[at].mine);
        all += size_of_rows(&round->columns[at], round->columns[at].rows);
    }
    all = fmin(all, 0x1p62);
    position at = {0};
    for (int64_t left = PROGRESS_STEPS; left > 0;) {
        pl_progress(context, "write", (int64_t)(all * (1 - (double)left / (double)PROGRESS_STEPS)), (int64_t)all);
        at.unbuffered = 0;
        while (pl_ok(context) && at.column < round->column_count && round->encoded_bound < round_size &&
               at.unbuffered < UNBUFFERED_ROUND && round->records.count < most_records)
            advance(round, &at);
        pl_round_run(round);
        left = work_left(round, &at, mine);
        if (pl_agree_max(context, &left))
            return;
    }
    pl_progress(context, "write", (int64_t)all, (int64_t)all);
}

/* A contiguous dataset is written by a grid of its own, whose cells are runs of the file. */
static void adopt_column(pl_round *round, pl_arena *arena, int64_t at, const pl_store_column *given) {
    plait_context *context = round->context;
    pl_store_column *column = &round->columns[at];
    *column = *given;
    int64_t row_size = pl_spec_row_size(given->spec);
    if (!row_size || !pl_length(given->rows)) {
        column->mine = column->rows = (pl_range){0};
    } else if (given->spec->layout == PL_CONTIGUOUS) {
        pl_spec *grid = pl_arena_copy(context, arena, given->spec, sizeof *grid);
        int64_t most = pl_min(pl_worker_memory(context), PL_GIB);
        if (!grid)
            return;
        pl_choose_chunks(grid, -1, pl_max(pl_min(4 * given->grain, most / row_size + 1) * row_size, PL_MIB), NULL);
        if (pl_spec_chunk_size(grid) > most)
            pl_choose_chunks(grid, -1, most, NULL);
        column->spec = grid;
        if (context->rank == 0)
            pl_h5_reserve_contiguous(round->writer, column->path, &round->addresses[at]);
    }
}

static void destroy_round(pl_round *round) {
    for (int at = 0; round->workers && at < pl_worker_count(round->context); at++) {
        pl_codec_destroy(round->workers[at].codec);
        free(round->workers[at].values.items);
        free(round->workers[at].chunk.items);
        free(round->workers[at].run.items);
    }
    free(round->records.items);
    free(round->units.items);
    free(round->parts.items);
    free(round->runs.items);
    free(round->encoded.items);
}

plait_status pl_store(plait_context *context, pl_output *output, pl_h5_writer *writer, const pl_store_column *columns,
                      int64_t count, const pl_store_source *source) {
    pl_arena arena = {0};
    pl_round round = {.context = context, .output = output, .writer = writer, .source = source, .column_count = count};
    round.notes = pl_read_back_of(context, output);
    round.columns = pl_arena_allocate(context, &arena, count, sizeof *round.columns);
    round.addresses = pl_arena_allocate(context, &arena, count, sizeof *round.addresses);
    round.workers = pl_arena_allocate(context, &arena, pl_worker_count(context), sizeof *round.workers);
    for (int64_t at = 0; at < count && pl_ok(context); at++)
        adopt_column(&round, &arena, at, &columns[at]);

    int64_t workers = pl_worker_count(context);
    if (!pl_agree_max(context, &workers) &&
        !pl_broadcast(context, 0, round.addresses, count * (int64_t)sizeof(int64_t))) {
        int64_t round_size = pl_min(context->options.memory / 4, workers * ROUND_PER_WORKER);
        if (context->size > 1)
            pl_store_shared_chunks(&round, round_size / 2);
        if (pl_ok(context))
            store_own_chunks(&round, round_size);
    }
    destroy_round(&round);
    pl_arena_clear(&arena);
    return pl_agree(context);
}
