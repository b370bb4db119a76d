/* The codec against HDF5's own filters, which use zlib, and against damaged chunks. */
#include "codec/codec.h"
#include "codec/noise.h"
#include "core/sizes.h"
#include "mpi_test.h"

#include <hdf5.h>
#include <string.h>

/* Pipelines by their filters' first letters. */
static const char *const orders[] = {"", "d", "s", "f", "sd", "ds", "df", "fd", "sf", "fs", "sdf", "fsd", "sfd", "dfs"};

typedef struct sample {
    unsigned width, level;
    pl_filter filters[3];
    pl_pipeline pipeline;
    int64_t size, stored_size;
    unsigned char *raw, *stored, *decoded;
    hid_t file, type, dataset;
    pl_coder *coder;
} sample;

static void fill(unsigned char *bytes, int64_t size, uint64_t *seed) {
    int64_t style = test_random(seed, 5);
    for (int64_t at = 0; at < size; at++)
        bytes[at] = style < 2 ? (style ? 0xff : 0) : (unsigned char)test_random(seed, style == 2 ? 256 : 2 + at % 4);
}

/* Has HDF5 store one random chunk, and reads back what it stored. */
static void make_sample(sample *s, const char *order, uint64_t *seed, int64_t most) {
    static const unsigned widths[] = {1, 2, 2, 3, 4, 4, 8, 8, 12, 16};
    *s = (sample){.width = widths[test_random(seed, PL_COUNT(widths))], .level = 1 + (unsigned)test_random(seed, 9)};
    hsize_t count = 1 + (hsize_t)test_random(seed, most), origin = 0, stored_size = 0;
    s->size = (int64_t)count * s->width;
    s->raw = malloc((size_t)s->size);
    s->decoded = malloc((size_t)s->size);
    fill(s->raw, s->size, seed);

    hid_t access = H5Pcreate(H5P_FILE_ACCESS), creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_fapl_core(access, 1 << 16, 0);
    H5Pset_cache(access, 0, 0, 0, 0);
    H5Pset_chunk(creation, 1, &count);
    s->pipeline = (pl_pipeline){(int)strlen(order), s->filters};
    for (int at = 0; order[at]; at++) {
        if (order[at] == 'd' && H5Pset_deflate(creation, s->level) >= 0)
            s->filters[at] = (pl_filter){.id = PL_FILTER_DEFLATE, .value_count = 1, .values = &s->level};
        if (order[at] == 's' && H5Pset_shuffle(creation) >= 0)
            s->filters[at] = (pl_filter){.id = PL_FILTER_SHUFFLE, .value_count = 1, .values = &s->width};
        if (order[at] == 'f' && H5Pset_fletcher32(creation) >= 0)
            s->filters[at] = (pl_filter){.id = PL_FILTER_FLETCHER32};
    }
    hid_t space = H5Screate_simple(1, &count, NULL);
    s->file = H5Fcreate("memory", H5F_ACC_TRUNC, H5P_DEFAULT, access);
    s->type = H5Tcreate(H5T_OPAQUE, s->width);
    s->dataset = H5Dcreate2(s->file, "x", s->type, space, H5P_DEFAULT, creation, H5P_DEFAULT);
    assert_true(H5Dwrite(s->dataset, s->type, H5S_ALL, H5S_ALL, H5P_DEFAULT, s->raw) >= 0);
    assert_true(H5Dget_chunk_storage_size(s->dataset, &origin, &stored_size) >= 0);
    s->stored_size = (int64_t)stored_size;
    s->stored = calloc(stored_size + PL_DECODE_MARGIN, 1);
    uint32_t mask = 0;
#if H5_VERSION_GE(2, 0, 0)
    assert_true(H5Dread_chunk2(s->dataset, H5P_DEFAULT, &origin, &mask, s->stored, &(size_t){stored_size}) >= 0);
#else
    assert_true(H5Dread_chunk(s->dataset, H5P_DEFAULT, &origin, &mask, s->stored) >= 0);
#endif
    assert_int_equal(mask, 0);
    assert_ok(pl_coder_create(test_context, &s->coder));
    H5Sclose(space);
    H5Pclose(creation);
    H5Pclose(access);
}

