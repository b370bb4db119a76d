/* The options for axes and tiles as C gives them, and an options struct that ends before them, as in release 1.0.0. */
#include "mpi_test.h"

#include <hdf5.h>
#include <plait/concat.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

static const char *const INPUTS[] = {"right.h5", "left.h5"};
static int described_axis;
static char described_action[16];

static void write_block(const char *path, const int values[4], int column) {
    hid_t file = H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    hid_t square = H5Screate_simple(2, (hsize_t[]){2, 2}, NULL), pair = H5Screate_simple(1, (hsize_t[]){2}, NULL);
    hid_t dataset = H5Dcreate2(file, "x", H5T_NATIVE_INT, square, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    hid_t corner = H5Acreate2(file, "corner", H5T_NATIVE_INT, pair, H5P_DEFAULT, H5P_DEFAULT);
    assert_true(H5Dwrite(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >= 0);
    assert_true(H5Awrite(corner, H5T_NATIVE_INT, (int[]){0, column}) >= 0);
    assert_false(H5Aclose(corner) || H5Dclose(dataset) || H5Sclose(pair) || H5Sclose(square) || H5Fclose(file));
}

static int write_inputs(void **state) {
    (void)state;
    assert_int_equal(chdir(test_folder), 0);
    if (test_rank == 0) {
        write_block("left.h5", (int[]){1, 2, 5, 6}, 0);
        write_block("right.h5", (int[]){3, 4, 7, 8}, 2);
    }
    return MPI_Barrier(MPI_COMM_WORLD);
}

static void describe(void *user_data, const plait_concat_item *item) {
    (void)user_data;
    if (strcmp(item->path, "/x") != 0)
        return;
    described_axis = item->axis;
    (void)snprintf(described_action, sizeof described_action, "%s", item->action);
}

static void expect_values(const hsize_t shape[3], const int expected[8]) {
    hsize_t found[3] = {0};
    int values[8];
    hid_t file = H5Fopen("out.h5", H5F_ACC_RDONLY, H5P_DEFAULT), dataset = H5Dopen2(file, "x", H5P_DEFAULT);
    hid_t space = H5Dget_space(dataset);
    assert_in_range(H5Sget_simple_extent_ndims(space), 2, 3);
    H5Sget_simple_extent_dims(space, found, NULL);
    assert_memory_equal(found, shape, sizeof found);
    assert_true(H5Dread(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >= 0);
    assert_memory_equal(values, expected, sizeof values);
    assert_false(H5Sclose(space) || H5Dclose(dataset) || H5Fclose(file));
}

/* `shape` ends with 0 if it has two axes. */
static void expect(plait_concat_options options, const char *action, int axis, const hsize_t shape[3],
                   const int values[8]) {
    options.replace = options.no_sync = 1;
    options.first_attributes = LIST("corner");
    options.describe = describe;
    assert_ok(plait_concat(test_context, "out.h5", 2, INPUTS, &options, NULL));
    if (test_rank == 0) {
        assert_string_equal(described_action, action);
        assert_int_equal(described_axis, axis);
        expect_values(shape, values);
    }
    assert_ok(plait_verify(test_context, "out.h5", 2, INPUTS, &options, NULL));
}

static void an_axis(void **state) {
    (void)state;
    plait_concat_options options = {.size = sizeof options, .axis = LIST("x=-1")};
    expect(options, "join", 1, (hsize_t[]){2, 4, 0}, (int[]){3, 4, 1, 2, 7, 8, 5, 6});
}

static void a_new_dimension(void **state) {
    (void)state;
    plait_concat_options options = {.size = sizeof options, .new_dimension = "member"};
    expect(options, "stack", 0, (hsize_t[]){2, 2, 2}, (int[]){3, 4, 7, 8, 1, 2, 5, 6});
}

static void tiles_by_an_offset(void **state) {
    (void)state;
    plait_concat_options options = {.size = sizeof options, .tile_offset = "corner"};
    expect(options, "tile", -1, (hsize_t[]){2, 4, 0}, (int[]){1, 2, 3, 4, 5, 6, 7, 8});
}

static void what_lies_past_an_older_struct_is_not_read(void **state) {
    (void)state;
    plait_concat_options options = {.size = offsetof(plait_concat_options, axis)};
    memset((char *)&options + options.size, 0xff, sizeof options - options.size);
    expect(options, "join", 0, (hsize_t[]){4, 2, 0}, (int[]){3, 4, 7, 8, 1, 2, 5, 6});
}

static void expect_refusal(plait_concat_options options, plait_status status, const char *naming) {
    options.size = sizeof options;
    assert_int_equal(plait_concat(test_context, "never.h5", 2, INPUTS, &options, NULL), status);
    assert_non_null(strstr(plait_context_error(test_context), naming));
    assert_int_not_equal(access("never.h5", F_OK), 0);
}

static void messages_name_the_fields(void **state) {
    (void)state;
    expect_refusal((plait_concat_options){.axis = LIST("last")}, PLAIT_ERROR_ARGUMENT, "`axis`");
    expect_refusal((plait_concat_options){.tiles = 1, .tile_offset = "corner"}, PLAIT_ERROR_ARGUMENT, "`tile_offset`");
}

static void ranks_must_agree(void **state) {
    (void)state;
    if (test_size == 1)
        skip();
    int is_odd = test_rank == 1;
    expect_refusal((plait_concat_options){.axis = LIST(is_odd ? "0" : "1")}, PLAIT_ERROR_MISMATCH, "rank");
    expect_refusal((plait_concat_options){.new_dimension = is_odd ? "a" : "b"}, PLAIT_ERROR_MISMATCH, "rank");
    expect_refusal((plait_concat_options){.tiles = is_odd}, PLAIT_ERROR_MISMATCH, "rank");
    expect_refusal((plait_concat_options){.tile_offset = is_odd ? NULL : "corner"}, PLAIT_ERROR_MISMATCH, "rank");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(an_axis, write_inputs), cmocka_unit_test(a_new_dimension),
        cmocka_unit_test(tiles_by_an_offset),          cmocka_unit_test(what_lies_past_an_older_struct_is_not_read),
        cmocka_unit_test(messages_name_the_fields),    cmocka_unit_test(ranks_must_agree),
    };
    return RUN_MPI_TESTS(tests);
}
