/* Starts and stops MPI, with or without a launcher. */
#include "frame.h"

#include <stdlib.h>

static bool started;
static int rank, ranks = 1;

bool cli_has_launcher(void) {
    static const char *const signs[] = {"OMPI_COMM_WORLD_SIZE", "PMIX_RANK",   "PMI_RANK",    "PMI_ID",
                                        "SLURM_STEP_ID",        "PALS_RANKID", "ALPS_APP_PE", "MV2_COMM_WORLD_RANK"};
    for (size_t i = 0; i < sizeof signs / sizeof *signs; i++)
        if (getenv(signs[i]))
            return true;
    return false;
}

/* One process has nobody to talk to. Left to itself, MPI would still start a daemon, probe every network and graphics
 * card and listen on a port, which takes ten times as long. The user's own settings stand. */
static void prepare_to_run_alone(void) {
    static const char *const settings[][2] = {
        {"OMPI_MCA_ess_singleton_isolated", "1"},
        /* Lone processes would share one scratch folder, and remove it under each other. ROMIO needs none. */
        {"OMPI_MCA_orte_create_session_dirs", "0"},
        {"OMPI_MCA_io_romio321_priority", "99"},
        {"OMPI_MCA_pml", "ob1"},
        {"OMPI_MCA_btl", "self"},
        {"UCX_TLS", "self"},
        {"HWLOC_COMPONENTS", "-gl,-opencl,-pci,-linuxio"},
    };
    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++)
        setenv(settings[i][0], settings[i][1], 0);
}

void cli_start_mpi(void) {
    if (started)
        return;
    if (!cli_has_launcher())
        prepare_to_run_alone();
    int provided = 0;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    started = true;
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

int cli_agree(int code) {
    MPI_Bcast(&code, 1, MPI_INT, 0, MPI_COMM_WORLD);
    return code;
}
