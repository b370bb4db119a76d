/* Cutting blocks into pieces, and sending those to their cells' readers. The time follows the pieces: a cell that a
 * stride or a pass skips is never visited. */
#include "core/budget.h"
#include "core/radix.h"
#include "table/read/auction.h"
#include "table/read/blocks/pieces.h"

enum {
    PIECE_COPIES = 2,    /* a pass holds about six, in three lists' worth of the budget */
    PIECES_PER_BLOCK = 4 /* a pass visits every block, so it may always have this many */
};

/* What a block has of one file's part. */
typedef struct cutter {
    pl_block_read *read;
    const pl_wanted_block *block;
    int64_t file;
    pl_range rows;                /* among the block's */
    int64_t axes[3][PL_MAX_RANK]; /* of the piece under way */
} cutter;

/* How many of a block's indices along one axis lie before `position`. */
static int64_t count_before(const pl_wanted_block *block, int axis, int64_t position) {
    int64_t distance = pl_max(position - block->start[axis], 0);
    return pl_min(pl_divide_up(distance, block->stride[axis]), block->count[axis]);
}

static void start_cutting(cutter *c, const pl_wanted_block *block) {
    c->block = block;
    c->rows = (pl_range){0};
}

/* Moves on to the next file that the block touches, or returns false. */
static bool next_file(cutter *c) {
    const pl_file_cells *files = c->read->files;
    if (c->rows.end == c->block->count[0])
        return false;
    int64_t row = c->block->start[0] + c->rows.end * c->block->stride[0];
    c->file = PL_SEARCH(at, 0, c->read->round.table->file_count - 1, files[at + 1].first_row > row);
    c->rows = (pl_range){c->rows.end, count_before(c->block, 0, files[c->file + 1].first_row)};
    return true;
}

static int64_t origin_of(const cutter *c, int axis) {
    return axis ? 0 : c->read->files[c->file].first_row;
}

/* Of one of the block's indices, in the file's part. */
static int64_t position_of(const cutter *c, int axis, int64_t index) {
    return c->block->start[axis] + index * c->block->stride[axis] - origin_of(c, axis);
}

/* Exact, unless pieces are smaller than cells. */
static double estimate_pieces(const cutter *c) {
    const int64_t *piece = c->read->files[c->file].piece;
    double pieces = 1;
    for (int axis = 0; axis < c->read->rank; axis++) {
        pl_range indices = axis ? (pl_range){0, c->block->count[axis]} : c->rows;
        int64_t first = position_of(c, axis, indices.start), last = position_of(c, axis, indices.end - 1);
        pieces *= (double)pl_min(last / piece[axis] - first / piece[axis] + 1, pl_length(indices));
    }
    return pieces;
}

static bool is_prime(int64_t number) {
    for (int64_t factor = 2; factor * factor <= number; factor++)
        if (number % factor == 0)
            return false;
    return true;
}

int64_t pl_count_passes(pl_block_read *read) {
    double pieces = 0;
    int64_t stripes = 0;
    cutter c = {.read = read};
    PL_EACH(block, read->blocks) {
        for (start_cutting(&c, block); next_file(&c);) {
            pieces += estimate_pieces(&c);
            stripes = pl_max(stripes, read->files[c.file].grid[0] + c.file);
        }
    }
    int64_t affordable = pl_budget(read->context, PL_FOR_READ_LIST) / PIECE_COPIES / pl_piece_size(read);
    double needed = pieces / (double)pl_max(affordable, PIECES_PER_BLOCK * read->blocks.count) + 1;
    int64_t passes = needed < (double)stripes ? (int64_t)needed : stripes;
    if (pl_agree_max(read->context, &passes))
        return 0;
    /* Or else a stride could keep to the stripes of a few passes. */
    while (!is_prime(passes))
        passes++;
    return passes;
}

static void add_piece(const cutter *c, int64_t cell, char *values) {
    pl_block_read *read = c->read;
    pl_piece *piece = pl_buffer_extend(read->context, &read->asked, pl_piece_size(read));
    if (!piece)
        return;
    *piece = (pl_piece){read->files[c->file].first_cell + cell, read->context->rank, 0, values, c->block->steps};
    for (int64_t kind = 0; kind < PL_COUNT(c->axes); kind++)
        for (int axis = 0; axis < read->rank; axis++)
            piece->axes[kind * read->rank + axis] = c->axes[kind][axis];
}

/* Cuts some of the block's indices along one axis, and all along the later ones. `cell` and `values` are where the
 * earlier axes have led. */
