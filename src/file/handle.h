/* One rank's hold on one open file, through either back end, with every count checked. Nothing here is collective. */
#ifndef PL_FILE_HANDLE_H
#define PL_FILE_HANDLE_H

#include "core/context.h"

#include <sys/types.h>

typedef struct pl_handle {
    plait_context *context;
    const char *name; /* for messages; not owned */
    int descriptor;   /* -1 when closed */
    bool mpiio;       /* reads, writes and syncs go through `file`, and only on the calling thread */
    MPI_File file;
    bool uncached;             /* see pl_handle_share */
    bool write_back;           /* start written bytes on their way to storage early */
    _Atomic int64_t unstarted; /* bytes of small writes since that was last done */
    _Atomic bool unsynced;
    pid_t locker; /* the process that has locked it, or 0 */
} pl_handle;

static inline pl_handle pl_handle_of(plait_context *context, const char *name, int descriptor) {
    return (pl_handle){.context = context, .name = name, .descriptor = descriptor};
}

/* These return the outcome of their own work, so they can clean up on a rank that has failed already. */

/* As open(2), for a file that should exist. Waits for the holder of a lease, but never for a pipe's other end. */
int pl_open(const char *path, int flags);

/* `flags` are those of open(2). */
plait_status pl_handle_open(pl_handle *handle, const char *path, int flags);
/* For a file that other hosts write too. On NFS it is `uncached` from then on: each write sends just its own bytes to
 * the server before it returns, and each read and size comes from there. */
plait_status pl_handle_share(pl_handle *handle);
/* Moves an open handle to the MPI-IO back end. `path` names its file, or is NULL if that has no name. */
plait_status pl_handle_use_mpiio(pl_handle *handle, const char *path, MPI_Info hints);

/* Reading past the end is PLAIT_ERROR_FORMAT. */
plait_status pl_handle_read(pl_handle *handle, int64_t offset, int64_t size, void *bytes);
/* Gives zeros past the end. */
plait_status pl_handle_read_padded(pl_handle *handle, int64_t offset, int64_t size, void *bytes);
plait_status pl_handle_write(pl_handle *handle, int64_t offset, int64_t size, const void *bytes);
/* Copies inside the kernel as far as it will, and returns how many bytes that was. Records no failure. */
int64_t pl_handle_clone(pl_handle *handle, int64_t offset, int64_t size, int source, int64_t source_offset);

plait_status pl_handle_size(pl_handle *handle, int64_t *size);
plait_status pl_handle_resize(pl_handle *handle, int64_t size);
/* Does nothing unless the handle is `unsynced`. */
plait_status pl_handle_sync(pl_handle *handle);

/* Hands written bytes to a network file system's server, and reports what closing would, but keeps the file open. */
plait_status pl_handle_push(pl_handle *handle);

/* Both accept a closed handle. */
plait_status pl_handle_close(pl_handle *handle);
void pl_handle_abandon(pl_handle *handle);

/* Whether every MPI-IO can open a file by this name. */
bool pl_mpiio_takes(const char *path);
/* Creates an empty file through MPI-IO, since striping hints act only then. False if that did not work. */
bool pl_create_with_hints(int folder, const char *name, MPI_Info hints);

#endif
