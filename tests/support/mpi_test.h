/* Runs cmocka tests on every rank of MPI_COMM_WORLD. A failed assertion on any rank ends the job. */
#ifndef MPI_TEST_H
#define MPI_TEST_H

#include <plait/core.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

extern int test_rank, test_size;
/* A context on all ranks, with default options. */
extern plait_context *test_context;
/* An empty folder that all ranks share, removed at the end. */
extern char test_folder[];

#define assert_ok(call)                                                                                                \
    do {                                                                                                               \
        if ((call) != PLAIT_OK)                                                                                        \
            fail_msg("%s: %s", #call, plait_context_error(test_context));                                              \
    } while (0)

/* The next number of a seeded sequence, from 0 to bound - 1. */
int64_t test_random(uint64_t *state, int64_t bound);

int run_mpi_tests(const struct CMUnitTest *tests, size_t count);
#define RUN_MPI_TESTS(tests) run_mpi_tests(tests, sizeof(tests) / sizeof *(tests))

#endif
