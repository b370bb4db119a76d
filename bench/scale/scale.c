/* Usage: bench_scale concat|read OUTPUT INPUT...  Joins the inputs, or has each rank read scattered rows of /g0/c0,
 * which must count from 0, from them. Prints the largest over ranks of: messages, bytes sent, collectives, reads,
 * writes, and the KiB by which the job raised the peak of resident memory. */
#include <inttypes.h>
#include <plait.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

enum {
    WANTED = 1000,
    STEP = 1000003 /* a prime, to scatter the rows */
};

static int64_t peak_memory(void) {
    struct rusage usage = {0};
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

static plait_status read_rows(plait_context *context, int rank, int64_t count, const char *const *inputs) {
    plait_table *table = NULL;
    plait_selection *selection = NULL;
    plait_dataset_info info = {.size = sizeof info};
    int64_t rows[WANTED], values[WANTED];
    plait_status status = plait_table_open(context, count, inputs, &table);
    status = status ? status : plait_table_describe(table, "/g0/c0", &info);
    if (!status) {
        for (int64_t at = 0; at < WANTED; at++)
            rows[at] = ((int64_t)rank * WANTED + at) * STEP % info.rows;
        plait_selection_create_rows(context, WANTED, rows, &selection);
        status = plait_table_read(table, selection, "/g0/c0", PLAIT_TYPE_INT64, values);
    }
    if (!status && memcmp(rows, values, sizeof rows) != 0) {
        (void)fputs("bench_scale: wrong values\n", stderr);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    plait_selection_destroy(selection);
    plait_table_destroy(table);
    return status;
}

static void report(plait_context *context, int rank, int64_t memory) {
    plait_statistics done = {.size = sizeof done};
    plait_context_statistics(context, &done);
    int64_t counts[] = {done.messages, done.bytes_sent, done.collectives, done.reads, done.writes, memory};
    int count = sizeof counts / sizeof *counts;
    MPI_Allreduce(MPI_IN_PLACE, counts, count, MPI_INT64_T, MPI_MAX, MPI_COMM_WORLD);
    for (int at = 0; at < count && rank == 0; at++)
        printf("%" PRId64 "\n", counts[at]);
}

int main(int argc, char **argv) {
    if (argc < 4)
        return 2;
    int level = 0, rank = 0;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    const char *const *inputs = (const char *const *)argv + 3;
    plait_concat_options options = {.size = sizeof options, .replace = 1, .no_sync = 1};
    plait_context *context = NULL;
    plait_status status =
        plait_context_create(MPI_COMM_WORLD, &(plait_options){.size = sizeof(plait_options), .threads = 1}, &context);
    int64_t before = peak_memory();
    if (!status)
        status = strcmp(argv[1], "concat") ? read_rows(context, rank, argc - 3, inputs)
                                           : plait_concat(context, argv[2], argc - 3, inputs, &options, NULL);
    if (!status)
        report(context, rank, peak_memory() - before);
    else if (rank == 0)
        (void)fprintf(stderr, "bench_scale: %s\n", plait_context_error(context));
    plait_context_destroy(context);
    MPI_Finalize();
    return status != PLAIT_OK;
}
