/* Pipelines of HDF5's filters, run without HDF5 and so on any thread. table.h lists the filters that can be. */
#ifndef PL_CODEC_CODEC_H
#define PL_CODEC_CODEC_H

#include "core/memory.h"

enum {
    PL_FILTER_DEFLATE = 1,
    PL_FILTER_SHUFFLE = 2,
    PL_FILTER_FLETCHER32 = 3,
    PL_FILTER_LZF = 32000,
    PL_FILTER_BLOSC = 32001,
    PL_FILTER_LZ4 = 32004,
    PL_FILTER_BITSHUFFLE = 32008,
    PL_FILTER_ZSTD = 32015
};

enum {
    PL_FILTER_OPTIONAL = 1, /* a flag: a chunk may skip the filter */
    PL_MOST_VALUES = 16     /* that a filter has after pl_filter_fit */
};

typedef struct pl_filter {
    int id;
    unsigned flags;
    const char *name; /* as the file gives it; may be NULL */
    int value_count;
    const unsigned *values; /* as its codec's file explains them */
} pl_filter;

/* Filters in the order in which they are applied on writing. */
typedef struct pl_pipeline {
    int count;
    const pl_filter *filters;
} pl_pipeline;

/* In bytes, as stored. */
typedef struct pl_chunk_sizes {
    int64_t element, scalar, whole; /* a scalar is an item of an element that is an array, and else the element */
} pl_chunk_sizes;

/* Gives a filter the values that it has for chunks of these sizes. They are kept in `room`. */
void pl_filter_fit(pl_filter *filter, pl_chunk_sizes sizes, unsigned room[PL_MOST_VALUES]);
/* The library that the filter's codec needs and this build lacks, or NULL. */
const char *pl_filter_lacks(const pl_filter *filter);

/* Whether this layer can decode and encode it. */
bool pl_filter_is_native(const pl_filter *filter);
bool pl_pipeline_is_native(const pl_pipeline *pipeline);
/* The filter with this id, or NULL. */
const pl_filter *pl_pipeline_find(const pl_pipeline *pipeline, int id);
/* The first filter that compresses, as unknown ones are taken to; or NULL. */
const pl_filter *pl_pipeline_compressor(const pl_pipeline *pipeline);
static inline bool pl_pipeline_compresses(const pl_pipeline *pipeline) {
    return pl_pipeline_compressor(pipeline) != NULL;
}
/* A bit for each of its codecs but shuffle and Fletcher32, whatever their levels. Unknown filters share one. */
uint32_t pl_pipeline_codecs(const pl_pipeline *pipeline);
/* Whether a chunk stored under one means the same under the other. */
bool pl_pipelines_agree(const pl_pipeline *a, const pl_pipeline *b);

enum {
    PL_PIPELINE_TEXT_SIZE = 256
};

/* Returns its filters' names, such as "shuffle+gzip", or "none". */
const char *pl_pipeline_describe(const pl_pipeline *pipeline, char text[PL_PIPELINE_TEXT_SIZE]);

/* One thread's compressors and scratch memory, each made when first needed. */
typedef struct pl_coder pl_coder;

plait_status pl_coder_create(plait_context *context, pl_coder **out);
void pl_coder_destroy(pl_coder *coder);

enum {
    PL_DECODE_MARGIN = 64 /* bytes of any value that must follow a stored chunk in memory, since gzip looks ahead */
};

/* Decodes a stored chunk into `raw_size` bytes; bit i of `mask` means that filter i was skipped. Some writers end a
 * dataset's last chunk with its last value, so only `needed_size` bytes must be there, and zeros follow what is.
 * Returns NULL, or a constant text that says what is wrong with the chunk, and then the caller records the failure,
 * naming the file and dataset. Only a lack of memory is recorded here. */
const char *pl_decode(pl_coder *coder, const pl_pipeline *pipeline, uint32_t mask, const void *stored,
                      int64_t stored_size, void *raw, int64_t raw_size, int64_t needed_size);

/* Whether the first bytes of a chunk can be decoded without the rest; and doing so, which checks nothing, and so is
 * only for stored bytes that pl_decode has accepted. False if it leaves them to pl_decode. */
bool pl_can_decode_start(const pl_pipeline *pipeline, uint32_t mask);
bool pl_decode_start(const void *stored, int64_t stored_size, void *raw, int64_t raw_size, int64_t needed_size);

/* The same for one native filter that is no checksum. `raw_size` is the room, and then the size of the result. */
const char *pl_undo_filter(pl_coder *coder, const pl_filter *filter, const void *stored, int64_t stored_size, void *raw,
                           int64_t *raw_size);

/* Faults that any codec may report. */
extern const char PL_DECODE_NO_MEMORY[], PL_DECODE_WRONG_SIZE[], PL_DECODE_TOO_LARGE[];

/* Of gzip. Other codecs take their level from their filter. */
enum {
    PL_EFFORT_FASTEST = 0 /* ISA-L if built in; 1 to 12 are libdeflate's levels */
};

/* The most that pl_encode can write. The pipeline must be native. */
int64_t pl_encode_bound(const pl_pipeline *pipeline, int64_t raw_size);

/* Returns the stored size, or -1 after recording a failure. If `mask` is not NULL, an optional filter whose codec does
 * not take the chunk, as lzf and blosc do not take noise, is skipped and noted there. */
int64_t pl_encode(pl_coder *coder, const pl_pipeline *pipeline, int effort, const void *raw, int64_t raw_size,
                  void *stored, uint32_t *mask);

#endif
