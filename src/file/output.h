/* A file that all ranks write at offsets of their own, and that changes all at once or not at all. */
#ifndef PL_FILE_OUTPUT_H
#define PL_FILE_OUTPUT_H

#include "file/inputs.h"

#define PL_PREVIOUS_SUFFIX ".previous"

typedef struct pl_output pl_output;

typedef struct pl_output_options {
    bool replace; /* else an existing file is PLAIT_ERROR_EXISTS, at the start and again at the commit */
    bool no_sync;
    bool keep_previous;    /* a replaced file stays, with PL_PREVIOUS_SUFFIX after its name */
    bool from_program;     /* a program writes it call by call, so there is no job to report or to cancel */
    const MPI_Info *hints; /* for the MPI-IO back end, or NULL */
} pl_output_options;

/* Collective; agrees first and last. A new file, which appears under `path` at the commit. */
plait_status pl_output_create(plait_context *context, const char *path, const pl_output_options *options,
                              pl_output **out);

/* Collective; agrees first and last. An existing file, held under HDF5's exclusive lock. Its old bytes stay as they are
 * until the commit, which changes them through the journal. */
plait_status pl_output_update(plait_context *context, const char *path, const pl_output_options *options,
                              pl_output **out);

const char *pl_output_path(const pl_output *output);

/* Whether worker threads may write and copy: true on the POSIX back end. */
bool pl_output_threaded(const pl_output *output);

/* Not collective. Ranks write disjoint bytes. Large writes start on their way to storage at once. */
plait_status pl_output_write(pl_output *output, int64_t offset, int64_t size, const void *bytes);
plait_status pl_output_copy(pl_output *output, int64_t offset, int64_t size, pl_inputs *inputs, int64_t file,
                            int64_t file_offset);

/* Not collective. Sees the old contents and this rank's own writes; zeros past the end. No cache of this host's hides
 * what other ranks have stored. */
plait_status pl_output_read(pl_output *output, int64_t offset, int64_t size, void *bytes);

/* Rank 0 only. The size at opening, or the last one set. The file is cut or extended to a set size at the commit. */
int64_t pl_output_size(const pl_output *output);
void pl_output_set_size(pl_output *output, int64_t size);

/* A collective check that the commit makes once all ranks can read the whole file, and while a failure still leaves the
 * old one. `before` is NULL unless it is an update. */
typedef struct pl_proof {
    void *state;
    void (*run)(void *state, const pl_file_view *now, const pl_file_view *before);
} pl_proof;

/* On all ranks, or on none. */
void pl_output_demand(pl_output *output, pl_proof proof);

/* Collective; agrees first and last, so a failure on any rank leaves the old file. */
plait_status pl_output_commit(pl_output *output);

/* Not collective. Without a commit, discards what was written: for an update, once every rank has made this call. */
void pl_output_destroy(pl_output *output);

/* Collective. The same, and no rank returns before an update is undone: a launcher kills all when one has failed. */
void pl_output_close(pl_output *output);

#endif
