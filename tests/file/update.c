/* Updates: seeded writes against a model, second writers, kills, and journals that belong to another file. */
#include "core/sizes.h"
#include "faults.h"
#include "file/output.h"
#include "scenario.h"
#include "support.h"

#include <fcntl.h>
#include <plait/file.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#define JOURNAL "file.plait-journal"

static const pl_output_options quick = {.no_sync = true};
static unsigned char *old_bytes, *new_bytes;
static plait_context *alone;

/* Each rank rewrites its own part of the model many times over, and reads it back as it goes. */
static void scribble(pl_output *output, unsigned char *model, pl_range own, uint64_t seed) {
    unsigned char *found = noise(0, pl_length(own));
    for (int turn = 0; turn < 60; turn++) {
        int64_t start = own.start + test_random(&seed, pl_length(own));
        int64_t size = test_random(&seed, pl_min(own.end - start, turn % 4 ? 900 : 50000) + 1);
        unsigned char *bytes = noise(seed, size);
        memcpy(model + start, bytes, (size_t)size);
        assert_ok(output ? pl_output_write(output, start, size, bytes) : PLAIT_OK);
        start = own.start + test_random(&seed, pl_length(own));
        assert_ok(output ? pl_output_read(output, start, own.end - start, found) : PLAIT_OK);
        assert_true(!output || !memcmp(found, model + start, (size_t)(own.end - start)));
        free(bytes);
    }
    free(found);
}

static void seeded_updates(void) {
    for (uint64_t turn = 0, seed = 5; turn < 12; turn++) {
        int64_t old_size = turn ? test_random(&seed, GROWN_SIZE) : 0, new_size = test_random(&seed, GROWN_SIZE);
        unsigned char *before = noise(turn, GROWN_SIZE), *model = noise(turn, GROWN_SIZE);
        memset(model + old_size, 0, (size_t)(GROWN_SIZE - old_size));
        put_file("file", before, old_size);
        pl_output *output = NULL;
        assert_ok(pl_output_update(test_context, "file", &quick, &output));
        assert_true(test_rank || pl_output_size(output) == old_size);
        for (int rank = 0; rank < test_size; rank++) {
            pl_range own = {plait_block_start(GROWN_SIZE, test_size, rank),
                            plait_block_start(GROWN_SIZE, test_size, rank + 1)};
            scribble(rank == test_rank ? output : NULL, model, own, seed + (uint64_t)rank);
        }
        pl_output_set_size(output, new_size);
        bool abandon = turn % 3 == 2;
        assert_ok(abandon ? PLAIT_OK : pl_output_commit(output));
        pl_output_destroy(output);
        assert_file("file", abandon ? before : model, abandon ? old_size : new_size);
        assert_entries(1);
        free(before);
        free(model);
    }
}

static plait_status add_input(plait_context *context) {
    pl_inputs *inputs = NULL;
    pl_enter(context, "read");
    pl_inputs_create(context, &inputs);
    pl_inputs_add(inputs, "file");
    pl_inputs_destroy(inputs);
    return pl_status(context);
}

static void second_writer(void) {
    put_file("file", old_bytes, OLD_SIZE);
    for (int locking = 1; locking >= 0; locking--) {
        setenv("HDF5_USE_FILE_LOCKING", locking ? "TRUE" : "FALSE", 1);
        pl_output *output = NULL;
        plait_file *other = NULL;
        assert_ok(pl_output_update(test_context, "file", &quick, &output));
        int reader = open("file", O_RDONLY);
        assert_true(!locking || flock(reader, LOCK_SH | LOCK_NB));
        close(reader);
        plait_file_options replace = {.size = sizeof replace, .replace = 1};
        assert_fails(scenario_update(test_context, "file", new_bytes, 1), PLAIT_ERROR_LOCKED, "file: is locked");
        assert_fails(plait_file_create(test_context, "file", &replace, &other), PLAIT_ERROR_LOCKED, "file: is locked");
        assert_fails(plait_file_recover(test_context, "file", NULL), PLAIT_ERROR_LOCKED, "file: is locked");
        assert_fails(plait_file_delete(test_context, "file"), PLAIT_ERROR_LOCKED, "file: is locked");
        assert_fails(add_input(test_context), PLAIT_ERROR_LOCKED, "file: is locked");
        pl_forgive(test_context);
        assert_ok(pl_output_commit(output));
        pl_output_destroy(output);
    }
    unsetenv("HDF5_USE_FILE_LOCKING");
    assert_file("file", old_bytes, OLD_SIZE);
    assert_entries(1);
}

static void test_updates(void **state) {
    (void)state;
    on_both_back_ends(seeded_updates);
    on_both_back_ends(second_writer);
}

/* Collective. Rank 0 forks a process that updates the file to `size`, or recovers it if that is 0, and says whether it
 * was killed. A context of one rank on the POSIX back end makes no MPI call, so the child may use it. */
static bool killed_at(int64_t at, int64_t size) {
    int status = 0;
    pid_t child = test_rank == 0 ? fork() : -1;
    if (child == 0) {
        fault_set(FAULT_CHANGE, at, FAULT_TEAR);
        _exit((int)(size ? scenario_update(alone, "file", new_bytes, size) : plait_file_recover(alone, "file", NULL)));
    }
    assert_true(test_rank || waitpid(child, &status, 0) == child);
    broadcast(0, &status, sizeof status);
    assert_true(status == 0 || (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL));
    return status != 0;
}