static void cut_axis(cutter *c, int axis, pl_range indices, int64_t cell, char *values) {
    const pl_file_cells *file = &c->read->files[c->file];
    const pl_wanted_block *block = c->block;
    for (int64_t index = indices.start, count = 0; index < indices.end && pl_ok(c->read->context); index += count) {
        int64_t position = position_of(c, axis, index), into_cell = position % file->cell[axis];
        int64_t room = pl_min(file->cell[axis] - into_cell, file->piece[axis] - into_cell % file->piece[axis]);
        count = pl_min(pl_divide_up(room, block->stride[axis]), indices.end - index);
        c->axes[0][axis] = position;
        c->axes[1][axis] = count;
        c->axes[2][axis] = count > 1 ? block->stride[axis] : 1;
        int64_t inner_cell = cell * file->grid[axis] + position / file->cell[axis];
        char *first = values + index * block->steps[axis];
        if (axis + 1 < c->read->rank)
            cut_axis(c, axis + 1, (pl_range){0, block->count[axis + 1]}, inner_cell, first);
        else
            add_piece(c, inner_cell, first);
    }
}

/* The passes take the stripes in turn, so each gives every rank its share of the work. */
static void cut_stripes(cutter *c, int64_t pass, int64_t passes) {
    const pl_file_cells *file = &c->read->files[c->file];
    for (pl_range left = c->rows; left.start < left.end;) {
        int64_t stripe = position_of(c, 0, left.start) / file->stripe_rows;
        int64_t skipped = (pass + passes - (stripe + c->file) % passes) % passes;
        int64_t next = pl_min(stripe + pl_max(skipped, 1), pl_divide_up(file->shape[0], file->stripe_rows));
        int64_t end = pl_min(count_before(c->block, 0, file->first_row + next * file->stripe_rows), left.end);
        if (!skipped)
            cut_axis(c, 0, (pl_range){left.start, end}, 0, c->block->values);
        left.start = end;
    }
}

/* Multiples of the golden ratio spread any evenly spaced cells evenly over the ranks. */
static int broker_of(const pl_block_read *read, int64_t cell) {
    int64_t file = pl_file_of_cell(read, cell);
    int64_t load = (cell - read->files[file].first_cell) / read->files[file].load_cells + file;
    uint64_t fraction = ((uint64_t)load * UINT64_C(0x9e3779b97f4a7c15)) >> 32U;
    return (int)((fraction * (uint64_t)read->context->size) >> 32U);
}

static plait_status send_claims(pl_block_read *read) {
    plait_context *context = read->context;
    PL_LIST(pl_bid) bids = {0};
    int64_t count = pl_piece_count(read, &read->asked);
    for (int64_t at = 0; at < count && pl_ok(context); at++) {
        pl_piece *piece = pl_piece_at(read, &read->asked, at);
        piece->number = at;
        if ((bids.count && bids.items[bids.count - 1].part == piece->cell) ||
            PL_PUSH(context, &bids, (pl_bid){piece->cell, 0, broker_of(read, piece->cell)}))
            bids.items[bids.count - 1].amount += pl_piece_volume(read, piece);
    }
    plait_status status = pl_choose_readers(context, &read->claims, bids.count, bids.items);
    for (int64_t at = 0, bid = 0; !status && bid < bids.count; bid++) {
        for (; at < count && pl_piece_at(read, &read->asked, at)->cell == bids.items[bid].part; at++)
            pl_put(context, &read->claims.outgoing, pl_piece_at(read, &read->asked, at), pl_piece_size(read));
        pl_mail_address(context, &read->claims, bids.items[bid].reader);
    }
    free(bids.items);
    return status ? status : pl_mail_send(context, &read->claims);
}

static void sort_by_cell(const pl_block_read *read, pl_buffer *pieces) {
    pl_sort_records(read->context, pieces->items, pl_piece_count(read, pieces), (size_t)pl_piece_size(read));
}

plait_status pl_claim_pieces(pl_block_read *read, int64_t pass, int64_t passes) {
    cutter c = {.read = read};
    read->asked.count = 0;
    PL_EACH(block, read->blocks)
        for (start_cutting(&c, block); next_file(&c);)
            cut_stripes(&c, pass, passes);
    sort_by_cell(read, &read->asked);
    if (send_claims(read))
        return pl_status(read->context);
    sort_by_cell(read, &read->claims.received);
    return PLAIT_OK;
}
