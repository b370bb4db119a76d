/* The bitshuffle filter, as three codecs: plain, or with each block compressed by LZ4 or zstd and put in a frame. A
 * block is a multiple of 8 elements, and the up to 7 that are left over follow the last one as they are. */
#include "codec/frame.h"
#include "codec/transpose.h"

#include <string.h>

/* Positions among the filter's values. */
enum {
    MAJOR_VERSION,
    MINOR_VERSION,
    ELEMENT_SIZE,
    BLOCK_LENGTH, /* in elements; 0 for the default */
    COMPRESSOR,
    LEVEL
};

enum {
    PLAIN = 0,
    BY_LZ4 = 2,
    BY_ZSTD = 3,
    THIS_MINOR_VERSION = 4,
    DEFAULT_BLOCK_SIZE = 8192,
    LEAST_DEFAULT_LENGTH = 128
};

typedef struct tools {
    pl_buffer room;        /* for two blocks */
    const pl_codec *inner; /* compresses the blocks */
    void *inner_state;
} tools;

static const char DAMAGED[] = "its bitshuffle data is damaged";

static void release(void *state) {
    tools *own = state;
    if (own->inner_state && own->inner->release)
        own->inner->release(own->inner_state);
    free(own->inner_state);
    free(own->room.items);
}

static int64_t width_of(const pl_filter *filter) {
    return pl_max(pl_filter_value(filter, ELEMENT_SIZE, 0), 1);
}

/* The plugin takes any other number for plain, and files that were copied with their settings have such numbers. */
static unsigned compressor_of(const pl_filter *filter) {
    unsigned compressor = pl_filter_value(filter, COMPRESSOR, PLAIN);
    return compressor == BY_LZ4 || compressor == BY_ZSTD ? compressor : PLAIN;
}

static int64_t block_length_of(const pl_filter *filter) {
    int64_t length = pl_filter_value(filter, BLOCK_LENGTH, 0);
    return length ? length : pl_max(DEFAULT_BLOCK_SIZE / width_of(filter) / 8 * 8, LEAST_DEFAULT_LENGTH);
}

static int64_t block_size_of(const pl_filter *filter) {
    return block_length_of(filter) * width_of(filter);
}

static bool is_sound(const pl_filter *filter, unsigned compressor) {
    return compressor_of(filter) == compressor && pl_filter_value(filter, ELEMENT_SIZE, 0) &&
           block_length_of(filter) % 8 == 0 && block_length_of(filter) <= PL_GIB / width_of(filter);
}

static bool accepts_plain(const pl_filter *filter) {
    return is_sound(filter, PLAIN);
}

static bool accepts_lz4(const pl_filter *filter) {
    return is_sound(filter, BY_LZ4);
}

static bool accepts_zstd(const pl_filter *filter) {
    return is_sound(filter, BY_ZSTD);
}

static int64_t plain_meaning(const pl_filter *filter) {
    return block_length_of(filter) << 32 | width_of(filter);
}

static int fit(unsigned *values, int count, pl_chunk_sizes sizes) {
    if (!values[MAJOR_VERSION] && !values[MINOR_VERSION])
        values[MINOR_VERSION] = THIS_MINOR_VERSION;
    values[ELEMENT_SIZE] = (unsigned)sizes.element;
    return (int)pl_max(count, ELEMENT_SIZE + 1);
}

/* The bytes of a chunk that lie in blocks. */
static int64_t size_in_blocks(const pl_filter *filter, int64_t size) {
    return size - size % (8 * width_of(filter));
}

/* Other programs could not decode a part of an element, which a checksum before this filter may leave. */
static bool declines(pl_codec_call *call) {
    if (call->input_size % width_of(call->filter))
        call->output_size = 0;
    return !call->output_size;
}

/* Plain. */

static int64_t bound_plain(const pl_filter *filter, int64_t size) {
    (void)filter;
    return size;
}

static bool transpose(const pl_codec_call *call, __typeof__(pl_shuffle_bits) *step) {
    tools *own = call->state;
    int64_t block_size = block_size_of(call->filter), end = size_in_blocks(call->filter, call->input_size);
    unsigned char *spare = pl_buffer_reuse(call->context, &own->room, pl_clamp(end, 1, block_size));
    if (!spare)
        return false;
    for (int64_t done = 0; done < end; done += block_size)
        step(width_of(call->filter), call->input + done, pl_min(block_size, end - done), spare, call->output + done);
    memcpy(call->output + end, call->input + end, (size_t)(call->input_size - end));
    return true;
}

static bool encode_plain(pl_codec_call *call, int effort) {
    (void)effort;
    return declines(call) || transpose(call, pl_shuffle_bits);
}

static const char *decode_plain(pl_codec_call *call) {
    return transpose(call, pl_unshuffle_bits) ? NULL : PL_DECODE_NO_MEMORY;
}

/* Compressed. */

