/* h5py's LZF filter: a stored chunk is one stream of liblzf's, with no framing. */
#include "codec/table.h"

#ifdef PLAIT_WITH_LZF
#include <errno.h>
#include <lzf.h>

enum {
    FILTER_VERSION = 4,
    CHUNK_SIZE_VALUE = 2, /* after the two versions */
    LONGEST_LITERAL = 32, /* each run of literals costs a byte */
    SPARE = 16            /* lzf_compress gives up a little before the end of its room */
};

static int fit(unsigned *values, int count, pl_chunk_sizes sizes) {
    values[0] = FILTER_VERSION;
    values[1] = LZF_VERSION;
    values[CHUNK_SIZE_VALUE] = (unsigned)sizes.whole;
    return (int)pl_max(count, CHUNK_SIZE_VALUE + 1);
}

static int64_t bound(const pl_filter *filter, int64_t size) {
    (void)filter;
    return size + size / LONGEST_LITERAL + SPARE;
}

static unsigned room_of(int64_t size) {
    return (unsigned)pl_min(size, UINT32_MAX);
}

static bool encode(pl_codec_call *call, int effort) {
    (void)effort;
    unsigned size = room_of(call->input_size), room = call->may_skip ? size : room_of(call->output_size);
    /* lzf_compress reads two bytes even of one. */
    const unsigned char *input = size == 1 ? (unsigned char[2]){call->input[0]} : call->input;
    call->output_size = size == call->input_size ? lzf_compress(input, size, call->output, room) : 0;
    return true;
}

static const char *decode(pl_codec_call *call) {
    errno = 0;
    /* lzf_decompress reads a first byte even of nothing. */
    call->output_size = call->input_size ? lzf_decompress(call->input, room_of(call->input_size), call->output,
                                                          room_of(call->output_size))
                                         : 0;
    if (call->output_size)
        return NULL;
    return errno == E2BIG ? PL_DECODE_TOO_LARGE : "its lzf data is damaged";
}
#endif

const pl_codec PL_LZF_CODEC = {.id = PL_FILTER_LZF,
                               .name = "lzf",
                               .kind = PL_COMPRESSOR,
#ifdef PLAIT_WITH_LZF
                               .fit = fit,
                               .bound = bound,
                               .encode = encode,
                               .decode = decode
#else
                               .lacks = "liblzf"
#endif
};
