/* Starts MPI in a task that is one of several. A lone process makes no MPI call, so commands make theirs here. */
#include "frame.h"

#include <time.h>

static bool started;
static int rank, ranks = 1;

void cli_start_mpi(void) {
    if (plait_launched_alone())
        return;
    int provided = 0;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    started = true;
}

int cli_create_context(const plait_options *options, plait_context **out) {
    const char *error = plait_launch_error(ranks);
    if (error)
        return cli_fail("%s", error);
    plait_status status =
        started ? plait_context_create(MPI_COMM_WORLD, options, out) : plait_context_create_local(options, out);
    return cli_check(*out, status);
}

void cli_stop_mpi(void) {
    if (!started)
        return;
    /* A launcher kills the job when the first rank fails, so none leaves before rank 0 has said why. */
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    started = false;
}

int cli_rank(void) {
    return rank;
}

int cli_ranks(void) {
    return ranks;
}

void cli_broadcast(void *bytes, int size) {
    if (started)
        MPI_Bcast(bytes, size, MPI_BYTE, 0, MPI_COMM_WORLD);
}

int cli_agree(int code) {
    cli_broadcast(&code, sizeof code);
    return code;
}

int cli_largest(int value) {
    if (started)
        MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    return value;
}

void cli_sum(int64_t *values, int count) {
    if (started)
        MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
}

double cli_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}
