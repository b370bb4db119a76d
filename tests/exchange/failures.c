/* Bad calls, failed allocations and deadlines, on three ranks: none may hang or pass for a success. */
#include "failures.h"
#include "core/collective.h"
#include "exchange/plan.h"

static const int scattered[] = {0, 1, 2, 0, 1, 2};
static const int64_t ones[] = {1, 1, 1, 1, 1, 1};
static int64_t items[6], received[6];

static plait_plan *all_to_all(plait_context *context) {
    plait_plan *plan = NULL;
    assert_ok(plait_plan_create(context, 6, scattered, &plan));
    return plan;
}

static void one_ranks_bad_plan_fails_all(void **state) {
    (void)state;
    plait_context *context = test_context;
    plait_plan *plan = (plait_plan *)items;
    bool odd = test_rank == 1;
    int ranks[] = {0, 1, 0, 1, odd ? 3 : 0};
    assert_fails(plait_plan_create(context, 5, ranks, &plan), PLAIT_ERROR_ARGUMENT, "rank 1 sends item 4 to rank 3");
    assert_null(plan);
    assert_fails(plait_plan_create_batches(context, 5, ranks, ones, &plan), PLAIT_ERROR_ARGUMENT, "1 sends batch 4");
    assert_fails(plait_plan_create(context, odd ? -1 : 0, ranks, &plan), PLAIT_ERROR_ARGUMENT, "rank 1 gave a negat");
    assert_fails(plait_plan_create(context, odd, NULL, &plan), PLAIT_ERROR_ARGUMENT, "rank 1 gave a NULL");
    assert_fails(plait_plan_create(context, 0, NULL, odd ? NULL : &plan), PLAIT_ERROR_ARGUMENT, "NULL on rank 1");
    assert_fails(plait_plan_create_batches(context, 1, ranks, &(int64_t){-odd}, &plan), PLAIT_ERROR_ARGUMENT, "rank 1");
    assert_fails(plait_plan_create_batches(context, 2, ranks, (int64_t[]){odd, INT64_MAX}, &plan), PLAIT_ERROR_LIMIT,
                 "counts of rank 1 overflow");
    assert_fails(plait_plan_create_batches(context, 1, &(int){2}, &(int64_t){INT64_MAX / 2}, &plan), PLAIT_ERROR_LIMIT,
                 "rank 2 would receive");
    assert_null(plan);
}

static void different_calls_fail_all(void **state) {
    (void)state;
    plait_plan *plan = all_to_all(test_context), *other = all_to_all(test_context), *made = NULL;
    assert_fails(test_rank == 2 ? plait_plan_configure(plan, NULL) : plait_plan_create(test_context, 0, NULL, &made),
                 PLAIT_ERROR_MISMATCH, "rank 2 called plait_plan_configure while rank 0 called plait_plan_create");
    assert_fails(plait_plan_create_varying(test_rank ? plan : other, ones, received, &made), PLAIT_ERROR_MISMATCH,
                 "rank 1");
    assert_fails(plait_plan_create_varying(plan, ones, test_rank ? NULL : received, &made), PLAIT_ERROR_ARGUMENT,
                 "rank 1");
    plait_plan_options options = {.size = sizeof options, .message_limit = 64 << test_rank};
    assert_fails(plait_plan_configure(plan, &options), PLAIT_ERROR_MISMATCH, "rank 1");
    options.message_limit = 7;
    assert_fails(plait_plan_configure(plan, &options), PLAIT_ERROR_ARGUMENT, "the least is 8");
    plait_plan_destroy(plan);
    plait_plan_destroy(other);
}

static void bad_exchanges_fail_where_they_matter(void **state) {
    (void)state;
    plait_plan *plan = all_to_all(test_context);
    bool odd = test_rank == 1;
    plait_status told = odd ? PLAIT_ERROR_ARGUMENT : PLAIT_ERROR_MISMATCH;
    assert_fails(plait_exchange(plan, 8, odd ? NULL : items, received), told, "rank 1");
    assert_fails(plait_exchange_reverse(plan, 8, items, odd ? items + 5 : received), told, "rank 1");
    assert_int_equal(plait_exchange(plan, 8, items, odd ? NULL : received), odd ? PLAIT_ERROR_ARGUMENT : PLAIT_OK);
    assert_fails(plait_exchange(plan, odd ? 4 : 8, items, received), PLAIT_ERROR_MISMATCH, "another item size");
    assert_fails(plait_exchange(plan, SIZE_MAX / 4, items, received), PLAIT_ERROR_LIMIT, "overflow");
    assert_fails(plait_exchange_end(plan), PLAIT_ERROR_ARGUMENT, "begun no exchange");
    assert_ok(plait_exchange_begin(plan, 8, items, received));
    assert_fails(plait_exchange(plan, 8, items, received), PLAIT_ERROR_ARGUMENT, "has not ended");
    assert_ok(plait_exchange_end(plan));
    assert_int_equal(plait_exchange(NULL, 8, items, received), PLAIT_ERROR_ARGUMENT);
    plait_plan_destroy(plan);
}

