/* The example's validation must refuse each kind of wrong tree. */
#include "graph500.h"
#include "mpi_test.h"

#include <stdlib.h>

static void only_a_search_tree_passes(void **state) {
    (void)state;
    /* The triangle 0 1 2, with the tail 2 3 4 and a loop at 3; the separate edge 5 6; and 7 alone. */
    int64_t ends[] = {0, 1, 1, 2, 2, 0, 2, 3, 3, 3, 4, 3, 5, 6};
    static const struct {
        int64_t parents[8], verdict;
    } trees[] = {{{0, 0, 0, 2, 3, -1, -1, -1}, 6},
                 {{1, 0, 0, 2, 3, -1, -1, -1}, -1},  /* the root has another parent */
                 {{0, 0, 1, 2, 3, -1, -1, -1}, -1},  /* not the shortest way */
                 {{0, 0, 0, 1, 3, -1, -1, -1}, -1},  /* no such edge */
                 {{0, 0, 0, 2, -1, -1, -1, -1}, -1}, /* stops early */
                 {{0, 0, 0, 2, 3, 6, 5, -1}, -1},    /* a cycle */
                 {{0, 0, 0, 2, 3, -1, -1, 8}, -1}};  /* no such vertex */
    graph_job job = {test_context, test_rank, test_size, 3, (8 + test_size - 1 - test_rank) / test_size};
    edge_list edges = {test_rank ? 0 : 7, ends};
    validator judge = {.edges = &edges};
    judge.asked = send_to_owners(&job, 2 * edges.count, 1, ends, &judge.plan);
    for (size_t at = 0; at < sizeof trees / sizeof *trees; at++) {
        int64_t own[8];
        for (int64_t index = 0; index < job.own_vertices; index++)
            own[index] = trees[at].parents[vertex_at(&job, index)];
        assert_int_equal(validate(&job, &judge, 0, own), trees[at].verdict);
    }
    plait_plan_destroy(judge.plan);
    free(judge.asked);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(only_a_search_tree_passes)};
    return RUN_MPI_TESTS(tests);
}
