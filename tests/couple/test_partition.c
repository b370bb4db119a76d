/* Partitions: given and computed bisections, classes and blocks, and redev's form of a bisection. */
#include "mpi_test.h"
#include "partition/partition.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum {
    POINTS = 3000,
    MOST_PARTS = 37
};

static void assert_fails(plait_status status, plait_status expected, const char *words) {
    assert_int_equal(status, expected);
    if (!strstr(plait_context_error(test_context), words))
        fail_msg("'%s' lacks '%s'", plait_context_error(test_context), words);
}

static void given_cuts_follow_the_heap(void **state) {
    (void)state;
    plait_partition *partition = NULL;
    double cuts[] = {0, .5, .75, .25}, points[] = {.1, .9, .5, .25, .1, .1, .9, .2, NAN, 0};
    int ranks[] = {0, 1, 2, 3}, owners[5];
    assert_ok(plait_partition_create_cuts(test_context, 2, 4, cuts, ranks, &partition));
    assert_fails(plait_partition_locate_points(partition, 2, 5, points, owners), PLAIT_ERROR_NOT_FOUND, "point 4");
    assert_memory_equal(owners, ((int[]){1, 3, 0, 2, -1}), sizeof owners);
    assert_fails(plait_partition_locate_points(partition, 3, 1, points, owners), PLAIT_ERROR_ARGUMENT, "has 2");
    assert_fails(plait_partition_locate_ids(partition, 0, NULL, NULL), PLAIT_ERROR_ARGUMENT, "of points");
    plait_partition_info info = {.size = sizeof info};
    plait_partition_describe(partition, &info);
    assert_true(info.kind == PLAIT_PARTITION_BISECTION && info.dimensions == 2 && info.count == 4);
    plait_partition_destroy(partition);

    assert_fails(plait_partition_create_cuts(test_context, 2, 3, cuts, ranks, &partition), PLAIT_ERROR_ARGUMENT,
                 "power of two");
    assert_null(partition);
    cuts[1] += test_rank;
    if (test_size > 1)
        assert_fails(plait_partition_create_cuts(test_context, 2, 4, cuts, ranks, &partition), PLAIT_ERROR_MISMATCH,
                     "rank 1");
}

static void assert_heap_agrees(const plait_partition *partition, int dimensions, const double *points,
                               const int *owners) {
    pl_heap heap = {0};
    pl_partition_to_heap(test_context, partition, &heap);
    assert_ok(pl_status(test_context));
    for (int64_t i = 0; i < POINTS; i++) {
        int64_t at = 1;
        for (int level = 0; at < heap.count; level++)
            at = 2 * at + !(points[i * dimensions + level % dimensions] < heap.cuts[at]);
        assert_int_equal(heap.ranks[at - heap.count], owners[i]);
    }
    free(heap.cuts);
    free(heap.ranks);
}

/* Bisects the points, of which the first of several ranks gets none, and checks the owners against one rank's. */
static void bisect(int parts, int dimensions, const double *points, const double *weights, int *owners) {
    int holders = test_size > 1 ? test_size - 1 : 1, holder = test_rank - (test_size > 1), alone[POINTS];
    int64_t start = holder < 0 ? 0 : plait_block_start(POINTS, holders, holder);
    int64_t count = plait_block_start(POINTS, holders, holder + 1) - start;
    plait_partition *partition = NULL, *serial = NULL;
    assert_ok(plait_partition_create_bisection(test_context, parts, dimensions, count, points + start * dimensions,
                                               weights ? weights + start : NULL, &partition));
    assert_ok(plait_partition_locate_points(partition, dimensions, POINTS, points, owners));
    plait_context *self = NULL;
    assert_ok(plait_context_create(MPI_COMM_SELF, NULL, &self));
    assert_ok(plait_partition_create_bisection(self, parts, dimensions, POINTS, points, weights, &serial));
    assert_ok(plait_partition_locate_points(serial, dimensions, POINTS, points, alone));
    assert_memory_equal(owners, alone, sizeof alone);
    assert_heap_agrees(partition, dimensions, points, owners);
    plait_partition_destroy(serial);
    plait_partition_destroy(partition);
    plait_context_destroy(self);
}

