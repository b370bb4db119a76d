/* The public calls on files: modes, sizes, grids, and what is refused. Needs two ranks or more. */
#include "support.h"

#include <plait/file.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static const plait_file_options quick = {.size = sizeof quick, .no_sync = 1};

static int64_t size_of(plait_file *file) {
    int64_t size = -1;
    assert_ok(plait_file_size(file, &size));
    return size;
}

static void modes(void) {
    MPI_Info hints = MPI_INFO_NULL;
    MPI_Info_create(&hints);
    MPI_Info_set(hints, "striping_factor", "4");
    plait_file_options options = {.size = sizeof options, .hints = &hints, .keep_previous = 1};
    plait_file *file = NULL, *other = NULL;
    put_file("file", "old", 3);
    assert_fails(plait_file_create(test_context, "file", NULL, &file), PLAIT_ERROR_EXISTS, "the option `replace`");
    assert_ok(plait_file_create(test_context, "file", &options, &file));
    MPI_Info_free(&hints);
    assert_ok(plait_file_reserve(file, 1 << 20));
    assert_ok(plait_file_write_ordered(file, 0, test_rank < 2 ? 3 : 0, test_rank ? "def" : "abc", NULL));
    assert_int_equal(size_of(file), 6);
    assert_ok(plait_file_resize(file, 4));
    assert_ok(plait_file_sync(file));
    assert_file("file", "old", 3);
    assert_ok(plait_file_commit(file));
    assert_fails(plait_file_commit(file), PLAIT_ERROR_ARGUMENT, "was closed");
    plait_file_destroy(file);
    assert_file("file", "abcd", 4);
    assert_file("file.previous", "old", 3);

    for (int commit = 0; commit < 2; commit++) {
        assert_ok(plait_file_open(test_context, "file", PLAIT_FILE_APPEND, &quick, &file));
        assert_fails(plait_file_write_at(file, 3, 1, "x"), PLAIT_ERROR_ARGUMENT, "first 4 bytes");
        assert_fails(plait_file_resize(file, 3), PLAIT_ERROR_ARGUMENT, "first 4 bytes");
        assert_ok(plait_file_write_at(file, 4, test_rank == 1, "e"));
        assert_ok(commit ? plait_file_commit(file) : PLAIT_OK);
        plait_file_destroy(file);
        assert_file("file", "abcde", 4 + commit);
    }

    assert_ok(plait_file_open(test_context, "file", PLAIT_FILE_IN_PLACE, NULL, &file));
    assert_fails(plait_file_open(test_context, "file", PLAIT_FILE_READ, NULL, &other), PLAIT_ERROR_LOCKED, "locked");
    assert_ok(plait_file_write_at(file, 1, test_rank == 1, "B"));
    assert_ok(plait_file_commit(file));
    plait_file_destroy(file);
    assert_file("file", "aBcde", 5);

    char bytes[8];
    assert_ok(plait_file_open(test_context, "file", PLAIT_FILE_READ, NULL, &file));
    assert_fails(plait_file_write_at(file, 0, 1, "x"), PLAIT_ERROR_ARGUMENT, "only for reading");
    assert_fails(plait_file_read_at(file, 3, 3, bytes), PLAIT_ERROR_FORMAT, "the file ends");
    assert_fails(plait_file_read_ordered(file, 0, 3, bytes, NULL), PLAIT_ERROR_FORMAT, "the file ends");
    assert_fails(plait_file_read_rows(file, 0, 2, 2, (int64_t[]){test_rank ? 1 << 30 : 1, 0}, bytes),
                 PLAIT_ERROR_FORMAT, "the file ends");
    plait_file_destroy(file);
    assert_ok(plait_file_delete(test_context, "file"));
    assert_fails(plait_file_delete(test_context, "file"), PLAIT_ERROR_NOT_FOUND, "file");
    assert_fails(plait_file_open(test_context, "file", PLAIT_FILE_READ, NULL, &file), PLAIT_ERROR_NOT_FOUND, "file");
    assert_null(file);
    assert_entries(1);
}

