/* Asking an NFS server again. On a local file system each question is one cheap call. */
#include "file/nfs.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

bool pl_on_nfs(int descriptor) {
    struct statfs system;
    return !fstatfs(descriptor, &system) && system.f_type == NFS_SUPER_MAGIC;
}

int pl_stat_afresh(int descriptor, const char *path, struct stat *status) {
    struct statx found;
    /* An old kernel, or a container's filter, may know no statx. */
    if (statx(descriptor, path, AT_EMPTY_PATH | AT_STATX_FORCE_SYNC, STATX_BASIC_STATS, &found))
        return errno == ENOSYS || errno == EINVAL || errno == EPERM ? fstatat(descriptor, path, status, AT_EMPTY_PATH)
                                                                    : -1;
    *status = (struct stat){.st_dev = makedev(found.stx_dev_major, found.stx_dev_minor),
                            .st_ino = found.stx_ino,
                            .st_mode = found.stx_mode,
                            .st_size = (off_t)found.stx_size,
                            .st_mtim = {found.stx_mtime.tv_sec, found.stx_mtime.tv_nsec}};
    return 0;
}

/* A client drops all that it knows of a folder's names once it sees that the folder has changed. The folder is the
 * first `length` bytes of the path. */
static void refresh_names(const char *path, size_t length) {
    char folder[PATH_MAX];
    struct stat status;
    (void)snprintf(folder, sizeof folder, "%.*s", (int)length, path);
    (void)pl_stat_afresh(AT_FDCWD, folder, &status);
}

void pl_refresh_folder(const char *path) {
    const char *slash = strrchr(path, '/');
    refresh_names(path, slash ? (size_t)(slash - path) + 1 : 0);
}

void pl_refresh_path(const char *path) {
    if (path[0] != '/')
        refresh_names(path, 0);
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/'))
        refresh_names(path, (size_t)(slash - path) + 1);
}

void pl_refresh_file(int descriptor) {
    if (!pl_on_nfs(descriptor))
        return;
    struct stat status;
    (void)pl_stat_afresh(descriptor, "", &status);
    (void)posix_fadvise(descriptor, 0, 0, POSIX_FADV_DONTNEED);
}
