/* What a launcher tells its tasks through the environment. */
#include <limits.h>
#include <plait/core.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    UNSAID = -1
};

/* The variables in which one kind of launcher gives a task's rank and the number of tasks. */
typedef struct launcher {
    const char *rank, *size;
} launcher;

static const launcher mpi_launchers[] = {{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
                                         {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"},
                                         {"PMI_RANK", "PMI_SIZE"}};
static const launcher sizeless_launchers[] = {{.rank = "PMI_RANK"},
                                              {.rank = "PMI_ID"},
                                              {.rank = "MV2_COMM_WORLD_RANK"},
                                              {.rank = "PALS_RANKID"},
                                              {.rank = "ALPS_APP_PE"}};
static const launcher pmix = {.rank = "PMIX_RANK"}, slurm = {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"};

/* UNSAID unless the variable holds a number from 0 to INT_MAX. */
static int number_in(const char *variable) {
    const char *text = variable ? getenv(variable) : NULL;
    char *end = NULL;
    long long number = text ? strtoll(text, &end, 10) : UNSAID;
    return number < 0 || number > INT_MAX || end == text || *end ? UNSAID : (int)number;
}

/* A batch script and the shell of `salloc` have no step, or one whose id is negative as an int. */
static bool in_slurm_step(void) {
    return getenv("SLURM_STEP_ID") ? number_in("SLURM_STEP_ID") != UNSAID : getenv(slurm.size) != NULL;
}

/* Slurm and Open MPI serve PMIx too, and give the size in their own variables. */
static bool has_sizeless_pmix(void) {
    static const char slurm_prefix[] = "slurm.pmix.";
    if (!getenv(pmix.rank) || getenv("OMPI_COMM_WORLD_SIZE"))
        return false;
    const char *name = getenv("PMIX_NAMESPACE");
    return name ? strncmp(name, slurm_prefix, strlen(slurm_prefix)) != 0 : !getenv(slurm.size);
}

/* The launcher of this process, or NULL. Variables are inherited, and MPI's launchers run under Slurm, so a size of
 * theirs comes first. Among them the inner one cannot be told, and the one with the most tasks is the safe guess. */
static const launcher *find_launcher(void) {
    const launcher *found = NULL;
    for (size_t i = 0; i < sizeof mpi_launchers / sizeof *mpi_launchers; i++)
        if (getenv(mpi_launchers[i].size) && (!found || number_in(mpi_launchers[i].size) > number_in(found->size)))
            found = &mpi_launchers[i];
    if (!found && in_slurm_step() && number_in(slurm.size) > 1)
        found = &slurm;
    for (size_t i = 0; !found && i < sizeof sizeless_launchers / sizeof *sizeless_launchers; i++)
        if (getenv(sizeless_launchers[i].rank))
            found = &sizeless_launchers[i];
    if (!found && has_sizeless_pmix())
        found = &pmix;
    if (!found && in_slurm_step())
        found = &slurm;
    return found;
}

/* `srun -n 4 --pty bash` leaves the variables of four tasks to all that is typed into its one shell. The tasks of a
 * launcher that is run there inherit them too, but not the terminal. */
static bool is_typed_into_slurm_shell(void) {
    bool has_shell = getenv("SLURM_PTY_PORT") && number_in(slurm.rank) == 0 && number_in("SLURM_TASK_PID") != getpid();
    return has_shell && !getenv("OMPI_COMM_WORLD_SIZE") && (isatty(STDIN_FILENO) || isatty(STDERR_FILENO));
}

/* A wrong yes would have every task do the whole job, so no launcher may be in doubt, not even an outer one. */
int plait_launched_alone(void) {
    if (is_typed_into_slurm_shell())
        return true;
    if (has_sizeless_pmix() || (in_slurm_step() && number_in(slurm.size) != 1))
        return false;
    const launcher *found = find_launcher();
    return !found || number_in(found->size) == 1;
}

const char *plait_launch_error(int world_size) {
    const launcher *found = find_launcher();
    if (!found || world_size != 1 || plait_launched_alone())
        return NULL;
    int size = number_in(found->size);
    if (size == 1 || (size < 1 && number_in(found->rank) < 1))
        return NULL;
    static _Thread_local char message[512];
    const char *sign = size > 1 ? found->size : found->rank;
    (void)snprintf(message, sizeof message,
                   "the launcher started several tasks (%s=%d), but MPI sees only this one, so each would do the whole "
                   "job; most likely it is the launcher of another MPI: use the mpiexec of the MPI that `plait "
                   "--version` names, or give srun the --mpi option that suits it",
                   sign, number_in(sign));
    return message;
}