static void overlap_is_found_among_dropped_items(void **state) {
    (void)state;
    int me = test_rank;
    for (int batches = 0; batches < 2; batches++) {
        plait_plan *plan = NULL;
        int destinations[] = {me, -1, -1, me, -1, -1};
        assert_ok(batches ? plait_plan_create_batches(test_context, 6, destinations, ones, &plan)
                          : plait_plan_create(test_context, 6, destinations, &plan));
        for (int at = 0; at < 5; at++) {
            plait_status expected = at == 1 || at == 4 ? PLAIT_OK : PLAIT_ERROR_ARGUMENT;
            assert_int_equal(plait_exchange(plan, 8, items, items + at), expected);
            assert_int_equal(plait_exchange_reverse(plan, 8, items + at, items), expected);
        }
        plait_plan_destroy(plan);
    }
}

static void checked_exchanges_fail_everywhere(void **state) {
    (void)state;
    plait_plan *plan = all_to_all(test_context);
    bool odd = test_rank == 1;
    assert_ok(plait_plan_configure(plan, &(plait_plan_options){.size = sizeof(plait_plan_options), .check = 1}));
    assert_fails(plait_exchange(plan, 8, items, odd ? NULL : received), PLAIT_ERROR_ARGUMENT, "rank 1 gave a NULL");
    assert_fails(plait_exchange(plan, odd ? 0 : 8, items, received), PLAIT_ERROR_MISMATCH, "rank 1 gave other");
    assert_fails((odd ? plait_exchange_reverse : plait_exchange)(plan, 8, items, received), PLAIT_ERROR_MISMATCH,
                 "rank 1 called plait_exchange_reverse");
    assert_ok(plait_exchange(plan, 8, items, received));
    plait_plan_destroy(plan);
}

static plait_status plan_and_route(void) {
    plait_plan *plan = NULL, *elements = NULL;
    pl_buffer routed = {0};
    if (!plait_plan_create(test_context, 6, scattered, &plan) &&
        !plait_plan_create_varying(plan, ones, received, &elements) &&
        !pl_route(test_context, 6, scattered, ones, sizeof(int), scattered, &routed, NULL))
        assert_memory_equal(routed.items, ((int[]){test_rank, test_rank, test_rank}), 3 * sizeof(int));
    assert_int_equal(routed.count, pl_ok(test_context) ? sizeof scattered : 0);
    free(routed.items);
    plait_plan_destroy(plan);
    plait_plan_destroy(elements);
    return pl_status(test_context);
}

static void any_failed_allocation_fails_all(void **state) {
    (void)state;
    int failed = 1, turn = 0;
    for (; failed; turn++) {
        allocations_left = test_rank == 1 ? turn : -1;
        plait_status status = plan_and_route();
        failed = allocations_left < 0;
        allocations_left = -1;
        MPI_Bcast(&failed, 1, MPI_INT, 1, MPI_COMM_WORLD);
        assert_int_equal(status, failed ? PLAIT_ERROR_MEMORY : PLAIT_OK);
    }
    assert_true(turn > 20);
}

static void exchanges_allocate_nothing(void **state) {
    (void)state;
    plait_plan *plan = all_to_all(test_context);
    allocations_left = 0;
    assert_ok(plait_exchange(plan, 8, items, received));
    assert_ok(plait_exchange_reverse(plan, 8, received, items));
    assert_int_equal(allocations_left, 0);
    allocations_left = -1;
    plait_plan_destroy(plan);
}

/* Rank 2 joins only when the others have given up, and its late messages must not reach their buffers. */
static void a_deadline_withdraws_the_receives(void **state) {
    (void)state;
    static plait_context *context; /* outlives its destruction after a timeout */
    assert_ok(plait_context_create(MPI_COMM_WORLD, NULL, &context));
    plait_plan *plan = all_to_all(context);
    if (test_rank == 2)
        MPI_Barrier(MPI_COMM_WORLD);
    context->deadline = pl_now() + (test_rank == 2 ? 60 : 0.05);
    assert_int_equal(plait_exchange(plan, 8, ones, received), test_rank == 2 ? PLAIT_OK : PLAIT_ERROR_TIMEOUT);
    plait_plan_destroy(plan);
    received[4] = received[5] = 0;
    if (test_rank != 2)
        MPI_Barrier(MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);
    assert_true(!received[4] && !received[5]);
    plait_context_destroy(context);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_ranks_bad_plan_fails_all),         cmocka_unit_test(different_calls_fail_all),
        cmocka_unit_test(bad_exchanges_fail_where_they_matter), cmocka_unit_test(checked_exchanges_fail_everywhere),
        cmocka_unit_test(any_failed_allocation_fails_all),      cmocka_unit_test(exchanges_allocate_nothing),
        cmocka_unit_test(a_deadline_withdraws_the_receives),    cmocka_unit_test(overlap_is_found_among_dropped_items)};
    return RUN_MPI_TESTS(tests);
}
