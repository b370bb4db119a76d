/* Any number of files that one rank reads, from any thread, through a bounded number of descriptors. */
#ifndef PL_FILE_INPUTS_H
#define PL_FILE_INPUTS_H

#include "core/context.h"

#include <sys/uio.h>

typedef struct pl_inputs pl_inputs;

typedef struct pl_identity {
    int64_t device, inode, size, modified; /* nanoseconds */
} pl_identity;

/* Follows links. Fails, naming the path, unless it is a regular file. On NFS the size and time may be a minute old. */
plait_status pl_identify(plait_context *context, const char *path, pl_identity *out);

plait_status pl_inputs_create(plait_context *context, pl_inputs **out);
/* For a job that reads most of many files, and so is worth a large cache of blocks. Call it before any read. */
void pl_inputs_cache_more(pl_inputs *inputs);

/* Returns the file's number, the same for a path given again, or -1 on failure. First rolls back a journal left on it.
 * While a file is open it has HDF5's shared lock; a file that has changed since it was added is a failure.
 * Only for the calling thread; others may read meanwhile. */
int64_t pl_inputs_add(pl_inputs *inputs, const char *path);

/* The same for a file that this job holds through pl_output_update: it is not locked, and reads as it was before. */
int64_t pl_inputs_add_locked(pl_inputs *inputs, const char *path);

/* A file that this job is about to commit. */
typedef struct pl_file_view {
    const char *place;         /* by which it opens */
    struct pl_handle *journal; /* if this is set, pl_inputs_read gives the file as it was before its update */
    int64_t records_size, old_size;
} pl_file_view;

/* Adds it as pl_inputs_add_locked does. There is one view with a journal, and one without. `name` is for messages. */
int64_t pl_inputs_add_view(pl_inputs *inputs, const char *name, const pl_file_view *view);

const char *pl_inputs_path(const pl_inputs *inputs, int64_t file);
int64_t pl_inputs_size(const pl_inputs *inputs, int64_t file);

/* Thread-safe. Reading past the end is PLAIT_ERROR_FORMAT. Small reads share the large blocks of a cache. */
plait_status pl_inputs_read(pl_inputs *inputs, int64_t file, int64_t offset, int64_t size, void *bytes);
/* The same past the cache, for a caller that plans its reads. */
plait_status pl_inputs_read_exactly(pl_inputs *inputs, int64_t file, int64_t offset, int64_t size, void *bytes);

/* Whether reading ahead has paid so well that a file of this size is worth loading whole into the cache, which another
 * thread may then do. That records no failure: the read that needs the bytes will. */
bool pl_inputs_worth_prefetching(pl_inputs *inputs, int64_t size);
void pl_inputs_prefetch(pl_inputs *inputs, int64_t file);

/* Reads past the cache by one call, for up to PL_MOST_PLACES places that are filled in turn. */
enum {
    PL_MOST_PLACES = 1024 /* Linux's IOV_MAX */
};
plait_status pl_inputs_scatter(pl_inputs *inputs, int64_t file, int64_t offset, const struct iovec *places, int count);
/* Thread-safe. Checks a range as a read does, and lends the file's descriptor until pl_inputs_return; -1 on failure. */
int pl_inputs_borrow(pl_inputs *inputs, int64_t file, int64_t offset, int64_t size);
void pl_inputs_return(pl_inputs *inputs, int64_t file);

/* Fails if any file has changed since it was added. */
plait_status pl_inputs_check(pl_inputs *inputs);
/* The same for just the files that have been noted since the last check. Only for the calling thread. */
void pl_inputs_note_use(pl_inputs *inputs, int64_t file);
plait_status pl_inputs_check_used(pl_inputs *inputs);

void pl_inputs_destroy(pl_inputs *inputs);

#endif
