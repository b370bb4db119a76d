/* The HDF5 writer, judged by what HDF5's own reader finds in its files. */
#include "h5/write/writer.h"
#include "mpi_test.h"

#include <hdf5.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static char path[4096];
static pl_output *output;
static pl_h5_writer *writer;

static const unsigned four = 4;
static const pl_filter shuffle = {.id = PL_FILTER_SHUFFLE, .flags = 1, .value_count = 1, .values = &four};
static const pl_type text_type = {.kind = PL_STRING, .size = sizeof(char *), .utf8 = true};

static void start(int64_t user_block_size, bool tracks_order) {
    (void)snprintf(path, sizeof path, "%s/out.h5", test_folder);
    pl_enter(test_context, "test");
    assert_ok(pl_output_create(test_context, path, &(pl_output_options){.replace = true, .no_sync = true}, &output));
    assert_ok(pl_h5_create(test_context, output, user_block_size, tracks_order, &writer));
}

static void abandon(void) {
    pl_h5_writer_destroy(writer);
    pl_output_destroy(output);
    assert_int_equal(H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_FILE | H5F_OBJ_DATASET | H5F_OBJ_GROUP | H5F_OBJ_ATTR), 0);
}

static hid_t finish(void) {
    assert_ok(pl_h5_finish(writer));
    assert_ok(pl_output_commit(output));
    abandon();
    hid_t file = H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT);
    assert_true(file >= 0);
    return file;
}

static pl_spec column(int64_t chunk) {
    return (pl_spec){.type = pl_type_native(PLAIT_TYPE_INT32),
                     .rank = 1,
                     .chunk = {chunk},
                     .unlimited = chunk > 0,
                     .layout = chunk > 0 ? PL_CHUNKED : PL_CONTIGUOUS};
}

static void put_chunk(const char *name, int64_t index, uint32_t mask, const void *bytes, uint32_t size) {
    pl_chunk chunk = {.index = index, .size = size, .mask = mask};
    assert_ok(pl_h5_reserve_chunk(writer, name, &chunk));
    assert_ok(pl_output_write(output, chunk.address, size, bytes));
}

