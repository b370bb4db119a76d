/* Lets the leak sanitizer judge plait and not MPI, through MPI's profiling interface. MPI leaks as it starts, and as it
 * ends it unloads the plugins that point to its other memory; so the first is not counted, and the check comes before
 * the second. */
#include <mpi.h>
#include <sanitizer/lsan_interface.h>

int MPI_Init_thread(int *argc, char ***argv, int required, int *provided) {
    __lsan_disable();
    int result = PMPI_Init_thread(argc, argv, required, provided);
    __lsan_enable();
    return result;
}

int MPI_Init(int *argc, char ***argv) {
    int provided = 0;
    return MPI_Init_thread(argc, argv, MPI_THREAD_SINGLE, &provided);
}

int MPI_Finalize(void) {
    __lsan_do_leak_check();
    return PMPI_Finalize();
}

/* Open MPI's process manager leaks on a thread of its own, and its ROMIO loses 8 bytes for each file. */
__attribute__((visibility("default"))) const char *__lsan_default_suppressions(void) {
    return "leak:libpmix.so\nleak:mca_io_romio\n";
}

/* Open MPI 4 leaks a string each time it joins two groups. */
int MPI_Intercomm_create(MPI_Comm local_comm, int local_leader, MPI_Comm bridge_comm, int remote_leader, int tag,
                         MPI_Comm *newintercomm) {
    __lsan_disable();
    int result = PMPI_Intercomm_create(local_comm, local_leader, bridge_comm, remote_leader, tag, newintercomm);
    __lsan_enable();
    return result;
}
