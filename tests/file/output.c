/* Inputs, spools, and new files that appear whole or not at all. */
#include "file/output.h"

#include "core/sizes.h"
#include "file/spool.h"
#include "support.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static const pl_output_options replace = {.replace = true, .no_sync = true};

static plait_status write_text(const char *path, const pl_output_options *options, const char *text) {
    pl_output *output = NULL;
    pl_enter(test_context, "test");
    if (!pl_output_create(test_context, path, options, &output)) {
        if (test_rank == test_size - 1)
            pl_output_write(output, 0, (int64_t)strlen(text), text);
        pl_output_commit(output);
    }
    pl_output_destroy(output);
    return pl_status(test_context);
}

static void writes_and_copies(void) {
    const int64_t size = 6000000, start = plait_block_start(size, test_size, test_rank);
    int64_t half = (plait_block_start(size, test_size, test_rank + 1) - start) / 2;
    unsigned char *bytes = noise(1, size), tail[] = {1, 1};
    put_file("in", bytes, size);
    pl_inputs *inputs = NULL;
    pl_output *output = NULL;
    assert_ok(pl_inputs_create(test_context, &inputs));
    assert_int_equal(pl_inputs_add(inputs, "in"), 0);
    assert_ok(pl_output_create(test_context, "a:b", NULL, &output));
    assert_ok(pl_output_write(output, start, half, bytes + start));
    assert_ok(pl_output_copy(output, start + half, half, inputs, 0, start + half));
    assert_ok(pl_output_read(output, size, 2, tail));
    assert_int_equal(tail[0] + tail[1], 0);
    assert_entries(test_context->one_node ? 1 : 2);
    pl_output_set_size(output, size - 5);
    assert_ok(pl_output_commit(output));
    pl_output_destroy(output);
    pl_inputs_destroy(inputs);
    assert_file("a:b", bytes, size - 5);
    assert_entries(2);
    free(bytes);
}

static void replaces_with_care(void) {
    struct stat status;
    mode_t mask = umask(027);
    assert_ok(write_text("out", NULL, "first"));
    umask(mask);
    assert_true(!stat("out", &status) && (status.st_mode & 0777) == 0640);
    assert_fails(write_text("out", NULL, "x"), PLAIT_ERROR_EXISTS,
                 "out: already exists; the option `replace` replaces it");
    assert_true(test_rank || (!chmod("out", 0604) && !symlink("out", "link") && !symlink("new", "dangling")));
    assert_ok(write_text("link", &replace, "2nd"));
    assert_file("out", "2nd", 3);
    assert_true(!stat("out", &status) && (status.st_mode & 0777) == 0604);
    assert_ok(write_text("dangling", NULL, "3rd"));
    assert_file("new", "3rd", 3);
    assert_entries(4);

    assert_true(test_rank || (!mkdir("folder", 0700) && !mkfifo("pipe", 0600)));
    assert_fails(write_text("folder", &replace, "x"), PLAIT_ERROR_IO, "folder: is a directory");
    assert_fails(write_text("pipe", &replace, "x"), PLAIT_ERROR_IO, "pipe: is a pipe");
    assert_fails(write_text("none/out", &replace, "x"), PLAIT_ERROR_NOT_FOUND, "none/out");
    assert_fails(write_text("none/", &replace, "x"), PLAIT_ERROR_NOT_FOUND, "none/");

    int writer = open("out", O_RDWR);
    assert_true(test_rank || !flock(writer, LOCK_EX));
    assert_fails(write_text("out", &replace, "x"), PLAIT_ERROR_LOCKED, "HDF5_USE_FILE_LOCKING=FALSE");
    close(writer);
    assert_file("out", "2nd", 3);

    char longest[NAME_MAX + 1] = "";
    memset(longest, 'n', NAME_MAX);
    assert_ok(write_text(longest, &replace, "a"));
    assert_ok(write_text(longest, &replace, "b"));
    assert_file(longest, "b", 1);
}

static void yields_to_a_file_that_came_meanwhile(void) {
    pl_output *output = NULL;
    assert_ok(pl_output_create(test_context, "out", NULL, &output));
    put_file("out", "theirs", 6);
    assert_fails(pl_output_commit(output), PLAIT_ERROR_EXISTS, "already exists");
    pl_output_destroy(output);
    assert_file("out", "theirs", 6);
    assert_entries(1);
}

static void test_outputs(void **state) {
    (void)state;
    on_both_back_ends(writes_and_copies);
    on_both_back_ends(replaces_with_care);
    on_both_back_ends(yields_to_a_file_that_came_meanwhile);
}

static void note_temporary(void *name, const char *path, int exists) {
    (void)snprintf(name, PATH_MAX, "%s", exists ? path : "");
}

static void test_hidden_names(void **state) {
    (void)state;
    char hidden[PATH_MAX] = "", living[PATH_MAX] = "", dead[PATH_MAX + 16] = "";
    plait_options options = {.size = sizeof options, .user_data = hidden, .temporary_file = note_temporary};
    plait_context *context = NULL;
    pl_output *output = NULL;
    assert_ok(plait_context_create(MPI_COMM_WORLD, &options, &context));
    context->one_node = false;
    assert_ok(pl_output_create(context, "out", NULL, &output));
    if (test_rank == 0) {
        /* The same name, with a process id that no system gives out. */
        memcpy(living, hidden, sizeof living);
        *strrchr(living, '-') = '\0';
        (void)snprintf(dead, sizeof dead, "%.*s-7fffffff-1.tmp", (int)(strrchr(living, '-') - living), living);
        assert_int_equal(link(hidden, dead), 0);
    }
    put_file(".out.plait-notes.tmp", "", 0);
    put_file(".out.plait-1-7fffffff-1.tmp", "", 0); /* a recent one from another host */
    assert_entries(4);
    assert_ok(write_text("out", NULL, "x"));
    assert_true(test_rank || (access(dead, F_OK) && !access(hidden, F_OK)));
    pl_output_destroy(output);
    assert_string_equal(hidden, "");
    assert_entries(3);
    plait_context_destroy(context);
    empty_folder();
}

