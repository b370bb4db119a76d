/* The parts of the core that need no other rank: sized structs, memory, maps, blocks and boxes. */
#include "core/box.h"
#include "core/budget.h"
#include "core/map.h"
#include "mpi_test.h"

#include <plait.h>
#include <string.h>

typedef struct older {
    size_t size;
    int64_t first;
} older;

typedef struct newer {
    size_t size;
    int64_t first, second;
} newer;

static plait_status read_options(const void *given, void *options, size_t size) {
    pl_enter(test_context, "work");
    return pl_options_read(test_context, given, options, size);
}

static void structs_pass_between_releases(void **state) {
    (void)state;
    newer wide = {0, -1, -1};
    older narrow = {0};
    assert_ok(read_options(&(older){sizeof(older), 7}, &wide, sizeof wide));
    assert_true(wide.size == sizeof wide && wide.first == 7 && wide.second == 0);
    assert_ok(read_options(&wide, &narrow, sizeof narrow));
    assert_int_equal(narrow.first, 7);
    assert_int_equal(read_options(&(newer){sizeof(newer), 7, 1}, &narrow, sizeof narrow), PLAIT_ERROR_UNSUPPORTED);
    assert_int_equal(read_options(&(older){0, 7}, &narrow, sizeof narrow), PLAIT_ERROR_ARGUMENT);
    assert_ok(read_options(NULL, &wide, sizeof wide));
    assert_int_equal(wide.first, 0);

    wide = (newer){sizeof(older), -1, -1};
    pl_result_write(&wide, &(newer){0, 3, 4}, sizeof(newer));
    assert_true(wide.size == sizeof(older) && wide.first == 3 && wide.second == -1);
    wide.size = sizeof wide;
    pl_result_write(&wide, &(older){0, 5}, sizeof(older));
    assert_true(wide.first == 5 && wide.second == 0);
}

static void overflows_and_overruns_are_caught(void **state) {
    (void)state;
    pl_enter(test_context, "work");
    pl_buffer buffer = {0};
    pl_put_text(test_context, &buffer, NULL);
    pl_put_text(test_context, &buffer, "cut");
    pl_cursor cursor = {.at = buffer.items, .left = buffer.count - 1};
    assert_true(!pl_take_text(&cursor) && !cursor.overrun);
    assert_true(!pl_take_text(&cursor) && cursor.overrun);
    assert_null(pl_buffer_extend(test_context, &buffer, INT64_MAX));
    assert_null(pl_allocate(test_context, (int64_t)1 << 61, 8));
    assert_int_equal(pl_status(test_context), PLAIT_ERROR_LIMIT);
    free(buffer.items);
}

static void a_map_finds_what_was_set(void **state) {
    (void)state;
    pl_map map = {0};
    assert_int_equal(pl_map_get(&map, "", 0), -1);
    assert_true(pl_map_set(test_context, &map, "", 0, 9));
    for (int64_t at = 0; at < 6000; at++)
        assert_true(pl_map_set(test_context, &map, &(int64_t){at % 3000}, sizeof at, at));
    assert_int_equal(map.count, 3001);
    for (int64_t key = 0; key < 6000; key++)
        assert_int_equal(pl_map_get(&map, &key, sizeof key), key < 3000 ? key + 3000 : -1);
    assert_int_equal(pl_map_get(&map, "", 0), 9);
    pl_map_clear(&map);
}

static void blocks_and_owners_agree(void **state) {
    (void)state;
    for (int64_t count = 0; count < 30; count++)
        for (int parts = 1; parts < 9; parts++)
            for (int part = 0, item = 0; part < parts; part++) {
                assert_int_equal(plait_block_start(count, parts, part), item);
                for (int64_t left = count / parts + (part < count % parts); left > 0; left--)
                    assert_int_equal(pl_block_owner(count, parts, item++), part);
            }
    assert_int_equal(plait_block_start(INT64_MAX, 1000, 1000), INT64_MAX);
}

/* Where element `at` of `box` lies in `other`, or -1. */
static int64_t position_in(const pl_box *other, const pl_box *box, int64_t at) {
    int64_t position = 0, stride = 1;
    for (int axis = box->rank - 1; axis >= 0; at /= box->count[axis], stride *= other->count[axis--]) {
        int64_t index = box->start[axis] + at % box->count[axis] - other->start[axis];
        if (index < 0 || index >= other->count[axis])
            return -1;
        position += index * stride;
    }
    return position;
}

