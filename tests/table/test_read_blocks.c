/* What only C can ask of a read of blocks, and a failure at each of its allocations and reads. The seeded cases are in
 * tests/python/test_python_block_reads.py. */
#include "faults.h"
#include "mpi_test.h"

#include <plait.h>
#include <stdio.h>
#include <string.h>

enum {
    ROWS = 6,
    COLUMNS = 4,
    UNTOUCHED = -1
};

static char path[4096];

/* Element i of both datasets is i. */
static plait_table *open_sample(void) {
    plait_writer *writer = NULL;
    plait_table *table = NULL;
    if (!*path) {
        int64_t numbers[ROWS * COLUMNS], rows = test_rank ? 0 : ROWS;
        char letters[ROWS * COLUMNS][12];
        const char *texts[ROWS * COLUMNS];
        for (int at = 0; at < ROWS * COLUMNS; at++) {
            numbers[at] = at;
            texts[at] = letters[at];
            (void)snprintf(letters[at], sizeof *letters, "%d", at);
        }
        (void)snprintf(path, sizeof path, "%.4000s/sample.h5", test_folder);
        plait_dataset_options options = {.size = sizeof options, .row_shape = (int64_t[]){COLUMNS}, .row_rank = 1};
        assert_ok(plait_writer_create(test_context, path, NULL, &writer));
        assert_ok(plait_writer_add_dataset(writer, "numbers", PLAIT_TYPE_INT16, &options));
        assert_ok(plait_writer_add_dataset(writer, "texts", PLAIT_TYPE_STRING, &options));
        assert_ok(plait_writer_append(writer, "numbers", PLAIT_TYPE_INT64, rows, numbers));
        assert_ok(plait_writer_append(writer, "texts", PLAIT_TYPE_STRING, rows, (const void *)texts));
        assert_ok(plait_writer_commit(writer));
        plait_writer_destroy(writer);
    }
    assert_ok(plait_table_open(test_context, 1, (const char *[]){path}, &table));
    return table;
}

static void a_block_lands_inside_its_halo_and_transposed(void **state) {
    (void)state;
    plait_table *table = open_sample();
    plait_file_block block = {.size = sizeof block,
                              .axes = 2,
                              .element_size = sizeof(float),
                              .shape = (int64_t[]){ROWS, COLUMNS},
                              .start = (int64_t[]){test_rank % 2, 1},
                              .count = (int64_t[]){3, 2},
                              .stride = (int64_t[]){2, 1},
                              .memory_shape = (int64_t[]){5, 3},
                              .memory_start = (int64_t[]){2, 1},
                              .memory_order = (int64_t[]){1, 0}};
    float values[3][5] = {{0}};
    /* The two calls are one to the ranks. */
    assert_ok(test_rank ? plait_table_read_block(table, "numbers", PLAIT_TYPE_FLOAT32, &block, values)
                        : plait_table_read_blocks(table, "numbers", PLAIT_TYPE_FLOAT32, 1, &block, (void *[]){values}));
    for (int column = 0; column < 3; column++)
        for (int at = 0; at < 5; at++)
            assert_int_equal(values[column][at],
                             column && at >= 2 ? (test_rank % 2 + 2 * (at - 2)) * COLUMNS + column : 0);
    assert_ok(plait_table_read_blocks(table, "numbers", PLAIT_TYPE_FLOAT32, 0, NULL, NULL));
    plait_table_destroy(table);
}

static void assert_refused(plait_table *table, const plait_file_block *block, void *values, const char *naming) {
    plait_status status = test_rank == test_size - 1
                              ? plait_table_read_block(table, "numbers", PLAIT_TYPE_INT8, block, values)
                              : plait_table_read_blocks(table, "numbers", PLAIT_TYPE_INT8, 0, NULL, NULL);
    assert_int_equal(status, PLAIT_ERROR_ARGUMENT);
    assert_non_null(strstr(plait_context_error(test_context), naming));
}