static void free_sample(sample *s) {
    pl_coder_destroy(s->coder);
    H5Dclose(s->dataset);
    H5Tclose(s->type);
    H5Fclose(s->file);
    free(s->raw);
    free(s->stored);
    free(s->decoded);
}

/* The copy has just the margin, so that a sanitizer sees any read past that. */
static const char *decode(sample *s, uint32_t mask, const void *stored, int64_t size) {
    void *copy = memcpy(calloc((size_t)size + PL_DECODE_MARGIN, 1), stored, (size_t)size);
    memset(s->decoded, 0x5a, (size_t)s->size);
    const char *fault = pl_decode(s->coder, &s->pipeline, mask, copy, size, s->decoded, s->size, s->size);
    free(copy);
    return fault;
}

static void assert_hdf5_decodes(const sample *s, const void *stored, int64_t size, const void *expected) {
    void *decoded = malloc((size_t)s->size);
    assert_true(H5Dwrite_chunk(s->dataset, H5P_DEFAULT, 0, &(hsize_t){0}, (size_t)size, stored) >= 0);
    assert_true(H5Dread(s->dataset, s->type, H5S_ALL, H5S_ALL, H5P_DEFAULT, decoded) >= 0);
    assert_memory_equal(decoded, expected, s->size);
    free(decoded);
}

static void hdf5_and_plait_read_each_other(void **state) {
    (void)state;
    uint64_t seed = 1;
    for (int round = 0; round < 40 * PL_COUNT(orders); round++) {
        sample s;
        make_sample(&s, orders[round % PL_COUNT(orders)], &seed, round % 23 ? 300 : 20000);
        assert_null(decode(&s, 0, s.stored, s.stored_size));
        assert_memory_equal(s.decoded, s.raw, s.size);

        int64_t bound = pl_encode_bound(&s.pipeline, s.size);
        unsigned char *encoded = malloc((size_t)bound);
        int effort = round % 2 ? PL_EFFORT_FASTEST : (int)test_random(&seed, 13);
        int64_t size = pl_encode(s.coder, &s.pipeline, effort, s.raw, s.size, encoded, NULL);
        assert_in_range(size, 1, bound);
        assert_hdf5_decodes(&s, encoded, size, s.raw);
        free(encoded);
        free_sample(&s);
    }
}

/* Planes of noise, longer than a stored block, first, last and between others. */
static void noise_is_stored_beside_compressed_planes(void **state) {
    (void)state;
    uint64_t seed = 7;
    for (int round = 0; round < 12; round++) {
        sample s;
        make_sample(&s, round % 4 ? "sd" : "d", &seed, 150000);
        for (int64_t at = 0; at < s.size; at++)
            s.raw[at] = (unsigned char)test_random(&seed, (at % s.width + round) % 3 ? 256 : 3);
        unsigned char *encoded = malloc((size_t)pl_encode_bound(&s.pipeline, s.size));
        int64_t size = pl_encode(s.coder, &s.pipeline, PL_EFFORT_FASTEST, s.raw, s.size, encoded, NULL);
        assert_hdf5_decodes(&s, encoded, size, s.raw);
        free(encoded);
        free_sample(&s);
    }
}

static void only_noise_is_taken_for_it(void **state) {
    (void)state;
    enum {
        SIZE = 1 << 16
    };
    static unsigned char noise[SIZE], bytes[SIZE];
    uint64_t seed = 8;
    for (int at = 0; at < SIZE; at++)
        noise[at] = (unsigned char)test_random(&seed, 256);
    assert_true(pl_is_noise(noise, SIZE));
    for (int period = 1; period < SIZE / 2; period = period * 2 + 3) {
        for (int at = 0; at < SIZE; at++)
            bytes[at] = noise[at % period];
        assert_false(pl_is_noise(bytes, SIZE));
    }
    for (int at = 0; at < SIZE; at++)
        bytes[at] = noise[at / 6];
    assert_false(pl_is_noise(bytes, SIZE));
    for (int at = 0; at < SIZE; at++)
        bytes[at] = at % 32 ? noise[at] : 0;
    assert_false(pl_is_noise(bytes, SIZE));
    memset(noise + SIZE / 2, 0, SIZE / 32);
    assert_false(pl_is_noise(noise, SIZE));
}