static void boxes_copy_exactly_what_they_share(void **state) {
    (void)state;
    int16_t from[256], to[256];
    for (int at = 0; at < PL_COUNT(from); at++)
        from[at] = (int16_t)at;
    for (uint64_t trial = 0, seed = 1; trial < 3000; trial++) {
        pl_box boxes[2] = {{.rank = (int)(trial % 5)}, {.rank = (int)(trial % 5)}};
        for (int at = 0; at < 2 * boxes[0].rank; at++) {
            boxes[at % 2].start[at / 2] = test_random(&seed, 2);
            boxes[at % 2].count[at / 2] = test_random(&seed, 5);
        }
        pl_fill(to, PL_COUNT(to), &(int16_t){-1}, sizeof *to);
        pl_box_copy(&boxes[0], from, &boxes[1], to, sizeof *to);
        for (int64_t at = 0; at < PL_COUNT(to); at++)
            assert_int_equal(to[at], at < pl_box_volume(&boxes[1]) ? position_in(&boxes[0], &boxes[1], at) : -1);
    }
}

static void a_local_context_refuses_only_what_needs_mpi(void **state) {
    (void)state;
    plait_context *context = NULL;
    assert_ok(
        plait_context_create_local(&(plait_options){.size = sizeof(plait_options), .io = PLAIT_IO_MPIIO}, &context));
    assert_int_equal(context->options.io, PLAIT_IO_POSIX);
    plait_channel *channel = NULL;
    assert_int_equal(plait_channel_open_client(context, "c", MPI_COMM_NULL, NULL, &channel), PLAIT_ERROR_UNSUPPORTED);
    assert_string_equal(plait_context_error(context),
                        "plait_channel_open_client needs MPI, but the context is a local one");
    int64_t shape = 4, start = 0, count = 0;
    assert_int_equal(plait_file_grid_block(context, MPI_COMM_SELF, 1, &shape, NULL, &start, &count),
                     PLAIT_ERROR_UNSUPPORTED);
    plait_plan *plan = NULL;
    assert_ok(plait_plan_create(context, 1, (int[]){0}, &plan));
    assert_ok(plait_exchange(plan, sizeof shape, &shape, &count));
    assert_int_equal(count, shape);
    plait_plan_destroy(plan);
    plait_context_destroy(context);
    assert_int_equal(plait_context_create_local(NULL, NULL), PLAIT_ERROR_ARGUMENT);
}

static void assert_spelled(const char *const *spellings, const char *expected) {
    plait_context *context = NULL;
    plait_options options = {.size = sizeof options, .spellings = spellings};
    assert_ok(plait_context_create_local(&options, &context));
    pl_fail(context, PLAIT_ERROR_DATA, "%s: --key-counts, --key or `plait key add --force`, not `ls --force`; %s",
            "a --key `plait key add --force`", PL_SPELL(context, "--force"));
    assert_string_equal(plait_context_error(context), expected);
    plait_context_destroy(context);
}

static void options_are_respelled_but_never_in_arguments(void **state) {
    (void)state;
    assert_spelled(NULL, "a --key `plait key add --force`: `key_counts`, `key` or plait_key_add with `replace`, not "
                         "`ls --force`; the option `replace`");
    assert_spelled((const char *[]){NULL}, "a --key `plait key add --force`: --key-counts, --key or `plait key add "
                                           "--force`, not `ls --force`; --force");
    assert_spelled((const char *[]){"--key=k=1", "--=tool --", "`plait key add`=add", "--force=--key", NULL},
                   "a --key `plait key add --force`: tool --key-counts, k=1 or `plait key add --force`, not "
                   "`ls --force`; --key");
}

static void a_spelling_without_room_is_left_out(void **state) {
    (void)state;
    char entry[2 * PL_SPELLED_SIZE] = "--key=";
    memset(entry + strlen(entry), 'k', PL_SPELLED_SIZE);
    assert_spelled((const char *[]){entry, NULL}, "a --key `plait key add --force`: --key-counts, --key or `plait key "
                                                  "add --force`, not `ls --force`; --force");
}

static void a_search_finds_the_first_that_holds(void **state) {
    (void)state;
    const int64_t items[] = {1, 3, 3, 3, 8}, first_at_least[] = {0, 0, 1, 1, 4, 4, 4, 4, 4, 5};
    for (int64_t wanted = 0; wanted < PL_COUNT(first_at_least); wanted++)
        assert_int_equal(PL_SEARCH(at, 0, PL_COUNT(items), items[at] >= wanted), first_at_least[wanted]);
    assert_int_equal(PL_SEARCH(at, 2, 2, items[at] > 0), 2);
    assert_int_equal(PL_SEARCH(at, 0, INT64_MAX, at > INT64_MAX - 3), INT64_MAX - 2);
}

