/* HDF5's shuffle filter: gathers each element's first bytes, then its second bytes, and so on. Bytes after the last
 * whole element stay where they are. */
#include "codec/table.h"
#include "codec/transpose.h"

#include <string.h>

#define ALWAYS_INLINE inline __attribute__((always_inline))

#ifdef __SSE2__
#include <emmintrin.h>

enum {
    LANES = 16,
    WIDEST = 16 /* a descriptor of a variable-length value */
};

/* Interleaves the two halves of the vectors' bytes, which rotates the bits of each byte's position left by one. A
 * position is an element's number (4 bits) then a byte's; so 4 rounds shuffle, and log2(width) rounds unshuffle. */
static ALWAYS_INLINE void riffle(__m128i *vectors, int64_t width, int rounds) {
#pragma GCC unroll 4
    for (int round = 0; round < rounds; round++) {
        __m128i mixed[WIDEST];
#pragma GCC unroll 8
        for (int64_t at = 0; at < width / 2; at++) {
            mixed[2 * at] = _mm_unpacklo_epi8(vectors[at], vectors[at + width / 2]);
            mixed[2 * at + 1] = _mm_unpackhi_epi8(vectors[at], vectors[at + width / 2]);
        }
#pragma GCC unroll 16
        for (int64_t at = 0; at < width; at++)
            vectors[at] = mixed[at];
    }
}

/* Returns how many elements it moved. */
static ALWAYS_INLINE int64_t transpose_vectors(bool forward, int64_t width, const unsigned char *from, int64_t count,
                                               unsigned char *to) {
    int64_t done = 0;
    for (; done + LANES <= count; done += LANES) {
        __m128i vectors[WIDEST];
#pragma GCC unroll 16
        for (int64_t at = 0; at < width; at++)
            vectors[at] =
                _mm_loadu_si128((const __m128i *)(from + (forward ? done * width + at * LANES : at * count + done)));
        riffle(vectors, width, forward ? 4 : __builtin_ctzll((uint64_t)width));
#pragma GCC unroll 16
        for (int64_t at = 0; at < width; at++)
            _mm_storeu_si128((__m128i *)(to + (forward ? at * count + done : done * width + at * LANES)), vectors[at]);
    }
    return done;
}
#else
/* With a constant width, compilers turn this into their target's interleaved loads and stores. */
static ALWAYS_INLINE int64_t transpose_vectors(bool forward, int64_t width, const unsigned char *from, int64_t count,
                                               unsigned char *to) {
#pragma omp simd
    for (int64_t element = 0; element < count; element++)
#pragma GCC unroll 8
        for (int64_t at = 0; at < width; at++)
            to[forward ? at * count + element : element * width + at] =
                from[forward ? element * width + at : at * count + element];
    return count;
}
#endif

static ALWAYS_INLINE void transpose(bool forward, int64_t width, const unsigned char *from, int64_t size,
                                    unsigned char *to) {
    int64_t count = width > 1 ? size / width : 0;
    int64_t done = width == 2    ? transpose_vectors(forward, 2, from, count, to)
                   : width == 4  ? transpose_vectors(forward, 4, from, count, to)
                   : width == 8  ? transpose_vectors(forward, 8, from, count, to)
                   : width == 16 ? transpose_vectors(forward, 16, from, count, to)
                                 : 0;
    /* Short runs keep the side that is walked with a stride in the cache. */
    for (; done < count; done += 128) {
        int64_t end = pl_min(done + 128, count);
        for (int64_t at = 0; at < width; at++)
            for (int64_t element = done; element < end; element++)
                to[forward ? at * count + element : element * width + at] =
                    from[forward ? element * width + at : at * count + element];
    }
    if (size > count * width)
        memcpy(to + count * width, from + count * width, (size_t)(size - count * width));
}

void pl_shuffle_bytes(int64_t width, const unsigned char *from, int64_t size, unsigned char *to) {
    transpose(true, width, from, size, to);
}

void pl_unshuffle_bytes(int64_t width, const unsigned char *from, int64_t size, unsigned char *to) {
    transpose(false, width, from, size, to);
}

/* Its one value is the size of an element. */
static bool accepts(const pl_filter *filter) {
    return filter->value_count == 1 && filter->values[0];
}

static int64_t meaning(const pl_filter *filter) {
    return pl_filter_value(filter, 0, 0);
}

static int fit(unsigned *values, int count, pl_chunk_sizes sizes) {
    (void)count;
    values[0] = (unsigned)sizes.element;
    return 1;
}

static int64_t bound(const pl_filter *filter, int64_t size) {
    (void)filter;
    return size;
}

static bool encode(pl_codec_call *call, int effort) {
    (void)effort;
    pl_shuffle_bytes(call->filter->values[0], call->input, call->input_size, call->output);
    return true;
}

static const char *decode(pl_codec_call *call) {
    pl_unshuffle_bytes(call->filter->values[0], call->input, call->input_size, call->output);
    return NULL;
}

const pl_codec PL_SHUFFLE_CODEC = {.id = PL_FILTER_SHUFFLE,
                                   .name = "shuffle",
                                   .kind = PL_PERMUTATION,
                                   .meaning = meaning,
                                   .fit = fit,
                                   .accepts = accepts,
                                   .bound = bound,
                                   .encode = encode,
                                   .decode = decode};
