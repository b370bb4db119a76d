/* The codecs that other programs have as plugins: chunks of every awkward size, and seeded damage to them. Buffers end
 * at a page that cannot be touched, since a sanitizer does not see into the codecs' libraries. */
#include "codec/transpose.h"
#include "h5/filters.h"
#include "mpi_test.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    ROOM = 1 << 20,
    ROUNDS = 60,
    DAMAGES = 40
};

static const struct setting {
    int id, count;
    unsigned values[7];
} SETTINGS[] = {{PL_FILTER_LZF, 0, {0}},
                {PL_FILTER_ZSTD, 0, {0}},
                {PL_FILTER_ZSTD, 1, {(unsigned)-5}},
                {PL_FILTER_LZ4, 0, {0}},
                {PL_FILTER_LZ4, 1, {100}},
                {PL_FILTER_BLOSC, 0, {0}},
                {PL_FILTER_BLOSC, 7, {0, 0, 0, 0, 3, 2, 1}},
                {PL_FILTER_BLOSC, 7, {0, 0, 0, 0, 1, 1, 5}},
                {PL_FILTER_BITSHUFFLE, 0, {0}},
                {PL_FILTER_BITSHUFFLE, 5, {0, 0, 0, 0, 2}},
                {PL_FILTER_BITSHUFFLE, 5, {0, 0, 0, 24, 2}},
                {PL_FILTER_BITSHUFFLE, 6, {0, 0, 0, 64, 3, 1}}};

static const int64_t WIDTHS[] = {1, 2, 2, 3, 4, 4, 8, 12, 16, 257};

typedef struct sample {
    unsigned values[PL_MOST_VALUES];
    pl_filter filter;
    int64_t size, stored_size;
    unsigned char raw[ROOM], stored[ROOM];
} sample;

static sample chunk;
static const pl_pipeline PIPELINE = {1, &chunk.filter};
static pl_coder *coder;
static unsigned char *input_end, *output_end;

static unsigned char *map_guarded_end(void) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    unsigned char *start = mmap(NULL, ROOM + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_true(start != MAP_FAILED && mprotect(start + ROOM, page, PROT_NONE) == 0);
    return start + ROOM;
}

static int set_up(void **state) {
    (void)state;
    input_end = input_end ? input_end : map_guarded_end();
    output_end = output_end ? output_end : map_guarded_end();
    return (int)pl_coder_create(test_context, &coder);
}

static int tear_down(void **state) {
    (void)state;
    pl_coder_destroy(coder);
    return 0;
}

static unsigned char *guarded(const void *bytes, int64_t size) {
    return memcpy(input_end - size, bytes, (size_t)size);
}

static void fill(int64_t size, int64_t variety, uint64_t *seed) {
    chunk.size = size;
    for (int64_t at = 0; at < size; at++)
        chunk.raw[at] = (unsigned char)test_random(seed, variety);
}

/* False if this build lacks the codec. */
static bool make_chunk(const struct setting *setting, uint64_t *seed) {
    int64_t width = WIDTHS[test_random(seed, PL_COUNT(WIDTHS))];
    fill(width * (1 + test_random(seed, test_random(seed, 2) ? 40 : 20000 / width)), 1 << test_random(seed, 9), seed);
    chunk.filter = (pl_filter){setting->id, 0, NULL, setting->count, setting->values};
    pl_filter_fit(&chunk.filter, (pl_chunk_sizes){width, width, chunk.size}, chunk.values);
    if (pl_filter_lacks(&chunk.filter))
        return false;
    int64_t bound = pl_encode_bound(&PIPELINE, chunk.size);
    chunk.stored_size =
        pl_encode(coder, &PIPELINE, 0, guarded(chunk.raw, chunk.size), chunk.size, output_end - bound, NULL);
    assert_in_range(chunk.stored_size, 1, bound);
    memcpy(chunk.stored, output_end - bound, (size_t)chunk.stored_size);
    return true;
}

static const char *decode(const unsigned char *stored, int64_t size) {
    memset(output_end - chunk.size, 0x5a, (size_t)chunk.size);
    const char *fault = pl_decode(coder, &PIPELINE, 0, stored, size, output_end - chunk.size, chunk.size, chunk.size);
    assert_ok(pl_status(test_context));
    return fault;
}

/* Sizes lie in the first bytes, so most damage goes there, and much of it is the extremes. */
static void damage(unsigned char *stored, int64_t size, uint64_t *seed) {
    static const unsigned char EXTREMES[] = {0, 1, 0x7f, 0x80, 0xff};
    int64_t at = test_random(seed, test_random(seed, 4) ? pl_min(size, 24) : size);
    for (int64_t end = pl_min(at + 1 + test_random(seed, 4), size); at < end; at++)
        stored[at] = test_random(seed, 2) ? EXTREMES[test_random(seed, PL_COUNT(EXTREMES))]
                                          : (unsigned char)(stored[at] ^ 1 << test_random(seed, 8));
}

static void chunks_come_back_and_damage_does_no_harm(void **state) {
    (void)state;
    uint64_t seed = 1;
    for (int round = 0; round < ROUNDS * PL_COUNT(SETTINGS); round++) {
        if (!make_chunk(&SETTINGS[round % PL_COUNT(SETTINGS)], &seed))
            continue;
        for (int count = 0; count < DAMAGES; count++) {
            unsigned char *stored = guarded(chunk.stored, chunk.stored_size);
            damage(stored, chunk.stored_size, &seed);
            (void)decode(stored, chunk.stored_size);
            int64_t cut = count < 20 ? count % chunk.stored_size : test_random(&seed, chunk.stored_size);
            assert_non_null(decode(guarded(chunk.stored, cut), cut));
        }
        assert_null(decode(guarded(chunk.stored, chunk.stored_size), chunk.stored_size));
        assert_memory_equal(output_end - chunk.size, chunk.raw, chunk.size);
        chunk.size--;
        assert_non_null(decode(guarded(chunk.stored, chunk.stored_size), chunk.stored_size));
    }
}

