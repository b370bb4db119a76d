/* Preloaded, makes MPI take the JVM's signal for faults as it starts, as some network libraries do. */
#include <mpi.h>
#include <signal.h>
#include <unistd.h>

static void give_up(int number) {
    _exit(128 + number);
}

__attribute__((visibility("default"))) int MPI_Init_thread(int *argc, char ***argv, int required, int *provided) {
    int code = PMPI_Init_thread(argc, argv, required, provided);
    signal(SIGSEGV, give_up);
    return code;
}
