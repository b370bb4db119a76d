/* Chunks whose rows lie on several ranks: each rank sends its rows to an owner picked by a hash, which encodes them.
 *
 * All ranks step through the same batches of columns, so every part of a chunk arrives in the same round. */
#include "dataset/store/round.h"

#include "core/collective.h"
#include "core/tasks.h"
#include "exchange/plan.h"

#include <libdeflate.h>

enum {
    WORD = sizeof(int64_t)
};

typedef struct parcels {
    pl_round *round;
    PL_LIST(pl_part) parts;
    PL_LIST(int) owners;
    PL_LIST(int64_t) words, starts;
    pl_buffer sent, received;
} parcels;

pl_range pl_column_own_rows(const pl_store_column *column) {
    pl_range mine = column->mine;
    int64_t height = column->spec->chunk[0];
    if (column->spec->layout == PL_CONTIGUOUS || !pl_length(mine))
        return mine;
    int64_t start = pl_min(pl_round_up(mine.start, height), mine.end);
    return (pl_range){start, mine.end == column->rows.end ? mine.end : pl_max(mine.end / height * height, start)};
}

static int64_t part_words(const pl_round *round, const pl_part *part) {
    const pl_store_column *column = &round->columns[part->column];
    pl_box box;
    pl_column_box(column, part->chunk, part->rows, &box);
    return pl_divide_up((int64_t)sizeof *part + pl_box_volume(&box) * column->spec->type->size, WORD);
}

static void add_part(parcels *out, int64_t index, int64_t tile, pl_range rows) {
    plait_context *context = out->round->context;
    const pl_store_source *source = out->round->source;
    const pl_store_column *column = &out->round->columns[index];
    if (!pl_length(rows) || !pl_ok(context))
        return;
    pl_part part = {index, rows.start / column->spec->chunk[0] * pl_spec_chunks_across(column->spec) + tile, rows};
    pl_box box;
    pl_column_box(column, part.chunk, rows, &box);
    if (source->is_hole && source->is_hole(source->state, index, &box))
        return;
    int64_t name[] = {part.column, part.chunk}, words = part_words(out->round, &part);
    int owner = (int)(libdeflate_crc32(0, name, sizeof name) * (uint64_t)context->size >> 32U);
    if (PL_PUSH(context, &out->parts, part) && PL_PUSH(context, &out->owners, owner) &&
        PL_PUSH(context, &out->words, words) && PL_PUSH(context, &out->starts, out->sent.count))
        pl_buffer_extend(context, &out->sent, words * WORD);
}

static void fill_part(void *state, int worker, int64_t task) {
    parcels *out = state;
    const pl_store_source *source = out->round->source;
    int64_t *words = (int64_t *)(out->sent.items + out->starts.items[task]);
    words[out->words.items[task] - 1] = 0;
    pl_part *part = (pl_part *)words;
    *part = out->parts.items[task];
    pl_box box;
    pl_column_box(&out->round->columns[part->column], part->chunk, part->rows, &box);
    source->fill(source->state, worker, part->column, &box, part + 1);
}

static bool part_is_pinned(void *state, int64_t task) {
    const parcels *out = state;
    return pl_round_pins(out->round, out->parts.items[task].column, out->parts.items[task].rows);
}

static int by_chunk(const void *left, const void *right) {
    const pl_part *a = *(const pl_part *const *)left, *b = *(const pl_part *const *)right;
    if (a->column != b->column)
        return a->column < b->column ? -1 : 1;
    return (a->chunk > b->chunk) - (a->chunk < b->chunk);
}

static void add_units(pl_round *round, const pl_buffer *received) {
    for (int64_t at = 0; at < received->count && pl_ok(round->context);) {
        const pl_part *part = (const pl_part *)(received->items + at);
        at += part_words(round, part) * WORD;
        (void)PL_PUSH(round->context, &round->parts, part);
    }
    const pl_part **parts = round->parts.items;
    if (round->parts.count)
        qsort(parts, (size_t)round->parts.count, sizeof(const pl_part *), by_chunk);
    for (int64_t start = 0, end = 0; start < round->parts.count && pl_ok(round->context); start = end) {
        while (end < round->parts.count && !by_chunk(&parts[start], &parts[end]))
            end++;
        pl_round_encode(round, parts[start]->column, parts[start]->chunk, true);
        if (pl_ok(round->context))
            round->units.items[round->units.count - 1].parts = (pl_range){start, end};
    }
}

/* Collective, and ends with an agreement. */
static plait_status ship(parcels *out) {
    plait_context *context = out->round->context;
    pl_run_tasks(context, &(pl_tasks){out, out->parts.count, fill_part, part_is_pinned});
    if (!pl_route(context, pl_ok(context) ? out->parts.count : 0, out->owners.items, out->words.items, WORD,
                  out->sent.items, &out->received, NULL)) {
        add_units(out->round, &out->received);
        pl_round_run(out->round);
    }
    out->parts.count = out->owners.count = out->words.count = out->starts.count = out->sent.count = 0;
    return pl_agree(context);
}

/* For each column, the most that any rank sends of one tile, with a share of the owner's padding. */
static int64_t *weigh_columns(pl_round *round) {
    plait_context *context = round->context;
    int64_t *weights = pl_allocate_zeroed(context, round->column_count, sizeof *weights);
    for (int64_t at = 0; weights && at < round->column_count; at++) {
        const pl_store_column *column = &round->columns[at];
        int64_t rows = pl_length(column->mine) - pl_length(pl_column_own_rows(column));
        int64_t size = rows ? pl_spec_chunk_size(column->spec) : 0;
        weights[at] =
            rows ? rows * (size / column->spec->chunk[0]) + size / context->size + (int64_t)sizeof(pl_part) : 0;
    }
    if (pl_agree(context) || pl_allreduce(context, weights, round->column_count, MPI_MAX)) {
        free(weights);
        return NULL;
    }
    return weights;
}

void pl_store_shared_chunks(pl_round *round, int64_t round_size) {
    int64_t *weights = weigh_columns(round), load = 0;
    parcels out = {.round = round};
    bool going = weights != NULL;
    for (int64_t at = 0; going && at < round->column_count; at++) {
        const pl_store_column *column = &round->columns[at];
        pl_range own = pl_column_own_rows(column);
        for (int64_t tile = 0; going && weights[at] && tile < pl_spec_chunks_across(column->spec); tile++) {
            add_part(&out, at, tile, (pl_range){column->mine.start, own.start});
            add_part(&out, at, tile, (pl_range){own.end, column->mine.end});
            load += weights[at];
            if (load >= round_size) {
                going = !ship(&out);
                load = 0;
            }
        }
    }
    if (going && load)
        ship(&out);
    free(weights);
    free(out.parts.items);
    free(out.owners.items);
    free(out.words.items);
    free(out.starts.items);
    free(out.sent.items);
    free(out.received.items);
}
