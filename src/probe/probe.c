/* Runs the storage probe's tests in turn, and keeps their files and results. */
#include "probe/probe.h"

#include "core/budget.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {

    WORDS_IN_PAGE = PL_PROBE_PAGE / sizeof(uint64_t)
};

static void create_file(plait_probe *probe) {
    probe->handle.descriptor = open(probe->path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    probe->owns_file = probe->handle.descriptor >= 0;
    if (probe->owns_file)
        pl_announce_temporary(probe->context, probe->path, true);
    else
        pl_fail_errno(probe->context, errno, "%s: cannot create a file in it", probe->folder);
}

plait_status pl_probe_open(plait_probe *probe, bool shared) {
    plait_context *context = probe->context;
    int owner = shared ? 0 : context->rank;
    /* Every file has a name of its own, so no client can know it from before. */
    int length = snprintf(probe->path, sizeof probe->path, "%s/.plait-probe-%" PRIx64 "-%" PRIu64 "-%d", probe->folder,
                          (uint64_t)probe->token, ++probe->generation, owner);
    if (length >= (int)sizeof probe->path)
        pl_fail_errno(context, ENAMETOOLONG, "%s", probe->folder);
    if (pl_ok(context) && context->rank == owner)
        create_file(probe);
    if (!pl_agree(context) && context->rank != owner && pl_handle_open(&probe->handle, probe->path, O_RDWR))
        pl_fail_prefix(context, "rank %d does not see the file that rank 0 made", context->rank);
    return pl_agree(context);
}

plait_status pl_probe_close(plait_probe *probe) {
    pl_handle_close(&probe->handle);
    pl_agree(probe->context);
    if (probe->owns_file) {
        if (unlink(probe->path))
            pl_fail_errno(probe->context, errno, "%s: cannot remove it", probe->path);
        pl_announce_temporary(probe->context, probe->path, false);
    }
    probe->owns_file = false;
    return pl_agree(probe->context);
}

/* One word a page keeps storage from merging equal pages, at no cost to the timing. */
void pl_probe_stamp(plait_probe *probe, int64_t offset, int64_t size) {
    for (int64_t page = 0; page < size / PL_PROBE_PAGE; page++)
        probe->out[page * WORDS_IN_PAGE] = probe->generation << 48 ^ (uint64_t)(offset / PL_PROBE_PAGE + page);
}

void pl_probe_keep(plait_probe *probe, plait_probe_result result, const char *note) {
    result.size = sizeof result;
    result.note = note ? note : "";
    if (probe->count < PL_PROBE_MOST_RESULTS)
        probe->results[probe->count++] = result;
}

void pl_probe_record(plait_probe *probe, plait_probe_result result, double value) {
    plait_context *context = probe->context;
    if (pl_agree(context))
        return;
    double extremes[] = {-value, value};
    if (pl_allreduce_reals(context, extremes, 2, MPI_MAX) || pl_allreduce_reals(context, &value, 1, MPI_SUM))
        return;
    result.measured = true;
    result.least = -extremes[0];
    result.mean = value / context->size;
    result.most = extremes[1];
    result.total = result.test <= PLAIT_PROBE_READ_CACHED ? result.least * context->size : 0;
    pl_probe_keep(probe, result, result.note);
}

static void check_folder(plait_context *context, const char *folder) {
    struct stat status;
    if (!folder || !folder[0])
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "the folder's name is empty");
    else if (stat(folder, &status))
        pl_fail_errno(context, errno, "%s", folder);
    else if (!S_ISDIR(status.st_mode))
        pl_fail_errno(context, ENOTDIR, "%s", folder);
}

