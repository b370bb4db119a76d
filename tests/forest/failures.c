/* Bad calls and failed allocations, on three ranks: none may hang or pass for a success. */
#include "failures.h"

#include <plait/forest.h>
#include <stdbool.h>

static const int owners[] = {0, 1, 2, 0, 1, 2};
static const int64_t indices[] = {1, 1, 1, 0, 0, 0};
static int64_t roots[2], leaves[6];

static plait_status sum(plait_forest *forest, const void *from, void *to) {
    return plait_forest_reduce(forest, PLAIT_REDUCTION_SUM, PLAIT_TYPE_INT64, 1, from, to);
}

static void assert_works(plait_forest *forest) {
    roots[0] = 1;
    roots[1] = 2;
    assert_ok(plait_forest_broadcast(forest, 8, roots, leaves));
    assert_ok(sum(forest, leaves, roots));
    assert_true(roots[0] == 4 && roots[1] == 8);
}

/* Past its first call, in which the ranks agree. */
static plait_forest *used_forest(void) {
    plait_forest *forest = NULL;
    assert_ok(plait_forest_create(test_context, 2, 6, owners, indices, NULL, &forest));
    assert_works(forest);
    return forest;
}

/* Rank 1 has two leaves, of which the second is as given. */
static plait_status create_with(int owner, int64_t index, int64_t position) {
    plait_forest *forest = (plait_forest *)roots;
    plait_status status = plait_forest_create(test_context, 2, test_rank == 1 ? 2 : 0, (int[]){0, owner},
                                              (int64_t[]){0, index}, (int64_t[]){4, position}, &forest);
    assert_null(forest);
    return status;
}

static void one_ranks_bad_forest_fails_all(void **state) {
    (void)state;
    assert_fails(create_with(3, 0, 0), PLAIT_ERROR_ARGUMENT, "leaf 1 of rank 1 names rank 3");
    assert_fails(create_with(-1, 0, 0), PLAIT_ERROR_ARGUMENT, "leaf 1 of rank 1 names rank -1");
    assert_fails(create_with(2, 2, 0), PLAIT_ERROR_ARGUMENT, "rank 1 names root 2 of rank 2, which has 2 roots");
    assert_fails(create_with(1, -1, 0), PLAIT_ERROR_ARGUMENT, "rank 1 names root -1 of rank 1");
    assert_fails(create_with(0, INT64_MAX, 0), PLAIT_ERROR_ARGUMENT, "rank 1 names root 9223372036854775807");
    assert_fails(create_with(0, 0, 4), PLAIT_ERROR_ARGUMENT, "rank 1 has two leaves at position 4");
    assert_fails(create_with(0, 0, -1), PLAIT_ERROR_ARGUMENT, "cannot have the position -1");
    assert_fails(create_with(0, 0, INT64_MAX), PLAIT_ERROR_ARGUMENT, "cannot have the position");
    plait_context *context = test_context;
    plait_forest *forest = NULL;
    int odd = test_rank == 1;
    assert_fails(plait_forest_create(context, -odd, 0, NULL, NULL, NULL, &forest), PLAIT_ERROR_ARGUMENT,
                 "1 gave a neg");
    assert_fails(plait_forest_create(context, 0, -odd, NULL, NULL, NULL, &forest), PLAIT_ERROR_ARGUMENT,
                 "1 gave a neg");
    assert_fails(plait_forest_create(context, 2, odd, owners, NULL, NULL, &forest), PLAIT_ERROR_ARGUMENT,
                 "1 gave a NU");
    assert_fails(plait_forest_create(context, 0, 0, NULL, NULL, NULL, odd ? NULL : &forest), PLAIT_ERROR_ARGUMENT,
                 "`out`");
}

static void bad_arguments_are_refused(void **state) {
    (void)state;
    plait_forest *forest = used_forest();
    const struct {
        plait_reduction reduction;
        plait_type type;
        int64_t width;
        const char *text;
    } calls[] = {
        {(plait_reduction)4, PLAIT_TYPE_INT8, 1, "unknown reduction"},
        {PLAIT_REDUCTION_REPLACE, PLAIT_TYPE_STRING, 1, "neither numeric"},
        {PLAIT_REDUCTION_SUM, PLAIT_TYPE_STORED, 1, "neither numeric"},
        {PLAIT_REDUCTION_SUM, PLAIT_TYPE_SEQUENCE, 1, "neither numeric"},
        {PLAIT_REDUCTION_MAX, PLAIT_TYPE_COMPLEX64, 1, "complex"},
        {PLAIT_REDUCTION_SUM, PLAIT_TYPE_INT8, -1, "negative width"},
    };
    for (size_t at = 0; at < sizeof calls / sizeof *calls; at++)
        assert_fails(plait_forest_reduce(forest, calls[at].reduction, calls[at].type, calls[at].width, leaves, roots),
                     PLAIT_ERROR_ARGUMENT, calls[at].text);
    assert_fails(plait_forest_broadcast(forest, SIZE_MAX / 4, roots, leaves), PLAIT_ERROR_LIMIT, "overflow");
    assert_fails(plait_forest_end(forest), PLAIT_ERROR_ARGUMENT, "begun no call");
    assert_fails(plait_forest_progress(forest, NULL), PLAIT_ERROR_ARGUMENT, "begun no call");
    assert_ok(plait_forest_broadcast_begin(forest, 8, roots, leaves));
    assert_fails(sum(forest, leaves, roots), PLAIT_ERROR_ARGUMENT, "has not ended");
    assert_fails(plait_forest_broadcast(forest, 16, roots, leaves), PLAIT_ERROR_ARGUMENT, "has not ended");
    assert_fails(plait_forest_configure(forest, NULL), PLAIT_ERROR_ARGUMENT, "has not ended");
    assert_ok(plait_forest_end(forest));
    assert_int_equal(sum(NULL, leaves, roots), PLAIT_ERROR_ARGUMENT);
    assert_works(forest);
    plait_forest_destroy(forest);
}