static void assert_values(hid_t file, const char *name, const int32_t *expected, int count) {
    int32_t values[64];
    hid_t dataset = H5Dopen2(file, name, H5P_DEFAULT), space = H5Dget_space(dataset);
    assert_int_equal(H5Sget_simple_extent_npoints(space), count);
    assert_true(H5Dread(dataset, H5T_NATIVE_INT32, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >= 0);
    assert_memory_equal(values, expected, (size_t)count * sizeof *values);
    H5Sclose(space);
    H5Dclose(dataset);
}

static void reserved_room_holds_values_and_holes_hold_the_fill(void **state) {
    (void)state;
    start(512, false);
    int32_t fill = -7;
    pl_spec grid = {.type = pl_type_native(PLAIT_TYPE_INT32),
                    .rank = 2,
                    .shape = {0, 3},
                    .chunk = {4, 2},
                    .layout = PL_CHUNKED,
                    .fill = &fill};
    pl_spec flat = column(0);
    flat.fill = &fill;
    assert_ok(pl_h5_make_dataset(writer, "/grid", &grid, 2, false));
    assert_ok(pl_h5_make_dataset(writer, "/flat", &flat, 3, false));
    assert_ok(pl_h5_make_dataset(writer, "/hole", &flat, 2, false));
    assert_ok(pl_h5_make_dataset(writer, "/part", &flat, 3, false));
    put_chunk("/grid", 1, 0, (int32_t[8]){1, 0, 2, 0}, 32);
    int64_t address = 0;
    assert_ok(pl_h5_reserve_contiguous(writer, "/flat", &address));
    assert_ok(pl_output_write(output, address, 12, (int32_t[]){4, 5, 6}));
    assert_ok(pl_h5_write(writer, "/part", &(pl_box){1, {1}, {1}}, (int32_t[]){9}));

    hid_t file = finish();
    assert_values(file, "/grid", (int32_t[]){-7, -7, 1, -7, -7, 2}, 6);
    assert_values(file, "/flat", (int32_t[]){4, 5, 6}, 3);
    assert_values(file, "/hole", (int32_t[]){-7, -7}, 2);
    assert_values(file, "/part", (int32_t[]){-7, 9, -7}, 3);
    H5Fclose(file);
}

static void an_update_replaces_a_chunk_and_its_mask(void **state) {
    (void)state;
    start(0, false);
    pl_spec spec = column(2);
    spec.pipeline = (pl_pipeline){1, &shuffle};
    assert_ok(pl_h5_make_dataset(writer, "/x", &spec, 1, false));
    assert_ok(pl_h5_make_dataset(writer, "/gone", &spec, 1, false));
    put_chunk("/x", 0, 0, (char[8]){1}, 8);
    H5Fclose(finish());

    assert_ok(pl_output_update(test_context, path, &(pl_output_options){.no_sync = true}, &output));
    assert_ok(pl_h5_update(test_context, output, &writer));
    assert_ok(pl_h5_resize(writer, "/x", 0, 4));
    put_chunk("/x", 0, 1, (int32_t[]){1, 258}, 8);
    put_chunk("/x", 1, 1, (int32_t[]){3, 70000}, 8);
    assert_ok(pl_h5_remove(writer, "/gone"));
    hid_t file = finish();
    assert_values(file, "/x", (int32_t[]){1, 258, 3, 70000}, 4);
    assert_int_equal(H5Lexists(file, "/gone", H5P_DEFAULT), 0);
    H5Fclose(file);
}

static void the_tree_keeps_order_links_and_large_attributes(void **state) {
    (void)state;
    start(0, true);
    static int32_t many[40000], back[40000];
    many[39999] = 5;
    pl_spec spec = column(0);
    spec.type_path = "/z/type";
    pl_attribute large = {"large", spec.type, PL_SPACE_SIMPLE, 1, (int64_t[]){40000}, 40000, many};
    pl_attribute small = {"large", spec.type, PL_SPACE_SCALAR, 0, NULL, 1, many};
    assert_ok(pl_h5_make_group(writer, "/z", true));
    assert_ok(pl_h5_make_named_type(writer, "/z/type", spec.type));
    assert_ok(pl_h5_make_dataset(writer, "/z/\xc3\xa9", &spec, 1, true));
    assert_ok(pl_h5_write(writer, "/z/\xc3\xa9", &(pl_box){1, {0}, {1}}, (int32_t[]){8}));
    assert_ok(pl_h5_make_link(writer, "/hard", "/z/\xc3\xa9", true));
    assert_ok(pl_h5_make_link(writer, "/a", "hard", false));
    assert_ok(pl_h5_put_attribute(writer, "/", &small));
    assert_ok(pl_h5_put_attribute(writer, "/hard", &small));
    assert_ok(pl_h5_put_attribute(writer, "/hard", &large));

    hid_t file = finish();
    char first[8];
    H5Lget_name_by_idx(file, "/", H5_INDEX_CRT_ORDER, H5_ITER_INC, 0, first, sizeof first, H5P_DEFAULT);
    assert_string_equal(first, "z");
    assert_values(file, "/a", (int32_t[]){8}, 1);
    hid_t dataset = H5Dopen2(file, "/a", H5P_DEFAULT), type = H5Dget_type(dataset);
    hid_t attribute = H5Aopen_by_idx(dataset, ".", H5_INDEX_CRT_ORDER, H5_ITER_INC, 0, H5P_DEFAULT, H5P_DEFAULT);
    assert_true(H5Tcommitted(type) > 0);
    assert_true(H5Aread(attribute, H5T_NATIVE_INT32, back) >= 0);
    assert_memory_equal(back, many, sizeof many);
    H5F_info2_t info;
    H5Fget_info2(file, &info);
    assert_int_equal(info.super.version, 2);
    H5Aclose(attribute);
    H5Tclose(type);
    H5Dclose(dataset);
    H5Fclose(file);
}

static void strings_pass_through_filters_with_a_fill(void **state) {
    (void)state;
    start(0, false);
    const char *fill = "none", *value = "one";
    pl_filter filters[] = {shuffle, {.id = PL_FILTER_FLETCHER32}};
    pl_spec spec = column(2);
    spec.type = &text_type;
    spec.fill = (const void *)&fill;
    spec.pipeline = (pl_pipeline){2, filters};
    assert_ok(pl_h5_make_dataset(writer, "/first", &spec, 2, false));
    assert_ok(pl_h5_make_dataset(writer, "/second", &spec, 2, false));
    assert_ok(pl_h5_write(writer, "/second", &(pl_box){1, {1}, {1}}, (const void *)&value));

    hid_t file = finish(), dataset = H5Dopen2(file, "/second", H5P_DEFAULT), type = H5Dget_type(dataset);
    char *back[2];
    assert_true(H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, (void *)back) >= 0);
    assert_string_equal(back[0], "none");
    assert_string_equal(back[1], "one");
    H5free_memory(back[0]);
    H5free_memory(back[1]);
    H5Tclose(type);
    H5Dclose(dataset);
    H5Fclose(file);
}

