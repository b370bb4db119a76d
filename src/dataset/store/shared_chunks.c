/* Chunks whose rows lie on several ranks: each rank sends its rows to an owner picked by a hash, which encodes them.
 *
 * All ranks step through the same batches of columns and positions, so that all rows of a chunk arrive in the same
 * round. The agreement that ends a round also tells them where the next chunk is that is not a hole on every rank. */
#include "dataset/store/round.h"

#include "core/collective.h"
#include "core/tasks.h"
#include "exchange/plan.h"

#include <libdeflate.h>

enum {
    WORD = sizeof(int64_t)
};

typedef struct outbox {
    pl_round *round;
    PL_LIST(pl_shared_rows) shares;
    PL_LIST(int) owners;
    PL_LIST(int64_t) words, starts;
    pl_buffer sent, received;
    int64_t load; /* by the columns' weights, so the same on all ranks */
} outbox;

pl_range pl_column_own_rows(const pl_store_column *column) {
    pl_range mine = column->mine;
    int64_t height = column->spec->chunk[0];
    if (column->spec->layout == PL_CONTIGUOUS || !pl_length(mine))
        return mine;
    int64_t start = pl_min(pl_round_up(mine.start, height), mine.end);
    return (pl_range){start, mine.end == column->rows.end ? mine.end : pl_max(mine.end / height * height, start)};
}

static int64_t share_words(const pl_round *round, const pl_shared_rows *share) {
    const pl_store_column *column = &round->columns[share->column];
    pl_box box;
    pl_column_box(column, share->chunk, share->rows, &box);
    return pl_divide_up((int64_t)sizeof *share + pl_box_volume(&box) * column->spec->type->size, WORD);
}

static void add_share(outbox *out, pl_shared_rows share) {
    plait_context *context = out->round->context;
    int64_t name[] = {share.column, share.chunk}, words = share_words(out->round, &share);
    int owner = (int)(libdeflate_crc32(0, name, sizeof name) * (uint64_t)context->size >> 32U);
    if (PL_PUSH(context, &out->shares, share) && PL_PUSH(context, &out->owners, owner) &&
        PL_PUSH(context, &out->words, words) && PL_PUSH(context, &out->starts, out->sent.count))
        pl_buffer_extend(context, &out->sent, words * WORD);
}

/* Adds the chunks at these positions of a band, of which this rank has `rows`. Returns the next position that has any.
 */
static int64_t add_band(outbox *out, int64_t column, pl_range rows, pl_range positions) {
    const pl_round *round = out->round;
    const pl_spec *spec = round->columns[column].spec;
    int64_t first = rows.start / spec->chunk[0] * pl_spec_chunks_across(spec);
    int64_t position = pl_next_filled_position(round, column, rows, positions.start);
    while (position < positions.end && pl_ok(round->context)) {
        add_share(out, (pl_shared_rows){column, first + position, rows});
        position = pl_next_filled_position(round, column, rows, position + 1);
    }
    return position;
}

static void fill_share(void *state, int worker, int64_t task) {
    outbox *out = state;
    const pl_supplier *supplier = out->round->supplier;
    int64_t *words = (int64_t *)(out->sent.items + out->starts.items[task]);
    words[out->words.items[task] - 1] = 0;
    pl_shared_rows *share = (pl_shared_rows *)words;
    *share = out->shares.items[task];
    pl_box box;
    pl_column_box(&out->round->columns[share->column], share->chunk, share->rows, &box);
    supplier->fill(supplier->state, worker, share->column, &box, share + 1);
}

static bool share_is_pinned(void *state, int64_t task) {
    const outbox *out = state;
    return pl_round_pins(out->round, out->shares.items[task].column, out->shares.items[task].rows);
}

static int by_chunk(const void *left, const void *right) {
    const pl_shared_rows *a = *(const pl_shared_rows *const *)left, *b = *(const pl_shared_rows *const *)right;
    if (a->column != b->column)
        return a->column < b->column ? -1 : 1;
    return (a->chunk > b->chunk) - (a->chunk < b->chunk);
}

