/* A sample for test_skips.py: the first test skips if SKIP is set. */
#include "mpi_test.h"

#include <stdlib.h>

static void sometimes(void **state) {
    (void)state;
    if (getenv("SKIP"))
        skip();
}

static void always(void **state) {
    (void)state;
    assert_non_null(test_context);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(sometimes), cmocka_unit_test(always)};
    return RUN_MPI_TESTS(tests);
}
