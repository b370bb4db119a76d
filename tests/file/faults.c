/* Every allocation, read, write and sync of the file layer fails in turn, on each rank in turn. */
#include "faults.h"

#include "array/file.h"
#include "core/collective.h"
#include "scenario.h"
#include "support.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    LINES = 300,
    SIZE = LINES * 6 * 100
};

static unsigned char *old_bytes, *new_bytes, *scratch;

typedef struct job {
    plait_status (*run)(void);
    int64_t new_size;
    int leaves; /* files, when it succeeds */
} job;

static int open_descriptors(void) {
    DIR *listing = opendir("/proc/self/fd");
    int count = 0;
    while (listing && readdir(listing))
        count++;
    return listing && !closedir(listing) ? count : -1;
}

static void assert_agreed(plait_status status) {
    char message[PL_MESSAGE_SIZE + 16];
    (void)snprintf(message, sizeof message, "%d %s", status, plait_context_error(test_context));
    char first[sizeof message];
    memcpy(first, message, sizeof first);
    broadcast(0, first, sizeof first);
    assert_string_equal(message, first);
}

/* Returns whether the fault struck. */
static bool try_fault(const job *work, int rank, fault_kind kind, int64_t at, fault_action action) {
    int descriptors = open_descriptors();
    if (test_rank == rank)
        fault_set(kind, at, action);
    plait_status status = work->run();
    int64_t counted = fault_clear();
    broadcast(rank, &counted, sizeof counted);
    assert_agreed(status);
    assert_int_equal(open_descriptors(), descriptors);
    if (counted < at || action == FAULT_SHORT)
        assert_ok(status);
    /* A few steps have a way round, or come after the change stands; but never an allocation. */
    assert_true(status || counted < at || kind != FAULT_ALLOCATION);
    if (status && action == FAULT_PERSIST)
        assert_ok(plait_file_recover(test_context, "file", NULL));
    assert_file("file", status ? old_bytes : new_bytes, status ? OLD_SIZE : work->new_size);
    assert_entries(status ? 1 : work->leaves);
    if (!status) {
        empty_folder();
        put_file("file", old_bytes, OLD_SIZE);
    }
    return counted >= at;
}

static void try_every_fault(const job *work) {
    static const struct {
        fault_kind kind;
        fault_action action;
    } faults[] = {{FAULT_ALLOCATION, FAULT_FAIL}, {FAULT_READ, FAULT_FAIL},   {FAULT_READ, FAULT_SHORT},
                  {FAULT_WRITE, FAULT_FAIL},      {FAULT_WRITE, FAULT_SHORT}, {FAULT_SYNC, FAULT_FAIL}};
    put_file("file", old_bytes, OLD_SIZE);
    assert_ok(work->run()); /* MPI opens descriptors of its own at first */
    empty_folder();
    put_file("file", old_bytes, OLD_SIZE);
    for (int rank = 0; rank < 2; rank++)
        for (size_t fault = 0; fault < sizeof faults / sizeof *faults; fault++) {
            int64_t at = 1;
            while (try_fault(work, rank, faults[fault].kind, at, faults[fault].action))
                at++;
            assert_true(at > 1 || (rank && faults[fault].kind == FAULT_READ));
        }
}

/* The ranks' columns go out as a block, and the array's lines come back as rows. */
static plait_status write_and_read(plait_file *file, int64_t offset, bool split) {
    int64_t shape[] = {(SIZE - offset) / 600, 6}, start[] = {0, plait_block_start(6, test_size, test_rank)};
    int64_t count[] = {shape[0], plait_block_start(6, test_size, test_rank + 1) - start[1]},
            rows[] = {7, 0, shape[0] - 1};
    plait_file_block block = {sizeof block, 2, 100, shape, start, count, shape, .memory_start = start};
    if ((split ? plait_file_write_block_begin(file, offset, &block, new_bytes + offset) || plait_file_end(file)
               : plait_file_write_block(file, offset, &block, new_bytes + offset)) ||
        plait_file_flush(file) ||
        (split ? plait_file_read_rows_begin(file, offset, 600, 3, rows, scratch) || plait_file_end(file)
               : plait_file_read_rows(file, offset, 600, 3, rows, scratch)))
        return pl_status(test_context);
    assert_true(!memcmp(scratch + 1200, new_bytes + SIZE - 600, 600));
    return plait_file_commit(file);
}

static plait_status replace(void) {
    plait_file *file = NULL;
    plait_file_options options = {.size = sizeof options, .keep_previous = 1};
    plait_status status = plait_file_create(test_context, "file", &options, &file);
    if (!status)
        status = write_and_read(file, 0, false);
    plait_file_destroy(file);
    return status;
}

static plait_status append(void) {
    plait_file *file = NULL;
    plait_status status = plait_file_open(test_context, "file", PLAIT_FILE_APPEND, NULL, &file);
    if (!status)
        status = write_and_read(file, OLD_SIZE, true);
    plait_file_destroy(file);
    return status;
}

static plait_status update(void) {
    return scenario_update(test_context, "file", new_bytes, GROWN_SIZE);
}

static void replacing(void) {
    try_every_fault(&(job){replace, SIZE, 2});
}

static void appending(void) {
    memcpy(new_bytes, old_bytes, OLD_SIZE);
    try_every_fault(&(job){append, SIZE, 1});
}

static void updating(void) {
    scenario_new_bytes(old_bytes, new_bytes);
    job work = {update, GROWN_SIZE, 1};
    try_every_fault(&work);
    /* A disk that stays broken defeats the rollback too, which is then left to the next opening. */
    for (int64_t at = 1; try_fault(&work, 0, FAULT_WRITE, at, FAULT_PERSIST);)
        at++;
}

static void ignoring_a_failure(void) {
    plait_file *file = NULL;
    assert_ok(plait_file_create(test_context, "file", NULL, &file));
    if (test_rank == test_size - 1) {
        fault_set(FAULT_WRITE, 1, FAULT_FAIL);
        assert_fails(plait_file_write_at(file, 0, 10, old_bytes), PLAIT_ERROR_IO, "file: cannot write");
        fault_clear();
    }
    assert_fails(plait_file_commit(file), PLAIT_ERROR_IO, "an earlier failure");
    plait_file_destroy(file);
    assert_entries(0);
}

static void test_faults(void **state) {
    (void)state;
    old_bytes = noise(1, OLD_SIZE);
    new_bytes = noise(2, SIZE);
    scratch = noise(3, SIZE);
    on_both_back_ends(replacing);
    on_both_back_ends(appending);
    on_both_back_ends(updating);
    on_both_back_ends(ignoring_a_failure);
    free(old_bytes);
    free(new_bytes);
    free(scratch);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_faults)};
    return RUN_MPI_TESTS(tests);
}
