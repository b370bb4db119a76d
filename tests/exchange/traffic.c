/* What plans hand to MPI, seen through its profiling interface, and plans that are in use together. */
#include "exchange/plan.h"
#include "mpi_test.h"

enum {
    COUNT = 300000
};

static int destinations[COUNT];
static int64_t items[COUNT], received[COUNT], replies[COUNT];
static struct sends { int count, to_self, staged, unaligned, largest; } seen;

int MPI_Isend(const void *buffer, int count, MPI_Datatype type, int rank, int tag, MPI_Comm comm,
              MPI_Request *request) {
    seen.count++;
    seen.to_self += rank == test_rank;
    seen.staged += (uintptr_t)buffer - (uintptr_t)items >= sizeof items;
    seen.unaligned += (uintptr_t)buffer % sizeof(int64_t) != 0;
    seen.largest = count > seen.largest ? count : seen.largest;
    return PMPI_Isend(buffer, count, type, rank, tag, comm, request);
}

static int after(int steps) {
    return (test_rank + test_size + steps) % test_size;
}

/* Runs of `run` items go in turn to the next rank and to this one. */
static plait_plan *plan_in_runs(plait_context *context, int run) {
    for (int at = 0; at < COUNT; at++) {
        destinations[at] = after(at / run % 2 == 0);
        items[at] = (int64_t)test_rank * COUNT + at;
    }
    plait_plan *plan = NULL;
    assert_ok(plait_plan_create(context, COUNT, destinations, &plan));
    seen = (struct sends){0};
    return plan;
}

static void assert_arrived_in_runs(int run) {
    const int64_t *theirs = received + (test_rank ? 0 : COUNT / 2), *own = received + (test_rank ? COUNT / 2 : 0);
    for (int at = 0; at < COUNT / 2; at++) {
        int position = at / run * 2 * run + at % run;
        assert_true(theirs[at] == (int64_t)after(-1) * COUNT + position && own[at] == items[position + run]);
    }
}

static void grouped_items_leave_from_the_callers_buffer(void **state) {
    (void)state;
    plait_plan *plan = plan_in_runs(test_context, COUNT / 2);
    int64_t collectives = test_context->counters.collectives;
    assert_ok(plait_exchange(plan, sizeof *items, items, received));
    assert_arrived_in_runs(COUNT / 2);
    assert_true(seen.count == 1 && !seen.staged && !seen.to_self);
    assert_int_equal(test_context->counters.collectives, collectives);
    plait_plan_destroy(plan);
}

static void scattered_items_pass_through_bounded_scratch(void **state) {
    (void)state;
    plait_context *context = NULL;
    plait_options options = {.size = sizeof options, .memory = test_rank ? 0 : PL_MIB};
    assert_ok(plait_context_create(MPI_COMM_WORLD, &options, &context));
    for (int run = 1; run <= 1000; run *= 1000) {
        plait_plan *plan = plan_in_runs(context, run);
        assert_ok(plait_exchange(plan, sizeof *items, items, received));
        assert_arrived_in_runs(run);
        assert_true(seen.staged == seen.count && seen.largest <= PL_MIB / 16 && !seen.to_self);
        assert_ok(plait_exchange_reverse(plan, sizeof *items, received, replies));
        assert_memory_equal(replies, items, sizeof items);
        plait_plan_destroy(plan);
    }
    plait_context_destroy(context);
}

static void pieces_keep_to_the_limit_in_whole_words(void **state) {
    (void)state;
    plait_plan *plan = NULL;
    assert_ok(plait_plan_create_batches(test_context, 1, &(int){after(1)}, &(int64_t){1000}, &plan));
    assert_ok(plait_plan_configure(plan, &(plait_plan_options){sizeof(plait_plan_options), .message_limit = 100}));
    seen = (struct sends){0};
    assert_ok(plait_exchange(plan, 3, items, received));
    assert_true(seen.count == 32 && seen.largest == 96 && !seen.unaligned);
    plait_plan_destroy(plan);
}

static void progress_alone_completes_overlapping_exchanges(void **state) {
    (void)state;
    plait_plan *first = plan_in_runs(test_context, 1), *second = plan_in_runs(test_context, 10);
    assert_ok(plait_exchange_begin(first, sizeof *items, items, replies));
    assert_ok(plait_exchange_begin(second, sizeof *items, items, received));
    for (int done = 0; !done;)
        assert_ok(plait_exchange_progress(second, &done));
    assert_arrived_in_runs(10);
    assert_ok(plait_exchange_end(second));
    assert_ok(plait_exchange_end(first));
    for (int at = 0; at < COUNT; at++)
        received[at] = replies[at];
    assert_arrived_in_runs(1);
    plait_plan_destroy(first);
    plait_plan_destroy(second);
}

static void plans_in_a_row_tell_only_their_own_neighbours(void **state) {
    (void)state;
    for (int turn = 0; turn < 200; turn++) {
        plait_plan *plan = NULL;
        int64_t before = test_context->counters.messages;
        int step = turn % test_size;
        assert_ok(plait_plan_create_batches(test_context, 1, &(int){after(step)}, &(int64_t){turn + 1}, &plan));
        assert_int_equal(test_context->counters.messages - before, step != 0);
        assert_int_equal(plait_plan_received_count(plan), turn + 1);
        assert_int_equal(plait_plan_sources(plan)[0], after(-step));
        plait_plan_destroy(plan);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(grouped_items_leave_from_the_callers_buffer),
                                       cmocka_unit_test(scattered_items_pass_through_bounded_scratch),
                                       cmocka_unit_test(pieces_keep_to_the_limit_in_whole_words),
                                       cmocka_unit_test(progress_alone_completes_overlapping_exchanges),
                                       cmocka_unit_test(plans_in_a_row_tell_only_their_own_neighbours)};
    return RUN_MPI_TESTS(tests);
}
