/* The probe's state, and the steps that its tests share. A collective step may be entered after a failure. */
#ifndef PL_PROBE_PROBE_H
#define PL_PROBE_PROBE_H

#include "core/collective.h"
#include "file/path.h"

#include <limits.h>
#include <plait/probe.h>

enum {
    PL_PROBE_PAGE = 4096,
    PL_PROBE_MOST_RESULTS = 40
};

struct plait_probe {
    plait_context *context;
    int64_t count;
    plait_probe_result results[PL_PROBE_MOST_RESULTS];

    /* The rest serves only while the tests run. */
    const char *folder;
    int64_t token;            /* in the names of this run's files */
    int64_t rank_bytes, step; /* bytes for each rank, and in one call; whole pages */
    uint64_t *out, *in;       /* `step` bytes each, aligned to a page */
    uint64_t generation;      /* makes data differ from all that was written before */
    pl_handle handle;         /* the one file in use */
    bool owns_file;
    char path[PATH_MAX];
};

/* Collective; agrees last. Makes an empty file, for all ranks or for each, and opens it for POSIX calls. */
plait_status pl_probe_open(plait_probe *probe, bool shared);
/* Collective; agrees last. Closes and removes it. */
plait_status pl_probe_close(plait_probe *probe);

/* Makes the first `size` bytes of `out` what this generation holds at `offset`. */
void pl_probe_stamp(plait_probe *probe, int64_t offset, int64_t size);

/* Adds a result as it is, such as one that could not be measured. `note` may be NULL. */
void pl_probe_keep(plait_probe *probe, plait_probe_result result, const char *note);
/* Collective. Adds one with every rank's `value`. */
void pl_probe_record(plait_probe *probe, plait_probe_result result, double value);

/* Collective. The tests. */
void pl_probe_bandwidth(plait_probe *probe, plait_probe_method method, bool shared);
void pl_probe_syncs(plait_probe *probe);
void pl_probe_visibility(plait_probe *probe, plait_probe_method method, plait_probe_test test);

#endif
