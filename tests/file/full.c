/* Writing to a disk that really is full. TMPDIR must be a file system of 2 MiB, which test_file_jobs.py mounts. */
#include "core/context.h"
#include "scenario.h"
#include "support.h"

#include <fcntl.h>
#include <plait/file.h>
#include <stdlib.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum {
    TOO_MUCH = 3 << 20,
    PAGE = 4096
};

static unsigned char *old_bytes, *new_bytes;

/* Leaves `pages` free. */
static void fill_disk(int64_t pages) {
    struct statvfs space = {0};
    if (test_rank == 0) {
        int filler = open("filler", O_WRONLY | O_CREAT | O_TRUNC, 0600);
        assert_true(!statvfs(".", &space) && space.f_blocks * space.f_frsize < TOO_MUCH);
        assert_int_equal(posix_fallocate(filler, 0, (int64_t)(space.f_bavail * space.f_frsize) - pages * PAGE), 0);
        close(filler);
    }
    barrier();
}

static plait_status write_columns(plait_file *file, int64_t lines, bool split) {
    int64_t shape[] = {lines, test_size}, start[] = {0, test_rank}, count[] = {lines, 1};
    plait_file_block block = {sizeof block, 2, 8, shape, start, .count = count};
    plait_status status = (split ? plait_file_write_block_begin : plait_file_write_block)(file, 0, &block, new_bytes);
    return status || !split ? status : plait_file_end(file);
}

static void new_files(void) {
    put_file("file", old_bytes, OLD_SIZE);
    for (int way = 0; way < 6; way++) {
        bool small = way >= 3;
        if (way == 3)
            fill_disk(0);
        plait_file *file = NULL;
        plait_file_options options = {.size = sizeof options, .replace = 1};
        assert_ok(plait_file_create(test_context, "file", &options, &file));
        assert_fails(plait_file_reserve(file, TOO_MUCH), PLAIT_ERROR_IO, "No space left");
        assert_fails(way % 3 ? write_columns(file, small ? 2 : TOO_MUCH / 8, way % 3 == 2)
                             : plait_file_write_ordered(file, 0, small ? 8 : TOO_MUCH, new_bytes, NULL),
                     PLAIT_ERROR_IO, "file: cannot write: No space left");
        assert_fails(plait_file_commit(file), PLAIT_ERROR_IO, "No space left");
        plait_file_destroy(file);
        assert_file("file", old_bytes, OLD_SIZE);
        assert_entries(1 + small);
    }
}

/* With one more free page each time, the disk fills at every point of the update. */
static void updates(void) {
    put_file("file", old_bytes, OLD_SIZE);
    int64_t pages = 0;
    for (fill_disk(0); scenario_update(test_context, "file", new_bytes, GROWN_SIZE); fill_disk(++pages)) {
        assert_fails(pl_status(test_context), PLAIT_ERROR_IO, "No space left");
        assert_file("file", old_bytes, OLD_SIZE);
        assert_entries(2);
    }
    assert_true(pages > (GROWN_SIZE - OLD_SIZE) / PAGE);
    assert_file("file", new_bytes, GROWN_SIZE);
}

static void test_full_disk(void **state) {
    (void)state;
    old_bytes = noise(1, OLD_SIZE);
    new_bytes = noise(2, TOO_MUCH);
    scenario_new_bytes(old_bytes, new_bytes);
    on_both_back_ends(new_files);
    on_both_back_ends(updates);
    free(old_bytes);
    free(new_bytes);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_full_disk)};
    return RUN_MPI_TESTS(tests);
}
