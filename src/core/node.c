/* Shares a node's cores and CPU quotas among its ranks. */
#include "core/node.h"

#include "core/collective.h"

#include <limits.h>
#include <omp.h>
#include <sched.h>

/* What the ranks of a node combine with a bitwise or. */
typedef struct usage {
    cpu_set_t cores;
    bool has_quota[PL_MOST_QUOTAS];
} usage;

/* Under OMP_PROC_BIND or OMP_PLACES, OpenMP binds the first thread to one place before main() begins. The other threads
 * go to the other places, unless they are told to join the first. */
static void add_openmp_places(cpu_set_t *cores) {
    omp_proc_bind_t binding = omp_get_proc_bind();
    if (binding != omp_proc_bind_true && binding != omp_proc_bind_close && binding != omp_proc_bind_spread)
        return;
    for (int place = 0; place < omp_get_num_places(); place++) {
        int ids[CPU_SETSIZE], count = omp_get_place_num_procs(place);
        if (count > CPU_SETSIZE)
            continue;
        omp_get_place_proc_ids(place, ids);
        for (int i = 0; i < count; i++)
            CPU_SET((size_t)ids[i], cores);
    }
}

/* The first of OMP_NUM_THREADS's list, or 0. */
static int threads_asked_for(void) {
    const char *text = getenv("OMP_NUM_THREADS");
    char *end = NULL;
    long long count = text ? strtoll(text, &end, 10) : 0;
    return count > 0 && (*end == '\0' || *end == ',' || *end == ' ') ? (int)pl_min(count, PL_MOST_THREADS) : 0;
}

/* Collective over `node`, which is MPI_COMM_NULL for a lone rank. How many of its ranks give the same `group`. */
static int count_members(plait_context *context, MPI_Comm node, int group) {
    int count = 1;
    MPI_Comm members = MPI_COMM_NULL;
    if (node != MPI_COMM_NULL && !pl_mpi(context, MPI_Comm_split(node, group, 0, &members)) &&
        members != MPI_COMM_NULL) {
        MPI_Comm_size(members, &count);
        MPI_Comm_free(&members);
    }
    return count;
}

/* Collective over `node`. A quota may be a whole job's, or one task's. */
static int share_quotas(plait_context *context, MPI_Comm node, const pl_quotas *quotas, const usage *all) {
    int64_t least = INT_MAX;
    for (int level = 0; level < PL_MOST_QUOTAS && all->has_quota[level]; level++) {
        bool limited = level < quotas->count;
        int members = count_members(context, node, limited ? quotas->items[level].group : MPI_UNDEFINED);
        if (limited)
            least = pl_clamp(quotas->items[level].cores / members, 1, least);
    }
    return (int)least;
}

pl_node pl_survey_node(plait_context *context, const char *process) {
    pl_quotas quotas = pl_cgroup_quotas(process);
    usage mine = {0};
    (void)sched_getaffinity(0, sizeof mine.cores, &mine.cores);
    add_openmp_places(&mine.cores);
    for (int level = 0; level < quotas.count; level++)
        mine.has_quota[level] = true;

    usage all = mine;
    pl_node found = {.ranks = 1};
    MPI_Comm node = MPI_COMM_NULL;
    if (context->size > 1 &&
        !pl_mpi(context, MPI_Comm_split_type(context->comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node))) {
        MPI_Comm_size(node, &found.ranks);
        pl_mpi(context, MPI_Allreduce(&mine, &all, (int)sizeof mine, MPI_BYTE, MPI_BOR, node));
    }
    /* A launcher may bind each rank to its own cores, or let all the node's ranks share them. */
    found.cores = (int)pl_clamp(CPU_COUNT(&all.cores) / found.ranks, 1, pl_max(CPU_COUNT(&mine.cores), 1));
    found.quota = share_quotas(context, node, &quotas, &all);
    if (node != MPI_COMM_NULL)
        MPI_Comm_free(&node);

    int asked = threads_asked_for();
    found.threads = asked ? asked : (int)pl_min(found.cores, found.quota);
    return found;
}
