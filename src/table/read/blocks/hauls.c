/* Reading the cells that were claimed. The thread that reads a load places this rank's own pieces of it at once, while
 * they are in the processor's cache; only a load that other ranks want takes room in the round's buffer. */
#include "array/user_block.h"
#include "core/budget.h"
#include "core/tasks.h"
#include "table/read/blocks/pieces.h"

enum {
    ROUND_BYTES_PER_THREAD = 16 << 20,
    CHUNK_RECORD_WEIGHT = 3 * sizeof(pl_chunk), /* in the keeper's answer, as received, and in a load */
    LOAD_WEIGHT = 1024                          /* mostly its spec */
};

static const pl_piece *claim_at(const pl_block_read *read, int64_t at) {
    return pl_piece_at(read, &read->claims.received, at);
}

static int64_t claim_count(const pl_block_read *read) {
    return pl_piece_count(read, &read->claims.received);
}

/* From a piece's first index along one axis to its last. */
static pl_range extent_of(const pl_block_read *read, const pl_piece *piece, int axis) {
    int64_t reach = (pl_piece_counts(read, piece)[axis] - 1) * pl_piece_strides(read, piece)[axis];
    return (pl_range){piece->axes[axis], piece->axes[axis] + reach + 1};
}

/* How many of `most` cells in a row, from a file's cell `first` on, make a box. */
static int64_t count_box_cells(const pl_block_read *read, const pl_file_cells *file, int64_t first, int64_t most) {
    int64_t unit = 1;
    for (int axis = read->rank - 1; axis >= 0; axis--) {
        int64_t along = pl_min(most / unit, file->grid[axis] - first / unit % file->grid[axis]);
        if (along < file->grid[axis])
            return along * unit;
        unit *= along;
    }
    return unit;
}

/* The cells of the load that starts at a claim. All of them are wanted. */
static pl_range choose_cells(const pl_block_read *read, const pl_file_cells *file, int64_t at) {
    int64_t first = claim_at(read, at)->cell, end = first + 1;
    int64_t most = count_box_cells(read, file, first - file->first_cell, file->load_cells);
    for (; at < claim_count(read) && end - first < most && claim_at(read, at)->cell <= end; at++)
        end = claim_at(read, at)->cell + 1;
    return (pl_range){first, first + count_box_cells(read, file, first - file->first_cell, end - first)};
}

static pl_haul make_haul(pl_block_read *read, pl_range claims) {
    pl_haul haul = {.box = pl_arena_allocate(read->context, &read->round.arena, read->rank, 2 * sizeof *haul.box)};
    pl_box box = {.rank = read->rank};
    for (int64_t at = claims.start; at < claims.end; at++) {
        haul.is_shared |= claim_at(read, at)->claimant != read->context->rank;
        for (int axis = 0; axis < read->rank; axis++) {
            pl_range own = extent_of(read, claim_at(read, at), axis);
            pl_range known = at == claims.start ? own : pl_box_range(&box, axis);
            pl_box_set_range(&box, axis, (pl_range){pl_min(own.start, known.start), pl_max(own.end, known.end)});
        }
    }
    if (haul.box)
        pl_box_pack(&box, haul.box);
    haul.size = pl_round_up(pl_box_volume(&box) * read->strip.dataset->type->size, _Alignof(max_align_t));
    return haul;
}

/* Lists as many loads as their chunk lists leave room for, from the claim `next` on. Returns where they end. */
static int64_t list_loads(pl_block_read *read, int64_t next) {
    plait_context *context = read->context;
    int64_t room = pl_min(pl_budget(context, PL_FOR_READ_LIST), 16 * PL_MIB) / pl_min(context->size, 16);
    pl_forget_loads(&read->round);
    read->hauls.count = 0;
    while (next < claim_count(read) && room > 0 && pl_ok(context)) {
        int64_t number = pl_file_of_cell(read, claim_at(read, next)->cell);
        const pl_file_cells *file = &read->files[number];
        pl_range cells = choose_cells(read, file, next);
        pl_range claims = {next, PL_SEARCH(at, next, claim_count(read), claim_at(read, at)->cell >= cells.end)};
        pl_haul haul = make_haul(read, claims);
        if (haul.box && PL_PUSH(context, &read->hauls, haul))
            PL_PUSH(context, &read->round.located,
                    (pl_load){.sections = claims,
                              .rows = {haul.box[0], haul.box[0] + haul.box[read->rank]},
                              .chunks = {cells.start - file->first_cell, cells.end - file->first_cell},
                              .source = {.path = read->strip.dataset->path, .input = number}});
        room -= LOAD_WEIGHT + pl_length(cells) * CHUNK_RECORD_WEIGHT;
        next = claims.end;
    }
    return next;
}

