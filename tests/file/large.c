/* Transfers of more than 2 GiB from one rank. */
#include "support.h"

#include <plait/file.h>
#include <stdlib.h>

/* Rank 0 holds all but a few columns of each line, so its part is large and in pieces. */
static void large_block(void) {
    const int64_t lines = 33000, columns = 8200, others = test_size - 1;
    int64_t shape[] = {lines, columns + others}, start[] = {0, test_rank ? columns + test_rank - 1 : 0};
    int64_t count[] = {lines, test_rank ? 1 : columns}, total = count[0] * count[1], wrong = 0;
    int64_t *values = malloc((size_t)total * sizeof *values);
    for (int64_t at = 0; values && at < total; at++)
        values[at] = at / count[1] * shape[1] + start[1] + at % count[1];
    plait_file_block block = {sizeof block, 2, sizeof *values, shape, start, .count = count};
    plait_file_options options = {.size = sizeof options, .no_sync = 1};
    plait_file *file = NULL;
    assert_ok(plait_file_create(test_context, "file", &options, &file));
    assert_ok(plait_file_write_block(file, 0, &block, values));
    assert_ok(plait_file_flush(file));
    assert_ok(plait_file_read_at(file, 0, total * 8, values));
    for (int64_t at = 0; values && at < total; at++)
        wrong += values[at] != at;
    assert_int_equal(wrong, 0);

    int64_t last = 0;
    assert_ok(plait_file_write_ordered(file, 8, test_rank ? 0 : total * 8, values, NULL));
    assert_ok(plait_file_read_at(file, lines * columns * 8, sizeof last, &last));
    assert_int_equal(last, lines * columns - 1);
    plait_file_destroy(file);
    free(values);
}

static void test_large(void **state) {
    (void)state;
    on_both_back_ends(large_block);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_large)};
    return RUN_MPI_TESTS(tests);
}
