/* The collective writer: each rank supplies a run of rows or some boxes of each dataset, which end up as chunks in the
 * file. */
#ifndef PL_DATASET_STORE_STORE_H
#define PL_DATASET_STORE_STORE_H

#include "dataset/store/heap_writer.h"

/* How a dataset's values reach the file. */
typedef enum pl_method {
    PL_ENCODE,
    PL_COPY_SOME,   /* stored chunks are copied where they fit, and the others encoded */
    PL_COPY_ALL,    /* the same, and all are expected to fit */
    PL_THROUGH_HDF5 /* by H5Dwrite on rank 0, which has all the rows */
} pl_method;

static inline bool pl_method_copies(pl_method method) {
    return method == PL_COPY_SOME || method == PL_COPY_ALL;
}

/* The chunks whose values an update's read-back has HDF5 decode. All are compared as they are stored. */
typedef enum pl_compared {
    PL_FIRST_LAYER, /* in which old and new values meet */
    PL_FIRST_CHUNK, /* there are no old values */
    PL_NO_CHUNK     /* the supplier gives descriptors, for which HDF5 would give what they point to */
} pl_compared;

/* Whether the ranks can write a dataset's values themselves, as far as its type, space and fill value tell. */
bool pl_can_store(const pl_spec *spec);

/* The flat spec that stands for one of variable-length values. Unless that has a fill value, a supplier may
 * write the heap itself, and give its column this spec. NULL on failure. */
const pl_spec *pl_stored_spec(plait_context *context, pl_arena *arena, const pl_spec *spec);

/* Rows of a dataset. Unless they go through HDF5, pl_can_store accepts it, and its filters are native or every chunk
 * is copied. All but `mine` is the same on every rank. */
typedef struct pl_store_column {
    const char *path;
    const pl_spec *spec;
    pl_method method;
    int effort;    /* for pl_encode */
    pl_range rows; /* written by all ranks together: from the start of a chunk to the end of one, or of the dataset */
    pl_range mine; /* the ranks' runs do not overlap, and together are `rows` */
    int64_t source_height; /* the rows that the supplier has to decode together; may be 0 */
    bool skips_filter;     /* the dataset has one more filter before those of `spec`, which its chunks skip */
    pl_compared compared;

    /* Only if the ranks supply boxes, and not through HDF5. Then `mine` just bounds this rank's, which `next_part`
     * gives, and which are disjoint. The area starts at a chunk's corner, and the ranks' boxes together are all of it.
     */
    const pl_box *area;
    int split_axis; /* along which most ranks lie apart */

    /* Through HDF5. */
    bool is_old;      /* the rows are there already and are only read back, since HDF5 rewrites their chunks */
    bool fills_holes; /* the file has room for every chunk, so one left unwritten need not read as the fill value */
} pl_store_column;

/* Where the rows come from. Boxes are in the output's coordinates, and within the dataset's edges. `worker`
 * counts threads from 0, the calling thread. All may be NULL but `fill`. */
typedef struct pl_supplier {
    void *state;
    /* Writes the values of a box that this rank supplies, or records a failure. `room` is NULL for a flat type, and
     * through HDF5. */
    void (*fill)(void *state, int worker, int64_t column, const pl_box *box, pl_value_room *room, void *values);
    /* Whether `fill` must run on the calling thread for it. */
    bool (*needs_calling_thread)(void *state, int64_t column, const pl_box *box);
    /* For a column with an area: the next part of a box that this rank supplies. `cursor` starts at 0. */
    bool (*next_part)(void *state, int64_t column, const pl_box *box, int64_t *cursor, pl_box *part);
    /* Whether this rank has nothing to write in the box: what it supplies there may stay unwritten, as far as is known
     * without reading data. A box may be huge, so the time must not follow its size. */
    bool (*is_hole)(void *state, int64_t column, const pl_box *box);
    /* Finds a stored chunk that can be copied as the output chunk with this box, and its file in `inputs`. */
    bool (*find_stored)(void *state, int64_t column, const pl_box *box, pl_chunk *chunk, int64_t *file);
    /* Is told, before any `fill`, the shape of the boxes in which a column will mostly be asked for. */
    void (*announce)(void *state, int64_t column, const int64_t *shape);
    pl_inputs *inputs; /* the files that stored chunks lie in */
} pl_supplier;

/* Collective; agrees first and last. The datasets exist already, at their full size. `writer` is rank 0's. The
 * commit of an update reads back all that this writes. */
plait_status pl_store(plait_context *context, pl_output *output, pl_h5_writer *writer, const pl_store_column *columns,
                      int64_t count, const pl_supplier *supplier);

/* On rank 0. Writes one box of a column through HDF5, for a caller that knows best in which boxes to read it. */
void pl_store_block(plait_context *context, pl_output *output, pl_h5_writer *writer, const pl_store_column *column,
                    const pl_box *box, const void *values);

#endif
