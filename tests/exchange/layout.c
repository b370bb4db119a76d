/* Grouping by destination for far more ranks than a test can start. */
#include "exchange/packing.h"
#include "mpi_test.h"

enum {
    COUNT = 20000
};

static void check_grouping(int neighbours, int stride, int run) {
    static plait_context huge = {.size = INT32_MAX, .operation = "plan"};
    static int destinations[COUNT], recovered[COUNT], numbers[COUNT], packed[COUNT];
    uint64_t seed = 1;
    int64_t kept = 0;
    for (int at = 0; at < COUNT; at++) {
        int drawn = (int)test_random(&seed, neighbours + 1);
        destinations[at] = at % run ? destinations[at - 1] : drawn == neighbours ? -1 : huge.size - 1 - drawn * stride;
        kept += destinations[at] >= 0;
        numbers[at] = at;
    }
    pl_packing layout = {0};
    pl_packing_of_items(&huge, COUNT, destinations, &layout);
    assert_true(pl_ok(&huge) && layout.kept_count == kept && layout.targets.count <= neighbours);
    pl_packing_destinations(&layout, recovered);
    assert_memory_equal(recovered, destinations, sizeof recovered);
    pl_pack(&layout, sizeof(int), (pl_range){0, kept * (int64_t)sizeof(int)}, (char *)numbers, (char *)packed);
    for (int at = 1; at < kept; at++) {
        int before = destinations[packed[at - 1]], rank = destinations[packed[at]];
        assert_true(before >= 0 && (before < rank || (before == rank && packed[at - 1] < packed[at])));
    }
    pl_packing_clear(&layout);
}

static void items_sort_by_rank_and_keep_their_order(void **state) {
    (void)state;
    for (int neighbours = 3; neighbours <= 3000; neighbours *= 10)
        for (int run = 1; run <= 100; run *= 10) {
            check_grouping(neighbours, 1, run);
            check_grouping(neighbours, 1 << 16, run);
        }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(items_sort_by_rank_and_keep_their_order)};
    return RUN_MPI_TESTS(tests);
}
