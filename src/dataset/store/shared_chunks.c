/* Chunks that lie on several ranks: each rank sends its parts to an owner picked by a hash, which encodes them.
 *
 * All parts of a chunk must arrive in the same round. So the ranks take the chunks in one order. Each looks ahead until
 * it has a round's worth, and all go as far as the one that got least far. */
#include "dataset/store/round.h"

#include "core/collective.h"
#include "core/tasks.h"
#include "exchange/mail.h"

#include <libdeflate.h>

/* A place in that order. */
typedef struct position {
    int64_t column, turn;
} position;

typedef struct shared_chunk {
    position place;
    int64_t index;
    int64_t load; /* the bytes that this rank sends, and its part of the owner's padding */
} shared_chunk;

typedef struct outbox {
    pl_round *round;
    position ahead;                /* where to look next */
    PL_LIST(shared_chunk) waiting; /* found, and not yet sent */
    int64_t load;                  /* theirs */
    pl_mail mail;
    PL_LIST(int64_t) starts; /* of the shares in the outgoing mail */
} outbox;

/* With its header, and padded so that the next header is aligned. */
static int64_t share_size(const pl_store_column *column, const pl_box *box) {
    int64_t header = (int64_t)(sizeof(pl_chunk_share) + 2 * (size_t)box->rank * sizeof(int64_t));
    return header + pl_round_up(pl_box_volume(box) * column->spec->type->size, sizeof(int64_t));
}

static bool next_part(const pl_round *round, const shared_chunk *chunk, int64_t *cursor, pl_box *part) {
    const pl_store_column *column = &round->columns[chunk->place.column];
    pl_box box;
    pl_column_box(column, chunk->index, column->rows, &box);
    return pl_next_own_part(round, chunk->place.column, &box, cursor, part);
}

static void look_ahead(outbox *out, int64_t round_size) {
    const pl_round *round = out->round;
    while (out->ahead.column < round->column_count && out->load < round_size && pl_ok(round->context)) {
        const pl_store_column *column = &round->columns[out->ahead.column];
        int64_t index = pl_next_shared_chunk(round, out->ahead.column, &out->ahead.turn);
        if (index < 0) {
            out->ahead = (position){.column = out->ahead.column + 1};
            continue;
        }
        shared_chunk found = {out->ahead, index, pl_spec_chunk_size(column->spec) / round->context->size};
        pl_box part;
        for (int64_t cursor = 0; next_part(round, &found, &cursor, &part);)
            found.load += share_size(column, &part);
        (void)PL_PUSH(round->context, &out->waiting, found);
        out->load += found.load;
        out->ahead.turn++;
    }
}

/* Collective. The earliest place that any rank has looked ahead to. */
static plait_status agree_on_end(const outbox *out, position *end) {
    plait_context *context = out->round->context;
    int64_t negated = -out->ahead.column;
    if (pl_agree_max(context, &negated))
        return pl_status(context);
    *end = (position){.column = -negated};
    if (end->column == out->round->column_count)
        return PLAIT_OK;
    negated = out->ahead.column == end->column ? -out->ahead.turn : -INT64_MAX;
    plait_status status = pl_agree_max(context, &negated);
    end->turn = -negated;
    return status;
}

/* Leaves room for the values, which fill_share writes. */
static void add_share(outbox *out, const shared_chunk *chunk, const pl_box *part) {
    plait_context *context = out->round->context;
    int64_t name[] = {chunk->place.column, chunk->index};
    int64_t size = share_size(&out->round->columns[chunk->place.column], part);
    (void)PL_PUSH(context, &out->starts, out->mail.outgoing.count);
    int64_t *words = pl_buffer_extend(context, &out->mail.outgoing, size);
    if (!words)
        return;
    words[size / (int64_t)sizeof *words - 1] = 0;
    pl_chunk_share *share = (pl_chunk_share *)words;
    share->column = chunk->place.column;
    share->chunk = chunk->index;
    pl_box_pack(part, share->box);
    pl_mail_address(context, &out->mail,
                    (int)(libdeflate_crc32(0, name, sizeof name) * (uint64_t)context->size >> 32U));
}

