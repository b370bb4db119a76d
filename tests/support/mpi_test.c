/* The set-up that all C tests share. */
#include "mpi_test.h"

#include "case_results.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

int test_rank, test_size;
plait_context *test_context;
char test_folder[PATH_MAX];

int64_t test_random(uint64_t *state, int64_t bound) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (int64_t)((*state ^ (*state >> 29U)) >> 8U) % bound;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *position) {
    (void)status, (void)kind, (void)position;
    return remove(path);
}

int run_mpi_tests(const struct CMUnitTest *tests, size_t count) {
    /* A rank that went on to the next test would leave the others waiting. */
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    int provided = 0;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &test_rank);
    MPI_Comm_size(MPI_COMM_WORLD, &test_size);
    const char *temporary = getenv("TMPDIR");
    (void)snprintf(test_folder, sizeof test_folder, "%s/plait-test-XXXXXX", temporary ? temporary : "/tmp");
    if (test_rank == 0 ? !mkdtemp(test_folder) : !freopen("/dev/null", "w", stdout))
        MPI_Abort(MPI_COMM_WORLD, 1);
    MPI_Bcast(test_folder, sizeof test_folder, MPI_CHAR, 0, MPI_COMM_WORLD);
    if (plait_context_create(MPI_COMM_WORLD, NULL, &test_context))
        MPI_Abort(MPI_COMM_WORLD, 1);

    int failures = run_and_record_cases(tests, count, test_rank == 0 ? getenv("PLAIT_TEST_RESULTS") : NULL);

    plait_context_destroy(test_context);
    MPI_Barrier(MPI_COMM_WORLD);
    if (test_rank == 0)
        nftw(test_folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    MPI_Finalize();
    return failures != 0;
}
