/* The LZ4 filter: blocks of liblz4's in a frame. A block that would not shrink is stored as it is. The filter's one
 * value is the size of a block. */
#include "codec/frame.h"

#ifdef PLAIT_WITH_LZ4
#include <lz4.h>
#include <string.h>

static const char DAMAGED[] = "its LZ4 data is damaged";

static int64_t bound_block(const pl_filter *filter, int64_t size) {
    (void)filter;
    return LZ4_compressBound((int)size);
}

/* Gives nothing if the block does not fit. */
static bool encode_block(pl_codec_call *call, int effort) {
    (void)effort;
    call->output_size = LZ4_compress_default((const char *)call->input, (char *)call->output, (int)call->input_size,
                                             (int)pl_min(call->output_size, INT32_MAX));
    return true;
}

static const char *decode_block(pl_codec_call *call) {
    if (call->input_size > INT32_MAX || call->output_size > INT32_MAX)
        return DAMAGED;
    call->output_size = LZ4_decompress_safe((const char *)call->input, (char *)call->output, (int)call->input_size,
                                            (int)call->output_size);
    return call->output_size < 0 ? DAMAGED : NULL;
}

const pl_codec PL_LZ4_BLOCK_CODEC = {.bound = bound_block, .encode = encode_block, .decode = decode_block};

static int64_t block_size_of(const pl_filter *filter, int64_t size) {
    int64_t wanted = pl_filter_value(filter, 0, 0);
    return pl_clamp(size, 1, wanted ? pl_min(wanted, PL_GIB) : PL_GIB);
}

/* The room past the last block lets liblz4 take its faster way, which does not watch for the end. */
static int64_t bound(const pl_filter *filter, int64_t size) {
    int64_t block_size = block_size_of(filter, size), spare = bound_block(filter, block_size) - block_size;
    return PL_FRAME_HEADER + pl_divide_up(size, block_size) * PL_BLOCK_HEADER + size + spare;
}

static bool encode(pl_codec_call *call, int effort) {
    int64_t block_size = block_size_of(call->filter, call->input_size), used = PL_FRAME_HEADER;
    pl_frame_start(call, block_size);
    for (int64_t done = 0; done < call->input_size; done += block_size) {
        used += PL_BLOCK_HEADER;
        pl_codec_call block = {.input = call->input + done,
                               .input_size = pl_min(block_size, call->input_size - done),
                               .output = call->output + used,
                               .output_size = call->output_size - used};
        encode_block(&block, effort);
        if (!block.output_size || block.output_size >= block.input_size) {
            block.output_size = block.input_size;
            memcpy(block.output, block.input, (size_t)block.input_size);
        }
        pl_frame_put(block.output - PL_BLOCK_HEADER, PL_BLOCK_HEADER, block.output_size);
        used += block.output_size;
    }
    call->output_size = used;
    return true;
}

static const char *decode(pl_codec_call *call) {
    pl_cursor frame;
    int64_t block_size = 0;
    if (!pl_frame_open(call, &frame, &block_size))
        return PL_DECODE_TOO_LARGE;
    if (!block_size)
        return DAMAGED;
    for (int64_t done = 0; done < call->output_size; done += block_size) {
        int64_t size = pl_min(block_size, call->output_size - done);
        pl_codec_call block = {.output = call->output + done, .output_size = size};
        if (!pl_frame_next(&frame, &block))
            return DAMAGED;
        if (block.input_size == size)
            memcpy(block.output, block.input, (size_t)size);
        else if (decode_block(&block) || block.output_size != size)
            return DAMAGED;
    }
    return NULL;
}
#else
const pl_codec PL_LZ4_BLOCK_CODEC = {.lacks = "liblz4"};
#endif

const pl_codec PL_LZ4_CODEC = {.id = PL_FILTER_LZ4,
                               .name = "lz4",
                               .kind = PL_COMPRESSOR,
#ifdef PLAIT_WITH_LZ4
                               .bound = bound,
                               .encode = encode,
                               .decode = decode
#else
                               .lacks = "liblz4"
#endif
};
