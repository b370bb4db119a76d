/* Creating a context, and the size-prefixed structs of the public API. */
#include "core/context.h"

#include "core/collective.h"
#include "core/node.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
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
    context->reported.phase = NULL;
    return true;
}

plait_status pl_require_mpi(plait_context *context) {
    if (pl_is_local(context))
        pl_fail(context, PLAIT_ERROR_UNSUPPORTED, "%s needs MPI, but the context is a local one", context->operation);
    return pl_status(context);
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

static bool has_hints(const plait_context *context) {
    return context->options.hints && context->options.hints[0];
}

/* Fails on a hint that MPI would abort on, and has the next agreement compare them. */
static void check_hints(plait_context *context) {
    for (const char *const *hint = context->options.hints; hint && *hint; hint++) {
        const char *equals = strchr(*hint, '=');
        if (!equals || equals == *hint || !equals[1])
            pl_fail(context, PLAIT_ERROR_ARGUMENT, "the hint '%.80s' is not of the form KEY=VALUE", *hint);
        else if (equals - *hint >= MPI_MAX_INFO_KEY || strlen(equals + 1) >= MPI_MAX_INFO_VAL)
            pl_fail(context, PLAIT_ERROR_ARGUMENT,
                    "the hint '%.80s' is too long: this MPI takes %d bytes in a key and %d in a value", *hint,
                    MPI_MAX_INFO_KEY - 1, MPI_MAX_INFO_VAL - 1);
        pl_match_text(context, *hint);
    }
}

static void make_info(plait_context *context) {
    pl_mpi(context, MPI_Info_create(&context->hints));
    for (const char *const *hint = context->options.hints; *hint && pl_ok(context); hint++) {
        char key[MPI_MAX_INFO_KEY];
        int length = (int)strcspn(*hint, "=");
        (void)snprintf(key, sizeof key, "%.*s", length, *hint);
        pl_mpi(context, MPI_Info_set(context->hints, key, *hint + length + 1));
    }
}

/* Once the back end is chosen: makes the context's MPI_Info, or warns that the hints cannot act. */
static void adopt_hints(plait_context *context) {
    if (!has_hints(context))
        return;
    if (context->options.io == PLAIT_IO_MPIIO)
        make_info(context);
    else if (pl_is_local(context))
        pl_warn(context, "the hints are ignored: they are for MPI-IO, and a lone process runs without MPI");
    else
        pl_warn(context, "the hints are ignored: they are for MPI-IO, and the POSIX back end was chosen");
}

static void check_options(plait_context *context) {
    plait_options *options = &context->options;
    if (!options->memory)
        options->memory = 256 * PL_MIB;
    if (options->memory < PL_MIB)
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "the memory budget must be at least 1MiB");
    if (options->threads < 0 || options->threads > PL_MOST_THREADS)
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "the thread count must be from 1 to %d", PL_MOST_THREADS);
    if ((unsigned)options->io > PLAIT_IO_MPIIO)
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "unknown I/O back end %d", (int)options->io);
    pl_match_int(context, options->io);
    check_hints(context);
    pl_spellings_check(context);
}

static plait_io choose_back_end(const plait_context *context) {
    if (pl_is_local(context))
        return PLAIT_IO_POSIX;
    if (context->options.io != PLAIT_IO_AUTO)
        return context->options.io;
    return context->one_node && !has_hints(context) ? PLAIT_IO_POSIX : PLAIT_IO_MPIIO;
}

/* Collective. */
static void settle_options(plait_context *context) {
    pl_node node = pl_survey_node(context, "/proc/self");
    context->one_node = node.ranks == context->size;
    if (!context->options.threads)
        context->options.threads = node.threads;
    context->options.io = choose_back_end(context);
    pl_allreduce(context, &context->options.memory, 1, MPI_MIN);
    adopt_hints(context);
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

static void free_mpi_handles(plait_context *context) {
    if (context->hints != MPI_INFO_NULL)
        MPI_Info_free(&context->hints);
    if (context->comm != MPI_COMM_NULL)
        MPI_Comm_free(&context->comm);
}

/* A local context has no `comm`. */
static plait_status create(const char *operation, const MPI_Comm *comm, const plait_options *options,
                           plait_context **out) {
    /* Built on the stack, so that a rank without memory can still tell the others. */
    plait_context draft = {.comm = MPI_COMM_NULL, .hints = MPI_INFO_NULL, .size = 1, .operation = operation};
    plait_context *context = out ? malloc(sizeof *context) : NULL;
    if (!comm || !join(&draft, *comm)) {
        if (!out)
            pl_fail(&draft, PLAIT_ERROR_ARGUMENT, "%s: `out` is NULL", operation);
        else if (!context)
            pl_fail(&draft, PLAIT_ERROR_MEMORY, "%s", out_of_memory.message);
        pl_options_read(&draft, options, &draft.options, sizeof draft.options);
        check_options(&draft);
        if (!pl_agree(&draft))
            settle_options(&draft);
    }
    draft.options.hints = NULL;
    draft.ended = !pl_ok(&draft);
    if (context)
        memcpy(context, &draft, sizeof draft);
    else
        free_mpi_handles(&draft);
    if (out)
        *out = context ? context : &out_of_memory;
    return pl_status(&draft);
}

plait_status plait_context_create(MPI_Comm comm, const plait_options *options, plait_context **out) {
    return create(__func__, &comm, options, out);
}

plait_status plait_context_create_local(const plait_options *options, plait_context **out) {
    return create(__func__, NULL, options, out);
}

plait_status plait_context_agree(plait_context *context, plait_status status, const char *message, const char *match) {
    if (!pl_enter(context, __func__))
        return pl_status(context);
    if (status != PLAIT_OK)
        pl_fail(context, status, "%s", message ? message : "");
    pl_match_text(context, match);
    return pl_agree(context);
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
    int without_mpi = pl_is_local(context);
    if (!without_mpi)
        MPI_Finalized(&without_mpi);
    /* After a timeout, MPI may yet complete an abandoned agreement into the context, so it has to stay. */
    if (context->status == PLAIT_ERROR_TIMEOUT && context->ended && !without_mpi)
        return;
    if (!without_mpi)
        free_mpi_handles(context);
    free(context);
}

#define TEXT(number) #number
#define VERSION_TEXT(major, minor, patch) TEXT(major) "." TEXT(minor) "." TEXT(patch)

const char *plait_version(void) {
    return VERSION_TEXT(PLAIT_VERSION_MAJOR, PLAIT_VERSION_MINOR, PLAIT_VERSION_PATCH);
}
