/* The frame of the LZ4 filter, which bitshuffle borrowed: the chunk's size in 8 bytes and a block's in 4, and then each
 * block after its stored size in 4. All are big-endian. */
#ifndef PL_CODEC_FRAME_H
#define PL_CODEC_FRAME_H

#include "codec/table.h"

enum {
    PL_FRAME_HEADER = 12,
    PL_BLOCK_HEADER = 4
};

static inline void pl_frame_put(unsigned char *to, int width, int64_t number) {
    for (int at = 0; at < width; at++)
        to[at] = (unsigned char)(number >> 8 * (width - 1 - at));
}

/* Zero past the end. */
static inline uint64_t pl_frame_take(pl_cursor *frame, int width) {
    const unsigned char *from = pl_take(frame, width);
    uint64_t number = 0;
    for (int at = 0; from && at < width; at++)
        number = number << 8 | from[at];
    return number;
}

static inline void pl_frame_start(const pl_codec_call *call, int64_t block_size) {
    pl_frame_put(call->output, 8, call->input_size);
    pl_frame_put(call->output + 8, 4, block_size);
}

/* Reads the header, and sets the size of the call's result. False if that needs more room than the call has. */
static inline bool pl_frame_open(pl_codec_call *call, pl_cursor *frame, int64_t *block_size) {
    *frame = (pl_cursor){.at = call->input, .left = call->input_size};
    uint64_t size = pl_frame_take(frame, 8);
    *block_size = (int64_t)pl_frame_take(frame, 4);
    if (size > (uint64_t)call->output_size)
        return false;
    call->output_size = (int64_t)size;
    return true;
}

/* Makes the next block the input of a call. False if the frame ends too soon. */
static inline bool pl_frame_next(pl_cursor *frame, pl_codec_call *block) {
    block->input_size = (int64_t)pl_frame_take(frame, PL_BLOCK_HEADER);
    block->input = pl_take(frame, block->input_size);
    return !frame->overrun;
}

#endif