static void one_ranks_wrong_block_fails_on_all(void **state) {
    (void)state;
    plait_table *table = open_sample();
    const int64_t ones[] = {1, 1}, huge[] = {INT64_MAX, INT64_MAX};
    const size_t size = sizeof(plait_file_block);
    char value = UNTOUCHED;
#define BLOCK(...) (&(plait_file_block){.size = size, .start = ones, .count = ones, __VA_ARGS__})
    assert_refused(table, NULL, &value, "NULL");
    assert_refused(table, BLOCK(.axes = 2), NULL, "the buffer is NULL");
    assert_refused(table, BLOCK(.axes = 1), &value, "/numbers has 2 axes");
    assert_refused(table, BLOCK(.axes = 2, .shape = ones), &value, "a length of 6 on axis 0");
    assert_refused(table, BLOCK(.axes = 2, .element_size = 2), &value, "`element_size` is 2");
    assert_refused(table, BLOCK(.axes = 2, .memory_start = ones), &value, "of the memory");
    assert_refused(table, BLOCK(.axes = 2, .memory_order = ones), &value, "each axis once");
    assert_true(value == (char)UNTOUCHED);
    assert_ok(plait_table_read_block(table, "numbers", PLAIT_TYPE_INT8, BLOCK(.axes = 2, .stride = huge), &value));
    assert_int_equal(value, COLUMNS + 1);
    plait_type type = test_rank ? PLAIT_TYPE_INT8 : (plait_type)77;
    assert_int_equal(plait_table_read_block(table, "numbers", type, BLOCK(.axes = 2), &value), PLAIT_ERROR_ARGUMENT);
    assert_int_equal(plait_table_read_block(table, test_rank ? "texts" : "numbers", 0, BLOCK(.axes = 2), &(int64_t){0}),
                     test_size > 1 ? PLAIT_ERROR_MISMATCH : PLAIT_OK);
    plait_table_destroy(table);
}

static void blocks_may_have_the_size_of_release_1_0(void **state) {
    (void)state;
    struct {
        size_t size;
        int64_t axes, element_size;
        const int64_t *shape, *start, *count, *for_memory[3];
    } blocks[] = {{sizeof *blocks, 2, .start = (int64_t[]){0, 1}, .count = (int64_t[]){2, 1}},
                  {sizeof *blocks, 2, .start = (int64_t[]){4, 2}, .count = (int64_t[]){1, 2}}};
    int16_t values[4] = {0};
    plait_table *table = open_sample();
    assert_ok(plait_table_read_blocks(table, "numbers", PLAIT_TYPE_INT16, 2, (const void *)blocks,
                                      (void *[]){values, values + 2}));
    assert_memory_equal(values, ((int16_t[]){1, 5, 18, 19}), sizeof values);
    plait_table_destroy(table);
}

/* Returns whether the fault struck. */
static int try_fault(fault_kind kind, int victim, int64_t at, const char *name, plait_type type) {
    plait_table *table = open_sample();
    plait_dataset_info info = {.size = sizeof info};
    assert_ok(plait_table_describe(table, name, &info));
    plait_file_block block = {.size = sizeof block, .axes = 2, .start = (int64_t[]){1, 2}, .count = (int64_t[]){2, 1}};
    union {
        int64_t numbers[2];
        const char *texts[2];
    } values = {{0}};
    fault_set(kind, test_rank == victim ? at : 0, FAULT_FAIL);
    plait_status status = plait_table_read_block(table, name, type, &block, &values);
    int seen[] = {fault_clear() >= at && test_rank == victim, (int)status, -(int)status};
    MPI_Allreduce(MPI_IN_PLACE, seen, 3, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    assert_true(seen[1] == -seen[2] && (seen[0] || !status));
    if (status)
        assert_ok(plait_table_read_block(table, name, type, &block, &values));
    assert_true(type == PLAIT_TYPE_STRING ? !strcmp(values.texts[1], "10") : values.numbers[1] == 10);
    plait_table_destroy(table);
    return seen[0];
}

static void any_failure_is_every_ranks_and_leaves_the_table_usable(void **state) {
    (void)state;
    int struck = 0;
    for (int kind = FAULT_ALLOCATION; kind <= FAULT_READ; kind *= 2) {
        for (int victim = 0; victim < test_size; victim++) {
            for (int64_t at = 1; try_fault((fault_kind)kind, victim, at, "numbers", PLAIT_TYPE_INT64); at++)
                struck++;
            for (int64_t at = 1; try_fault((fault_kind)kind, victim, at, "texts", PLAIT_TYPE_STRING); at++)
                struck++;
        }
    }
    assert_true(struck > 20);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_block_lands_inside_its_halo_and_transposed),
                                       cmocka_unit_test(one_ranks_wrong_block_fails_on_all),
                                       cmocka_unit_test(blocks_may_have_the_size_of_release_1_0),
                                       cmocka_unit_test(any_failure_is_every_ranks_and_leaves_the_table_usable)};
    return RUN_MPI_TESTS(tests);
}