/* Ranks 0 and 1 give these blocks of a 4 by 4 array: start, then count. */
static plait_status write_two(plait_file *file, const int64_t *first, const int64_t *second) {
    static const int64_t shape[] = {4, 4}, nothing[4];
    static const char values[16];
    const int64_t *own = test_rank == 0 ? first : test_rank == 1 ? second : nothing;
    plait_file_block block = {sizeof block, 2, 1, shape, own, .count = own + 2};
    return plait_file_write_block(file, 0, &block, values);
}

static void refusals(void) {
    const plait_status wrong = PLAIT_ERROR_ARGUMENT;
    const int64_t left[] = {0, 0, 4, 2};
    plait_file *file = NULL;
    assert_fails(plait_file_create(test_context, test_rank ? "a" : "b", NULL, &file), PLAIT_ERROR_MISMATCH, "rank 1");
    assert_fails(plait_file_create(test_context, test_rank ? NULL : "b", NULL, &file), wrong, "name is empty");
    assert_fails(plait_file_create(test_context, "a", NULL, test_rank ? NULL : &file), wrong, "NULL");
    assert_ok(plait_file_create(test_context, "file", &quick, &file));
    assert_fails(write_two(file, left, (int64_t[]){0, 1, 4, 3}), wrong, "blocks overlap:");
    assert_fails(write_two(file, left, (int64_t[]){0, 3, 4, 1}), wrong, "blocks leave a gap");
    assert_fails(write_two(file, left, (int64_t[]){2, 0, 2, 4}), wrong, "overlap and leave a gap");
    assert_fails(write_two(file, left, (int64_t[]){0, 3, 4, 2}), wrong, "axis 1");
    plait_file_block strided = {sizeof strided, 1, 1, left + 2, left, left + 3, .stride = left + 3};
    assert_fails(plait_file_write_block(file, 0, &strided, "xy"), wrong, "only a read can have one");
    assert_fails(plait_file_write_block(file, 0, NULL, "x"), wrong, "a block needs");
    assert_fails(plait_file_write_rows(file, 0, 1, 1, (int64_t[]){0}, "x"), wrong, "overlap or leave a gap");
    assert_fails(plait_file_write_rows(file, 0, 1, 1, (int64_t[]){2 * test_rank}, "x"), wrong, "leave a gap");
    assert_fails(plait_file_write_rows(file, 0, 1, 1, (int64_t[]){-test_rank}, "x"), wrong, "row -1");
    assert_fails(plait_file_write_ordered(file, test_rank, 1, "x", NULL), PLAIT_ERROR_MISMATCH, "rank 1");
    assert_fails(plait_file_write_ordered(file, 0, 1, test_rank ? NULL : "x", NULL), wrong, "NULL");
    assert_fails(plait_file_write_ordered(file, INT64_MAX, 1, "x", NULL), PLAIT_ERROR_LIMIT, "4 EiB");
    assert_fails(plait_file_write_at(file, -1, 1, "x"), wrong, "negative");
    assert_fails(plait_file_end(file), wrong, "no transfer");
    assert_fails(test_rank ? plait_file_flush(file) : plait_file_commit(file), PLAIT_ERROR_MISMATCH,
                 "plait_file_flush");
    assert_int_equal(size_of(file), 0);

    assert_ok(plait_file_write_at_begin(file, test_rank, test_rank < 2, "x"));
    assert_fails(plait_file_flush(file), wrong, "plait_file_end");
    assert_ok(plait_file_end(file));
    assert_ok(plait_file_commit(file));
    plait_file_destroy(file);
    assert_file("file", "xx", 2);
    assert_int_equal(plait_file_flush(NULL), wrong);
}

