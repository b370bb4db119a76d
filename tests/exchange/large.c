/* Real transfers of more than 2^32 one-byte items from rank 0 to rank 1 and back. Needs 9 GiB of memory. */
#include "exchange/plan.h"
#include "mpi_test.h"

enum {
    GAP_WORDS = 5
};

static const int64_t words = 4 * PL_GIB / sizeof(uint64_t) + 1000;

static uint64_t word_at(int64_t position) {
    return (uint64_t)position * 0x9E3779B97F4A7C15U;
}

/* With a gap of dropped items in the middle, the transfer is packed; without, it leaves from the buffer. */
static void there_and_back(uint64_t *buffer, int64_t gap) {
    int64_t half = words / 2, wrong = 0;
    plait_plan *plan = NULL;
    assert_ok(plait_plan_create_batches(test_context, test_rank ? 0 : 3, (int[]){1, -1, 1},
                                        (int64_t[]){8 * half, 8 * gap, 8 * half}, &plan));
    assert_int_equal(plait_plan_received_count(plan), test_rank ? 8 * words : 0);
    for (int64_t at = 0; at < words + gap && !test_rank; at++)
        buffer[at] = word_at(at);
    assert_ok(plait_exchange(plan, 1, test_rank ? NULL : buffer, test_rank ? buffer : NULL));
    for (int64_t at = 0; at < words && test_rank; at++) {
        wrong += buffer[at] != word_at(at < half ? at : at + gap);
        buffer[at] = ~buffer[at];
    }
    assert_ok(plait_exchange_reverse(plan, 1, test_rank ? buffer : NULL, test_rank ? NULL : buffer));
    for (int64_t at = 0; at < words + gap && !test_rank; at++)
        wrong += buffer[at] != (at >= half && at < half + gap ? word_at(at) : ~word_at(at));
    assert_int_equal(wrong, 0);
    plait_plan_destroy(plan);
}

static void passes_four_gibibytes(void **state) {
    (void)state;
    uint64_t *buffer = pl_allocate(test_context, words + GAP_WORDS, sizeof *buffer);
    assert_non_null(buffer);
    there_and_back(buffer, 0);
    there_and_back(buffer, GAP_WORDS);
    free(buffer);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(passes_four_gibibytes)};
    return RUN_MPI_TESTS(tests);
}
