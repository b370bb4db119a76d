/* Resolving paths, syncing folders and locking files. */
#include "file/path.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

enum {
    MOST_LINKS = 40
};

void pl_announce_temporary(const plait_context *context, const char *path, bool exists) {
    if (context->options.temporary_file)
        context->options.temporary_file(context->options.user_data, path, exists);
}

static bool join(char path[PATH_MAX], const char *folder, const char *name) {
    errno = ENAMETOOLONG;
    return snprintf(path, PATH_MAX, "%s/%s", strcmp(folder, "/") ? folder : "", name) < PATH_MAX;
}

/* Follows links by hand, since realpath gives up on one whose target does not exist yet. */
static bool resolve_missing(const char *path, char resolved[PATH_MAX]) {
    char next[PATH_MAX], folder[PATH_MAX], target[PATH_MAX];
    if (path[0] == '/' ? !join(next, "", path + 1) : !join(next, ".", path))
        return false;
    for (int links = 0; links < MOST_LINKS; links++) {
        pl_path_folder(next, target);
        if (!realpath(target, folder) || !join(resolved, folder, pl_path_name(next)))
            return false;
        ssize_t length = readlink(resolved, target, sizeof target - 1);
        if (length < 0)
            return errno == ENOENT || errno == EINVAL;
        target[length] = '\0';
        if (target[0] == '/' ? !join(next, "", target + 1) : !join(next, folder, target))
            return false;
    }
    errno = ELOOP;
    return false;
}

plait_status pl_path_resolve(plait_context *context, const char *path, char resolved[PATH_MAX]) {
    if (!pl_require_name(context, path))
        return pl_status(context);
    if (realpath(path, resolved) || (errno == ENOENT && resolve_missing(path, resolved)))
        return PLAIT_OK;
    if (errno == ENOENT)
        return pl_fail(context, PLAIT_ERROR_NOT_FOUND, "%s: No such file or directory: its folder is missing", path);
    return pl_fail_errno(context, errno, "%s", path);
}

const char *pl_path_name(const char *resolved) {
    return strrchr(resolved, '/') + 1;
}

void pl_path_folder(const char *resolved, char folder[PATH_MAX]) {
    int length = (int)(pl_path_name(resolved) - resolved);
    (void)snprintf(folder, PATH_MAX, "%.*s", length > 1 ? length - 1 : length, resolved);
}

plait_status pl_path_sync(plait_context *context, const char *name, const char *resolved) {
    char folder[PATH_MAX];
    pl_path_folder(resolved, folder);
    int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    context->counters.syncs++;
    int code = descriptor < 0 || fsync(descriptor) ? errno : 0;
    if (descriptor >= 0)
        close(descriptor);
    /* A folder that may be written but not read cannot be synced, nor can any on some file systems. */
    if (!code || code == EACCES || code == EINVAL)
        return PLAIT_OK;
    return pl_fail_errno(context, code, "%s: cannot sync its folder", name);
}

plait_status pl_require_regular(plait_context *context, const char *name, const struct stat *status) {
    if (S_ISREG(status->st_mode))
        return PLAIT_OK;
    const char *kind = S_ISDIR(status->st_mode)    ? "directory"
                       : S_ISFIFO(status->st_mode) ? "pipe"
                       : S_ISSOCK(status->st_mode) ? "socket"
                       : S_ISLNK(status->st_mode)  ? "link"
                                                   : "device";
    return pl_fail(context, PLAIT_ERROR_IO, "%s: is a %s, not a regular file", name, kind);
}

plait_status pl_lock(pl_handle *handle, bool exclusive) {
    const char *setting = getenv("HDF5_USE_FILE_LOCKING");
    if (setting && (!strcmp(setting, "FALSE") || !strcmp(setting, "0")))
        return PLAIT_OK;
    if (!flock(handle->descriptor, (exclusive ? LOCK_EX : LOCK_SH) | LOCK_NB)) {
        handle->locker = getpid();
        return PLAIT_OK;
    }
    if (errno == EWOULDBLOCK)
        return pl_fail(handle->context, PLAIT_ERROR_LOCKED,
                       "%s: is locked by a program that has it open%s; close it there, or, if nothing is writing it, "
                       "set HDF5_USE_FILE_LOCKING=FALSE",
                       handle->name, exclusive ? "" : " for writing");
    /* Many parallel file systems have no locks, which matters only to a user who insists on them. */
    if (setting && (!strcmp(setting, "TRUE") || !strcmp(setting, "1")))
        return pl_fail_errno(handle->context, errno, "%s: cannot take the lock that HDF5_USE_FILE_LOCKING asks for",
                             handle->name);
    return PLAIT_OK;
}

bool pl_still_named(const pl_handle *handle, const char *resolved) {
    struct stat mine, named;
    pl_refresh_folder(resolved);
    return !fstat(handle->descriptor, &mine) && !lstat(resolved, &named) && mine.st_ino == named.st_ino;
}