static void masked_filters_are_skipped(void **state) {
    (void)state;
    uint64_t seed = 2;
    static const char *const applied[] = {"fsd", "sd", "fd", "d", "fs", "s", "f", ""};
    for (uint32_t mask = 0; mask < 8; mask++) {
        sample s;
        make_sample(&s, applied[mask], &seed, 500);
        pl_filter declared[] = {{.id = PL_FILTER_FLETCHER32},
                                {.id = PL_FILTER_SHUFFLE, .value_count = 1, .values = &s.width},
                                {.id = PL_FILTER_DEFLATE}};
        s.pipeline = (pl_pipeline){3, declared};
        assert_null(decode(&s, mask, s.stored, s.stored_size));
        assert_memory_equal(s.decoded, s.raw, s.size);
        assert_null(decode(&s, UINT32_MAX, s.raw, s.size));
        assert_memory_equal(s.decoded, s.raw, s.size);
        free_sample(&s);
    }
}

static void the_legacy_checksum_is_accepted(void **state) {
    (void)state;
    uint64_t seed = 3;
    for (int round = 0; round < 10; round++) {
        sample s;
        make_sample(&s, "f", &seed, 500);
        unsigned char *sum = s.stored + s.size;
        memcpy(sum, (unsigned char[]){sum[1], sum[0], sum[3], sum[2]}, 4);
        assert_null(decode(&s, 0, s.stored, s.stored_size));
        free_sample(&s);
    }
}

/* A flipped bit may change the values only where HDF5 misses it too: with no checksum, or by an
 * Adler-32 collision. */
static void damage_is_found(void **state) {
    (void)state;
    uint64_t seed = 4;
    for (int round = 0; round < 8 * PL_COUNT(orders); round++) {
        const char *order = orders[round % PL_COUNT(orders)];
        sample s;
        make_sample(&s, order, &seed, 200);
        for (int try = 0; try < 100; try++) {
            bool cut = try % 2;
            int64_t size = cut ? test_random(&seed, s.stored_size) : s.stored_size;
            unsigned char *damaged = malloc((size_t)pl_max(size, 1));
            memcpy(damaged, s.stored, (size_t)size);
            if (!cut)
                damaged[test_random(&seed, size)] ^= (unsigned char)(1 << test_random(&seed, 8));
            const char *fault = decode(&s, 0, damaged, size);
            if (cut)
                assert_non_null(fault);
            else if (!fault && memcmp(s.decoded, s.raw, (size_t)s.size) != 0)
                assert_hdf5_decodes(&s, damaged, size, s.decoded);
            free(damaged);
        }
        /* What is cut off here still lies in the margin. */
        assert_non_null(pl_decode(s.coder, &s.pipeline, 0, s.stored, s.stored_size - 1, s.decoded, s.size, s.size));
        assert_non_null(pl_decode(s.coder, &s.pipeline, 0, s.stored, s.stored_size, s.decoded + 1, s.size - 1, 0));
        s.decoded = realloc(s.decoded, (size_t)++s.size);
        assert_non_null(decode(&s, 0, s.stored, s.stored_size));
        free_sample(&s);
    }
    assert_true(pl_ok(test_context));
}

static void other_pipelines_are_left_to_hdf5(void **state) {
    (void)state;
    pl_filter filters[] = {
        {.id = 307}, {.id = PL_FILTER_DEFLATE}, {.id = PL_FILTER_DEFLATE}, {.id = PL_FILTER_SHUFFLE}};
    assert_true(pl_pipeline_is_native(&(pl_pipeline){1, filters + 1}));
    assert_false(pl_pipeline_is_native(&(pl_pipeline){2, filters}));
    assert_false(pl_pipeline_is_native(&(pl_pipeline){2, filters + 1}));
    assert_false(pl_pipeline_is_native(&(pl_pipeline){1, filters + 3}));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hdf5_and_plait_read_each_other),   cmocka_unit_test(masked_filters_are_skipped),
        cmocka_unit_test(the_legacy_checksum_is_accepted),  cmocka_unit_test(damage_is_found),
        cmocka_unit_test(other_pipelines_are_left_to_hdf5), cmocka_unit_test(noise_is_stored_beside_compressed_planes),
        cmocka_unit_test(only_noise_is_taken_for_it),
    };
    return RUN_MPI_TESTS(tests);
}
