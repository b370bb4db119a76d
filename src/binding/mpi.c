/* Starts and ends MPI for a program that cannot call MPI itself. */
#include <plait/binding.h>
#include <stdlib.h>
#include <unistd.h>

static pid_t starter; /* a forked child inherits end_mpi, and must leave its parent's MPI alone */

/* MPI_Finalize waits for the other ranks, which may be waiting for this one. */
static void end_mpi(int exit_code, void *unused) {
    (void)unused;
    if (getpid() == starter && plait_mpi_running() && (exit_code == 0 || plait_mpi_world_size() == 1))
        MPI_Finalize();
}

plait_status plait_mpi_start(void) {
    int started = 0, provided = 0;
    MPI_Initialized(&started);
    if (started)
        return plait_mpi_running() ? PLAIT_OK : PLAIT_ERROR_MPI;
    if (MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &provided) != MPI_SUCCESS)
        return PLAIT_ERROR_MPI;
    starter = getpid();
    return on_exit(end_mpi, NULL) ? PLAIT_ERROR_MEMORY : PLAIT_OK;
}

int plait_mpi_running(void) {
    int started = 0, ended = 0;
    MPI_Initialized(&started);
    MPI_Finalized(&ended);
    return started && !ended;
}

int plait_mpi_world(void) {
    return plait_mpi_running() ? MPI_Comm_c2f(MPI_COMM_WORLD) : PLAIT_NO_COMM;
}

int plait_mpi_self(void) {
    return plait_mpi_running() ? MPI_Comm_c2f(MPI_COMM_SELF) : PLAIT_NO_COMM;
}

int plait_mpi_world_size(void) {
    int size = 0;
    if (plait_mpi_running())
        MPI_Comm_size(MPI_COMM_WORLD, &size);
    return size;
}