static bool hdf5_reads(hid_t dataset, hid_t type, const unsigned char *stored, pl_h5_chunk_bounds bounds) {
    assert_true(H5Dwrite_chunk(dataset, H5P_DEFAULT, 0, &(hsize_t){0}, (size_t)chunk.stored_size, stored) >= 0);
    pl_h5_expect_chunks(bounds);
    bool is_read = H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, output_end - chunk.size) >= 0;
    pl_h5_expect_chunks((pl_h5_chunk_bounds){0});
    return is_read;
}

static hid_t make_dataset(hid_t file, hid_t type, const struct setting *setting) {
    hsize_t count = (hsize_t)chunk.size / H5Tget_size(type);
    int own = setting->id == PL_FILTER_BITSHUFFLE && setting->count ? PL_BITSHUFFLE_OWN_VALUES : 0;
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE), space = H5Screate_simple(1, &count, NULL);
    H5Pset_chunk(creation, 1, &count);
    H5Pset_filter(creation, setting->id, 0, (size_t)(setting->count - own), setting->values + own);
    hid_t dataset = H5Dcreate2(file, "x", type, space, H5P_DEFAULT, creation, H5P_DEFAULT);
    H5Sclose(space);
    H5Pclose(creation);
    return dataset;
}

static void the_same_holds_through_hdf5(void **state) {
    (void)state;
    uint64_t seed = 2;
    pl_h5_handler handler = pl_h5_silence();
    H5PLset_loading_state(0);
    for (int round = 0; round < ROUNDS / 6 * PL_COUNT(SETTINGS); round++) {
        const struct setting *setting = &SETTINGS[round % PL_COUNT(SETTINGS)];
        if (!make_chunk(setting, &seed))
            continue;
        assert_true(pl_h5_load_filter(&chunk.filter));
        hid_t type = H5Tcreate(H5T_OPAQUE, setting->id == PL_FILTER_BITSHUFFLE ? chunk.values[2] : 1);
        hid_t file = pl_h5_trial_file(), dataset = make_dataset(file, type, setting);
        for (int count = 0; count < DAMAGES; count++) {
            unsigned char *stored = guarded(chunk.stored, chunk.stored_size);
            damage(stored, chunk.stored_size, &seed);
            bool is_sound = !decode(stored, chunk.stored_size);
            assert_true(hdf5_reads(dataset, type, stored, (pl_h5_chunk_bounds){chunk.size, chunk.size}) || !is_sound);
        }
        assert_true(hdf5_reads(dataset, type, chunk.stored, (pl_h5_chunk_bounds){0}));
        assert_memory_equal(output_end - chunk.size, chunk.raw, chunk.size);
        H5Dclose(dataset);
        H5Fclose(file);
        H5Tclose(type);
    }
    pl_h5_restore(handler);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): HDF5 sets the parameters' types. */
static size_t pass(unsigned flags, size_t count, const unsigned values[], size_t size, size_t *room, void **buffer) {
    (void)flags, (void)count, (void)values, (void)room, (void)buffer;
    return size;
}

static void a_filter_of_the_host_stays(void **state) {
    (void)state;
    static const H5Z_class2_t HOSTS = {H5Z_CLASS_T_VERS, PL_FILTER_LZ4, true, true, "the host's", .filter = pass};
    assert_true(H5Zregister(&HOSTS) >= 0 && pl_h5_load_filter(&(pl_filter){.id = PL_FILTER_LZ4}));
    char name[32] = "";
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_filter(creation, PL_FILTER_LZ4, 0, 0, NULL);
    H5Pget_filter_by_id2(creation, PL_FILTER_LZ4, NULL, NULL, NULL, sizeof name, name, NULL);
    assert_string_equal(name, HOSTS.name);
    H5Pclose(creation);
    H5Zunregister(PL_FILTER_LZ4);
}

static void each_bit_goes_to_its_place(void **state) {
    (void)state;
    uint64_t seed = 3;
    for (int round = 0; round < 300; round++) {
        int64_t width = WIDTHS[round % PL_COUNT(WIDTHS)], count = 8 * (1 + test_random(&seed, width > 16 ? 4 : 80));
        fill(width * count, 256, &seed);
        unsigned char *spare = chunk.stored, *result = output_end - chunk.size;
        pl_shuffle_bits(width, guarded(chunk.raw, chunk.size), chunk.size, spare, result);
        int64_t misplaced = 0;
        for (int64_t from = 0; from < 8 * chunk.size; from++) {
            int64_t to = from % (8 * width) * count + from / (8 * width);
            misplaced += (chunk.raw[from / 8] >> from % 8 ^ result[to / 8] >> to % 8) & 1;
        }
        assert_int_equal(misplaced, 0);
        pl_unshuffle_bits(width, guarded(result, chunk.size), chunk.size, spare, result);
        assert_memory_equal(result, chunk.raw, chunk.size);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(chunks_come_back_and_damage_does_no_harm, set_up, tear_down),
        cmocka_unit_test_setup_teardown(the_same_holds_through_hdf5, set_up, tear_down),
        cmocka_unit_test(a_filter_of_the_host_stays),
        cmocka_unit_test_setup_teardown(each_bit_goes_to_its_place, set_up, tear_down)};
    return RUN_MPI_TESTS(tests);
}
