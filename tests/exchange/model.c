/* Seeded exchanges of every kind against a serial model: each rank works out what all ranks hold from the seed. */
#include "exchange/plan.h"
#include "mpi_test.h"

#include <string.h>

enum {
    MOST_ITEMS = 600,
    UNTOUCHED = 0xEE
};

typedef struct world {
    plait_context *context;
    int rank, size;
} world;

/* One rank's items, as batches and one by one. */
typedef struct holding {
    int64_t batch_count, count;
    int batch_destinations[MOST_ITEMS], destinations[MOST_ITEMS];
    int64_t batch_counts[MOST_ITEMS], lengths[MOST_ITEMS];
} holding;

typedef struct trial {
    world in;
    uint64_t seed;
    bool varying;
    int64_t element_size;
} trial;

static void draw_holding(const trial *test, int rank, holding *out) {
    uint64_t state = test->seed * 1000 + (uint64_t)rank;
    int64_t size = test->in.size, pattern = test_random(&state, 6), longest = test_random(&state, 2) ? 2 : 150;
    int64_t wanted = test->seed % 17 && test_random(&state, 5) ? test_random(&state, MOST_ITEMS) : 0;
    for (out->batch_count = out->count = 0; out->count < wanted && out->batch_count < MOST_ITEMS; out->batch_count++) {
        int64_t any = test_random(&state, size), count = test_random(&state, longest + 1);
        int64_t choices[] = {any,
                             test_random(&state, size + 2) - 2,
                             test_random(&state, 8) ? rank : any,
                             out->count * size / wanted,
                             (rank + 1) % size,
                             size - 1 - out->count * size / wanted};
        count = count < wanted - out->count ? count : wanted - out->count;
        out->batch_destinations[out->batch_count] = (int)choices[pattern];
        out->batch_counts[out->batch_count] = count;
        for (; count > 0; count--, out->count++) {
            out->destinations[out->count] = (int)choices[pattern];
            out->lengths[out->count] = test->varying ? test_random(&state, 4) : 1;
        }
    }
}

static void put_item(const trial *test, int rank, const holding *held, int64_t item, pl_buffer *to) {
    uint64_t state = (uint64_t)rank << 32U | (uint64_t)item;
    int64_t size = held->lengths[item] * test->element_size, first = test_random(&state, 1 << 30);
    unsigned char *bytes = pl_buffer_extend(test->in.context, to, size);
    for (int64_t at = 0; at < size; at++)
        bytes[at] = (unsigned char)((uint64_t)first >> (unsigned)(at % 3 * 8)) + (unsigned char)(at / 3);
}

static unsigned char *untouched_bytes(int64_t size) {
    return memset(pl_allocate(test_context, size + 1, 1), UNTOUCHED, (size_t)size + 1);
}

/* Checks the plan's account of its sources, and returns the bytes and lengths that should arrive. */
static void predict(const trial *test, const plait_plan *plan, pl_buffer *bytes, pl_buffer *lengths) {
    int sources = 0;
    int64_t count = 0;
    for (int rank = 0; rank < test->in.size; rank++) {
        holding theirs;
        draw_holding(test, rank, &theirs);
        int64_t before = count;
        for (int64_t item = 0; item < theirs.count; item++)
            if (theirs.destinations[item] == test->in.rank) {
                put_item(test, rank, &theirs, item, bytes);
                pl_put_int(test->in.context, lengths, theirs.lengths[item]);
                count++;
            }
        if (count > before) {
            assert_int_equal(plait_plan_sources(plan)[sources], rank);
            assert_int_equal(plait_plan_source_offsets(plan)[sources++], before);
        }
    }
    assert_int_equal(plait_plan_source_count(plan), sources);
    assert_int_equal(plait_plan_source_offsets(plan)[sources], count);
    assert_int_equal(plait_plan_received_count(plan), count);
}

static void run(const trial *test, plait_plan *plan, bool reverse, const void *send, void *receive) {
    size_t size = (size_t)test->element_size;
    if (test->seed % 3) {
        assert_ok((reverse ? plait_exchange_reverse : plait_exchange)(plan, size, send, receive));
        return;
    }
    assert_ok((reverse ? plait_exchange_reverse_begin : plait_exchange_begin)(plan, size, send, receive));
    assert_ok(plait_exchange_progress(plan, NULL));
    assert_ok(plait_exchange_end(plan));
}

