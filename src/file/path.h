/* What a path names: links, folders, kinds of file, and HDF5's lock. Nothing here is collective. */
#ifndef PL_FILE_PATH_H
#define PL_FILE_PATH_H

#include "file/handle.h"
#include "file/nfs.h"

#include <limits.h>
#include <sys/stat.h>

/* Fails, with false, if `path` is NULL or empty. */
static inline bool pl_require_name(plait_context *context, const char *path) {
    if (!path || !path[0])
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "a file name is empty");
    return path && path[0];
}

/* Tells the user's `temporary_file` callback. */
void pl_announce_temporary(const plait_context *context, const char *path, bool exists);

/* The absolute path, free of links, at which `path` is or would be created. */
plait_status pl_path_resolve(plait_context *context, const char *path, char resolved[PATH_MAX]);

/* These take a resolved path. */
const char *pl_path_name(const char *resolved);
void pl_path_folder(const char *resolved, char folder[PATH_MAX]);
/* Puts the file's entry in its folder on storage. `name` is for messages. */
plait_status pl_path_sync(plait_context *context, const char *name, const char *resolved);

/* Fails, saying what it is, unless the file is a regular one. */
plait_status pl_require_regular(plait_context *context, const char *name, const struct stat *status);

/* Takes the lock that HDF5 takes, without waiting, unless HDF5_USE_FILE_LOCKING turns it off. Closing releases it. */
plait_status pl_lock(pl_handle *handle, bool exclusive);

/* False if the file system may grant a lock without telling the other hosts that use it. */
bool pl_locks_reach(int descriptor);
/* Whether `resolved` is a name of the open file. */
bool pl_still_named(const pl_handle *handle, const char *resolved);

#endif
