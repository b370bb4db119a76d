/* The calls of MPI that the Python package makes, whose types and constants differ from one MPI to the next. */
#include "shim.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static pid_t starter;

int plait_python_mpi_stage(void) {
    int started = 0, ended = 0;
    MPI_Initialized(&started);
    MPI_Finalized(&ended);
    return ended ? 2 : started != 0;
}

/* MPI_Finalize waits for the other ranks, which may be waiting for this one. A rank that fails therefore leaves
 * without it, and the launcher ends the job. */
static void end_mpi(int exit_code, void *unused) {
    (void)unused;
    if (getpid() != starter || plait_python_mpi_stage() != 1)
        return;
    if (exit_code == 0 || plait_python_world_size() == 1)
        MPI_Finalize();
}

int plait_python_start_mpi(void) {
    int provided = 0;
    starter = getpid();
    if (MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &provided) != MPI_SUCCESS)
        return 1;
    return on_exit(end_mpi, NULL);
}

const char *plait_python_mpi_version(void) {
    static char version[MPI_MAX_LIBRARY_VERSION_STRING + 8192]; /* a foreign MPI may write more */
    int length = 0;
    MPI_Get_library_version(version, &length);
    return version;
}

int plait_python_mpi_is_foreign(void) {
    int is_open_mpi = strstr(plait_python_mpi_version(), "Open MPI") != NULL;
#ifdef OPEN_MPI
    return !is_open_mpi;
#else
    return is_open_mpi;
#endif
}

int plait_python_world(void) {
    return MPI_Comm_c2f(MPI_COMM_WORLD);
}

int plait_python_world_size(void) {
    int size = 1;
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    return size;
}

int plait_python_self(void) {
    return MPI_Comm_c2f(MPI_COMM_SELF);
}

int plait_python_join(int comm, int *copy, int *rank, int *size) {
    MPI_Comm given = MPI_Comm_f2c(comm), made = MPI_COMM_NULL;
    int inter = 0;
    if (given == MPI_COMM_NULL || MPI_Comm_test_inter(given, &inter) || inter || MPI_Comm_dup(given, &made))
        return 1;
    MPI_Comm_set_errhandler(made, MPI_ERRORS_RETURN);
    MPI_Comm_rank(made, rank);
    MPI_Comm_size(made, size);
    *copy = MPI_Comm_c2f(made);
    return 0;
}

void plait_python_leave(int copy) {
    if (plait_python_mpi_stage() != 1)
        return;
    MPI_Comm comm = MPI_Comm_f2c(copy);
    MPI_Comm_free(&comm);
}

/* Yields, because a blocking call may spin on a core that the awaited rank needs. */
static int complete(MPI_Request *request) {
    int done = 0, code = 0;
    while (!(code = MPI_Test(request, &done, MPI_STATUS_IGNORE)) && !done)
        sched_yield();
    return code;
}

int plait_python_largest(int comm, int count, int64_t *values) {
    MPI_Request request = MPI_REQUEST_NULL;
    return MPI_Iallreduce(MPI_IN_PLACE, values, count, MPI_INT64_T, MPI_MAX, MPI_Comm_f2c(comm), &request) ||
           complete(&request);
}

int plait_python_broadcast(int comm, int root, int size, void *bytes) {
    MPI_Request request = MPI_REQUEST_NULL;
    return MPI_Ibcast(bytes, size, MPI_BYTE, root, MPI_Comm_f2c(comm), &request) || complete(&request);
}

plait_status plait_python_context_create(int comm, const plait_options *options, plait_context **out) {
    return plait_context_create(MPI_Comm_f2c(comm), options, out);
}

plait_status plait_python_grid_block(plait_context *context, int grid, int64_t axes, const int64_t *shape,
                                     const int64_t *mapping, int64_t *start, int64_t *count) {
    return plait_file_grid_block(context, MPI_Comm_f2c(grid), axes, shape, mapping, start, count);
}

MPI_Info *plait_python_hints_create(const char *const *pairs) {
    /* MPI would abort on these. */
    for (const char *const *pair = pairs; *pair; pair += 2)
        if (!*pair[0] || !*pair[1] || strlen(pair[0]) >= MPI_MAX_INFO_KEY || strlen(pair[1]) >= MPI_MAX_INFO_VAL)
            return NULL;
    MPI_Info *hints = malloc(sizeof(MPI_Info));
    if (!hints)
        return NULL;
    *hints = MPI_INFO_NULL;
    if (plait_python_mpi_stage() != 1)
        return hints;
    MPI_Info_create(hints);
    for (const char *const *pair = pairs; *pair; pair += 2)
        MPI_Info_set(*hints, pair[0], pair[1]);
    return hints;
}

void plait_python_hints_destroy(MPI_Info *hints) {
    if (hints && *hints != MPI_INFO_NULL)
        MPI_Info_free(hints);
    free(hints);
}