static void rewritten_filter_values_are_noticed(void **state) {
    (void)state;
    pl_enter(test_context, "test");
    pl_spec spec = column(16);
    pl_filter filter = {.id = 40123, .value_count = 3, .values = (unsigned[]){7, 8, 9}};
    spec.pipeline = (pl_pipeline){1, &filter};
    assert_true(pl_h5_reproduces_filters(test_context, &spec));
    filter = shuffle;
    assert_true(pl_h5_reproduces_filters(test_context, &spec));
    filter.values = (unsigned[]){8};
    assert_false(pl_h5_reproduces_filters(test_context, &spec));
    filter = (pl_filter){.id = H5Z_FILTER_SCALEOFFSET,
                         .value_count = 20,
                         .values = (unsigned[20]){2, 0, 16, 0, 4, 1, 0, 1, 0, [17] = 12345}};
    assert_true(pl_h5_reproduces_filters(test_context, &spec));
    spec.fill = &four;
    assert_false(pl_h5_reproduces_filters(test_context, &spec));
    spec.chunk[0] = 0;
    assert_false(pl_h5_reproduces_filters(test_context, &spec));
    assert_ok(pl_status(test_context));
}

/* Each dataset's one value is its number. Later calls return at once after a failure. */
static void make_many(int groups) {
    pl_spec spec = column(1);
    char name[64];
    for (int32_t i = 0; i < groups * 18; i++) {
        (void)snprintf(name, sizeof name, "/g%d", i / 18);
        if (i % 18 == 0)
            pl_h5_make_group(writer, name, false);
        (void)snprintf(name, sizeof name, "/g%d/d%d", i / 18, i % 18);
        pl_h5_make_dataset(writer, name, &spec, 1, false);
    }
    for (int32_t i = 0; i < groups * 18; i += 6) {
        pl_chunk chunk = {.size = 4};
        (void)snprintf(name, sizeof name, "/g%d/d%d", i / 18, i % 18);
        if (pl_h5_reserve_chunk(writer, name, &chunk) == PLAIT_OK)
            pl_output_write(output, chunk.address, 4, &i);
    }
}

static void many_datasets_outgrow_the_caches(void **state) {
    (void)state;
    start(0, false);
    int64_t writes = test_context->counters.writes;
    make_many(400);
    hid_t file = finish();
    assert_in_range(test_context->counters.writes - writes, 1200, 4000);
    for (int32_t i = 0; i < 400 * 18; i += 6) {
        char name[64];
        (void)snprintf(name, sizeof name, "/g%d/d%d", i / 18, i % 18);
        assert_values(file, name, &i, 1);
    }
    H5Fclose(file);
}

static void a_failed_write_is_reported_and_the_file_still_closes(void **state) {
    (void)state;
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    (void)signal(SIGXFSZ, SIG_IGN);
    start(0, false);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){100000, usual.rlim_max});
    make_many(400);
    plait_status status = pl_h5_finish(writer);
    abandon();
    setrlimit(RLIMIT_FSIZE, &usual);
    assert_int_equal(status, PLAIT_ERROR_IO);
    assert_non_null(strstr(plait_context_error(test_context), "out.h5"));
}

static void a_failure_names_the_file_and_the_object(void **state) {
    (void)state;
    start(0, false);
    pl_spec spec = column(2);
    assert_ok(pl_h5_make_dataset(writer, "/x", &spec, 4, false));
    assert_int_equal(pl_h5_reserve_chunk(writer, "/x", &(pl_chunk){.index = 2, .size = 8}), PLAIT_ERROR_ARGUMENT);
    assert_non_null(strstr(plait_context_error(test_context), "out.h5: /x: chunk 2"));
    pl_forgive(test_context);
    assert_int_not_equal(pl_h5_make_group(writer, "/no/such", false), PLAIT_OK);
    assert_non_null(strstr(plait_context_error(test_context), "out.h5: /no/such: "));
    abandon();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reserved_room_holds_values_and_holes_hold_the_fill),
        cmocka_unit_test(an_update_replaces_a_chunk_and_its_mask),
        cmocka_unit_test(the_tree_keeps_order_links_and_large_attributes),
        cmocka_unit_test(strings_pass_through_filters_with_a_fill),
        cmocka_unit_test(rewritten_filter_values_are_noticed),
        cmocka_unit_test(many_datasets_outgrow_the_caches),
        cmocka_unit_test(a_failed_write_is_reported_and_the_file_still_closes),
        cmocka_unit_test(a_failure_names_the_file_and_the_object),
    };
    return RUN_MPI_TESTS(tests);
}
