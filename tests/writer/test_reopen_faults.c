/* Whichever allocation, read, write or sync fails on one rank, all agree, and a reopened file is as it was or whole.
 * Only a sample of the allocations fail, unless PLAIT_EVERY_FAULT is set. */
#include "faults.h"
#include "mpi_test.h"
#include "step.h"

#include <hdf5.h>
#include <limits.h>
#include <stdlib.h>

enum {
    MOST_BYTES = 1 << 17,
    RANKS = 2
};

typedef struct bytes {
    size_t size;
    char values[MOST_BYTES];
} bytes;

static char path[PATH_MAX];
static bytes old, found;

static void load(bytes *out) {
    FILE *file = fopen(path, "rb");
    assert_non_null(file);
    out->size = fread(out->values, 1, MOST_BYTES, file);
    assert_true(out->size < MOST_BYTES && !fclose(file));
}

static void restore(void) {
    FILE *file = fopen(path, "wb");
    assert_true(file && fwrite(old.values, 1, old.size, file) == old.size && !fclose(file));
}

static void check_new(void) {
    int32_t steps[2][STEP_ROWS][STEP_COLUMNS * RANKS] = {0};
    hid_t file = H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT), dataset = H5Dopen2(file, "steps", H5P_DEFAULT);
    assert_true(H5Dread(dataset, H5T_NATIVE_INT32, H5S_ALL, H5S_ALL, H5P_DEFAULT, steps) >= 0);
    for (int step = 0; step < 2; step++)
        for (int row = 0; row < STEP_ROWS; row++)
            for (int column = 0; column < STEP_COLUMNS * RANKS; column++)
                assert_int_equal(steps[step][row][column], step_value(step, row, column));
    assert_true(H5Lexists(file, "step1", H5P_DEFAULT) > 0);
    H5Dclose(dataset);
    H5Fclose(file);
}

/* Returns whether the fault struck. */
static bool try_fault(plait_context *context, fault_kind kind, int victim, int64_t at) {
    if (test_rank == victim)
        fault_set(kind, at, FAULT_FAIL);
    int status = (int)add_step(context, path, 1, kind == FAULT_SYNC);
    int agreed[] = {status, -status, test_rank == victim && fault_clear() >= at};
    MPI_Allreduce(MPI_IN_PLACE, agreed, 3, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    assert_true(agreed[0] == -agreed[1] && (agreed[2] || !status));
    plait_table *table = NULL; /* whose opening undoes what ranks have left */
    assert_int_equal(plait_table_open(context, 1, (const char *[]){path}, &table), PLAIT_OK);
    plait_table_destroy(table);
    if (test_rank == 0 && status) {
        load(&found);
        assert_int_equal(found.size, old.size);
        assert_memory_equal(found.values, old.values, old.size);
    } else if (test_rank == 0) {
        check_new();
        restore();
    }
    return agreed[2];
}

static void every_fault_leaves_the_old_file(void **state) {
    (void)state;
    assert_int_equal(test_size, RANKS);
    snprintf(path, sizeof path, "%s/steps.h5", test_folder);
    plait_context *context = NULL;
    plait_options options = {.size = sizeof options, .memory = 1 << 20, .threads = 1};
    assert_int_equal(plait_context_create(MPI_COMM_WORLD, &options, &context), PLAIT_OK);
    assert_int_equal(add_step(context, path, 0, false), PLAIT_OK);
    load(&old);
    for (fault_kind kind = FAULT_ALLOCATION; kind <= FAULT_SYNC; kind *= 2)
        for (int victim = 0; victim < test_size; victim++) {
            int64_t at = 1, stride = kind != FAULT_ALLOCATION || getenv("PLAIT_EVERY_FAULT") ? 1 : 13;
            while (try_fault(context, kind, victim, at))
                at += stride;
            assert_true(at > 1);
        }
    plait_context_destroy(context);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_fault_leaves_the_old_file)};
    return RUN_MPI_TESTS(tests);
}
