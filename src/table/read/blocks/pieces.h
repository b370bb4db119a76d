/* Reading blocks goes as reading rows does, but divides a dataset along all of its axes.
 *
 * A cell is the least that is read: one chunk, or a like box where there are no chunks. Each cell has one reader. A
 * piece is what one block wants of one cell, and goes to that reader as a claim. Where the pieces are too many for the
 * memory budget, the read takes several passes, each over its own stripes of rows. */
#ifndef PL_TABLE_READ_BLOCKS_PIECES_H
#define PL_TABLE_READ_BLOCKS_PIECES_H

#include "table/read/round.h"

/* A block that is not empty. These are as in pl_user_block. */
typedef struct pl_wanted_block {
    char *values;
    int64_t *start, *count, *stride, *steps;
} pl_wanted_block;

/* How one file's part of the dataset is divided. */
typedef struct pl_file_cells {
    int64_t first_row, first_cell; /* in the table */
    int64_t *shape;                /* of the part */
    int64_t *cell, *piece;         /* the shape of a cell, and the largest of a piece */
    int64_t *grid;                 /* the number of cells along each axis */
    int64_t load_cells;            /* how many are worth reading together */
    int64_t stripe_rows;
} pl_file_cells;

typedef struct pl_piece {
    int64_t cell;
    int64_t claimant, number; /* its place among the claimant's pieces */
    char *values;             /* these two are valid on the claimant */
    const int64_t *steps;
    int64_t axes[]; /* its starts in the file's part, then its counts, then its strides */
} pl_piece;

typedef struct pl_block_read {
    pl_read_round round; /* first, since the tasks of loads are given just this */
    pl_strip strip;      /* only its dataset and types */
    plait_context *context;
    int rank; /* of the dataset, and 1 for a scalar */
    pl_arena arena;
    PL_LIST(pl_wanted_block) blocks;
    pl_file_cells *files; /* and one more, which marks the end */

    /* Of the current pass. Both lists go by cell. */
    pl_buffer asked; /* this rank's pieces */
    pl_mail claims;  /* what it has received are the pieces that this rank reads */

    PL_LIST(struct pl_haul) hauls; /* one for each located load */
    int64_t value_size;            /* the mean, with what they point to, of those last shared; 0 before that */
} pl_block_read;

static inline int64_t pl_piece_size(const pl_block_read *read) {
    return (int64_t)sizeof(pl_piece) + (int64_t)sizeof(int64_t) * 3 * read->rank;
}

static inline int64_t pl_piece_count(const pl_block_read *read, const pl_buffer *list) {
    return list->count / pl_piece_size(read);
}

static inline pl_piece *pl_piece_at(const pl_block_read *read, const pl_buffer *list, int64_t at) {
    return (pl_piece *)(list->items + at * pl_piece_size(read));
}

static inline const int64_t *pl_piece_counts(const pl_block_read *read, const pl_piece *piece) {
    return piece->axes + read->rank;
}

static inline const int64_t *pl_piece_strides(const pl_block_read *read, const pl_piece *piece) {
    return pl_piece_counts(read, piece) + read->rank;
}

static inline int64_t pl_piece_volume(const pl_block_read *read, const pl_piece *piece) {
    int64_t volume = 1;
    for (int axis = 0; axis < read->rank; axis++)
        volume *= pl_piece_counts(read, piece)[axis];
    return volume;
}

static inline int64_t pl_file_of_cell(const pl_block_read *read, int64_t cell) {
    return PL_SEARCH(at, 0, read->round.table->file_count - 1, read->files[at + 1].first_cell > cell);
}

/* Collective; agrees first. Sets `files`. */
plait_status pl_divide_into_cells(pl_block_read *read);

/* Collective; agrees first. How many passes the read takes: none if no rank wants anything, or after a failure. */
int64_t pl_count_passes(pl_block_read *read);

/* Collective; agrees first. Cuts the blocks into one pass's pieces, and sends each to the reader of its cell. */
plait_status pl_claim_pieces(pl_block_read *read, int64_t pass, int64_t passes);

/* Collective; agrees first and last. Reads the cells that were claimed, in rounds, and delivers their pieces. */
plait_status pl_serve_pieces(pl_block_read *read);

/* A load's values, in the dataset's type. A load's `sections` are here the range of its pieces among the claims. */
typedef struct pl_haul {
    int64_t *box; /* packed: the least that holds its pieces */
    int64_t size;
    bool is_shared; /* other ranks want some of it, so it stays in the round's buffer */
    char *values;
} pl_haul;

/* On any thread. Converts one of this rank's pieces out of a haul, and puts it in the caller's memory. */
void pl_place_from_haul(pl_block_read *read, int worker, const pl_piece *piece, const pl_haul *haul);

/* Collective; agrees first. Sends the round's hauls to the other ranks that want them, and places what arrives. */
plait_status pl_share_hauls(pl_block_read *read);

#endif
