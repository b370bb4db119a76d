/* Reading a located source's bytes and decoding its chunks without HDF5, and so on any thread. */
#ifndef PL_DATASET_NATIVE_H
#define PL_DATASET_NATIVE_H

#include "dataset/kept_chunks.h"
#include "dataset/source.h"

enum {
    PL_NEAR_BYTES = 16 << 10 /* unwanted bytes of an array that cost less to read than another call does */
};

/* When chunks that lie close together in a file are read by one call. */
typedef struct pl_merging {
    int64_t free_gap;    /* bytes between two chunks that are always worth reading, to save a call */
    int64_t least_alone; /* an unfiltered chunk of this size is read straight into its place instead */
    bool is_planned;     /* just the wanted bytes are read, past the cache of the inputs' blocks */
} pl_merging;

/* One thread's. Set the fields up to `merging`, or to `keeps`, and zero the rest. */
typedef struct pl_native_reader {
    plait_context *context;
    pl_inputs *inputs;
    pl_merging merging;
    pl_kept_chunks *kept; /* from earlier calls, or NULL */
    bool keeps;           /* adds to them */
    pl_coder *coder;
    PL_LIST(pl_chunk) wanted;
    pl_buffer stored;
    pl_buffer decoded; /* the last chunk that was needed only in part, unless `count` is 0 */
    int64_t decoded_file, decoded_address;
} pl_native_reader;

/* Reads ascending ranges of the rows of `box`, into `values`, which hold all of it. Its other rows may be set too. */
void pl_native_read(pl_native_reader *reader, const pl_source *source, const pl_box *box, const pl_range *ranges,
                    int64_t range_count, void *values);

/* Whether a chunk decodes to its full size. */
bool pl_chunk_is_whole(pl_native_reader *reader, const pl_source *source, const pl_chunk *chunk);

/* Made when first asked for. NULL on failure. */
pl_coder *pl_native_coder(pl_native_reader *reader);

void pl_native_reader_clear(pl_native_reader *reader);

#endif