static void bisection_balances_weight(void **state) {
    (void)state;
    static double points[3 * POINTS], weights[POINTS];
    const int part_counts[] = {1, 2, 3, 5, 8, 12, MOST_PARTS};
    const double scales[] = {1, 1e-300, DBL_MAX};
    uint64_t seed = 1;
    for (int trial = 0; trial < 14; trial++) {
        int parts = part_counts[trial % 7], dimensions = 1 + trial % 3, owners[POINTS];
        bool weighted = trial % 2, flat = dimensions > 1 && trial % 4 == 1;
        for (int i = 0; i < dimensions * POINTS; i++) {
            double unit = (double)test_random(&seed, 1 << 30) / (1 << 29) - 1;
            points[i] = flat && i % dimensions == 0 ? 0 : unit * unit * unit * scales[trial / 5];
        }
        double total = 0, loads[MOST_PARTS] = {0}, heaviest = weighted ? 9 : 1;
        for (int i = 0; i < POINTS; i++)
            total += weights[i] = weighted ? (double)test_random(&seed, 10) : 1;
        bisect(parts, dimensions, points, weighted ? weights : NULL, owners);
        for (int i = 0; i < POINTS; i++) {
            assert_in_range(owners[i], 0, parts - 1);
            loads[owners[i]] += weights[i];
        }
        for (int part = 0; part < parts; part++)
            assert_true(fabs(loads[part] - total / parts) <= 1.5 * heaviest);
    }
}

static void bisection_takes_degenerate_points(void **state) {
    (void)state;
    static double points[2 * POINTS], weights[POINTS];
    int owners[POINTS], loads[4] = {0};
    bisect(4, 2, points, NULL, owners);
    for (int i = 0; i < POINTS; i++)
        assert_int_equal(owners[i], owners[0]);
    for (int64_t i = 0; i < POINTS; i++) {
        points[2 * i] = (double)(i % 60);
        points[2 * i + 1] = floor((double)i / 60);
    }
    bisect(4, 2, points, weights, owners);
    for (int i = 0; i < POINTS; i++)
        loads[owners[i]]++;
    assert_memory_equal(loads, ((int[]){750, 750, 750, 750}), sizeof loads);

    plait_partition *partition = NULL;
    assert_ok(plait_partition_create_bisection(test_context, 0, 2, 0, NULL, NULL, &partition));
    assert_ok(plait_partition_locate_points(partition, 2, 1, points, owners));
    assert_in_range(owners[0], 0, test_size - 1);
    plait_partition_destroy(partition);
    points[3] = test_rank == test_size - 1 ? INFINITY : 0;
    assert_fails(plait_partition_create_bisection(test_context, 0, 2, 2, points, NULL, &partition), PLAIT_ERROR_DATA,
                 "point 1 of rank");
}

static void classes_are_gathered_from_all_ranks(void **state) {
    (void)state;
    plait_partition *partition = NULL;
    int dimensions[] = {3, 0, 2}, ids[] = {-test_rank, 7, test_rank}, ranks[] = {test_rank, 4, test_rank + 1},
        owners[3];
    assert_ok(plait_partition_create_classes(test_context, 3, dimensions, ids, ranks, &partition));
    for (int rank = 0; rank < test_size; rank++) {
        assert_ok(plait_partition_locate_classes(partition, 3, dimensions, (int[]){-rank, 7, rank}, owners));
        assert_memory_equal(owners, ((int[]){rank, 4, rank + 1}), sizeof owners);
    }
    assert_fails(plait_partition_locate_classes(partition, 2, (int[]){1, 0}, (int[]){7, 7}, owners),
                 PLAIT_ERROR_NOT_FOUND, "(1, 7)");
    assert_true(owners[0] == -1 && owners[1] == 4);
    plait_partition_destroy(partition);

    ranks[1] = test_rank;
    if (test_size > 1)
        assert_fails(plait_partition_create_classes(test_context, 3, dimensions, ids, ranks, &partition),
                     PLAIT_ERROR_DATA, "class (0, 7) is given to both");
    dimensions[0] = test_rank == test_size - 1 ? 4 : 3;
    assert_fails(plait_partition_create_classes(test_context, 1, dimensions, ids, ranks, &partition),
                 PLAIT_ERROR_ARGUMENT, "from 0 to 3");
}

static void blocks_hold_large_ids(void **state) {
    (void)state;
    plait_partition *partition = NULL;
    int64_t third = (int64_t)1 << 40, ids[] = {0, third, third + 1, 3 * third, 3 * third + 1, -1};
    int owners[6];
    assert_ok(plait_partition_create_blocks(test_context, 3, 3 * third + 1, &partition));
    assert_fails(plait_partition_locate_ids(partition, 6, ids, owners), PLAIT_ERROR_NOT_FOUND, "id 3298534883329");
    assert_memory_equal(owners, ((int[]){0, 0, 1, 2, -1, -1}), sizeof owners);
    plait_partition_destroy(partition);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(given_cuts_follow_the_heap), cmocka_unit_test(bisection_balances_weight),
        cmocka_unit_test(bisection_takes_degenerate_points), cmocka_unit_test(classes_are_gathered_from_all_ranks),
        cmocka_unit_test(blocks_hold_large_ids)};
    return RUN_MPI_TESTS(tests);
}
