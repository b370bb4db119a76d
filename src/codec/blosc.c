/* The Blosc filter: a stored chunk is a buffer of c-blosc's, whose header says how it was shuffled and compressed. Only
 * the calls that keep no global state are used, so threads do not wait for each other and a host's settings stay. */
#include "codec/table.h"

#ifdef PLAIT_WITH_BLOSC
#include <blosc.h>

/* Positions among the filter's values. */
enum {
    FILTER_VERSION,
    FORMAT_VERSION,
    ELEMENT_SIZE,
    CHUNK_SIZE,
    LEVEL,
    SHUFFLE,
    COMPRESSOR
};

enum {
    THIS_FILTER_VERSION = 2,
    DEFAULT_LEVEL = 5,
    BEST_LEVEL = 9
};

/* NULL if this c-blosc lacks it. */
static const char *compressor_of(const pl_filter *filter) {
    const char *name = NULL;
    return blosc_compcode_to_compname((int)pl_filter_value(filter, COMPRESSOR, BLOSC_BLOSCLZ), &name) < 0 ? NULL : name;
}

/* c-blosc would print its objections. */
static bool accepts(const pl_filter *filter) {
    return compressor_of(filter) && pl_filter_value(filter, LEVEL, 0) <= BEST_LEVEL &&
           pl_filter_value(filter, SHUFFLE, 0) <= BLOSC_BITSHUFFLE;
}

static int fit(unsigned *values, int count, pl_chunk_sizes sizes) {
    values[FILTER_VERSION] = THIS_FILTER_VERSION;
    values[FORMAT_VERSION] = BLOSC_VERSION_FORMAT;
    values[ELEMENT_SIZE] = sizes.scalar > BLOSC_MAX_TYPESIZE ? 1 : (unsigned)sizes.scalar;
    values[CHUNK_SIZE] = (unsigned)sizes.whole;
    return (int)pl_max(count, CHUNK_SIZE + 1);
}

static int64_t bound(const pl_filter *filter, int64_t size) {
    (void)filter;
    return size + BLOSC_MAX_OVERHEAD;
}

static bool encode(pl_codec_call *call, int effort) {
    (void)effort;
    const pl_filter *filter = call->filter;
    int size = 0;
    if (call->input_size <= BLOSC_MAX_BUFFERSIZE)
        size = blosc_compress_ctx(
            (int)pl_filter_value(filter, LEVEL, DEFAULT_LEVEL), (int)pl_filter_value(filter, SHUFFLE, BLOSC_SHUFFLE),
            (size_t)pl_clamp(pl_filter_value(filter, ELEMENT_SIZE, 1), 1, INT32_MAX), (size_t)call->input_size,
            call->input, call->output, (size_t)call->output_size, compressor_of(filter), 0, 1);
    if (size < 0)
        pl_fail(call->context, PLAIT_ERROR_MEMORY, "blosc cannot compress a chunk");
    call->output_size = call->may_skip && size >= call->input_size ? 0 : size;
    return size >= 0;
}

static const char *decode(pl_codec_call *call) {
    static const char DAMAGED[] = "its blosc data is damaged";
    size_t size = 0, stored = 0, block = 0;
    if (call->input_size >= BLOSC_MIN_HEADER_LENGTH)
        blosc_cbuffer_sizes(call->input, &size, &stored, &block);
    if (stored > (size_t)call->input_size || blosc_cbuffer_validate(call->input, stored, &size) < 0)
        return DAMAGED;
    if (size > (size_t)call->output_size)
        return PL_DECODE_TOO_LARGE;
    call->output_size = (int64_t)size;
    /* c-blosc allocates a few blocks, and refuses one that is larger than the room. */
    return blosc_decompress_ctx(call->input, call->output, size, 1) == call->output_size ? NULL : DAMAGED;
}
#endif

const pl_codec PL_BLOSC_CODEC = {.id = PL_FILTER_BLOSC,
                                 .name = "blosc",
                                 .kind = PL_COMPRESSOR,
#ifdef PLAIT_WITH_BLOSC
                                 .accepts = accepts,
                                 .fit = fit,
                                 .bound = bound,
                                 .encode = encode,
                                 .decode = decode
#else
                                 .lacks = "c-blosc"
#endif
};