static const pl_codec *inner_of(const pl_filter *filter) {
    return compressor_of(filter) == BY_LZ4 ? &PL_LZ4_BLOCK_CODEC : &PL_ZSTD_CODEC;
}

/* Returns room for two blocks, or NULL. */
static unsigned char *prepare(const pl_codec_call *call, int64_t block_size) {
    tools *own = call->state;
    own->inner = inner_of(call->filter);
    if (!own->inner_state)
        own->inner_state = pl_allocate_zeroed(call->context, (int64_t)own->inner->state_size, 1);
    return own->inner_state ? pl_buffer_reuse(call->context, &own->room, pl_max(2 * block_size, 1)) : NULL;
}

static int64_t bound(const pl_filter *filter, int64_t size) {
    int64_t block_size = pl_clamp(size, 1, block_size_of(filter));
    int64_t growth = PL_BLOCK_HEADER + inner_of(filter)->bound(filter, block_size) - block_size;
    return PL_FRAME_HEADER + size + pl_divide_up(size, block_size) * growth;
}

static bool encode(pl_codec_call *call, int effort) {
    const pl_filter *filter = call->filter;
    const tools *own = call->state;
    if (declines(call))
        return true;
    int64_t end = size_in_blocks(filter, call->input_size), block_size = pl_min(block_size_of(filter), end);
    unsigned char *room = prepare(call, block_size);
    if (!room)
        return false;
    unsigned level = pl_filter_value(filter, LEVEL, 0);
    pl_codec_call block = {call->context, &(pl_filter){.value_count = 1, .values = &level}, own->inner_state,
                           .input = room};
    pl_frame_start(call, block_size_of(filter));
    int64_t used = PL_FRAME_HEADER;
    for (int64_t done = 0; done < end; done += block_size) {
        used += PL_BLOCK_HEADER;
        block.input_size = pl_min(block_size, end - done);
        block.output = call->output + used;
        block.output_size = call->output_size - used;
        pl_shuffle_bits(width_of(filter), call->input + done, block.input_size, room + block_size, room);
        if (!own->inner->encode(&block, effort))
            return false;
        pl_frame_put(block.output - PL_BLOCK_HEADER, PL_BLOCK_HEADER, block.output_size);
        used += block.output_size;
    }
    memcpy(call->output + used, call->input + end, (size_t)(call->input_size - end));
    call->output_size = used + call->input_size - end;
    return true;
}

/* The frame's size of a block counts, and not the filter's. */
static const char *decode(pl_codec_call *call) {
    const tools *own = call->state;
    pl_cursor frame;
    int64_t width = width_of(call->filter), block_size = 0;
    if (!pl_frame_open(call, &frame, &block_size))
        return PL_DECODE_TOO_LARGE;
    block_size = block_size ? block_size : block_size_of(call->filter);
    if (frame.overrun || block_size % (8 * width) || call->output_size % width)
        return DAMAGED;
    int64_t end = size_in_blocks(call->filter, call->output_size);
    block_size = pl_min(block_size, end);
    unsigned char *room = prepare(call, block_size);
    if (!room)
        return PL_DECODE_NO_MEMORY;
    for (int64_t done = 0; done < end; done += block_size) {
        int64_t size = pl_min(block_size, end - done);
        pl_codec_call block = {call->context, .state = own->inner_state, .output = room, .output_size = size};
        if (!pl_frame_next(&frame, &block) || own->inner->decode(&block) || block.output_size != size)
            return DAMAGED;
        pl_unshuffle_bits(width, room, size, room + block_size, call->output + done);
    }
    if (frame.left < call->output_size - end)
        return DAMAGED;
    memcpy(call->output + end, frame.at, (size_t)(call->output_size - end));
    return NULL;
}

const pl_codec PL_BITSHUFFLE_CODEC = {.id = PL_FILTER_BITSHUFFLE,
                                      .name = "bitshuffle",
                                      .kind = PL_PERMUTATION,
                                      .state_size = sizeof(tools),
                                      .accepts = accepts_plain,
                                      .meaning = plain_meaning,
                                      .fit = fit,
                                      .bound = bound_plain,
                                      .encode = encode_plain,
                                      .decode = decode_plain,
                                      .release = release};

#define COMPRESSED                                                                                                     \
    .id = PL_FILTER_BITSHUFFLE, .kind = PL_COMPRESSOR, .state_size = sizeof(tools), .meaning = width_of, .fit = fit,   \
    .bound = bound, .encode = encode, .decode = decode, .release = release

const pl_codec PL_BITSHUFFLE_LZ4_CODEC = {COMPRESSED, .name = "bitshuffle-lz4", .accepts = accepts_lz4,
#ifndef PLAIT_WITH_LZ4
                                          .lacks = "liblz4"
#endif
};

const pl_codec PL_BITSHUFFLE_ZSTD_CODEC = {COMPRESSED, .name = "bitshuffle-zstd", .accepts = accepts_zstd,
#ifndef PLAIT_WITH_ZSTD
                                           .lacks = "libzstd"
#endif
};