static void test_many_inputs_from_many_threads(void **state) {
    (void)state;
    enum {
        FILES = 400
    };
    struct rlimit usual;
    getrlimit(RLIMIT_NOFILE, &usual);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){128, usual.rlim_max}), 0);
    pl_inputs *inputs = NULL;
    assert_ok(pl_inputs_create(test_context, &inputs));
    for (int64_t file = 0; file < FILES; file++) {
        char name[32];
        (void)snprintf(name, sizeof name, "%d", (int)file);
        put_file(name, &file, sizeof file);
        assert_int_equal(pl_inputs_add(inputs, name), file);
    }
    assert_int_equal(pl_inputs_add(inputs, "7"), 7);
    int wrong = 0;
#pragma omp parallel for num_threads(4) reduction(+ : wrong)
    for (int64_t turn = 0; turn < 8000; turn++) {
        int64_t file = turn * turn / 5 % FILES, value = -1;
        wrong += pl_inputs_read(inputs, file, 0, sizeof value, &value) || value != file;
    }
    assert_int_equal(wrong, 0);
    assert_ok(pl_inputs_check(inputs));
    assert_fails(pl_inputs_read(inputs, 3, 5, sizeof wrong, &wrong), PLAIT_ERROR_FORMAT, "3: is cut off");
    pl_forgive(test_context);
    put_file("9", "other", 5);
    assert_fails(pl_inputs_check(inputs), PLAIT_ERROR_IO, "9: changed");
    pl_forgive(test_context);
    pl_inputs_destroy(inputs);
    setrlimit(RLIMIT_NOFILE, &usual);
    empty_folder();
}

/* Reads of many sizes, in runs and at random, through a cache that is far smaller than the files. */
static void test_cached_blocks_from_many_threads(void **state) {
    (void)state;
    enum {
        FILES = 3,
        SIZE = 1500000,
        LONGEST = 100000
    };
    plait_options options = {.size = sizeof options, .memory = PL_MIB};
    plait_context *context = NULL;
    pl_inputs *inputs = NULL;
    unsigned char *contents[FILES];
    assert_ok(plait_context_create(MPI_COMM_WORLD, &options, &context));
    assert_ok(pl_inputs_create(context, &inputs));
    pl_inputs_cache_more(inputs);
    for (int file = 0; file < FILES; file++) {
        char name[] = {(char)('a' + file), 0};
        contents[file] = noise((uint64_t)file + 1, SIZE);
        put_file(name, contents[file], SIZE);
        assert_int_equal(pl_inputs_add(inputs, name), file);
    }
    int wrong = 0;
#pragma omp parallel for num_threads(6) reduction(+ : wrong)
    for (int run = 1; run <= 300; run++) {
        uint64_t seed = (uint64_t)run;
        unsigned char *found = malloc(LONGEST);
        int64_t file = run / 4 % FILES, offset = test_random(&seed, SIZE);
        for (int turn = 0; turn < 60 && offset < SIZE; turn++) {
            int64_t size = pl_min(test_random(&seed, test_random(&seed, 10) ? 5000 : LONGEST), SIZE - offset);
            wrong += pl_inputs_read(inputs, file, offset, size, found) ||
                     memcmp(found, contents[file] + offset, (size_t)size) != 0;
            offset = pl_max(offset + size + test_random(&seed, 9000) - 6000, 0);
        }
        free(found);
    }
    assert_int_equal(wrong, 0);
    pl_inputs_destroy(inputs);
    plait_context_destroy(context);
    for (int file = 0; file < FILES; file++)
        free(contents[file]);
    empty_folder();
}

static void test_spool(void **state) {
    (void)state;
    const int64_t size = 300000;
    unsigned char *bytes = noise(2, size), *found = noise(3, size);
    uint64_t seed = 4;
    pl_spool *spool = NULL;
    assert_ok(pl_spool_create(test_context, 5000, &spool));
    for (int64_t done = 0; done < size;) {
        int64_t part = pl_min(size - done, test_random(&seed, test_random(&seed, 8) ? 300 : 12000));
        assert_ok(pl_spool_append(spool, bytes + done, part));
        done += part;
        int64_t start = test_random(&seed, done + 1);
        assert_int_equal(pl_spool_size(spool), done);
        assert_ok(pl_spool_read(spool, start, done - start, found));
        assert_true(!memcmp(found, bytes + start, (size_t)(done - start)));
    }
    pl_spool_destroy(spool);
    free(bytes);
    free(found);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_outputs), cmocka_unit_test(test_hidden_names),
                                       cmocka_unit_test(test_many_inputs_from_many_threads),
                                       cmocka_unit_test(test_cached_blocks_from_many_threads),
                                       cmocka_unit_test(test_spool)};
    return RUN_MPI_TESTS(tests);
}
