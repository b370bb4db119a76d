/* Chunks whose rows lie on several ranks: each rank sends its rows to an owner picked by a hash, which encodes them.
 *
 * All ranks step through the same batches of columns and positions, so that all rows of a chunk arrive in the same
 * round. The agreement that ends a round also tells them where the next chunk is that is not a hole on every rank. */
#include "dataset/store/round.h"

#include "core/collective.h"
#include "core/tasks.h"
#include "exchange/mail.h"

#include <libdeflate.h>

typedef struct outbox {
    pl_round *round;
    pl_mail mail;
    PL_LIST(int64_t) starts; /* of the shares in the outgoing mail */
    int64_t load;            /* by the columns' weights, so the same on all ranks */
} outbox;

pl_range pl_column_own_rows(const pl_store_column *column) {
    pl_range mine = column->mine;
    int64_t height = column->spec->chunk[0];
    if (column->spec->layout == PL_CONTIGUOUS || !pl_length(mine))
        return mine;
    int64_t start = pl_min(pl_round_up(mine.start, height), mine.end);
    return (pl_range){start, mine.end == column->rows.end ? mine.end : pl_max(mine.end / height * height, start)};
}

/* With its header, and padded so that the next header is aligned. */
static int64_t share_size(const pl_round *round, const pl_shared_rows *share) {
    const pl_store_column *column = &round->columns[share->column];
    pl_box box;
    pl_column_box(column, share->chunk, share->rows, &box);
    return pl_round_up((int64_t)sizeof *share + pl_box_volume(&box) * column->spec->type->size, sizeof(int64_t));
}

/* Leaves room for the values, which fill_share writes. */
static void add_share(outbox *out, pl_shared_rows share) {
    plait_context *context = out->round->context;
    int64_t name[] = {share.column, share.chunk}, size = share_size(out->round, &share);
    (void)PL_PUSH(context, &out->starts, out->mail.outgoing.count);
    int64_t *words = pl_buffer_extend(context, &out->mail.outgoing, size);
    if (!words)
        return;
    words[size / (int64_t)sizeof *words - 1] = 0;
    *(pl_shared_rows *)words = share;
    pl_mail_address(context, &out->mail,
                    (int)(libdeflate_crc32(0, name, sizeof name) * (uint64_t)context->size >> 32U));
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

static pl_shared_rows *share_at(const outbox *out, int64_t number) {
    return (pl_shared_rows *)(out->mail.outgoing.items + out->starts.items[number]);
}

static void fill_share(void *state, int worker, int64_t task) {
    outbox *out = state;
    const pl_supplier *supplier = out->round->supplier;
    pl_shared_rows *share = share_at(out, task);
    pl_box box;
    pl_column_box(&out->round->columns[share->column], share->chunk, share->rows, &box);
    supplier->fill(supplier->state, worker, share->column, &box, share + 1);
}

static bool share_is_pinned(void *state, int64_t task) {
    const outbox *out = state;
    return pl_round_pins(out->round, share_at(out, task)->column, share_at(out, task)->rows);
}

static int by_chunk(const void *left, const void *right) {
    const pl_shared_rows *a = *(const pl_shared_rows *const *)left, *b = *(const pl_shared_rows *const *)right;
    return PL_COMPARE({a->column, b->column}, {a->chunk, b->chunk});
}

static void add_tasks(pl_round *round, const pl_buffer *received) {
    for (int64_t at = 0; at < received->count && pl_ok(round->context);) {
        const pl_shared_rows *share = (const pl_shared_rows *)(received->items + at);
        at += share_size(round, share);
        (void)PL_PUSH(round->context, &round->shares, share);
    }
    const pl_shared_rows **shares = round->shares.items;
    if (round->shares.count)
        qsort(shares, (size_t)round->shares.count, sizeof(const pl_shared_rows *), by_chunk);
    for (int64_t start = 0, end = 0; start < round->shares.count && pl_ok(round->context); start = end) {
        while (end < round->shares.count && !by_chunk(&shares[start], &shares[end]))
            end++;
        pl_round_add_to_encode(round, shares[start]->column, shares[start]->chunk, true);
        if (pl_ok(round->context))
            round->tasks.items[round->tasks.count - 1].shares = (pl_range){start, end};
    }
}

/* Collective. A failure is left for the next agreement. */
static void ship(outbox *out) {
    plait_context *context = out->round->context;
    pl_run_tasks(context, &(pl_tasks){out, out->starts.count, fill_share, share_is_pinned});
    if (!pl_mail_send(context, &out->mail)) {
        add_tasks(out->round, &out->mail.received);
        pl_round_run(out->round);
    }
    out->starts.count = out->load = 0;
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
    free(out.starts.items);
    pl_mail_clear(&out.mail);
}
