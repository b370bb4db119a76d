/* The collective writer: each rank supplies a run of rows of each dataset, and they end up as chunks in the file. */
#ifndef PL_DATASET_STORE_STORE_H
#define PL_DATASET_STORE_STORE_H

#include "h5/write/writer.h"

/* A dataset of a flat type and a simple space. All but `mine` is the same on every rank. */
typedef struct pl_store_column {
    const char *path;
    const pl_spec *spec; /* its filters are native, unless every chunk is copied */
    int effort;          /* for pl_encode */
    pl_range rows; /* written by all ranks together: from the start of a chunk to the end of one, or of the dataset */
    pl_range mine; /* the ranks' runs do not overlap, and together are `rows` */
    int64_t grain; /* the source is cheapest when asked for this many rows at once; may be 0 */
    bool copies;   /* whether to ask the source for stored chunks */
} pl_store_column;

/* Where a stored chunk lies in one of the source's files. */
typedef struct pl_extent {
    int64_t file, offset, size;
    uint32_t mask;
} pl_extent;

/* Where the rows come from. Boxes are in the output's coordinates, within `mine` and the dataset's edges. `worker`
 * counts threads from 0, the calling thread. All but `fill` may be NULL. */
typedef struct pl_store_source {
    void *state;
    /* Writes the box's values, or records a failure. */
    void (*fill)(void *state, int worker, int64_t column, const pl_box *box, void *values);
    /* Whether `fill` must run on the calling thread for these rows. */
    bool (*needs_calling_thread)(void *state, int64_t column, pl_range rows);
    /* The first row from `row` on that may differ from the output's fill value; past `mine` if there is none. */
    int64_t (*skip_holes)(void *state, int64_t column, int64_t row);
    /* Whether the whole box holds only the output's fill value, as far as is known without reading data. */
    bool (*is_hole)(void *state, int64_t column, const pl_box *box);
    /* Finds a stored chunk that can be copied as the output chunk with this box. */
    bool (*find_stored)(void *state, int64_t column, const pl_box *box, pl_extent *out);
    pl_inputs *inputs; /* the files that extents refer to */
} pl_store_source;

/* Collective; agrees first and last. The datasets exist already, at their full size. `writer` is rank 0's. The
 * commit of an update reads back all that this writes. */
plait_status pl_store(plait_context *context, pl_output *output, pl_h5_writer *writer, const pl_store_column *columns,
                      int64_t count, const pl_store_source *source);

/* Sets `spec->chunk`, once its filters are chosen, for a dataset that will have `rows` rows, or -1 if that is not
 * known. A chunk holds about `chunk_size` bytes, or a default if that is 0. `like`, which may be NULL, is the spec that
 * the rows are read from. */
void pl_choose_chunks(pl_spec *spec, int64_t rows, int64_t chunk_size, const pl_spec *like);

/* Gives `spec` a gzip pipeline, in `arena`. */
bool pl_choose_gzip(plait_context *context, pl_arena *arena, pl_spec *spec, int level, bool shuffle, bool checksum);

enum {
    PL_SAMPLE_SIZE = 16 << 10 /* bytes that are enough for pl_try_shuffle */
};

/* Compresses a sample of values both ways, and returns whether shuffling made it smaller. `stored_size`, which may be
 * NULL, is given the smaller size. */
bool pl_try_shuffle(plait_context *context, pl_codec *codec, int effort, const void *sample, int64_t count,
                    int64_t element_size, int64_t *stored_size);

#endif
