/* What the core does among two or more ranks: contexts, agreement, small collectives and deadlines. */
#include "core/collective.h"
#include "mpi_test.h"

#include <stdio.h>
#include <string.h>

static bool is_last(void) {
    return test_rank == test_size - 1;
}

static void the_lowest_failure_reaches_all(void **state) {
    (void)state;
    pl_enter(test_context, "work");
    if (test_rank > 0)
        pl_fail(test_context, test_rank == 1 ? PLAIT_ERROR_IO : PLAIT_ERROR_DATA, "cause %d", test_rank);
    assert_int_equal(pl_agree(test_context), PLAIT_ERROR_IO);
    assert_string_equal(plait_context_error(test_context), "cause 1");
    assert_int_equal(pl_agree(test_context), PLAIT_ERROR_IO);
    pl_enter(test_context, "work");
    int64_t value = test_rank - 100;
    assert_ok(pl_agree_max(test_context, &value));
    assert_int_equal(value, test_size - 101);
    assert_string_equal(plait_context_error(test_context), "");
}

static void a_mismatch_names_the_rank(void **state) {
    (void)state;
    char expected[100];
    (void)snprintf(expected, sizeof expected, "rank %d called write while rank 0 called read", test_size - 1);
    pl_enter(test_context, is_last() ? "write" : "read");
    assert_int_equal(pl_agree(test_context), PLAIT_ERROR_MISMATCH);
    assert_string_equal(plait_context_error(test_context), expected);

    pl_enter(test_context, "read");
    pl_match_text(test_context, test_rank ? "" : NULL);
    assert_int_equal(pl_agree(test_context), PLAIT_ERROR_MISMATCH);
    assert_non_null(strstr(plait_context_error(test_context), "read: rank 1 gave other arguments"));
}

static void assert_context_refused(MPI_Comm comm, plait_options options, plait_status status, const char *text) {
    plait_context *context = NULL;
    options.size = sizeof options;
    assert_int_equal(plait_context_create(comm, &options, &context), status);
    assert_non_null(strstr(plait_context_error(context), text));
    assert_false(pl_enter(context, "work"));
    plait_context_destroy(context);
}

static void bad_contexts_are_refused_on_all_ranks(void **state) {
    (void)state;
    assert_context_refused(MPI_COMM_WORLD, (plait_options){.memory = is_last()}, PLAIT_ERROR_ARGUMENT, "budget");
    assert_context_refused(MPI_COMM_WORLD, (plait_options){.threads = -is_last()}, PLAIT_ERROR_ARGUMENT, "thread");
    assert_context_refused(MPI_COMM_WORLD, (plait_options){.io = is_last() ? PLAIT_IO_MPIIO : PLAIT_IO_POSIX},
                           PLAIT_ERROR_MISMATCH, "must match");
    assert_context_refused(MPI_COMM_NULL, (plait_options){0}, PLAIT_ERROR_ARGUMENT, "MPI_COMM_NULL");
    MPI_Comm side = MPI_COMM_NULL, inter = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, test_rank > 0, 0, &side);
    MPI_Intercomm_create(side, 0, MPI_COMM_WORLD, test_rank == 0, 0, &inter);
    assert_context_refused(inter, (plait_options){0}, PLAIT_ERROR_ARGUMENT, "intercommunicator");
    MPI_Comm_free(&inter);
    MPI_Comm_free(&side);
}

static void small_collectives_give_the_serial_result(void **state) {
    (void)state;
    pl_enter(test_context, "work");
    int64_t sums[] = {PL_GIB * 8, test_rank};
    assert_ok(pl_prefix_sum(test_context, sums, 2));
    assert_true(sums[0] == PL_GIB * 8 * test_rank && sums[1] == test_rank * (test_rank - 1) / 2);
    int64_t before = test_rank + 1, total = -1;
    assert_ok(pl_prefix_sum_total(test_context, &before, &total, 1));
    assert_true(before == test_rank * (test_rank + 1) / 2 && total == test_size * (test_size + 1) / 2);
    pl_buffer buffer = {0};
    pl_put_text(test_context, &buffer, is_last() ? "root" : "a longer text, which is replaced");
    assert_ok(pl_broadcast_buffer(test_context, test_size - 1, &buffer));
    pl_cursor cursor = {.at = buffer.items, .left = buffer.count};
    assert_string_equal(pl_take_text(&cursor), "root");
    assert_int_equal(cursor.left, 0);
    free(buffer.items);
}

static void pack_letters(void *letters, pl_buffer *bytes) {
    pl_put_text(test_context, bytes, letters);
}