/* Moves on to the next round. Loads that stay on this rank count too, so that the ranks' rounds take equally long. */
static void start_round(pl_block_read *read) {
    pl_read_round *round = &read->round;
    const pl_type *type = read->strip.dataset->type;
    int64_t weight = pl_max(pl_table_value_weight(type), read->value_size);
    bool is_unmeasured = !pl_type_is_flat(type) && !read->value_size;
    int64_t room = pl_min((int64_t)ROUND_BYTES_PER_THREAD * pl_worker_count(read->context),
                          pl_budget(read->context, PL_FOR_READ_ROUND));
    int64_t shared = 0;
    for (round->loads.start = round->loads.end; round->loads.end < read->hauls.count; round->loads.end++) {
        const pl_haul *haul = &read->hauls.items[round->loads.end];
        room -= haul->size / type->size * weight;
        if ((room < 0 && pl_length(round->loads)) || (is_unmeasured && shared))
            break;
        shared += haul->is_shared ? haul->size : 0;
    }
    char *next = pl_buffer_reuse(read->context, &round->buffer, shared);
    for (int64_t at = round->loads.start; next && at < round->loads.end; at++) {
        read->hauls.items[at].values = next;
        next += read->hauls.items[at].is_shared ? read->hauls.items[at].size : 0;
    }
    for (int worker = 0; worker < pl_worker_count(read->context); worker++)
        pl_arena_clear(&round->workers[worker].buffered);
}

/* The most unwanted rows that are read to join two ranges. A chunk is decoded whole, unless its values only point to
 * others, each of which costs time and memory of its own. */
static int64_t count_near_rows(const pl_source *source, const pl_box *box) {
    if (pl_source_reads_heap(source))
        return 0;
    if (source->spec->layout == PL_CHUNKED || !pl_source_is_native(source))
        return box->count[0];
    return PL_NEAR_BYTES / pl_spec_row_size(source->spec);
}

static void list_wanted_rows(const pl_block_read *read, const pl_load *load, int64_t near, pl_ranges *wanted) {
    wanted->count = 0;
    if (near >= pl_length(load->rows)) {
        pl_ranges_add(read->context, wanted, load->rows);
        return;
    }
    pl_range last = {0};
    for (int64_t at = load->sections.start; at < load->sections.end; at++) {
        pl_range rows = extent_of(read, claim_at(read, at), 0);
        int64_t stride = pl_piece_strides(read, claim_at(read, at))[0];
        if (stride - 1 > near)
            for (int64_t row = rows.start; row < rows.end; row += stride)
                pl_ranges_add(read->context, wanted, (pl_range){row, row + 1});
        else if (rows.start != last.start || rows.end != last.end)
            pl_ranges_add(read->context, wanted, last = rows);
    }
    pl_join_wanted_rows(read->context, wanted, near);
}

/* Whether a load is one piece of this rank's, which lies in the caller's memory just as it would in a haul. */
static bool loads_in_place(const pl_block_read *read, const pl_load *load, const pl_haul *haul, const pl_box *box) {
    const pl_piece *piece = claim_at(read, load->sections.start);
    if (haul->is_shared || !read->strip.as_stored || pl_length(load->sections) > 1)
        return false;
    int64_t steps[PL_MAX_RANK];
    pl_dense_steps(box->rank, box->count, read->strip.type->size, steps);
    for (int axis = 0; axis < box->rank; axis++)
        if (box->count[axis] > 1 && (piece->steps[axis] != steps[axis] || pl_piece_strides(read, piece)[axis] > 1))
            return false;
    return true;
}

static void run_load(void *state, int worker, int64_t task) {
    pl_block_read *read = state;
    pl_read_round *round = &read->round;
    pl_read_worker *own = &round->workers[worker];
    const pl_load *load = pl_load_at(round, task);
    pl_haul haul = read->hauls.items[round->loads.start + task];
    pl_box box;
    pl_box_unpack(read->rank, haul.box, &box);
    bool in_place = loads_in_place(read, load, &haul, &box);
    if (in_place)
        haul.values = claim_at(read, load->sections.start)->values;
    else if (!haul.is_shared)
        haul.values = pl_buffer_reuse(read->context, pl_spare_buffer_of(round->reader, worker), haul.size);
    list_wanted_rows(read, load, count_near_rows(&load->source, &box), &own->wanted_rows);
    box.rank = load->source.spec->rank; /* a scalar has counted as one row */
    pl_read_rows(round->reader, worker, &load->source, &box, &own->wanted_rows, read->strip.dataset->type,
                 haul.is_shared ? &own->buffered : &own->fetched, haul.values);
    for (int64_t at = load->sections.start; !in_place && at < load->sections.end && pl_ok(read->context); at++)
        if (claim_at(read, at)->claimant == read->context->rank)
            pl_place_from_haul(read, worker, claim_at(read, at), &haul);
    pl_arena_clear(&own->fetched);
}

/* Collective; agrees. Whether any rank has something `left`. */
static bool goes_on(plait_context *context, int64_t left) {
    return !pl_agree_max(context, &left) && left;
}

plait_status pl_serve_pieces(pl_block_read *read) {
    pl_read_round *round = &read->round;
    for (int64_t next = 0; goes_on(read->context, claim_count(read) - next);) {
        next = list_loads(read, next);
        plait_status status = pl_locate_listed_loads(round);
        while (!status && goes_on(read->context, read->hauls.count - round->loads.end)) {
            start_round(read);
            pl_run_loads(round, run_load);
            status = pl_share_hauls(read);
        }
        if (!pl_ok(read->context))
            break;
    }
    return pl_status(read->context);
}
