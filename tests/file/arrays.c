/* Seeded blocks, rows and ordered bytes, written one way and read another, against a serial model of the file. */
#include "array/file.h"
#include "core/sizes.h"
#include "support.h"

#include <stdlib.h>
#include <string.h>

enum {
    CASES = 24,
    MOST_AXES = 4,
    HALO_BYTE = 0xa5
};

static const plait_file_options quick = {.size = sizeof quick, .replace = 1, .no_sync = 1};

/* What all ranks draw alike. */
static uint64_t shared_seed;
/* What each draws for itself. */
static uint64_t own_seed;

typedef struct model {
    int64_t axes, element_size, offset, count, size, shape[MOST_AXES];
    unsigned char *bytes; /* of the whole file */
} model;

typedef struct part {
    int64_t start[MOST_AXES], count[MOST_AXES], memory_shape[MOST_AXES], memory_start[MOST_AXES], order[MOST_AXES];
    int64_t stride[MOST_AXES]; /* zeros if it has none */
    plait_file_block block;
    int64_t size;
    unsigned char *expected;
} part;

static void shuffle(uint64_t *seed, int64_t *items, int64_t count) {
    for (int64_t at = 0; at < count; at++) {
        int64_t other = test_random(seed, at + 1);
        items[at] = other == at ? at : items[other];
        items[other] = at;
    }
}

static model random_model(void) {
    static const int64_t sizes[] = {1, 3, 8, 24, 576, 70001};
    model array = {.axes = 1 + test_random(&shared_seed, MOST_AXES),
                   .element_size = sizes[test_random(&shared_seed, PL_COUNT(sizes))],
                   .offset = test_random(&shared_seed, 5000),
                   .count = 1};
    int64_t most = pl_min(1200000 / array.element_size, 60000);
    for (int64_t axis = 0; axis < array.axes; axis++) {
        int64_t room = most / array.count;
        array.shape[axis] = 1 + test_random(&shared_seed, axis + 1 < array.axes ? pl_min(room, 12) : room);
        array.count *= array.shape[axis];
    }
    array.size = array.offset + array.count * array.element_size;
    array.bytes = noise(shared_seed, array.size);
    return array;
}

/* Cuts the array again and again at random, which leaves some ranks nothing. */
static void random_tile(const model *array, part *own) {
    memcpy(own->count, array->shape, sizeof own->count);
    uint64_t seed = (uint64_t)test_random(&shared_seed, INT64_MAX);
    int place = (test_rank + (int)test_random(&seed, test_size)) % test_size;
    for (int ranks = test_size; ranks > 1;) {
        int64_t axis = test_random(&seed, array->axes), cut = test_random(&seed, own->count[axis] + 1);
        bool upper = place >= ranks / 2;
        own->start[axis] += upper ? cut : 0;
        own->count[axis] = upper ? own->count[axis] - cut : cut;
        place -= upper ? ranks / 2 : 0;
        ranks = upper ? ranks - ranks / 2 : ranks / 2;
        seed += upper;
    }
}

static void random_box(const model *array, part *own) {
    bool strided = test_random(&own_seed, 2);
    for (int64_t axis = 0; axis < array->axes; axis++) {
        own->start[axis] = test_random(&own_seed, 2) * test_random(&own_seed, array->shape[axis]);
        own->count[axis] = 1 + test_random(&own_seed, array->shape[axis] - own->start[axis]);
        own->stride[axis] = strided ? 1 + test_random(&own_seed, 3) : 0;
        own->count[axis] = pl_divide_up(own->count[axis], pl_max(own->stride[axis], 1));
    }
}