static void far_offsets(void) {
    const int64_t far = (int64_t)5 << 30;
    int64_t rows[] = {test_size + test_rank, test_rank}, found[2] = {0};
    plait_file *file = NULL;
    assert_ok(plait_file_create(test_context, "file", &quick, &file));
    assert_ok(plait_file_write_rows(file, far, 8, 2, rows, rows));
    assert_int_equal(size_of(file), far + 16 * test_size);
    assert_ok(plait_file_read_rows(file, 0, 8, 2, (int64_t[]){far / 8 + 3, 7}, found));
    assert_true(found[0] == 3 && found[1] == 0);
    assert_ok(plait_file_read_at_begin(file, far + 16, 8, found));
    assert_ok(plait_file_end(file));
    assert_int_equal(found[0], 2);
    plait_file_destroy(file);
}

static bool replace_at_lock;

/* Stands in for the system's call, which rank 0 makes after it opens a file and before the other ranks do. */
int flock(int descriptor, int operation) { // NOLINT(readability-inconsistent-declaration-parameter-name)
    if (replace_at_lock)
        (void)rename("next", "file");
    return (int)syscall(SYS_flock, descriptor, operation);
}

static void replaced_while_opening(void) {
    for (plait_file_mode mode = PLAIT_FILE_READ; mode <= PLAIT_FILE_IN_PLACE; mode++) {
        plait_file *file = NULL;
        put_file("file", "old", 3);
        put_file("next", "old, and more", 13);
        replace_at_lock = true;
        assert_fails(plait_file_open(test_context, "file", mode, &quick, &file), PLAIT_ERROR_IO, "was replaced");
        replace_at_lock = false;
        assert_file("file", "old, and more", 13);
        assert_entries(1);
    }
}

static void test_on_both_back_ends(void **state) {
    (void)state;
    on_both_back_ends(modes);
    on_both_back_ends(refusals);
    on_both_back_ends(far_offsets);
    on_both_back_ends(replaced_while_opening);
}

static void test_a_begun_write_goes_on_alone(void **state) {
    (void)state;
    put_file("file", "", 0);
    plait_file *file = NULL;
    assert_ok(plait_file_open(test_context, "file", PLAIT_FILE_IN_PLACE, &quick, &file));
    int64_t rows[] = {test_size + test_rank, test_rank};
    assert_ok(plait_file_write_rows_begin(file, 0, 8, 2, rows, rows));
    struct stat status = {0};
    for (int turn = 0; turn < 30000 && !stat("file", &status) && status.st_size < 16 * test_size; turn++)
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    assert_int_equal(status.st_size, 16 * test_size);
    assert_ok(plait_file_end(file));
    plait_file_destroy(file);
}

static void test_grid_with_a_mapping(void **state) {
    (void)state;
    MPI_Comm grid = MPI_COMM_NULL;
    MPI_Cart_create(MPI_COMM_WORLD, 2, (int[]){test_size, 1}, (int[]){0, 0}, 0, &grid);
    int64_t shape[] = {5, 2 * test_size + 1}, start[2], count[2];
    assert_ok(plait_file_grid_block(test_context, grid, 2, shape, (int64_t[]){1, 0}, start, count));
    assert_true(start[0] == 0 && count[0] == 5);
    assert_true(start[1] == 2 * test_rank + (test_rank > 0) && count[1] == (test_rank ? 2 : 3));
    assert_fails(plait_file_grid_block(test_context, grid, 2, shape, (int64_t[]){1, 1}, start, count),
                 PLAIT_ERROR_ARGUMENT, "mapping");
    assert_fails(plait_file_grid_block(test_context, MPI_COMM_WORLD, 2, shape, NULL, start, count),
                 PLAIT_ERROR_ARGUMENT, "Cartesian");
    MPI_Comm_free(&grid);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_on_both_back_ends),
                                       cmocka_unit_test(test_a_begun_write_goes_on_alone),
                                       cmocka_unit_test(test_grid_with_a_mapping)};
    return RUN_MPI_TESTS(tests);
}