static void check_both_ways(const trial *test, plait_plan *plan, const holding *mine, const pl_buffer *expected) {
    pl_buffer sent = {0};
    for (int64_t item = 0; item < mine->count; item++)
        put_item(test, test->in.rank, mine, item, &sent);
    assert_int_equal(plait_plan_item_count(plan) * test->element_size, sent.count);
    assert_int_equal(plait_plan_received_count(plan) * test->element_size, expected->count);
    unsigned char *received = untouched_bytes(expected->count), *replies = untouched_bytes(sent.count);
    run(test, plan, false, sent.items, received);
    assert_true(!expected->count || !memcmp(received, expected->items, (size_t)expected->count));
    assert_int_equal(received[expected->count], UNTOUCHED);

    run(test, plan, true, received, replies);
    for (int64_t item = 0, at = 0; item < mine->count; at += mine->lengths[item++] * test->element_size)
        if (mine->destinations[item] < 0)
            memset(sent.items + at, UNTOUCHED, (size_t)(mine->lengths[item] * test->element_size));
    assert_true(!sent.count || !memcmp(replies, sent.items, (size_t)sent.count));
    assert_int_equal(replies[sent.count], UNTOUCHED);
    free(sent.items);
    free(received);
    free(replies);
}

static void check_trial(const trial *test, plait_plan *plan, const holding *mine) {
    pl_buffer expected = {0}, lengths = {0};
    predict(test, plan, &expected, &lengths);
    plait_plan *elements = NULL;
    if (test->varying) {
        int64_t *told = pl_allocate(test_context, lengths.count, 1);
        assert_ok(plait_plan_create_varying(plan, mine->lengths, told, &elements));
        assert_true(!lengths.count || !memcmp(told, lengths.items, (size_t)lengths.count));
        free(told);
    }
    check_both_ways(test, elements ? elements : plan, mine, &expected);
    plait_plan_destroy(elements);
    free(expected.items);
    free(lengths.items);
}

static void check_seed(world in, uint64_t seed) {
    static const int64_t sizes[] = {0, 1, 2, 3, 4, 8, 12, 16, 24, 32, 40, 48, 64, 100, 129, 1000};
    uint64_t state = seed;
    trial test = {in, seed, test_random(&state, 3) == 0, 0};
    holding mine;
    draw_holding(&test, in.rank, &mine);
    plait_plan *plan = NULL;
    if ((seed + (uint64_t)in.rank) % 2)
        assert_ok(plait_plan_create(in.context, mine.count, mine.destinations, &plan));
    else
        assert_ok(
            plait_plan_create_batches(in.context, mine.batch_count, mine.batch_destinations, mine.batch_counts, &plan));
    for (int use = 0; use < 2; use++) {
        test.element_size = sizes[test_random(&state, (int64_t)(sizeof sizes / sizeof *sizes))];
        plait_plan_options options = {sizeof options, test.element_size < 1000 ? 100 : 900, seed % 5 == 0};
        if (use)
            assert_ok(plait_plan_configure(plan, &options));
        check_trial(&test, plan, &mine);
    }
    plait_plan_destroy(plan);
}

static void matches_the_model(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < (test_size > 3 ? 40U : 120U); seed++)
        check_seed((world){test_context, test_rank, test_size}, seed);
}

/* Two groups work side by side, with their ranks reversed and the least scratch memory. */
static void matches_the_model_on_sub_communicators(void **state) {
    (void)state;
    MPI_Comm group = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, test_rank % 3 == 2, -test_rank, &group);
    world in = {0};
    MPI_Comm_rank(group, &in.rank);
    MPI_Comm_size(group, &in.size);
    assert_ok(
        plait_context_create(group, &(plait_options){.size = sizeof(plait_options), .memory = PL_MIB}, &in.context));
    MPI_Comm_free(&group);
    for (uint64_t seed = 1000; seed < 1030; seed++)
        check_seed(in, seed);
    plait_context_destroy(in.context);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(matches_the_model),
                                       cmocka_unit_test(matches_the_model_on_sub_communicators)};
    return RUN_MPI_TESTS(tests);
}
