/* To preload: says on standard error when MPI starts, and which striping hint a file is created with. If
 * PLAIT_SPY_FORBIDS_MPI is set, the program ends where MPI would start. */
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define INTERPOSED __attribute__((visibility("default")))

INTERPOSED int MPI_Init_thread(int *argc, char ***argv, int required, int *provided) {
    fputs("spy: MPI starts\n", stderr);
    if (getenv("PLAIT_SPY_FORBIDS_MPI"))
        _exit(EXIT_FAILURE);
    /* Not PMPI_Init_thread: the leak check of a sanitized build stands in between. */
    __typeof__(MPI_Init_thread) *next = (__typeof__(MPI_Init_thread) *)dlsym(RTLD_NEXT, "MPI_Init_thread");
    return next(argc, argv, required, provided);
}

INTERPOSED int MPI_File_open(MPI_Comm comm, const char *filename, int amode, MPI_Info info, MPI_File *fh) {
    char value[MPI_MAX_INFO_VAL + 1] = "";
    int found = 0;
    if (info != MPI_INFO_NULL)
        PMPI_Info_get(info, "striping_factor", MPI_MAX_INFO_VAL - 1, value, &found);
    fprintf(stderr, "spy: %s with striping_factor=%s\n", amode & MPI_MODE_CREATE ? "created" : "opened", value);
    return PMPI_File_open(comm, filename, amode, info, fh);
}