static void add_tasks(pl_round *round, const pl_buffer *received) {
    for (int64_t at = 0; at < received->count && pl_ok(round->context);) {
        const pl_shared_rows *share = (const pl_shared_rows *)(received->items + at);
        at += share_words(round, share) * WORD;
        (void)PL_PUSH(round->context, &round->shares, share);
    }
    const pl_shared_rows **shares = round->shares.items;
    if (round->shares.count)
        qsort(shares, (size_t)round->shares.count, sizeof(const pl_shared_rows *), by_chunk);
    for (int64_t start = 0, end = 0; start < round->shares.count && pl_ok(round->context); start = end) {
        while (end < round->shares.count && !by_chunk(&shares[start], &shares[end]))
            end++;
        pl_round_encode(round, shares[start]->column, shares[start]->chunk, true);
        if (pl_ok(round->context))
            round->tasks.items[round->tasks.count - 1].shares = (pl_range){start, end};
    }
}

/* Collective. A failure is left for the next agreement. */
static void ship(outbox *out) {
    plait_context *context = out->round->context;
    pl_run_tasks(context, &(pl_tasks){out, out->shares.count, fill_share, share_is_pinned});
    if (!pl_route(context, pl_ok(context) ? out->shares.count : 0, out->owners.items, out->words.items, WORD,
                  out->sent.items, &out->received, NULL)) {
        add_tasks(out->round, &out->received);
        pl_round_run(out->round);
    }
    out->shares.count = out->owners.count = out->words.count = out->starts.count = out->sent.count = 0;
    out->load = 0;
}

/* For each column, the most that any rank sends for one position, with its part of the owner's padding. */
static int64_t *weigh_columns(pl_round *round) {
    plait_context *context = round->context;
    int64_t *weights = pl_allocate_zeroed(context, round->column_count, sizeof *weights);
    for (int64_t at = 0; weights && at < round->column_count; at++) {
        const pl_store_column *column = &round->columns[at];
        int64_t rows = pl_length(column->mine) - pl_length(pl_column_own_rows(column));
        if (!rows)
            continue;
        int64_t size = pl_spec_chunk_size(column->spec);
        weights[at] = rows * (size / column->spec->chunk[0]) + size / context->size + (int64_t)sizeof(pl_shared_rows);
    }
    if (pl_agree(context) || pl_allreduce(context, weights, round->column_count, MPI_MAX)) {
        free(weights);
        return NULL;
    }
    return weights;
}

/* Collective. Ships each round that the column fills. */
static plait_status add_column(outbox *out, int64_t index, int64_t weight, int64_t round_size) {
    const pl_store_column *column = &out->round->columns[index];
    pl_range own = pl_column_own_rows(column);
    pl_range above = {column->mine.start, own.start}, below = {own.end, column->mine.end};
    int64_t across = pl_spec_chunks_across(column->spec);
    for (int64_t left = across; left > 0;) {
        int64_t count = pl_min(left, pl_divide_up(round_size - out->load, weight));
        pl_range positions = {across - left, across - left + count};
        int64_t next_above = add_band(out, index, above, positions);
        int64_t next_below = add_band(out, index, below, positions);
        out->load += count * weight;
        if (out->load < round_size)
            break;
        ship(out);
        left = across - pl_min(next_above, next_below);
        if (pl_agree_max(out->round->context, &left))
            return pl_status(out->round->context);
    }
    return PLAIT_OK;
}

void pl_store_shared_chunks(pl_round *round, int64_t round_size) {
    int64_t *weights = weigh_columns(round);
    outbox out = {.round = round};
    bool going = weights != NULL;
    for (int64_t at = 0; going && at < round->column_count; at++)
        going = !weights[at] || !add_column(&out, at, weights[at], round_size);
    if (going && out.load) {
        ship(&out);
        pl_agree(round->context);
    }
    free(weights);
    free(out.shares.items);
    free(out.owners.items);
    free(out.words.items);
    free(out.starts.items);
    free(out.sent.items);
    free(out.received.items);
}