/* Returns the memory to free. The data is noise, which storage cannot compress. */
static void *make_buffers(plait_probe *probe, int64_t bytes) {
    plait_context *context = probe->context;
    if (bytes < 0 || bytes > INT64_MAX / 2) {
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "cannot probe with %" PRId64 " bytes", bytes);
        return NULL;
    }
    bytes = bytes ? bytes : pl_max(256 * PL_MIB, 16 * PL_MIB * context->size);
    probe->rank_bytes = pl_round_up(pl_divide_up(bytes, context->size), PL_PROBE_PAGE);
    probe->step = pl_min(probe->rank_bytes, pl_budget(context, PL_FOR_PROBE) / PL_PROBE_PAGE * PL_PROBE_PAGE);
    char *memory = pl_allocate_zeroed(context, 2 * probe->step + PL_PROBE_PAGE, 1);
    if (!memory)
        return NULL;
    probe->out = (uint64_t *)(memory + (-(uintptr_t)memory & (PL_PROBE_PAGE - 1)));
    probe->in = probe->out + probe->step / (int64_t)sizeof(uint64_t);
    uint64_t noise = 1;
    for (int64_t word = 0; word < probe->step / (int64_t)sizeof noise; word++) {
        noise = noise * 6364136223846793005U + 1442695040888963407U;
        probe->out[word] = probe->in[word] = noise ^ noise >> 32;
    }
    return memory;
}

static void run_tests(plait_probe *probe) {
    plait_context *context = probe->context;
    probe->token = (int64_t)(pl_now() * 1e6) % ((int64_t)1 << 40) << 22 | getpid();
    pl_broadcast(context, 0, &probe->token, sizeof probe->token);
    int64_t bytes = probe->rank_bytes * context->size, runs = 6;
    for (int run = 0; run < runs && pl_ok(context); run++) {
        pl_probe_bandwidth(probe, (plait_probe_method)(run % 3), run < 3);
        pl_progress(context, "probe", bytes / runs * (run + 1), bytes / runs * runs);
        pl_agree(context);
    }
    pl_probe_syncs(probe);
    pl_probe_visibility(probe, PLAIT_PROBE_POSIX, PLAIT_PROBE_SEEN_UNSYNCED);
    pl_probe_visibility(probe, PLAIT_PROBE_POSIX, PLAIT_PROBE_SEEN_SYNCED);
    pl_probe_visibility(probe, PLAIT_PROBE_MPIIO, PLAIT_PROBE_SEEN_UNSYNCED);
    pl_probe_visibility(probe, PLAIT_PROBE_MPIIO, PLAIT_PROBE_SEEN_SYNCED);
    pl_probe_visibility(probe, PLAIT_PROBE_MPIIO, PLAIT_PROBE_SEEN_ATOMIC);
}

plait_status plait_probe_create(plait_context *context, const char *folder, const plait_probe_options *options,
                                plait_probe **out) {
    if (out)
        *out = NULL;
    if (!pl_enter(context, __func__))
        return pl_status(context);
    plait_probe_options given;
    pl_options_read(context, options, &given, sizeof given);
    if (!out)
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: `out` is NULL", __func__);
    check_folder(context, folder);
    pl_match_text(context, folder);
    pl_match_int(context, given.bytes);
    plait_probe *probe = pl_allocate_zeroed(context, 1, sizeof *probe);
    void *memory = NULL;
    if (probe) {
        probe->context = context;
        probe->folder = folder;
        probe->handle = pl_handle_of(context, probe->path, -1);
        memory = make_buffers(probe, given.bytes);
    }
    if (!pl_agree(context) && probe)
        run_tests(probe);
    free(memory);
    if (pl_ok(context) && out)
        *out = probe;
    else
        free(probe);
    return pl_status(context);
}

int64_t plait_probe_count(const plait_probe *probe) {
    return probe ? probe->count : 0;
}

plait_status plait_probe_get(const plait_probe *probe, int64_t index, plait_probe_result *out) {
    if (!probe || !pl_enter(probe->context, __func__))
        return pl_status(probe ? probe->context : NULL);
    if (index < 0 || index >= probe->count)
        return pl_fail(probe->context, PLAIT_ERROR_ARGUMENT, "the probe has no result %" PRId64, index);
    pl_result_write(out, &probe->results[index], sizeof *out);
    return PLAIT_OK;
}

void plait_probe_destroy(plait_probe *probe) {
    free(probe);
}
