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
    int64_t plane_count; /* when encoding: equal parts of the input that hold unlike bytes, as after a shuffle; or 0 */
    unsigned char *output;
    int64_t output_size; /* the room in `output`, which the codec replaces by the size of its result */
} pl_codec_call;

typedef struct pl_codec {
    int id;           /* HDF5's */
    const char *name; /* as users know it */
    pl_codec_kind kind;
    bool decodes_by_values; /* a stored chunk means something else under other values of the filter */
    size_t state_size;
    /* Whether it can run with the filter's values; NULL if it can with any. */
    bool (*accepts)(const pl_filter *filter);
    /* The most that `encode` makes of `size` bytes; exact but for a compressor. */
    int64_t (*bound)(const pl_filter *filter, int64_t size);
    /* False after recording a failure. */
    bool (*encode)(pl_codec_call *call, int effort);
    /* Returns NULL, or what pl_decode does. */
    const char *(*decode)(pl_codec_call *call);
    /* Frees what the state points to; may be NULL. */
    void (*release)(void *state);
} pl_codec;

extern const pl_codec PL_DEFLATE_CODEC, PL_SHUFFLE_CODEC, PL_FLETCHER32_CODEC;

/* Faults that any codec may report. */
#define PL_DECODE_NO_MEMORY "there is no memory to decode it"
#define PL_DECODE_WRONG_SIZE "it does not have the size of a chunk"

#endif
