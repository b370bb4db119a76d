/* A probe that fails at any stage, on one rank, fails on all and removes its files. */
#include "faults.h"
#include "mpi_test.h"

#include <dirent.h>
#include <plait/probe.h>

static int count_files(void) {
    DIR *listing = opendir(test_folder);
    int count = 0;
    while (listing && readdir(listing))
        count++;
    return listing && !closedir(listing) ? count - 2 : -1;
}

/* Returns how many calls of that kind the last rank made. */
static int64_t probe_with_fault(fault_kind kind, int64_t at) {
    plait_probe *probe = NULL;
    plait_probe_options options = {.size = sizeof options, .bytes = 1};
    if (test_rank == test_size - 1)
        fault_set(kind, at, FAULT_FAIL);
    plait_status status = plait_probe_create(test_context, test_folder, &options, &probe);
    int64_t counted = fault_clear();
    assert_int_equal(status, at == 0 ? PLAIT_OK : kind == FAULT_ALLOCATION ? PLAIT_ERROR_MEMORY : PLAIT_ERROR_IO);
    assert_int_equal(probe != NULL, at == 0);
    assert_int_equal(count_files(), 0);
    plait_probe_destroy(probe);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Bcast(&counted, 1, MPI_INT64_T, test_size - 1, MPI_COMM_WORLD);
    return counted;
}

static void a_failure_is_shared_and_leaves_no_file(void **state) {
    (void)state;
    for (int kind = FAULT_ALLOCATION; kind <= FAULT_SYNC; kind *= 2) {
        int64_t calls = probe_with_fault(kind, 0);
        assert_true(calls > 0);
        for (int64_t at = calls; at > 0; at -= 1 + calls / 6)
            probe_with_fault(kind, at);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_failure_is_shared_and_leaves_no_file)};
    return RUN_MPI_TESTS(tests);
}
