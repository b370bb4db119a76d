/* Transposes the bits of a block of elements.
 *
 * A byte shuffle makes a plane of each byte of the elements. A second one, with a width of 8, cuts a plane into 8 rows,
 * so that the bytes of 8 neighbouring elements lie one above another. Each such column is a square of bits, and three
 * rounds of masked swaps between rows transpose it. No step moves a bit to another column, so those take whole vectors,
 * on any machine. A block is a few KiB, and stays in the first cache. */
#include "codec/transpose.h"

#include <string.h>

#define ALWAYS_INLINE inline __attribute__((always_inline))

typedef uint64_t vector __attribute__((vector_size(16)));

/* Transposes `width` columns, at most a vector's. It is its own inverse, and `to` may be `from`. */
static ALWAYS_INLINE void transpose_squares(const unsigned char *from, int64_t row_size, size_t width,
                                            unsigned char *to) {
    static const uint64_t LOWER[] = {0x5555555555555555, 0x3333333333333333, 0x0f0f0f0f0f0f0f0f};
    vector rows[8] = {0};
#pragma GCC unroll 8
    for (int row = 0; row < 8; row++)
        memcpy(&rows[row], from + row * row_size, width);
#pragma GCC unroll 3
    for (int round = 0; round < 3; round++) {
        int step = 1 << round;
#pragma GCC unroll 8
        for (int row = 0; row < 8; row++) {
            if (row & step)
                continue;
            vector differing = (rows[row] >> step ^ rows[row + step]) & LOWER[round];
            rows[row + step] ^= differing;
            rows[row] ^= differing << step;
        }
    }
#pragma GCC unroll 8
    for (int row = 0; row < 8; row++)
        memcpy(to + row * row_size, &rows[row], width);
}

static void transpose_rows(const unsigned char *from, int64_t row_size, unsigned char *to) {
    int64_t done = 0;
    for (; row_size - done >= (int64_t)sizeof(vector); done += sizeof(vector))
        transpose_squares(from + done, row_size, sizeof(vector), to + done);
    if (done < row_size)
        transpose_squares(from + done, row_size, (size_t)(row_size - done), to + done);
}

void pl_shuffle_bits(int64_t width, const unsigned char *from, int64_t size, unsigned char *spare, unsigned char *to) {
    int64_t count = size / width;
    pl_shuffle_bytes(width, from, size, spare);
    for (int64_t plane = 0; plane < size; plane += count) {
        pl_shuffle_bytes(8, spare + plane, count, to + plane);
        transpose_rows(to + plane, count / 8, to + plane);
    }
}

void pl_unshuffle_bits(int64_t width, const unsigned char *from, int64_t size, unsigned char *spare,
                       unsigned char *to) {
    int64_t count = size / width;
    for (int64_t plane = 0; plane < size; plane += count) {
        transpose_rows(from + plane, count / 8, to);
        pl_unshuffle_bytes(8, to, count, spare + plane);
    }
    pl_unshuffle_bytes(width, spare, size, to);
}
