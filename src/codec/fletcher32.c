/* HDF5's Fletcher32 filter: a checksum after the chunk's bytes. */
#include "codec/table.h"

#include <string.h>

enum {
    SUM_SIZE = 4
};

/* The remainder by 65535, but 65535 for a multiple other than zero: HDF5 adds with an end-around carry. */
static uint64_t fold(uint64_t sum) {
    return sum ? (sum - 1) % 65535 + 1 : 0;
}

static uint32_t fletcher32(const unsigned char *bytes, int64_t size) {
    uint64_t low = 0, high = 0;
    for (int64_t left = size / 2; left > 0;) {
        int words = (int)pl_min(left, 256); /* few enough for the weighted sum to fit 32 bits */
        uint32_t sum = 0, weighted = 0;
#pragma omp simd reduction(+ : sum, weighted)
        for (int at = 0; at < words; at++) {
            uint16_t word = (uint16_t)(bytes[2 * (int64_t)at] << 8 | bytes[2 * (int64_t)at + 1]);
            sum += word;
            weighted += (uint32_t)word * (uint16_t)(words - at);
        }
        high = fold(high + (uint64_t)words * low + weighted);
        low = fold(low + sum);
        bytes += 2 * (int64_t)words;
        left -= words;
    }
    if (size % 2) {
        low = fold(low + ((uint64_t)bytes[0] << 8));
        high = fold(high + low);
    }
    return (uint32_t)(high << 16 | low);
}

static int64_t bound(const pl_filter *filter, int64_t size) {
    (void)filter;
    return size + SUM_SIZE;
}

static bool encode(pl_codec_call *call, int effort) {
    (void)effort;
    uint32_t sum = fletcher32(call->input, call->input_size);
    memcpy(call->output, call->input, (size_t)call->input_size);
    for (int at = 0; at < SUM_SIZE; at++)
        call->output[call->input_size + at] = (unsigned char)(sum >> 8 * at);
    return true;
}

static const char *decode(pl_codec_call *call) {
    if (call->input_size < SUM_SIZE)
        return PL_DECODE_WRONG_SIZE;
    call->output_size = call->input_size - SUM_SIZE;
    const unsigned char *end = call->input + call->output_size;
    uint32_t stored = end[0] | (uint32_t)end[1] << 8 | (uint32_t)end[2] << 16 | (uint32_t)end[3] << 24;
    uint32_t sum = fletcher32(call->input, call->output_size);
    uint32_t legacy = (sum & 0x00ff00ff) << 8 | (sum >> 8 & 0x00ff00ff); /* as HDF5 before 1.6.3 wrote it */
    return stored == sum || stored == legacy ? NULL : "its Fletcher32 checksum does not match";
}

const pl_codec PL_FLETCHER32_CODEC = {.id = PL_FILTER_FLETCHER32,
                                      .name = "fletcher32",
                                      .kind = PL_CHECKSUM,
                                      .bound = bound,
                                      .encode = encode,
                                      .decode = decode};
