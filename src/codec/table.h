/* The table of codecs: the HDF5 filters that plait runs itself. A new one is a file that defines its pl_codec, declared
 * here and listed in codec.c. */
#ifndef PL_CODEC_TABLE_H
#define PL_CODEC_TABLE_H

#include "codec/codec.h"

typedef enum pl_codec_kind {
    PL_COMPRESSOR,
    PL_PERMUTATION, /* keeps the size */
    PL_CHECKSUM     /* appends bytes, so decoding only shortens the input and has no `output` */
} pl_codec_kind;

/* One chunk's way through one filter. The buffers do not overlap. */
typedef struct pl_codec_call {
    plait_context *context;
    const pl_filter *filter;
    void *state; /* this thread's, zeroed before its first call */
    const unsigned char *input;
    int64_t input_size;
    int64_t margin;      /* when decoding: bytes after the input that may be looked at */
    int64_t plane_count; /* when encoding: equal parts of the input that hold unlike bytes, as after a shuffle; or 0 */
    bool may_skip;       /* when encoding: the chunk can do without the filter */
    unsigned char *output;
    int64_t output_size; /* the room in `output`, which the codec replaces by the size of its result */
} pl_codec_call;

typedef struct pl_codec {
    int id;           /* HDF5's */
    const char *name; /* as users know it */
    pl_codec_kind kind;
    const char *lacks; /* a library that is not in this build, so that the codec cannot run */
    size_t state_size;
    /* Whether it can run with the filter's values; NULL if it can with any. */
    bool (*accepts)(const pl_filter *filter);
    /* What decoding depends on among those values, as one number; NULL if nothing. */
    int64_t (*meaning)(const pl_filter *filter);
    /* Sets the values that tell of the chunks, among PL_MOST_VALUES, and returns their new count. May be NULL. */
    int (*fit)(unsigned *values, int count, pl_chunk_sizes sizes);
    /* The most that `encode` makes of `size` bytes; exact but for a compressor. */
    int64_t (*bound)(const pl_filter *filter, int64_t size);
    /* False after recording a failure. A result of no bytes means that it does not take the chunk. */
    bool (*encode)(pl_codec_call *call, int effort);
    /* Returns NULL, or what pl_decode does. */
    const char *(*decode)(pl_codec_call *call);
    /* Frees what the state points to; may be NULL. */
    void (*release)(void *state);
} pl_codec;

extern const pl_codec PL_DEFLATE_CODEC, PL_SHUFFLE_CODEC, PL_FLETCHER32_CODEC, PL_LZF_CODEC, PL_BLOSC_CODEC,
    PL_LZ4_CODEC, PL_ZSTD_CODEC, PL_BITSHUFFLE_CODEC, PL_BITSHUFFLE_LZ4_CODEC, PL_BITSHUFFLE_ZSTD_CODEC;
/* One block of at most 1 GiB, with no frame. It is no filter. */
extern const pl_codec PL_LZ4_BLOCK_CODEC;

/* Writers leave out the last values if they are the defaults. */
static inline unsigned pl_filter_value(const pl_filter *filter, int at, unsigned if_absent) {
    return at < filter->value_count ? filter->values[at] : if_absent;
}

/* Whether a library's compressor or decompressor was made; records the failure if not. */
bool pl_codec_has_tool(const pl_codec_call *call, const void *tool);

#endif
