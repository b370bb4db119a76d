/* Holds HDF5's many small writes back, and hands them to the output in order and merged.
 *
 * Once the context holds a failure nothing reaches the output any more, but what is written still reads back, so that
 * HDF5 can close the file. */
#ifndef PL_H5_WRITE_BATCH_H
#define PL_H5_WRITE_BATCH_H

#include "core/memory.h"
#include "file/output.h"

typedef struct pl_pending_write {
    pl_range range;   /* in the file */
    int64_t position; /* in `bytes` */
} pl_pending_write;

/* Starts zeroed but for the first two members. */
typedef struct pl_batch {
    plait_context *context;
    pl_output *output;
    bool stopped; /* nothing reaches the output, as after a failure */
    bool output_failed;
    PL_LIST(pl_pending_write) pending; /* disjoint, by rising offset */
    pl_buffer bytes, merged;
    /* HDF5 reads a new file's objects again when they get their chunks. So this keeps all that was written before
     * `mirror_end`, where nothing is ceded. The writer of a new file sets that. */
    pl_buffer mirror;
    int64_t mirror_end;
    /* Of an update. */
    PL_LIST(pl_range) ceded; /* disjoint, by rising offset */
    bool unpushed;           /* writes may still be in this host's cache */
} pl_batch;

/* These record their failures in the context. */
void pl_batch_write(pl_batch *batch, int64_t offset, int64_t size, const void *bytes);
void pl_batch_flush(pl_batch *batch);
/* Hands `range` to whichever rank writes it next: nothing written so far, such as fill values, lands there later. In an
 * update it is a failure to write there from now on, or to cede it again. */
void pl_batch_cede(pl_batch *batch, pl_range range);

/* Succeeds in spite of an earlier failure. */
plait_status pl_batch_read(pl_batch *batch, int64_t offset, int64_t size, void *bytes);

void pl_batch_clear(pl_batch *batch);

#endif
