/* The inflater of small streams, against libdeflate: it may decline any stream, but never disagree. */
#include "codec/small_inflate.h"
#include "mpi_test.h"

#include <endian.h>
#include <libdeflate.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum {
    STREAMS = 4000,
    DAMAGES = 25,
    ROOM = 2 * PL_SMALL_RESULT
};

/* Bytes of a skewed alphabet, with repeats at near and far distances. */
static int64_t make_values(uint64_t *seed, unsigned char *values) {
    int64_t size = 1 + test_random(seed, test_random(seed, 4) ? 1024 : PL_SMALL_RESULT);
    int64_t alphabet = 1 + test_random(seed, 256), longest = 3 + test_random(seed, test_random(seed, 2) ? 8 : 600);
    for (int64_t at = 0; at < size;) {
        values[at++] = (unsigned char)test_random(seed, 1 + test_random(seed, alphabet));
        int64_t distance = 1 + test_random(seed, test_random(seed, 2) && at > 20 ? 20 : at);
        for (int64_t left = test_random(seed, 3) ? 0 : test_random(seed, longest); left && at < size; left--, at++)
            values[at] = values[at - distance];
    }
    return size;
}

/* Returns whether the stream was taken. The buffers have no margins, so that the sanitizers see any overrun. */
static bool agrees(pl_small_inflater *small, struct libdeflate_decompressor *general, const unsigned char *stream,
                   size_t stream_size, size_t room) {
    unsigned char expected[ROOM], *exact = malloc(stream_size), *found = malloc(room);
    size_t expected_size = 0;
    memcpy(exact, stream, stream_size);
    int64_t size = pl_small_inflate(small, exact, (int64_t)stream_size, found, (int64_t)room);
    if (size >= 0) {
        assert_int_equal(libdeflate_zlib_decompress(general, stream, stream_size, expected, room, &expected_size), 0);
        assert_int_equal(size, expected_size);
        assert_memory_equal(found, expected, expected_size);
    }
    free(exact);
    free(found);
    return size >= 0;
}

/* Flips bits, and then makes the checksum fit if the stream still inflates, so that the checksum hides no fault. */
static void damage(uint64_t *seed, struct libdeflate_decompressor *general, unsigned char *stream, size_t size) {
    unsigned char result[ROOM];
    size_t result_size = 0;
    for (int64_t left = 1 + test_random(seed, 3); left; left--)
        stream[test_random(seed, (int64_t)size)] ^= (unsigned char)(1 << test_random(seed, 8));
    if (size < 8 || libdeflate_deflate_decompress(general, stream + 2, size - 6, result, ROOM, &result_size))
        return;
    uint32_t checksum = htobe32(libdeflate_adler32(1, result, result_size));
    memcpy(stream + size - sizeof checksum, &checksum, sizeof checksum);
}

static void sound_and_damaged_streams(void **state) {
    (void)state;
    pl_small_inflater *small = pl_small_inflater_create();
    struct libdeflate_decompressor *general = libdeflate_alloc_decompressor();
    struct libdeflate_compressor *compressors[] = {libdeflate_alloc_compressor(1), libdeflate_alloc_compressor(6)};
    unsigned char values[PL_SMALL_RESULT], stream[ROOM], damaged[ROOM];
    uint64_t seed = 16;
    int sound_taken = 0, damaged_taken = 0;
    for (int turn = 0; turn < STREAMS; turn++) {
        size_t size = (size_t)make_values(&seed, values);
        size_t stream_size = libdeflate_zlib_compress(compressors[turn % 2], values, size, stream, ROOM);
        sound_taken += agrees(small, general, stream, stream_size, size);
        assert_false(size > 1 && agrees(small, general, stream, stream_size, size - 1));
        for (int count = 0; count < DAMAGES && stream_size <= PL_SMALL_STREAM; count++) {
            size_t kept = count ? stream_size : 1 + (size_t)test_random(&seed, (int64_t)stream_size);
            memcpy(damaged, stream, kept);
            damage(&seed, general, damaged, kept);
            damaged_taken += agrees(small, general, damaged, kept, count % 2 ? size : PL_SMALL_RESULT);
        }
    }
    assert_in_range(sound_taken, STREAMS / 2, STREAMS);
    assert_in_range(damaged_taken, STREAMS, STREAMS * DAMAGES);
    libdeflate_free_compressor(compressors[0]);
    libdeflate_free_compressor(compressors[1]);
    libdeflate_free_decompressor(general);
    free(small);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(sound_and_damaged_streams)};
    return RUN_MPI_TESTS(tests);
}
