/* The encoding policy: how a new dataset is stored, whichever job writes it. */
#ifndef PL_DATASET_ENCODING_H
#define PL_DATASET_ENCODING_H

#include "h5/model.h"

/* All that the choice rests on. Zero is the default of each. */
typedef struct pl_encoding {
    /* The user's wishes. */
    plait_compression compression;
    int level;
    int64_t chunk_size, contiguous_below; /* in bytes */
    const int64_t *chunk_shape;           /* in place of `chunk_size`, or NULL */
    bool contiguous, no_shuffle;

    /* Where the values come from. */
    const pl_spec *like;  /* the spec that most are read from, or NULL */
    int64_t like_rows;    /* of that source */
    uint32_t joined_axes; /* a bit for each axis along which the sources lie side by side; none means the first */
    bool compressed, checksummed; /* they are there, so they stay so */
    bool shares_codec;            /* all are under the codec of `like` */
    bool sparse;                  /* there are holes among the chunks of `like` */
    bool is_key;                  /* row numbers, which gain from shuffling and need no sample */

    /* How they are written. */
    bool through_hdf5;

    /* What a sample showed. */
    bool shuffles;
    bool needs_effort; /* the fastest encoder is not enough, so it takes the level of `like` */
} pl_encoding;

/* Whether a user's wishes are in range. A chunk holds at most 1 GiB. */
bool pl_is_compression(plait_compression compression);
bool pl_is_level(plait_compression compression, int level);
bool pl_is_chunk_size(int64_t size);
static inline bool pl_names_codec(plait_compression compression) {
    return compression == PLAIT_COMPRESSION_GZIP || compression == PLAIT_COMPRESSION_ZSTD;
}
/* Records a failure if this build cannot write it. */
void pl_check_compression(plait_context *context, plait_compression compression);

/* Sets the layout, filters and chunks of a dataset that will have `rows` rows, or -1 if that is not known. The spec has
 * its type, its shape and the axes that are unlimited if it is chunked. The filters are in `arena`. */
void pl_choose_encoding(plait_context *context, pl_arena *arena, const pl_encoding *encoding, int64_t rows,
                        pl_spec *spec);

/* Whether the compressor that is chosen is that of `like`, or both have none but bitshuffle. */
bool pl_keeps_codec(const pl_encoding *encoding);

/* Whether its chunks would mean the same in a new dataset, whose filters HDF5 tells the true size of an element. */
bool pl_filters_fit(const pl_spec *spec);

/* The bytes that a chunk should have: `chunk_size`, or if that is 0 what suits the filters. */
int64_t pl_target_chunk_size(const pl_spec *spec, int64_t chunk_size);

/* For pl_encode. */
int pl_choose_effort(const pl_encoding *encoding);

/* Sets only `spec->chunk`, to about `chunk_size` bytes, or if that is 0 to what suits its filters. `rows` and `like`
 * are as above. */
void pl_choose_chunks(pl_spec *spec, int64_t rows, int64_t chunk_size, const pl_spec *like);
/* The same for the blocks in which a source is read. They follow its chunks if the cache cannot hold a band of them. */
void pl_choose_blocks(pl_spec *grid, int64_t block_size, const pl_spec *source, int64_t cache_size);

enum {
    PL_SAMPLE_SIZE = 16 << 10 /* bytes that are enough for pl_try_sample */
};

typedef struct pl_trial {
    int64_t size;  /* as stored */
    bool shuffles; /* that made it smaller */
} pl_trial;

/* Compresses a sample of `count` values by the spec's compressor, with and without shuffling. */
pl_trial pl_try_sample(plait_context *context, pl_coder *coder, int effort, bool may_shuffle, const pl_spec *spec,
                       int64_t count, const void *values);

#endif
