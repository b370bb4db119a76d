/* Whichever allocation, read, write or sync fails on one rank, all ranks agree, and a file is whole or absent. */
#include "faults.h"
#include "mpi_test.h"

#include <dirent.h>
#include <hdf5.h>
#include <limits.h>
#include <plait/table_writer.h>
#include <stdbool.h>
#include <stdio.h>

enum {
    /* Two appends leave tails that rank 0 must set aside in the least memory. */
    ROWS = 25000,
    APPENDS = 2
};

static char path[PATH_MAX];

static plait_status write_file(plait_context *context, bool sync) {
    static int32_t numbers[ROWS];
    const char *words[] = {"one", "two"};
    plait_writer *writer = NULL;
    plait_writer_options options = {.size = sizeof options, .no_sync = !sync};
    plait_dataset_options plain = {.size = sizeof plain, .compression = PLAIT_COMPRESSION_NONE};
    plait_writer_rows rows[] = {{sizeof *rows, "g/gzip", PLAIT_TYPE_INT32, ROWS, numbers},
                                {sizeof *rows, "g/plain", PLAIT_TYPE_INT32, ROWS, numbers},
                                {sizeof *rows, "words", PLAIT_TYPE_STRING, 2, words}};
    plait_status status = plait_writer_create(context, path, &options, &writer);
    status = status ? status : plait_writer_add_dataset(writer, "g/gzip", PLAIT_TYPE_INT32, NULL);
    status = status ? status : plait_writer_add_dataset(writer, "g/plain", PLAIT_TYPE_INT64, &plain);
    status = status ? status : plait_writer_add_dataset(writer, "words", PLAIT_TYPE_STRING, NULL);
    status = status ? status : plait_writer_set_attribute(writer, "g", "unit", PLAIT_TYPE_STRING, 0, NULL, words);
    for (int append = 0; append < APPENDS && !status; append++) {
        for (int at = 0; at < ROWS; at++)
            numbers[at] = (append * test_size + test_rank) * ROWS + at;
        status = plait_writer_append_many(writer, 3, rows);
    }
    status = status ? status : plait_writer_commit(writer);
    plait_writer_destroy(writer);
    return status;
}

static void check_file(void) {
    static int32_t numbers[APPENDS * 2 * ROWS];
    hid_t file = H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT);
    for (int plain = 0; plain < 2; plain++) {
        hid_t dataset = H5Dopen2(file, plain ? "g/plain" : "g/gzip", H5P_DEFAULT);
        numbers[0] = -1;
        assert_true(H5Dread(dataset, H5T_NATIVE_INT32, H5S_ALL, H5S_ALL, H5P_DEFAULT, numbers) >= 0);
        for (int at = 0; at < APPENDS * test_size * ROWS; at++)
            assert_int_equal(numbers[at], at);
        H5Dclose(dataset);
    }
    assert_true(H5Aexists_by_name(file, "g", "unit", H5P_DEFAULT) > 0 && H5Lexists(file, "words", H5P_DEFAULT) > 0);
    H5Fclose(file);
    assert_int_equal(remove(path), 0);
}

static int count_files(void) {
    int count = -2;
    DIR *folder = opendir(test_folder);
    while (folder && readdir(folder))
        count++;
    if (folder)
        closedir(folder);
    return count;
}

/* Returns whether the fault struck. */
static bool try_fault(plait_context *context, fault_kind kind, int victim, int64_t at) {
    if (test_rank == victim)
        fault_set(kind, at, FAULT_FAIL);
    int status = (int)write_file(context, kind == FAULT_SYNC);
    int found[] = {status, -status, test_rank == victim && fault_clear() >= at};
    MPI_Allreduce(MPI_IN_PLACE, found, 3, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    assert_true(found[0] == -found[1] && (found[2] || !status));
    if (test_rank == 0) {
        /* The folder's sync comes after the rename, so its failure may leave the whole file. */
        if (!status || (kind == FAULT_SYNC && count_files()))
            check_file();
        assert_int_equal(count_files(), 0);
    }
    return found[2];
}

static void every_fault_is_shared_and_leaves_nothing(void **state) {
    (void)state;
    assert_in_range(test_size, 1, 2);
    snprintf(path, sizeof path, "%s/table.h5", test_folder);
    plait_context *context = NULL;
    plait_options options = {.size = sizeof options, .memory = 1 << 20, .threads = 1};
    assert_int_equal(plait_context_create(MPI_COMM_WORLD, &options, &context), PLAIT_OK);
    for (fault_kind kind = FAULT_ALLOCATION; kind <= FAULT_SYNC; kind *= 2)
        for (int victim = 0; victim < test_size; victim++) {
            int64_t at = 1;
            while (try_fault(context, kind, victim, at))
                at++;
            assert_true(at > 1 || victim > 0);
        }
    plait_context_destroy(context);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_fault_is_shared_and_leaves_nothing)};
    return RUN_MPI_TESTS(tests);
}