static void absorb_letters(void *letters, pl_cursor *bytes) {
    const char *more = pl_take_text(bytes);
    memcpy(strchr(letters, '\0'), more, strlen(more) + 1);
}

static void merging_keeps_rank_order_and_survives_a_failure(void **state) {
    (void)state;
    for (int failing = -1; failing < test_size; failing++) {
        char letters[27] = {(char)('a' + test_rank)};
        pl_enter(test_context, "merge");
        if (test_rank == failing)
            pl_fail(test_context, PLAIT_ERROR_DATA, "no letter");
        assert_int_equal(pl_merge(test_context, letters, pack_letters, absorb_letters),
                         failing < 0 ? PLAIT_OK : PLAIT_ERROR_DATA);
        if (failing < 0 && test_rank == 0)
            assert_memory_equal(letters, "abcdefghijklmnopqrstuvwxyz", (size_t)test_size);
    }
}

static void every_rank_gets_what_was_merged(void **state) {
    (void)state;
    char letters[27] = {(char)('a' + test_rank)}, all[] = "abcdefghijklmnopqrstuvwxyz";
    pl_buffer merged = {0};
    pl_enter(test_context, "merge");
    assert_ok(pl_merge_and_broadcast(test_context, letters, pack_letters, absorb_letters, &merged));
    all[test_size] = '\0';
    assert_string_equal(pl_take_text(&(pl_cursor){.at = merged.items, .left = merged.count}), all);
    free(merged.items);
}

/* The last rank votes after the others have given up and destroyed their contexts. */
static void a_deadline_ends_the_context(void **state) {
    (void)state;
    static plait_context *context; /* outlives its destruction after a timeout */
    assert_ok(plait_context_create(MPI_COMM_WORLD, NULL, &context));
    pl_enter(context, "meet");
    if (is_last())
        MPI_Barrier(MPI_COMM_WORLD);
    context->deadline = pl_now() + (is_last() ? 60 : 0.05);
    assert_int_equal(pl_agree(context), is_last() ? PLAIT_OK : PLAIT_ERROR_TIMEOUT);
    assert_int_equal(pl_enter(context, "again"), is_last());
    assert_string_equal(plait_context_error(context), is_last() ? "" : "meet: timed out waiting for other ranks");
    plait_context_destroy(context);
    if (!is_last())
        MPI_Barrier(MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);
}

static void spellings_must_be_sound_and_match(void **state) {
    (void)state;
    plait_options options = {.spellings = (const char *[]){"--force=%s", NULL}};
    assert_context_refused(MPI_COMM_WORLD, options, PLAIT_ERROR_ARGUMENT, "not '--force=%s'");
    options.spellings = (const char *[]){"--force", NULL};
    assert_context_refused(MPI_COMM_WORLD, options, PLAIT_ERROR_ARGUMENT, "NAME=TEXT");
    options.spellings = (const char *[]){is_last() ? "--force=-f" : "--force=-F", NULL};
    assert_context_refused(MPI_COMM_WORLD, options, PLAIT_ERROR_MISMATCH, "other arguments");
}

static void a_program_agrees_on_its_own_failure(void **state) {
    (void)state;
    plait_status mine = is_last() ? PLAIT_ERROR_IO : PLAIT_OK;
    assert_int_equal(plait_context_agree(test_context, mine, is_last() ? "100% --force" : NULL, NULL), PLAIT_ERROR_IO);
    assert_string_equal(plait_context_error(test_context), "100% --force");
    assert_int_equal(plait_context_agree(test_context, PLAIT_OK, NULL, is_last() ? "a" : "b"), PLAIT_ERROR_MISMATCH);
    assert_ok(plait_context_agree(test_context, PLAIT_OK, "unused", "a"));
    assert_string_equal(plait_context_error(test_context), "");
    assert_int_equal(plait_context_agree(NULL, PLAIT_OK, NULL, NULL), PLAIT_ERROR_ARGUMENT);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_lowest_failure_reaches_all),
                                       cmocka_unit_test(a_mismatch_names_the_rank),
                                       cmocka_unit_test(bad_contexts_are_refused_on_all_ranks),
                                       cmocka_unit_test(spellings_must_be_sound_and_match),
                                       cmocka_unit_test(a_program_agrees_on_its_own_failure),
                                       cmocka_unit_test(small_collectives_give_the_serial_result),
                                       cmocka_unit_test(merging_keeps_rank_order_and_survives_a_failure),
                                       cmocka_unit_test(every_rank_gets_what_was_merged),
                                       cmocka_unit_test(a_deadline_ends_the_context)};
    return RUN_MPI_TESTS(tests);
}
