/* plait/binding.h before MPI starts, while it runs, and after it ends. The cases follow one another. */
#include "mpi_test.h"

#include "case_results.h"

#include <plait.h>
#include <stdlib.h>

static void assert_creates(int comm, plait_status wanted) {
    plait_context *context = NULL;
    assert_int_equal(plait_context_create_f(comm, NULL, &context), wanted);
    assert_int_equal(*plait_context_error(context) == '\0', wanted == PLAIT_OK);
    plait_context_destroy(context);
}

static void assert_no_mpi(void) {
    assert_false(plait_mpi_running());
    assert_int_equal(plait_mpi_world(), PLAIT_NO_COMM);
    assert_int_equal(plait_mpi_self(), PLAIT_NO_COMM);
    assert_int_equal(plait_mpi_world_size(), 0);
    assert_creates(0, PLAIT_ERROR_ARGUMENT);
}

static void before_mpi_no_handle_is_converted(void **state) {
    (void)state;
    assert_no_mpi();
    plait_context *local = NULL;
    assert_int_equal(plait_context_create_local(NULL, &local), PLAIT_OK);
    assert_true(plait_context_rank(local) == 0 && plait_context_size(local) == 1);
    plait_file *file = NULL;
    assert_int_equal(plait_file_open_f(local, "absent", PLAIT_FILE_READ, NULL, &(int){1}, &file),
                     PLAIT_ERROR_NOT_FOUND);
    plait_context_destroy(local);
}

static void mpi_starts_once(void **state) {
    (void)state;
    assert_int_equal(plait_mpi_start(), PLAIT_OK);
    assert_int_equal(plait_mpi_start(), PLAIT_OK);
    assert_int_equal(plait_mpi_world_size(), 1);
    assert_true(MPI_Comm_f2c(plait_mpi_world()) == MPI_COMM_WORLD);
    assert_creates(plait_mpi_self(), PLAIT_OK);
    assert_creates(PLAIT_NO_COMM, PLAIT_ERROR_ARGUMENT);
    assert_creates(MPI_Comm_c2f(MPI_COMM_NULL), PLAIT_ERROR_ARGUMENT);
}

/* The process must then exit without ending MPI again. */
static void a_program_may_end_mpi_itself(void **state) {
    (void)state;
    MPI_Finalize();
    assert_no_mpi();
    assert_int_equal(plait_mpi_start(), PLAIT_ERROR_MPI);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(before_mpi_no_handle_is_converted),
                                       cmocka_unit_test(mpi_starts_once),
                                       cmocka_unit_test(a_program_may_end_mpi_itself)};
    return run_and_record_cases(tests, sizeof tests / sizeof *tests, getenv("PLAIT_TEST_RESULTS")) != 0;
}
