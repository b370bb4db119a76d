/* The probe's test of when one rank's write is seen by the others. */
#include "probe/probe.h"

#include <string.h>

enum {
    TRIALS = 8
};

/* Collective. Atomic mode holds only among the ranks of one MPI_File_open. Returns NULL, or why that did not work. */
static const char *open_atomic(plait_probe *probe) {
    plait_context *context = probe->context;
    pl_handle *handle = &probe->handle;
    if (!pl_mpiio_takes(probe->path))
        return "MPI-IO cannot take this folder's name";
    int64_t refused = MPI_File_open(context->comm, probe->path, MPI_MODE_RDWR, context->hints, &handle->file) != 0;
    if (pl_agree_max(context, &refused) || refused)
        return "MPI-IO cannot open a file on all ranks";
    handle->mpiio = true;
    MPI_File_set_errhandler(handle->file, MPI_ERRORS_RETURN);
    refused = MPI_File_set_atomicity(handle->file, true) != MPI_SUCCESS;
    return pl_agree_max(context, &refused) || refused ? "MPI-IO refuses atomic mode" : NULL;
}

/* A reader syncs too, although it has written nothing. */
static void sync_anyway(plait_probe *probe) {
    probe->handle.unsynced = true;
    pl_handle_sync(&probe->handle);
}

/* Collective. Whether this rank reads the page that `writer` writes. */
static bool sees_write(plait_probe *probe, int writer, bool synced) {
    probe->generation++;
    pl_probe_stamp(probe, 0, PL_PROBE_PAGE);
    if (probe->context->rank == writer)
        pl_handle_write(&probe->handle, 0, PL_PROBE_PAGE, probe->out);
    if (synced)
        sync_anyway(probe);
    if (pl_agree(probe->context))
        return false;
    if (synced)
        sync_anyway(probe);
    pl_handle_read_padded(&probe->handle, 0, PL_PROBE_PAGE, probe->in);
    return !pl_agree(probe->context) && memcmp(probe->in, probe->out, PL_PROBE_PAGE) == 0;
}

static double fraction_seen(plait_probe *probe, plait_probe_test test) {
    const plait_context *context = probe->context;
    /* Leaves an old page in every rank's cache, which is what a later read may wrongly return. */
    sees_write(probe, 0, test != PLAIT_PROBE_SEEN_ATOMIC);
    int seen = 0, written = 0;
    for (int trial = 0; trial < TRIALS && pl_ok(context); trial++) {
        int writer = context->size < TRIALS ? (trial + 1) % context->size : context->size / TRIALS * trial;
        bool saw = sees_write(probe, writer, test == PLAIT_PROBE_SEEN_SYNCED);
        written += context->rank != writer;
        seen += context->rank != writer && saw;
    }
    return written ? (double)seen / written : 0;
}

void pl_probe_visibility(plait_probe *probe, plait_probe_method method, plait_probe_test test) {
    plait_probe_result result = {.test = test, .method = method, .shared = true, .bytes = PL_PROBE_PAGE};
    if (probe->context->size == 1) {
        pl_probe_keep(probe, result, "needs two ranks or more");
        return;
    }
    if (!pl_probe_open(probe, true)) {
        const char *obstacle = NULL;
        if (test == PLAIT_PROBE_SEEN_ATOMIC)
            obstacle = open_atomic(probe);
        else if (method == PLAIT_PROBE_MPIIO)
            pl_handle_use_mpiio(&probe->handle, probe->path, probe->context->hints);
        if (obstacle)
            pl_probe_keep(probe, result, obstacle);
        else
            pl_probe_record(probe, result, fraction_seen(probe, test));
    }
    pl_probe_close(probe);
}
