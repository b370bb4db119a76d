/* A join with several unreadable inputs has, on every rank, the status of the first and a message that names them all.
 */
#include "mpi_test.h"

#include <plait/concat.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void expect(plait_status status, const char *first, const char *second) {
    const char *inputs[] = {first, second};
    assert_int_equal(plait_concat(test_context, "out.h5", 2, inputs, NULL, NULL), status);
    assert_non_null(strstr(plait_context_error(test_context), first));
    assert_non_null(strstr(plait_context_error(test_context), second));
}

static void the_status_is_that_of_the_first(void **state) {
    (void)state;
    assert_int_equal(chdir(test_folder), 0);
    if (test_rank == 0) {
        FILE *empty = fopen("empty.h5", "w");
        assert_non_null(empty);
        assert_int_equal(fclose(empty), 0);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    expect(PLAIT_ERROR_FORMAT, "empty.h5", "absent.h5");
    expect(PLAIT_ERROR_NOT_FOUND, "absent.h5", "empty.h5");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_status_is_that_of_the_first)};
    return RUN_MPI_TESTS(tests);
}