static void test_kill_at_every_step(void **state) {
    (void)state;
    for (int64_t size = SHRUNK_SIZE; size <= GROWN_SIZE; size += GROWN_SIZE - SHRUNK_SIZE) {
        int64_t undone = 0, kept = 0;
        for (bool killed = true; killed;) {
            put_file("file", old_bytes, OLD_SIZE);
            killed = killed_at(undone + kept + 1, size);
            assert_ok(add_input(test_context)); /* all ranks find the journal at once */
            bool is_new = file_holds("file", new_bytes, size);
            assert_true(is_new || (killed && !kept && file_holds("file", old_bytes, OLD_SIZE)));
            assert_entries(1);
            *(is_new ? &kept : &undone) += 1;
        }
        assert_true(undone >= 15 && kept >= 2);
    }
    empty_folder();
}

/* Kills an update as soon as its first old byte has changed. */
static void leave_half_updated(void) {
    static int64_t at = 1;
    for (;; at++) {
        empty_folder();
        put_file("file", old_bytes, OLD_SIZE);
        assert_true(killed_at(at, GROWN_SIZE));
        unsigned char first = 0;
        int file = open("file", O_RDONLY);
        assert_true(read(file, &first, 1) == 1 && !close(file));
        if (first != old_bytes[0])
            break;
    }
    barrier();
}

static void flip_byte(const char *path, int64_t offset) {
    if (test_rank == 0) {
        int file = open(path, O_RDWR);
        unsigned char byte = 0;
        assert_int_equal(pread(file, &byte, 1, offset), 1);
        byte ^= 0x40U;
        assert_true(pwrite(file, &byte, 1, offset) == 1 && !close(file));
    }
    barrier();
}

static void assert_recovery(int expected) {
    int rolled_back = -1;
    assert_ok(plait_file_recover(test_context, "file", &rolled_back));
    assert_int_equal(rolled_back, expected);
    assert_entries(1);
}

static void test_kill_at_every_step_of_recovery(void **state) {
    (void)state;
    int64_t at = 0;
    for (bool killed = true; killed;) {
        leave_half_updated();
        killed = killed_at(++at, 0);
        plait_file *file = NULL;
        assert_ok(plait_file_open(test_context, "file", PLAIT_FILE_READ, NULL, &file));
        plait_file_destroy(file);
        assert_file("file", old_bytes, OLD_SIZE);
    }
    assert_true(at > 4);
    empty_folder();
}

static void test_journal_of_another_file(void **state) {
    (void)state;
    unsigned char *other = noise(9, GROWN_SIZE);
    leave_half_updated();
    put_file("file", other, GROWN_SIZE); /* as cp does, into the same inode */
    assert_recovery(0);
    assert_file("file", other, GROWN_SIZE);

    leave_half_updated();
    put_file("finished", new_bytes, GROWN_SIZE);
    assert_true(test_rank || !rename("finished", "file"));
    assert_recovery(0);
    assert_file("file", new_bytes, GROWN_SIZE);

    for (int removed = 0; removed < 2; removed++) {
        leave_half_updated();
        flip_byte(JOURNAL, 1100);
        assert_true(test_rank || !removed || !unlink("file"));
        plait_file *file = NULL;
        plait_file_options replace = {.size = sizeof replace, .replace = 1};
        assert_ok(plait_file_create(test_context, "file", &replace, &file));
        assert_ok(plait_file_write_ordered(file, 0, test_rank ? 0 : GROWN_SIZE, new_bytes, NULL));
        assert_ok(plait_file_commit(file));
        plait_file_destroy(file);
        assert_entries(1);
        assert_file("file", new_bytes, GROWN_SIZE);
    }
    free(other);
    empty_folder();
}

static void test_damaged_journal_changes_nothing(void **state) {
    (void)state;
    static const int64_t places[] = {0, 8, 16, 32, 48, 512, 520, 544, 1024, 1032, 1039, 1040, 1100, 9000};
    leave_half_updated();
    for (int64_t at = 0; at < PL_COUNT(places); at++) {
        flip_byte(JOURNAL, places[at]);
        assert_fails(plait_file_recover(test_context, "file", NULL),
                     places[at] == 8 ? PLAIT_ERROR_UNSUPPORTED : PLAIT_ERROR_FORMAT, JOURNAL);
        flip_byte(JOURNAL, places[at]);
    }
    assert_recovery(1);
    assert_file("file", old_bytes, OLD_SIZE);
    empty_folder();
}

static int set_up(void **state) {
    (void)state;
    old_bytes = noise(1, OLD_SIZE);
    new_bytes = noise(2, GROWN_SIZE);
    scenario_new_bytes(old_bytes, new_bytes);
    return chdir(test_folder) || plait_context_create(MPI_COMM_SELF, NULL, &alone);
}

static int tear_down(void **state) {
    (void)state;
    plait_context_destroy(alone);
    free(old_bytes);
    free(new_bytes);
    return 0;
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {TEST(test_updates), TEST(test_kill_at_every_step),
                                       TEST(test_kill_at_every_step_of_recovery), TEST(test_journal_of_another_file),
                                       TEST(test_damaged_journal_changes_nothing)};
    return RUN_MPI_TESTS(tests);
}
