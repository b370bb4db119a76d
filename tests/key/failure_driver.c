/* Runs one job again and again on a copy of old.h5, with each of plait's calls of some kinds failing in turn on each
 * rank. All ranks must end alike. Each distinct file that is left is kept as failed-CRC.h5 or done-CRC.h5.
 *
 * Usage: failure_driver JOB MEMORY STRIDE, where STRIDE thins out the allocations and reads. */
#include "faults.h"

#include <libdeflate.h>
#include <plait.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_BYTES = 1 << 24
};

static const char *const WORK[] = {"work.h5"};
static int rank, ranks;

static void require(int holds, const char *what) {
    if (holds)
        return;
    (void)fprintf(stderr, "failure_driver: %s\n", what);
    MPI_Abort(MPI_COMM_WORLD, 1);
}

/* With no `to`, the copy is named by `prefix` and its checksum. */
static void copy_file(const char *from, const char *to, const char *prefix) {
    static char bytes[MOST_BYTES];
    char name[64];
    FILE *in = fopen(from, "rb");
    size_t size = in ? fread(bytes, 1, sizeof bytes, in) : 0;
    require(in && !fclose(in) && size < sizeof bytes, "cannot read a file");
    (void)snprintf(name, sizeof name, "%s-%08x.h5", prefix, libdeflate_crc32(0, bytes, size));
    FILE *out = fopen(to ? to : name, "wb");
    require(out && fwrite(bytes, 1, size, out) == size && !fclose(out), "cannot write a file");
}

static plait_status read_keys(plait_context *context) {
    plait_table *table = NULL;
    plait_split *split = NULL;
    plait_selection *rows = NULL;
    plait_split_options balanced = {.size = sizeof balanced, .balance = "hits"};
    plait_status status = plait_table_open(context, 1, WORK, &table);
    status = status ? status : plait_key_check(table, NULL, NULL);
    status = status ? status : plait_split_create(table, &balanced, &split);
    status = status ? status : plait_split_select(split, "hits", &rows);
    plait_selection_destroy(rows);
    plait_split_destroy(split);
    plait_table_destroy(table);
    return status;
}

static plait_status run_job(plait_context *context, const char *job) {
    static const char *const columns[] = {"/spill/run", "/spill/subrun", "/spill/evt", NULL};
    plait_concat_options append = {.size = sizeof append, .append = 1};
    plait_key_options key = {.size = sizeof key, .datasets = PLAIT_KEY_BOTH, .replace = 1};
    plait_index_options index = {.size = sizeof index, .replace = 1};
    if (!strcmp(job, "append"))
        return plait_concat(context, WORK[0], 1, (const char *[]){"more.h5"}, &append, NULL);
    if (!strcmp(job, "key"))
        return plait_key_add(context, WORK[0], columns, &key, NULL);
    return strcmp(job, "index") ? read_keys(context) : plait_population_index(context, WORK[0], &index, NULL);
}

/* Returns whether the fault struck. */
static int try_fault(plait_context *context, const char *job, fault_kind kind, int victim, int64_t at) {
    if (rank == 0)
        copy_file("old.h5", WORK[0], "");
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == victim)
        fault_set(kind, at, kind == FAULT_WRITE ? FAULT_PERSIST : FAULT_FAIL);
    int status = (int)run_job(context, job);
    int seen[] = {rank == victim && fault_clear() >= at, status, -status};
    MPI_Allreduce(MPI_IN_PLACE, seen, 3, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    require(seen[1] == -seen[2], "the ranks ended differently");
    require(seen[0] || !status, plait_context_error(context));
    require(!plait_file_recover(context, WORK[0], NULL), plait_context_error(context));
    if (rank == 0)
        copy_file(WORK[0], NULL, status ? "failed" : "done");
    return seen[0];
}

int main(int argc, char **argv) {
    int provided = 0;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    require(argc == 4, "usage: failure_driver JOB MEMORY STRIDE");
    plait_options options = {.size = sizeof options, .memory = strtoll(argv[2], NULL, 10), .threads = 1};
    plait_context *context = NULL;
    require(!plait_context_create(MPI_COMM_WORLD, &options, &context), "no context");
    static const fault_kind kinds[] = {FAULT_WRITE, FAULT_SYNC, FAULT_READ, FAULT_ALLOCATION};
    for (size_t kind = 0; kind < sizeof kinds / sizeof *kinds; kind++) {
        int64_t stride = kinds[kind] & FAULT_CHANGE ? 1 : strtoll(argv[3], NULL, 10);
        for (int victim = 0; victim < ranks; victim++)
            for (int64_t at = 1; try_fault(context, argv[1], kinds[kind], victim, at);)
                at += stride;
    }
    plait_context_destroy(context);
    MPI_Finalize();
    return 0;
}
