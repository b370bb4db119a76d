/* Measuring what a file system gives: bandwidth, the cost of a sync, and when ranks see each other's writes. */
#ifndef PLAIT_PROBE_H
#define PLAIT_PROBE_H

#include <plait/core.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Later releases may add tests and methods: skip a result with an unknown one. */
typedef enum plait_probe_test {
    /* In bytes a second. */
    PLAIT_PROBE_WRITE = 0,       /* into a new file, with its sync */
    PLAIT_PROBE_READ = 1,        /* with the file dropped from the page cache */
    PLAIT_PROBE_READ_CACHED = 2, /* straight after that */
    /* In seconds, for one write and its sync. */
    PLAIT_PROBE_SYNC_NEW = 3,
    PLAIT_PROBE_SYNC_EXISTING = 4,
    /* The fraction of other ranks' writes that a rank saw after a barrier. */
    PLAIT_PROBE_SEEN_UNSYNCED = 5,
    PLAIT_PROBE_SEEN_SYNCED = 6, /* with a sync before and after the barrier */
    PLAIT_PROBE_SEEN_ATOMIC = 7  /* in MPI's atomic mode */
} plait_probe_test;

typedef enum plait_probe_method {
    PLAIT_PROBE_POSIX = 0,
    PLAIT_PROBE_MPIIO = 1,
    PLAIT_PROBE_DIRECT = 2 /* POSIX with O_DIRECT */
} plait_probe_method;

typedef struct plait_probe_options {
    size_t size;
    /* Moved by all ranks together in each bandwidth test, and about the most that is on storage at once. A rank's share
     * is rounded up to 4 KiB. Default: 256 MiB, or 16 MiB a rank if that is more. */
    int64_t bytes;
} plait_probe_options;

typedef struct plait_probe_result {
    size_t size;
    plait_probe_test test;
    plait_probe_method method;
    int shared;               /* one file for all ranks, or one for each */
    int measured;             /* if not, `note` says why and the figures are 0 */
    int64_t bytes;            /* that each rank moved */
    double least, mean, most; /* over ranks */
    double total;             /* bandwidth tests: the bytes of all ranks over the time of the slowest */
    const char *note;         /* a constant text, or "" */
} plait_probe_result;

typedef struct plait_probe plait_probe;

/* Collective; `folder` and the options, which may be NULL, must match. Runs every test on files of its own in `folder`,
 * and removes them, also after a failure. Data that reads back wrongly is PLAIT_ERROR_DATA. */
PLAIT_API plait_status plait_probe_create(plait_context *context, const char *folder,
                                          const plait_probe_options *options, plait_probe **out);

/* Not collective. Every rank has the same results. Set `out->size` first. */
PLAIT_API int64_t plait_probe_count(const plait_probe *probe);
PLAIT_API plait_status plait_probe_get(const plait_probe *probe, int64_t index, plait_probe_result *out);

/* Not collective. */
PLAIT_API void plait_probe_destroy(plait_probe *probe);

#ifdef __cplusplus
}
#endif
#endif