static void runs_are_as_long_as_both_arrays_allow(void **state) {
    (void)state;
    pl_box whole = {3, {0, 0, 0}, {4, 5, 6}}, part = {3, {1, 2, 0}, {2, 3, 6}}, scalar = {0};
    pl_box_run run = {0};
    assert_true(pl_box_next_run(&part, &whole, &part, &run) && run.from == 42 && run.to == 0 && run.length == 18);
    assert_true(pl_box_next_run(&part, &whole, &part, &run) && run.from == 72 && run.to == 18 && run.length == 18);
    assert_false(pl_box_next_run(&part, &whole, &part, &run));
    run = (pl_box_run){0};
    assert_true(pl_box_next_run(&scalar, &scalar, &scalar, &run) && run.length == 1);
    assert_false(pl_box_next_run(&scalar, &scalar, &scalar, &run));
    part.count[0] = 0;
    assert_false(pl_box_next_run(&part, &whole, &part, &(pl_box_run){0}));
}

/* In 32nds of a budget so small that no cap acts. */
static int64_t share_of(pl_use use) {
    return pl_budget(&(plait_context){.options.memory = 32 * PL_KIB}, use) / PL_KIB;
}

static void the_budget_has_the_sums_that_it_states(void **state) {
    (void)state;
    for (pl_use use = 0; use < PL_USE_COUNT; use++)
        assert_in_range(share_of(use), 1, 32);
    int64_t reader = share_of(PL_FOR_CHUNK_CACHE) + share_of(PL_FOR_HDF5_READ_CACHE) + share_of(PL_FOR_CHUNK_LISTS);
    int64_t store = share_of(PL_FOR_STORE_ROUND) + 3 * share_of(PL_FOR_WORKERS) + share_of(PL_FOR_HDF5_WRITE_CACHE);
    int64_t in_place = share_of(PL_FOR_PATCHES) + share_of(PL_FOR_READ_BACK);
    int64_t read = reader + share_of(PL_FOR_READ_ROUND) + 2 * share_of(PL_FOR_READ_MESSAGES) +
                   3 * share_of(PL_FOR_READ_LIST) + share_of(PL_FOR_READ_THREADS);
    int64_t write = share_of(PL_FOR_WAITING_ROWS) + share_of(PL_FOR_WRITER_BATCH) + share_of(PL_FOR_WRITER_WINDOW);
    int64_t edit = read + share_of(PL_FOR_ADDED_ROWS);
    assert_int_equal(share_of(PL_FOR_AGGREGATOR_ROUND), 32);
    assert_int_equal(reader + store + in_place + share_of(PL_FOR_COMPUTED_ROWS) + share_of(PL_FOR_INPUT_BLOCKS), 59);
    assert_int_equal(read, 62);
    assert_int_equal(share_of(PL_FOR_KEPT_CHUNKS), 16);
    assert_int_equal(store + in_place + write, 45);
    assert_int_equal(read + store + share_of(PL_FOR_EXTRACT_BATCH) + share_of(PL_FOR_INPUT_BLOCKS), 106);
    assert_int_equal(edit + share_of(PL_FOR_KEY_MASTER) + share_of(PL_FOR_KEY_ROWS), 86);
    assert_int_equal(edit + 4 * share_of(PL_FOR_SORT_BUFFER) + share_of(PL_FOR_NODE_ENDS), 76);
    assert_int_equal(pl_budget(&(plait_context){.options.memory = PL_GIB}, PL_FOR_EXCHANGE), 2 * PL_MIB);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(structs_pass_between_releases),
                                       cmocka_unit_test(overflows_and_overruns_are_caught),
                                       cmocka_unit_test(a_map_finds_what_was_set),
                                       cmocka_unit_test(blocks_and_owners_agree),
                                       cmocka_unit_test(boxes_copy_exactly_what_they_share),
                                       cmocka_unit_test(a_search_finds_the_first_that_holds),
                                       cmocka_unit_test(the_budget_has_the_sums_that_it_states),
                                       cmocka_unit_test(runs_are_as_long_as_both_arrays_allow),
                                       cmocka_unit_test(options_are_respelled_but_never_in_arguments),
                                       cmocka_unit_test(a_spelling_without_room_is_left_out),
                                       cmocka_unit_test(a_local_context_refuses_only_what_needs_mpi)};
    return RUN_MPI_TESTS(tests);
}