static void missing_buffers_fail_where_they_matter(void **state) {
    (void)state;
    plait_forest *forest = used_forest();
    bool odd = test_rank == 1;
    plait_status told = odd ? PLAIT_ERROR_ARGUMENT : PLAIT_ERROR_MISMATCH,
                 alone = odd ? PLAIT_ERROR_ARGUMENT : PLAIT_OK;
    assert_fails(plait_forest_broadcast(forest, 8, odd ? NULL : roots, leaves), told, "rank 1");
    assert_fails(sum(forest, odd ? NULL : leaves, roots), told, "rank 1");
    assert_int_equal(plait_forest_broadcast(forest, 8, roots, odd ? NULL : leaves), alone);
    assert_int_equal(sum(forest, leaves, odd ? NULL : roots), alone);
    assert_fails(plait_forest_broadcast(forest, odd ? 4 : 8, roots, leaves), PLAIT_ERROR_MISMATCH, "another item size");
    assert_works(forest);
    plait_forest_destroy(forest);
}

static void a_check_fails_all(void **state) {
    (void)state;
    plait_forest *forest = used_forest(), *other = used_forest();
    plait_plan_options options = {.size = sizeof options, .check = 1};
    assert_ok(plait_forest_configure(forest, &options));
    assert_ok(plait_forest_configure(other, &options));
    bool odd = test_rank == 1;
    assert_fails(sum(forest, leaves, odd ? NULL : roots), PLAIT_ERROR_ARGUMENT, "rank 1 gave NULL for its roots");
    assert_fails(sum(odd ? other : forest, leaves, roots), PLAIT_ERROR_MISMATCH, "rank 1");
    assert_fails(odd ? sum(forest, leaves, roots) : plait_forest_broadcast(forest, 8, roots, leaves),
                 PLAIT_ERROR_MISMATCH, "rank 1");
    assert_fails(plait_forest_reduce(forest, (plait_reduction)odd, PLAIT_TYPE_INT64, 1, leaves, roots),
                 PLAIT_ERROR_MISMATCH, "rank 1");
    assert_fails(
        plait_forest_reduce(forest, PLAIT_REDUCTION_SUM, odd ? PLAIT_TYPE_FLOAT64 : PLAIT_TYPE_INT64, 1, leaves, roots),
        PLAIT_ERROR_MISMATCH, "rank 1");
    assert_works(forest);
    plait_forest_destroy(forest);
    plait_forest_destroy(other);
}

static void calls_that_allocate_fail_on_all(void **state) {
    (void)state;
    plait_forest *forest = used_forest(), *other = used_forest();
    bool odd = test_rank == 1;
    int64_t wide_roots[4] = {0}, wide_leaves[12];
    assert_fails(plait_forest_broadcast_begin(odd ? other : forest, 16, wide_roots, wide_leaves), PLAIT_ERROR_MISMATCH,
                 "rank 1");
    assert_fails(plait_forest_broadcast(forest, 16, wide_roots, odd ? NULL : wide_leaves), PLAIT_ERROR_ARGUMENT,
                 "rank 1 gave NULL for its leaves");
    assert_works(forest);
    assert_ok(plait_forest_broadcast(forest, 16, wide_roots, wide_leaves));
    assert_works(other);
    plait_forest_destroy(forest);
    plait_forest_destroy(other);
}

static void any_failed_allocation_fails_all(void **state) {
    (void)state;
    int failures = 0;
    for (plait_status status = PLAIT_ERROR_MEMORY; status; failures++) {
        plait_forest *forest = NULL;
        allocations_left = test_rank == 1 ? failures : -1;
        status = plait_forest_create(test_context, 2, 6, owners, indices, (int64_t[]){5, 4, 3, 2, 1, 0}, &forest);
        if (!status)
            status = sum(forest, leaves, roots);
        int failed = allocations_left < 0;
        allocations_left = -1;
        MPI_Bcast(&failed, 1, MPI_INT, 1, MPI_COMM_WORLD);
        assert_int_equal(status, failed ? PLAIT_ERROR_MEMORY : PLAIT_OK);
        if (forest)
            assert_works(forest);
        plait_forest_destroy(forest);
    }
    assert_true(failures > 10);
}

static void later_calls_neither_allocate_nor_agree(void **state) {
    (void)state;
    plait_forest *forest = used_forest();
    plait_statistics before = {.size = sizeof before}, after = before;
    plait_context_statistics(test_context, &before);
    allocations_left = -1;
    assert_works(forest);
    assert_true(allocations_left == -1);
    plait_context_statistics(test_context, &after);
    assert_int_equal(after.collectives, before.collectives);
    assert_int_equal(after.messages - before.messages, 4);
    plait_forest_destroy(forest);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_ranks_bad_forest_fails_all),         cmocka_unit_test(bad_arguments_are_refused),
        cmocka_unit_test(missing_buffers_fail_where_they_matter), cmocka_unit_test(a_check_fails_all),
        cmocka_unit_test(calls_that_allocate_fail_on_all),        cmocka_unit_test(any_failed_allocation_fails_all),
        cmocka_unit_test(later_calls_neither_allocate_nor_agree),
    };
    return RUN_MPI_TESTS(tests);
}
