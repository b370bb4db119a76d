/* Shared steps of the file layer's tests. Files are made and judged with stdio, never with plait. */
#include "support.h"

#include "core/context.h"

#include <dirent.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* MPICH spins in a blocking call, which starves the other ranks where they outnumber the cores. */
static void await(MPI_Request *request) {
    for (int done = 0; !MPI_Test(request, &done, MPI_STATUS_IGNORE) && !done;)
        sched_yield();
}

void barrier(void) {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    await(&request);
}

void broadcast(int root, void *bytes, int size) {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Ibcast(bytes, size, MPI_BYTE, root, MPI_COMM_WORLD, &request);
    await(&request);
}

static int visit_entries(bool removing) {
    DIR *listing = opendir(".");
    int count = 0;
    for (const struct dirent *entry = NULL; listing && (entry = readdir(listing));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            count += !removing || remove(entry->d_name);
    return listing && !closedir(listing) ? count : -1;
}

void empty_folder(void) {
    barrier();
    if (test_rank == 0)
        assert_int_equal(visit_entries(true), 0);
    barrier();
}

void assert_entries(int count) {
    barrier();
    if (test_rank == 0)
        assert_int_equal(visit_entries(false), count);
    barrier();
}

void on_both_back_ends(void (*test)(void)) {
    plait_context *usual = test_context;
    assert_int_equal(chdir(test_folder), 0);
    for (plait_io io = PLAIT_IO_POSIX; io <= PLAIT_IO_MPIIO; io++) {
        plait_options options = {.size = sizeof options, .io = io, .memory = 1 << 20};
        assert_ok(plait_context_create(MPI_COMM_WORLD, &options, &test_context));
        test_context->one_node = io == PLAIT_IO_POSIX || test_size <= 2;
        test();
        empty_folder();
        plait_context_destroy(test_context);
    }
    test_context = usual;
}

unsigned char *noise(uint64_t seed, int64_t size) {
    unsigned char *bytes = malloc((size_t)size + sizeof seed);
    for (int64_t at = 0; bytes && at < size; at += 4) {
        int64_t value = test_random(&seed, INT64_MAX);
        memcpy(bytes + at, &value, 4);
    }
    return bytes;
}

void put_file(const char *path, const void *bytes, int64_t size) {
    barrier();
    if (test_rank == 0) {
        FILE *file = fopen(path, "wb");
        bool whole = file && fwrite(bytes, 1, (size_t)size, file) == (size_t)size;
        assert_true(file && !fclose(file) && whole);
    }
    barrier();
}

bool file_holds(const char *path, const void *bytes, int64_t size) {
    FILE *file = fopen(path, "rb");
    if (!file)
        return false;
    char *found = malloc((size_t)size + 1);
    bool same = found && fread(found, 1, (size_t)size + 1, file) == (size_t)size && !memcmp(found, bytes, (size_t)size);
    free(found);
    return !fclose(file) && same;
}

void assert_file(const char *path, const void *bytes, int64_t size) {
    barrier();
    assert_true(test_rank != 0 || file_holds(path, bytes, size));
    barrier();
}

void assert_fails(plait_status got, plait_status wanted, const char *words) {
    if (got != wanted || !strstr(plait_context_error(test_context), words))
        fail_msg("wanted %d with \"%s\", got %d with \"%s\"", wanted, words, got, plait_context_error(test_context));
}
