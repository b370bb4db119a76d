/* Selections against a model that keeps one flag for each row. */
#include "mpi_test.h"

#include <plait/selection.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum {
    ROWS = 120,
    MOST_RANGES = 12
};

static plait_selection *random_selection(uint64_t *seed, int64_t scale, bool flags[ROWS]) {
    int64_t ranges[MOST_RANGES][2], count = test_random(seed, MOST_RANGES + 1);
    memset(flags, 0, ROWS);
    for (int64_t i = 0; i < count; i++) {
        int64_t start = test_random(seed, ROWS - 20), length = test_random(seed, 20);
        memset(flags + start, true, (size_t)length);
        ranges[i][0] = start * scale;
        ranges[i][1] = (start + length) * scale;
    }
    plait_selection *selection = NULL;
    assert_ok(plait_selection_create(test_context, count, *ranges, &selection));
    return selection;
}

static void expect_canonical(plait_selection *selection, int64_t scale, const bool flags[ROWS]) {
    int64_t expected[ROWS], count = 0, rows = 0;
    for (int64_t row = 0; row < ROWS; row++) {
        if (flags[row] != (count % 2))
            expected[count++] = row * scale;
        rows += flags[row] * scale;
    }
    assert_int_equal(plait_selection_range_count(selection), count / 2);
    assert_int_equal(plait_selection_row_count(selection), rows);
    for (int64_t i = 0; i < count; i++)
        assert_int_equal(plait_selection_ranges(selection)[i], expected[i]);
    plait_selection_destroy(selection);
}

static void set_operations_match_the_model(void **state) {
    (void)state;
    for (uint64_t round = 0, seed = 1; round < 2000; round++) {
        int64_t scale = round % 2 ? 1 : 123456789012345;
        bool in_a[ROWS], in_b[ROWS], either[ROWS], both[ROWS], only_a[ROWS];
        plait_selection *a = random_selection(&seed, scale, in_a), *b = random_selection(&seed, scale, in_b), *made;
        for (int row = 0; row < ROWS; row++) {
            either[row] = in_a[row] || in_b[row];
            both[row] = in_a[row] && in_b[row];
            only_a[row] = in_a[row] && !in_b[row];
        }
        assert_ok(plait_selection_canonical(a, &made));
        expect_canonical(made, scale, in_a);
        assert_ok(plait_selection_union(a, b, &made));
        expect_canonical(made, scale, either);
        assert_ok(plait_selection_intersection(a, b, &made));
        expect_canonical(made, scale, both);
        assert_ok(plait_selection_difference(a, b, &made));
        expect_canonical(made, scale, only_a);
        plait_selection_destroy(a);
        plait_selection_destroy(b);
    }
}

static void a_million_shuffled_rows_become_one_range(void **state) {
    (void)state;
    const int64_t count = 1000003;
    int64_t *rows = malloc((size_t)count * sizeof *rows);
    assert_non_null(rows);
    for (int64_t i = 0; i < count; i++)
        rows[i] = i * 7919 % count;
    plait_selection *shuffled = NULL, *sorted = NULL;
    assert_ok(plait_selection_create_rows(test_context, count, rows, &shuffled));
    assert_ok(plait_selection_canonical(shuffled, &sorted));
    assert_int_equal(plait_selection_range_count(shuffled), count);
    assert_int_equal(plait_selection_range_count(sorted), 1);
    assert_int_equal(plait_selection_row_count(sorted), count);
    plait_selection_destroy(shuffled);
    plait_selection_destroy(sorted);
    free(rows);
}

static void bad_ranges_are_refused(void **state) {
    (void)state;
    plait_selection *made = NULL;
    assert_int_equal(plait_selection_create(test_context, 1, (int64_t[]){5, 4}, &made), PLAIT_ERROR_ARGUMENT);
    assert_int_equal(plait_selection_create(test_context, 1, (int64_t[]){-1, 4}, &made), PLAIT_ERROR_ARGUMENT);
    assert_int_equal(plait_selection_create(test_context, 1, NULL, &made), PLAIT_ERROR_ARGUMENT);
    assert_int_equal(plait_selection_create_rows(test_context, 1, (int64_t[]){-3}, &made), PLAIT_ERROR_ARGUMENT);
    assert_int_equal(plait_selection_create(test_context, 2, (int64_t[]){0, INT64_MAX, 0, 1}, &made),
                     PLAIT_ERROR_LIMIT);
    assert_null(made);
}

static void typed_lists_mean_the_same(void **state) {
    (void)state;
    const char *texts[] = {"5:9,0:3,7", " 5 : 9 , 0:3,\t7 ", "5:9 0:3 7", "5:9\r\n0:3\r\n7\r\n", "05:09,0:3,07,"};
    const int64_t expected[] = {5, 9, 0, 3, 7, 8};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        plait_selection *made = NULL;
        assert_ok(plait_selection_parse(test_context, texts[i], &made));
        assert_int_equal(plait_selection_range_count(made), 3);
        assert_memory_equal(plait_selection_ranges(made), expected, sizeof expected);
        plait_selection_destroy(made);
    }
}

static void mistyped_lists_name_the_mistake(void **state) {
    (void)state;
    const char *cases[][2] = {{"1,5-9", "\"5-9\" at character 3: write a range as START:END"},
                              {"1..4", "write a range as START:END"},
                              {"1,,2", "\",\" at character 3: expected a number"},
                              {"9:5", "ends before it starts"},
                              {"5:", "needs two numbers"},
                              {":5", "needs two numbers"},
                              {"1:9:2", "\"1:9:2\""},
                              {"-1", "negative"},
                              {"1.5", "whole number"},
                              {"0x10", "whole number"},
                              {"0:1,000", "\"0:1,000\" at character 1: this may be one number or two"},
                              {"99999999999999999999", "too large"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        plait_selection *made = NULL;
        assert_int_equal(plait_selection_parse(test_context, cases[i][0], &made), PLAIT_ERROR_ARGUMENT);
        if (!strstr(plait_context_error(test_context), cases[i][1]))
            fail_msg("%s: %s", cases[i][0], plait_context_error(test_context));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(set_operations_match_the_model), cmocka_unit_test(a_million_shuffled_rows_become_one_range),
        cmocka_unit_test(bad_ranges_are_refused), cmocka_unit_test(typed_lists_mean_the_same),
        cmocka_unit_test(mistyped_lists_name_the_mistake)};
    return RUN_MPI_TESTS(tests);
}