static void add_shares_before(outbox *out, position end) {
    int64_t count = 0;
    PL_EACH(chunk, out->waiting) {
        if (PL_COMPARE({chunk->place.column, end.column}, {chunk->place.turn, end.turn}) >= 0) {
            out->waiting.items[count++] = *chunk;
            continue;
        }
        pl_box part;
        for (int64_t cursor = 0; next_part(out->round, chunk, &cursor, &part);)
            add_share(out, chunk, &part);
        out->load -= chunk->load;
    }
    out->waiting.count = count;
}

static const pl_chunk_share *share_at(const outbox *out, int64_t number) {
    return (const pl_chunk_share *)(out->mail.outgoing.items + out->starts.items[number]);
}

static void fill_share(void *state, int worker, int64_t task) {
    const outbox *out = state;
    const pl_supplier *supplier = out->round->supplier;
    const pl_chunk_share *share = share_at(out, task);
    pl_box box;
    void *values = pl_share_values(out->round, share, &box);
    if (!pl_is_variable(out->round, share->column))
        supplier->fill(supplier->state, worker, share->column, &box, NULL, values);
}

/* Collective. Each rank writes what its own values point to, and sends only their stored form. */
static void fill_variable_shares(const outbox *out) {
    for (int64_t at = 0; at < out->starts.count && pl_ok(out->round->context); at++) {
        const pl_chunk_share *share = share_at(out, at);
        pl_box box;
        void *values = pl_share_values(out->round, share, &box);
        if (pl_is_variable(out->round, share->column))
            pl_round_add_variable(out->round, share->column, &box, PL_SUPPLIED, values);
    }
    pl_round_store_variable(out->round);
}

static bool share_is_pinned(void *state, int64_t task) {
    const outbox *out = state;
    const pl_chunk_share *share = share_at(out, task);
    pl_box box;
    pl_share_values(out->round, share, &box);
    return pl_round_pins(out->round, share->column, &box);
}

static int by_chunk(const void *left, const void *right) {
    const pl_chunk_share *a = *(const pl_chunk_share *const *)left, *b = *(const pl_chunk_share *const *)right;
    return PL_COMPARE({a->column, b->column}, {a->chunk, b->chunk});
}

static void add_tasks(pl_round *round, const pl_buffer *received) {
    for (int64_t at = 0; at < received->count && pl_ok(round->context);) {
        const pl_chunk_share *share = (const pl_chunk_share *)(received->items + at);
        pl_box box;
        pl_share_values(round, share, &box);
        at += share_size(&round->columns[share->column], &box);
        (void)PL_PUSH(round->context, &round->shares, share);
    }
    const pl_chunk_share **shares = round->shares.items;
    if (round->shares.count)
        qsort(shares, (size_t)round->shares.count, sizeof(const pl_chunk_share *), by_chunk);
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
    fill_variable_shares(out);
    if (!pl_mail_send(context, &out->mail)) {
        add_tasks(out->round, &out->mail.received);
        pl_round_run(out->round);
    }
    out->starts.count = 0;
}

void pl_store_shared_chunks(pl_round *round, int64_t round_size) {
    outbox out = {.round = round};
    look_ahead(&out, round_size);
    int64_t most_waiting = out.waiting.count;
    if (!pl_agree_max(round->context, &most_waiting) && most_waiting) {
        for (position end = {0}; end.column < round->column_count && !agree_on_end(&out, &end);) {
            add_shares_before(&out, end);
            ship(&out);
            look_ahead(&out, round_size);
        }
        pl_agree(round->context);
    }
    free(out.waiting.items);
    free(out.starts.items);
    pl_mail_clear(&out.mail);
}
