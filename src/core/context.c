/* Creating a context, and the size-prefixed structs of the public API. */
#include "core/context.h"

#include "core/collective.h"
#include "core/sizes.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    MOST_THREADS = 4096,
    LARGEST_STRUCT = 4096
};

/* Returned when not even a context can be allocated. It has ended, so nothing writes to it. */
static plait_context out_of_memory = {
    .comm = MPI_COMM_NULL, .ended = true, .status = PLAIT_ERROR_MEMORY, .message = "out of memory"};

bool pl_enter(plait_context *context, const char *operation) {
    if (!context || context->ended)
        return false;
    pl_forgive(context);
    context->operation = operation;
    context->signature = 0;
    return true;
}

plait_status pl_options_read(plait_context *context, const void *given, void *options, size_t size) {
    memset(options, 0, size);
    size_t given_size = given ? *(const size_t *)given : 0;
    if (given && (given_size < sizeof(size_t) || given_size > LARGEST_STRUCT))
        return pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: set the options' `size` to their sizeof",
                       context->operation);
    for (size_t at = size; at < given_size; at++)
        if (((const char *)given)[at])
            return pl_fail(context, PLAIT_ERROR_UNSUPPORTED, "%s: an option is newer than plait %s", context->operation,
                           plait_version());
    if (given)
        memcpy(options, given, given_size < size ? given_size : size);
    *(size_t *)options = size;
    return pl_status(context);
}

void pl_result_write(void *wanted, const void *result, size_t size) {
    size_t room = wanted ? *(size_t *)wanted : 0;
    if (room <= sizeof room || room > LARGEST_STRUCT)
        return;
    memset((char *)wanted + sizeof room, 0, room - sizeof room);
    memcpy((char *)wanted + sizeof room, (const char *)result + sizeof room, (room < size ? room : size) - sizeof room);
}

double pl_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static void check_options(plait_context *context) {
    plait_options *options = &context->options;
    if (!options->memory)
        options->memory = 256 * PL_MIB;
    if (options->memory < PL_MIB)
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "the memory budget must be at least 1MiB");
    if (options->threads < 0 || options->threads > MOST_THREADS)
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "the thread count must be from 1 to %d", MOST_THREADS);
    if ((unsigned)options->io > PLAIT_IO_MPIIO)
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "unknown I/O back end %d", (int)options->io);
    pl_match_int(context, options->io);
}

/* A launcher may bind each rank to its own cores, or let all the node's ranks share them. */
static void survey_node(plait_context *context) {
    cpu_set_t mine;
    CPU_ZERO(&mine);
    (void)sched_getaffinity(0, sizeof mine, &mine);
    cpu_set_t all = mine;
    int ranks = 1;
    MPI_Comm node = MPI_COMM_NULL;
    if (context->size > 1 &&
        !pl_mpi(context, MPI_Comm_split_type(context->comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node))) {
        MPI_Comm_size(node, &ranks);
        pl_mpi(context, MPI_Allreduce(&mine, &all, (int)sizeof mine, MPI_BYTE, MPI_BOR, node));
        MPI_Comm_free(&node);
    }
    context->one_node = ranks == context->size;
    if (!context->options.threads)
        context->options.threads = (int)pl_clamp(CPU_COUNT(&all) / ranks, 1, pl_max(CPU_COUNT(&mine), 1));
    if (context->options.io == PLAIT_IO_AUTO)
        context->options.io = context->one_node ? PLAIT_IO_POSIX : PLAIT_IO_MPIIO;
}

static plait_status join(plait_context *context, MPI_Comm comm) {
    int started = 0, finished = 0, inter = 0;
    MPI_Initialized(&started);
    MPI_Finalized(&finished);
    if (!started || finished)
        return pl_fail(context, PLAIT_ERROR_ARGUMENT, "MPI is not running");
    if (comm == MPI_COMM_NULL)
        return pl_fail(context, PLAIT_ERROR_ARGUMENT, "the communicator is MPI_COMM_NULL");
    MPI_Comm_test_inter(comm, &inter);
    if (inter)
        return pl_fail(context, PLAIT_ERROR_ARGUMENT, "an intercommunicator must be merged first");
    if (pl_mpi(context, MPI_Comm_dup(comm, &context->comm)))
        return pl_status(context);
    MPI_Comm_set_errhandler(context->comm, MPI_ERRORS_RETURN);
    MPI_Comm_rank(context->comm, &context->rank);
    MPI_Comm_size(context->comm, &context->size);
    return PLAIT_OK;
}

plait_status plait_context_create(MPI_Comm comm, const plait_options *options, plait_context **out) {
    /* Built on the stack, so that a rank without memory can still tell the others. */
    plait_context draft = {.comm = MPI_COMM_NULL, .operation = __func__};
    plait_context *context = out ? malloc(sizeof *context) : NULL;
    if (!join(&draft, comm)) {
        if (!context)
            pl_fail(&draft, out ? PLAIT_ERROR_MEMORY : PLAIT_ERROR_ARGUMENT, "%s",
                    out ? out_of_memory.message : "plait_context_create: `out` is NULL");
        pl_options_read(&draft, options, &draft.options, sizeof draft.options);
        check_options(&draft);
        if (!pl_agree(&draft)) {
            survey_node(&draft);
            pl_allreduce(&draft, &draft.options.memory, 1, MPI_MIN);
        }
    }
    draft.ended = !pl_ok(&draft);
    if (context)
        memcpy(context, &draft, sizeof draft);
    else if (draft.comm != MPI_COMM_NULL)
        MPI_Comm_free(&draft.comm);
    if (out)
        *out = context ? context : &out_of_memory;
    return pl_status(&draft);
}

void plait_context_statistics(const plait_context *context, plait_statistics *out) {
    if (!context)
        return;
    const pl_counters *counted = &context->counters;
    plait_statistics statistics = {.reads = counted->reads,
                                   .bytes_read = counted->bytes_read,
                                   .writes = counted->writes,
                                   .bytes_written = counted->bytes_written,
                                   .syncs = counted->syncs,
                                   .messages = counted->messages,
                                   .bytes_sent = counted->bytes_sent,
                                   .collectives = counted->collectives};
    pl_result_write(out, &statistics, sizeof statistics);
}

void plait_context_destroy(plait_context *context) {
    if (!context || context == &out_of_memory)
        return;
    int finished = 0;
    MPI_Finalized(&finished);
    /* After a timeout, MPI may yet complete an abandoned agreement into the context, so it has to stay. */
    if (context->status == PLAIT_ERROR_TIMEOUT && context->ended && !finished)
        return;
    if (context->comm != MPI_COMM_NULL && !finished)
        MPI_Comm_free(&context->comm);
    free(context);
}

#define TEXT(number) #number
#define VERSION_TEXT(major, minor, patch) TEXT(major) "." TEXT(minor) "." TEXT(patch)

const char *plait_version(void) {
    return VERSION_TEXT(PLAIT_VERSION_MAJOR, PLAIT_VERSION_MINOR, PLAIT_VERSION_PATCH);
}