/* Chooses halos and an order in memory, and fills that from the model element by element. */
static void lay_out(const model *array, part *own) {
    bool halos = test_random(&shared_seed, 2), transposed = !test_random(&shared_seed, 3);
    int64_t volume = 1;
    shuffle(&own_seed, own->order, array->axes);
    own->size = array->element_size;
    for (int64_t axis = 0; axis < array->axes; axis++) {
        own->order[axis] = transposed ? own->order[axis] : axis;
        own->memory_start[axis] = halos ? test_random(&own_seed, 2) : 0;
        own->memory_shape[axis] = own->memory_start[axis] + own->count[axis] + (halos ? test_random(&own_seed, 2) : 0);
        own->size *= own->memory_shape[axis];
        volume *= own->count[axis];
    }
    own->block = (plait_file_block){sizeof own->block,
                                    array->axes,
                                    array->element_size,
                                    array->shape,
                                    own->start,
                                    own->count,
                                    halos ? own->memory_shape : NULL,
                                    halos ? own->memory_start : NULL,
                                    transposed ? own->order : NULL,
                                    own->stride[0] ? own->stride : NULL};
    own->expected = noise(0, own->size);
    memset(own->expected, HALO_BYTE, (size_t)own->size);
    for (int64_t element = 0; element < volume; element++) {
        int64_t point[MOST_AXES] = {0}, in_file = 0, in_memory = 0;
        for (int64_t axis = 0, rest = element; axis < array->axes; rest /= own->count[axis++])
            point[axis] = rest % own->count[axis];
        for (int64_t axis = 0; axis < array->axes; axis++) {
            int64_t stored = own->order[axis];
            in_file = in_file * array->shape[axis] + own->start[axis] + point[axis] * pl_max(own->stride[axis], 1);
            in_memory = in_memory * own->memory_shape[stored] + own->memory_start[stored] + point[stored];
        }
        memcpy(own->expected + in_memory * array->element_size,
               array->bytes + array->offset + in_file * array->element_size, (size_t)array->element_size);
    }
}

static void move_block(plait_file *file, const model *array, bool writing) {
    part own = {0};
    if (writing || test_random(&shared_seed, 2))
        random_tile(array, &own);
    else
        random_box(array, &own);
    lay_out(array, &own);
    bool split = test_random(&shared_seed, 2);
    unsigned char *found = noise(0, own.size);
    memset(found, HALO_BYTE, (size_t)own.size);
    if (writing)
        assert_ok((split ? plait_file_write_block_begin : plait_file_write_block)(file, array->offset, &own.block,
                                                                                  own.expected));
    else
        assert_ok(
            (split ? plait_file_read_block_begin : plait_file_read_block)(file, array->offset, &own.block, found));
    assert_ok(split ? plait_file_end(file) : PLAIT_OK);
    assert_true(writing || !memcmp(found, own.expected, (size_t)own.size));
    free(found);
    free(own.expected);
}

static int64_t choose_rows(const model *array, bool writing, int64_t *rows) {
    int64_t count = 0, group = 1 + test_random(&shared_seed, 50);
    bool shuffled = test_random(&shared_seed, 2), sparse = test_random(&shared_seed, 2);
    if (!writing) {
        count = test_random(&own_seed, sparse ? pl_min(array->count, 4) : array->count + 1);
        for (int64_t at = 0; at < count; at++)
            rows[at] = shuffled ? test_random(&own_seed, array->count) : at - at % 3 / 2;
        return count;
    }
    shuffle(&shared_seed, rows, array->count);
    for (int64_t at = 0; at < array->count; at++)
        if (at / group % (test_size - (sparse && test_size > 1)) == test_rank)
            rows[count++] = shuffled ? rows[at] : at;
    return count;
}

static void move_rows(plait_file *file, const model *array, bool writing) {
    int64_t *rows = (int64_t *)noise(0, array->count * 8), count = choose_rows(array, writing, rows);
    int64_t size = array->element_size;
    unsigned char *expected = noise(0, count * size), *found = noise(1, count * size);
    for (int64_t at = 0; at < count; at++)
        memcpy(expected + at * size, array->bytes + array->offset + rows[at] * size, (size_t)size);
    bool split = test_random(&shared_seed, 2);
    if (writing)
        assert_ok((split ? plait_file_write_rows_begin : plait_file_write_rows)(file, array->offset, size, count, rows,
                                                                                expected));
    else
        assert_ok(
            (split ? plait_file_read_rows_begin : plait_file_read_rows)(file, array->offset, size, count, rows, found));
    free(rows);
    assert_ok(split ? plait_file_end(file) : PLAIT_OK);
    assert_true(writing || !memcmp(found, expected, (size_t)(count * size)));
    free(expected);
    free(found);
}

static void move_ordered(plait_file *file, const model *array, bool writing) {
    pl_range own = {array->offset, array->offset};
    for (int rank = 0; rank < test_size; rank++) {
        int64_t size = test_random(&shared_seed, 3) ? test_random(&shared_seed, array->size) / 2 : 0;
        if (rank <= test_rank)
            own = (pl_range){own.end, rank + 1 < test_size ? pl_min(own.end + size, array->size) : array->size};
    }
    int64_t size = pl_length(own), end = 0;
    unsigned char *found = noise(0, size), *expected = array->bytes + own.start;
    bool split = test_random(&shared_seed, 2);
    if (writing)
        assert_ok((split ? plait_file_write_ordered_begin : plait_file_write_ordered)(file, array->offset, size,
                                                                                      expected, &end));
    else
        assert_ok(
            (split ? plait_file_read_ordered_begin : plait_file_read_ordered)(file, array->offset, size, found, &end));
    assert_ok(split ? plait_file_end(file) : PLAIT_OK);
    assert_int_equal(end, array->size);
    assert_true(writing || !memcmp(found, expected, (size_t)size));
    free(found);
}

