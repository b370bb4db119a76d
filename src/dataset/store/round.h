/* One round of the collective writer: encode chunks, have rank 0 reserve room for them, write them. */
#ifndef PL_DATASET_STORE_ROUND_H
#define PL_DATASET_STORE_ROUND_H

#include "dataset/store/store.h"
#include "h5/read_back/notes.h"

typedef enum pl_origin {
    PL_ENCODED,   /* in the round's buffer */
    PL_COPIED,    /* stored in one of the supplier's files */
    PL_UNFILTERED /* its size is known, so it is fetched only when it is written */
} pl_origin;

/* A chunk, or a part of a contiguous dataset, that this rank writes in this round. */
typedef struct pl_chunk_write {
    int64_t column;
    pl_chunk chunk;
    pl_origin origin;
    int64_t file, offset;
    uint32_t stored_checksum, value_checksum; /* in an update */
} pl_chunk_write;

/* One rank's part of a chunk that straddles ranks. */
typedef struct pl_chunk_share {
    int64_t column, chunk;
    int64_t box[]; /* packed; its values follow */
} pl_chunk_share;

/* Chunks that are encoded together: some one below another, or one that is made of shares. */
typedef struct pl_encode_task {
    pl_range writes, shares;
} pl_encode_task;

typedef enum pl_variable_part {
    PL_SUPPLIED, /* the supplier's values, and the fill value past the dataset's edges */
    PL_GAPS      /* the fill value, where no share has put another */
} pl_variable_part;

/* Variable-length values that are to get their stored form. */
typedef struct pl_variable_box {
    int64_t column;
    pl_variable_part part;
    int64_t corners;         /* where the packed box starts among the round's */
    uint32_t first_checksum; /* in an update */
} pl_variable_box;

typedef struct pl_store_worker {
    pl_coder *coder;
    pl_buffer values, chunk, run;
} pl_store_worker;

typedef struct pl_round {
    plait_context *context;
    pl_output *output;
    pl_h5_writer *writer;
    pl_read_back *notes; /* of an update */
    const pl_supplier *supplier;
    const pl_store_column *given;
    pl_store_column *columns; /* with stored types; a contiguous one has chunks, as the grid that it is written by */
    int64_t column_count;
    int64_t *addresses; /* of the contiguous columns */
    pl_store_worker *workers;

    PL_LIST(pl_chunk_write) writes;
    PL_LIST(pl_encode_task) tasks;
    PL_LIST(const pl_chunk_share *) shares;
    PL_LIST(pl_range) runs;
    pl_buffer encoded;
    int64_t encoded_bound;
    /* A copy of the last round, whose writes may wait for this one. It owns only `writes`, `runs` and `encoded`. */
    struct pl_round *earlier;

    bool has_variable_columns;
    pl_heap_writer heap;
    PL_LIST(pl_variable_box) variable_boxes;
    PL_LIST(int64_t) corners;
} pl_round;

static inline bool pl_is_variable(const pl_round *round, int64_t column) {
    return round->given[column].spec->type != round->columns[column].spec->type;
}

/* Lists a box of such a column, whose stored values are wanted in `stored`. */
void pl_round_add_variable(pl_round *round, int64_t column, const pl_box *box, pl_variable_part part, void *stored);
/* Collective. Writes what the listed boxes point to. A failure while writing is left for the next agreement. */
void pl_round_store_variable(pl_round *round);

/* On rank 0. Writes a column through HDF5. */
void pl_store_through_hdf5(const pl_round *round, int64_t column);

/* The part of a chunk that lies in the dataset and in `rows`; false if there is none. */
bool pl_column_box(const pl_store_column *column, int64_t chunk, pl_range rows, pl_box *out);

/* The rows that a contiguous column's cells are cut to. Where ranks have runs of rows each writes its part of a cell,
 * and where they have boxes one writes it all. */
static inline pl_range pl_cell_rows(const pl_store_column *column) {
    return column->area ? column->rows : column->mine;
}

/* Where that part starts in the file. */
int64_t pl_cell_address(const pl_round *round, int64_t column, int64_t cell);

/* Gives a share's box, and returns its values. */
void *pl_share_values(const pl_round *round, const pl_chunk_share *share, pl_box *box);

/* Adds a chunk to be encoded, to the last task or as the start of a new one. */
void pl_round_add_to_encode(pl_round *round, int64_t column, int64_t chunk, bool starts_task);

/* Collective. Does the round's work and empties it. Its writes may wait for the next round, and a failure in them is
 * left for the next agreement. */
void pl_round_run(pl_round *round);
/* Does the writes that the last round has left. */
void pl_round_finish(pl_round *round);

/* What an update is read back by. These three do nothing for a new file. The first two run on any thread: `values` hold
 * `box`, which covers the chunk, and `stored` is NULL for a copied chunk. */
void pl_sum_values(const pl_round *round, pl_chunk_write *write, const pl_box *box, const void *values);
void pl_sum_stored(const pl_round *round, pl_chunk_write *write, const void *stored);
void pl_round_note_writes(const pl_round *round);

/* Whether `fill` must run on the calling thread. */
bool pl_round_pins(const pl_round *round, int64_t column, const pl_box *box);

/* Collective. Writes the chunks that lie on several ranks, in rounds of about `round_size` bytes. */
void pl_store_shared_chunks(pl_round *round, int64_t round_size);

/* The rows of a column's chunks that may lie wholly on this rank. */
pl_range pl_column_own_rows(const pl_store_column *column);
/* The next part of a box that this rank supplies. `cursor` starts at 0. */
bool pl_next_own_part(const pl_round *round, int64_t column, const pl_box *box, int64_t *cursor, pl_box *part);
bool pl_owns_box(const pl_round *round, int64_t column, const pl_box *box);

/* A band is one row of chunks, and a position counts the chunks along it. These leave out holes, and give the number of
 * chunks up to the end of `rows`, or in a band, if there is nothing else. */
int64_t pl_next_filled_chunk(const pl_round *round, int64_t column, pl_range rows);
int64_t pl_next_filled_position(const pl_round *round, int64_t column, pl_range rows, int64_t position);
bool pl_chunk_is_hole(const pl_round *round, int64_t column, int64_t chunk);

/* The next chunk of which this rank has something to write, but not all. Chunks take turns in C order, but with the
 * split axis as the fastest, so that the ranks along it have work at the same time. Starts looking at `*turn`, and
 * leaves the chunk's there. Returns its index, or -1. */
int64_t pl_next_shared_chunk(const pl_round *round, int64_t column, int64_t *turn);

#endif
