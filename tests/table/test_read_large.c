/* More than 2 GiB of rows on one rank, of which the other rank reads and sends about half. */
#include "h5_samples.h"

#include <limits.h>
#include <plait/table.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const int64_t rows = (INT64_C(9) << 28) + 5, marks[] = {3, INT64_C(1) << 31, (INT64_C(9) << 28) + 4};

static void write_marks(const char *path) {
    hid_t file = H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    hid_t dataset = put_dataset(file, "x", H5T_NATIVE_UINT8, (hsize_t)rows, 1, 1 << 20, NULL);
    hid_t space = H5Dget_space(dataset), memory = H5Screate_simple(1, (hsize_t[]){3}, NULL);
    H5Sselect_elements(space, H5S_SELECT_SET, 3, (const hsize_t *)marks);
    assert_true(H5Dwrite(dataset, H5T_NATIVE_UINT8, memory, space, H5P_DEFAULT, "\1\2\3") >= 0);
    H5Sclose(space);
    H5Sclose(memory);
    H5Dclose(dataset);
    H5Fclose(file);
}

static void every_rank_reads_everything(void **state) {
    (void)state;
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/large.h5", test_folder);
    if (test_rank == 0)
        write_marks(path);
    MPI_Barrier(MPI_COMM_WORLD);
    plait_table *table = NULL;
    plait_selection *all = NULL;
    uint8_t *values = malloc((size_t)rows);
    assert_non_null(values);
    memset(values, UINT8_MAX, (size_t)rows);
    assert_ok(plait_table_open(test_context, 1, (const char *[]){path}, &table));
    assert_ok(plait_selection_create(test_context, 1, (int64_t[]){0, rows}, &all));
    assert_ok(plait_table_read(table, all, "x", PLAIT_TYPE_UINT8, values));
    for (int i = 0; i < 3; i++) {
        assert_int_equal(values[marks[i]], i + 1);
        values[marks[i]] = 0;
    }
    assert_true(values[0] == 0 && !memcmp(values, values + 1, (size_t)rows - 1));
    free(values);
    plait_selection_destroy(all);
    plait_table_destroy(table);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_rank_reads_everything)};
    return RUN_MPI_TESTS(tests);
}