static void round_trips(void) {
    void (*const ways[])(plait_file *, const model *, bool) = {move_block, move_rows, move_block, move_ordered};
    const char *more = getenv("PLAIT_TEST_CASES");
    for (int64_t turn = 0, cases = more ? strtol(more, NULL, 10) : CASES; turn < cases; turn++) {
        model array = random_model();
        plait_file *file = NULL;
        assert_ok(plait_file_create(test_context, "array", &quick, &file));
        assert_ok(plait_file_write_at(file, 0, test_rank ? 0 : array.offset, array.bytes));
        ways[turn % PL_COUNT(ways)](file, &array, true);
        assert_ok(plait_file_flush(file));
        ways[test_random(&shared_seed, PL_COUNT(ways))](file, &array, false);
        assert_ok(plait_file_commit(file));
        plait_file_destroy(file);
        assert_file("array", array.bytes, array.size);
        assert_ok(plait_file_open(test_context, "array", PLAIT_FILE_READ, NULL, &file));
        ways[test_random(&shared_seed, PL_COUNT(ways))](file, &array, false);
        plait_file_destroy(file);
        empty_folder();
        free(array.bytes);
    }
}

/* In memory an element is its position as 64 bits; in the file, as 32. `state` sums the positions seen. */
static void narrow(void *state, int64_t first, int64_t count, const void *from, void *to) {
    for (int64_t at = 0; at < count; at++) {
        ((int32_t *)to)[at] = (int32_t)((const int64_t *)from)[at];
        *(int64_t *)state += ((int32_t *)to)[at] == first + at ? first + at + 1 : -1;
    }
}

static void widen(void *state, int64_t first, int64_t count, const void *from, void *to) {
    for (int64_t at = 0; at < count; at++) {
        ((int64_t *)to)[at] = ((const int32_t *)from)[at];
        *(int64_t *)state += ((int64_t *)to)[at] == first + at ? first + at + 1 : -1;
    }
}

static void conversions(void) {
    for (int turn = 0; turn < 4; turn++) {
        model array = {2, 8, 0, 300000, .shape = {3000, 100}, .bytes = noise(0, 2400000)};
        for (int64_t at = 0; at < array.count; at++)
            ((int64_t *)array.bytes)[at] = at;
        part own = {0};
        random_tile(&array, &own);
        lay_out(&array, &own);
        unsigned char *found = noise(0, own.size);
        memset(found, HALO_BYTE, (size_t)own.size);
        int64_t seen[2] = {0}, size = 0;
        pl_pace pace = turn % 2 ? PL_BEGIN : PL_WAIT;
        plait_file *file = NULL;
        assert_ok(plait_file_create(test_context, "array", &quick, &file));
        assert_ok(pl_file_write_block(file, 6, &own.block, &(pl_conversion){4, narrow, seen}, pace, own.expected));
        assert_ok(pace == PL_BEGIN ? pl_file_end(file) : PLAIT_OK);
        assert_ok(pl_file_size(file, &size));
        assert_ok(pl_file_read_block(file, 6, &own.block, &(pl_conversion){4, widen, seen + 1}, pace, found));
        assert_ok(pace == PL_BEGIN ? pl_file_end(file) : PLAIT_OK);
        plait_file_destroy(file);
        MPI_Allreduce(MPI_IN_PLACE, seen, 2, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
        assert_int_equal(size, 6 + 4 * array.count);
        assert_int_equal(seen[0], array.count * (array.count + 1) / 2);
        assert_int_equal(seen[1], seen[0]);
        assert_true(!memcmp(found, own.expected, (size_t)own.size));
        free(found);
        free(own.expected);
        free(array.bytes);
    }
}

static void test_round_trips(void **state) {
    (void)state;
    shared_seed = 1;
    own_seed = 100 + (uint64_t)test_rank;
    on_both_back_ends(round_trips);
}

static void test_conversion_sees_each_element_once(void **state) {
    (void)state;
    on_both_back_ends(conversions);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_round_trips),
                                       cmocka_unit_test(test_conversion_sees_each_element_once)};
    return RUN_MPI_TESTS(tests);
}
