/* The probe's timed tests: bandwidth, and the cost of a sync. */
#include "probe/probe.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>

enum {
    SYNC_TRIALS = 3,
    LARGEST_SYNC = 16 << 20,
    PAGES_SAMPLED = 256
};

/* Returns the seconds taken. */
static double write_and_sync(plait_probe *probe, int64_t start, int64_t size) {
    double began = pl_now();
    for (int64_t done = 0; done < size && pl_ok(probe->context); done += probe->step) {
        int64_t part = pl_min(size - done, probe->step);
        pl_probe_stamp(probe, start + done, part);
        pl_handle_write(&probe->handle, start + done, part, probe->out);
    }
    pl_handle_sync(&probe->handle);
    return pl_now() - began;
}

/* Compares the first `checked` bytes of each page, and returns the seconds spent in reading. */
static double read_and_check(plait_probe *probe, int64_t start, int64_t size, size_t checked) {
    double seconds = 0;
    for (int64_t done = 0; done < size && pl_ok(probe->context); done += probe->step) {
        int64_t part = pl_min(size - done, probe->step);
        double began = pl_now();
        pl_handle_read(&probe->handle, start + done, part, probe->in);
        seconds += pl_now() - began;
        pl_probe_stamp(probe, start + done, part);
        for (int64_t at = 0; at < part && pl_ok(probe->context); at += PL_PROBE_PAGE)
            if (memcmp((char *)probe->in + at, (char *)probe->out + at, checked) != 0)
                pl_fail(probe->context, PLAIT_ERROR_DATA,
                        "%s: the page at offset %" PRId64 " of a test file differs from what was written and synced",
                        probe->folder, start + done + at);
    }
    return seconds;
}

/* Collective. Whether the start of the range has really left the page cache, which on tmpfs it cannot. */
static bool drop_cache(const plait_probe *probe, int64_t start) {
    int descriptor = probe->handle.descriptor;
    (void)posix_fadvise(descriptor, 0, 0, POSIX_FADV_DONTNEED);
    /* Ranks of one node skip the pages that another is dropping. */
    pl_agree(probe->context);
    size_t size = (size_t)pl_min(probe->rank_bytes, (int64_t)PAGES_SAMPLED * PL_PROBE_PAGE);
    void *mapped = mmap(NULL, size, PROT_READ, MAP_SHARED, descriptor, start);
    if (mapped == MAP_FAILED)
        return true;
    unsigned char resident[PAGES_SAMPLED] = {0};
    (void)mincore(mapped, size, resident);
    munmap(mapped, size);
    size_t kept = 0;
    for (int page = 0; page < PAGES_SAMPLED; page++)
        kept += resident[page] & 1;
    return kept * PL_PROBE_PAGE <= size / 2;
}

/* Collective. False if the file system has no O_DIRECT. */
static bool choose_method(plait_probe *probe, plait_probe_method method) {
    pl_handle *handle = &probe->handle;
    int64_t refused = method == PLAIT_PROBE_DIRECT && fcntl(handle->descriptor, F_SETFL, O_DIRECT);
    if (method == PLAIT_PROBE_MPIIO && pl_ok(probe->context))
        pl_handle_use_mpiio(handle, probe->path, probe->context->hints);
    pl_agree_max(probe->context, &refused);
    return !refused;
}

static void measure_bandwidth(plait_probe *probe, plait_probe_result result) {
    plait_context *context = probe->context;
    double bytes = (double)probe->rank_bytes;
    bool direct = result.method == PLAIT_PROBE_DIRECT;
    /* A rank reads what its neighbour wrote. */
    int64_t written = result.shared ? context->rank * probe->rank_bytes : 0;
    int64_t read = result.shared ? (context->rank + 1) % context->size * probe->rank_bytes : 0;
    pl_probe_record(probe, result, bytes / write_and_sync(probe, written, probe->rank_bytes));

    /* Closes the sync-barrier-sync that makes the neighbour's bytes visible. */
    probe->handle.unsynced = true;
    pl_handle_sync(&probe->handle);
    int64_t cached = !drop_cache(probe, read);
    pl_agree_max(context, &cached);
    result.test = PLAIT_PROBE_READ;
    result.note = cached ? "the file stayed in the page cache" : NULL;
    /* Read-ahead would go on during a full comparison, unseen by the clock, so that is left to the next pass. */
    size_t checked = direct ? PL_PROBE_PAGE : sizeof(uint64_t);
    pl_probe_record(probe, result, bytes / read_and_check(probe, read, probe->rank_bytes, checked));

    result.test = PLAIT_PROBE_READ_CACHED;
    result.note = NULL;
    if (!direct)
        pl_probe_record(probe, result, bytes / read_and_check(probe, read, probe->rank_bytes, PL_PROBE_PAGE));
}

static void skip_bandwidth(plait_probe *probe, plait_probe_result result, const char *reason) {
    plait_probe_test last = result.method == PLAIT_PROBE_DIRECT ? PLAIT_PROBE_READ : PLAIT_PROBE_READ_CACHED;
    for (; result.test <= last; result.test++)
        pl_probe_keep(probe, result, reason);
}

void pl_probe_bandwidth(plait_probe *probe, plait_probe_method method, bool shared) {
    plait_probe_result result = {
        .test = PLAIT_PROBE_WRITE, .method = method, .shared = shared, .bytes = probe->rank_bytes};
    if (method == PLAIT_PROBE_MPIIO && pl_is_local(probe->context)) {
        skip_bandwidth(probe, result, "a lone process runs without MPI");
        return;
    }
    if (!pl_probe_open(probe, shared)) {
        if (choose_method(probe, method))
            measure_bandwidth(probe, result);
        else
            skip_bandwidth(probe, result, "the file system refuses O_DIRECT");
    }
    pl_probe_close(probe);
}

static int compare_seconds(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double *seconds) {
    qsort(seconds, SYNC_TRIALS, sizeof *seconds, compare_seconds);
    return seconds[SYNC_TRIALS / 2];
}

static void measure_syncs(plait_probe *probe, plait_probe_method method, int64_t size) {
    double fresh[SYNC_TRIALS] = {0}, existing[SYNC_TRIALS] = {0};
    for (int trial = 0; trial < SYNC_TRIALS && pl_ok(probe->context); trial++) {
        if (!pl_probe_open(probe, false) && choose_method(probe, method)) {
            fresh[trial] = write_and_sync(probe, 0, size);
            probe->generation++;
            pl_agree(probe->context);
            existing[trial] = write_and_sync(probe, 0, size);
            read_and_check(probe, 0, size, PL_PROBE_PAGE);
        }
        pl_probe_close(probe);
    }
    plait_probe_result result = {.test = PLAIT_PROBE_SYNC_NEW, .method = method, .bytes = size};
    pl_probe_record(probe, result, median(fresh));
    result.test = PLAIT_PROBE_SYNC_EXISTING;
    pl_probe_record(probe, result, median(existing));
}

void pl_probe_syncs(plait_probe *probe) {
    bool mpiio = probe->context->options.io == PLAIT_IO_MPIIO;
    for (int64_t size = PL_PROBE_PAGE; size <= pl_min(probe->rank_bytes, LARGEST_SYNC); size *= 16)
        measure_syncs(probe, mpiio ? PLAIT_PROBE_MPIIO : PLAIT_PROBE_POSIX, size);
}
