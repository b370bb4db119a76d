/* Reads, writes and syncs on one rank, through POSIX or through MPI-IO on MPI_COMM_SELF. */
#include "file/handle.h"

#include "core/sizes.h"
#include "file/nfs.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum {
    LARGEST_CALL = 1 << 30,
    WRITE_BACK_STEP = 4 << 20,
    LARGE_WRITE = 512 << 10,
    LONGEST_MPI_PATH = 200 /* ompio builds names from it in buffers of 256 bytes */
};

static plait_status fail_system(const pl_handle *handle, const char *action) {
    return pl_fail_errno(handle->context, errno, "%s: cannot %s", handle->name, action);
}

/* MPI-IO seldom says why it failed, so look for the usual cause. */
static plait_status fail_mpi(const pl_handle *handle, const char *action, int code) {
    char text[MPI_MAX_ERROR_STRING] = "MPI-IO moved fewer bytes than it was given";
    int length = 0;
    if (code != MPI_SUCCESS && MPI_Error_class(code, &code) == MPI_SUCCESS)
        MPI_Error_string(code, text, &length);
    struct statvfs space;
    bool full = handle->unsynced && !fstatvfs(handle->descriptor, &space) && space.f_blocks && !space.f_bavail;
    return pl_fail(handle->context, PLAIT_ERROR_IO, "%s: cannot %s: %s", handle->name, action,
                   full ? strerror(ENOSPC) : text);
}

int pl_open(const char *path, int flags) {
    flags |= O_CLOEXEC | O_NOCTTY;
    int descriptor = open(path, flags | O_NONBLOCK);
    struct stat status;
    if (descriptor >= 0 || errno != EWOULDBLOCK || stat(path, &status) || !S_ISREG(status.st_mode))
        return descriptor;
    /* A file server holds a lease. The kernel has asked for it back, and takes it if there is no answer in time. */
    do
        descriptor = open(path, flags);
    while (descriptor < 0 && errno == EINTR);
    return descriptor;
}

plait_status pl_handle_open(pl_handle *handle, const char *path, int flags) {
    handle->descriptor = pl_open(path, flags);
    if (handle->descriptor < 0 && errno == ENOENT) {
        pl_refresh_path(path);
        handle->descriptor = pl_open(path, flags);
    }
    return handle->descriptor < 0 ? fail_system(handle, "open") : PLAIT_OK;
}

plait_status pl_handle_share(pl_handle *handle) {
    if (!pl_on_nfs(handle->descriptor))
        return PLAIT_OK;
    /* On NFS, unlike a disk, direct transfers need no alignment. O_DSYNC would cure the writes, but not the reads. */
    if (fcntl(handle->descriptor, F_SETFL, O_DIRECT))
        return fail_system(handle, "bypass the NFS client's cache");
    handle->uncached = true;
    handle->write_back = false;
    return PLAIT_OK;
}

/* ROMIO takes what comes before a colon for the name of a driver. */
bool pl_mpiio_takes(const char *path) {
    return !strchr(path, ':') && strlen(path) <= LONGEST_MPI_PATH;
}

plait_status pl_handle_use_mpiio(pl_handle *handle, const char *path, MPI_Info hints) {
    char alias[64];
    (void)snprintf(alias, sizeof alias, "/proc/self/fd/%d", handle->descriptor);
    if (!path || !pl_mpiio_takes(path))
        path = alias;
    int mode = (fcntl(handle->descriptor, F_GETFL) & O_ACCMODE) == O_RDONLY ? MPI_MODE_RDONLY : MPI_MODE_RDWR;
    int code = MPI_File_open(MPI_COMM_SELF, path, mode, hints, &handle->file);
    if (code != MPI_SUCCESS)
        return fail_mpi(handle, "open", code);
    MPI_File_set_errhandler(handle->file, MPI_ERRORS_RETURN);
    handle->mpiio = true;
    return PLAIT_OK;
}

bool pl_create_with_hints(int folder, const char *name, MPI_Info hints) {
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "/proc/self/fd/%d/%s", folder, name);
    MPI_File file = MPI_FILE_NULL;
    if (!pl_mpiio_takes(path) ||
        MPI_File_open(MPI_COMM_SELF, path, MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_RDWR, hints, &file))
        return false;
    MPI_File_close(&file);
    return true;
}

/* One call of the back end. Returns the bytes moved, or -1 after recording a failure. */
static int64_t move_once(pl_handle *handle, bool writing, int64_t offset, int size, char *bytes) {
    const char *action = writing ? "write" : "read";
    if (handle->mpiio) {
        MPI_Status status;
        int count = 0;
        int code = writing ? MPI_File_write_at(handle->file, offset, bytes, size, MPI_BYTE, &status)
                           : MPI_File_read_at(handle->file, offset, bytes, size, MPI_BYTE, &status);
        if (code == MPI_SUCCESS)
            code = MPI_Get_count(&status, MPI_BYTE, &count);
        if (code == MPI_SUCCESS && count >= (writing ? 1 : 0) && count <= size)
            return count;
        fail_mpi(handle, action, code);
        return -1;
    }
    ssize_t count = 0;
    do
        count = writing ? pwrite(handle->descriptor, bytes, (size_t)size, offset)
                        : pread(handle->descriptor, bytes, (size_t)size, offset);
    while (count < 0 && errno == EINTR);
    if (count > 0 || (count == 0 && !writing))
        return count;
    if (count == 0)
        errno = ENOSPC;
    fail_system(handle, action);
    return -1;
}

static plait_status check_range(const pl_handle *handle, int64_t offset, int64_t size) {
    int64_t end = 0;
    if (offset >= 0 && size >= 0 && pl_add(offset, size, &end))
        return PLAIT_OK;
    return pl_fail(handle->context, PLAIT_ERROR_LIMIT, "%s: no file has %" PRId64 " bytes at offset %" PRId64,
                   handle->name, size, offset);
}

plait_status pl_handle_read(pl_handle *handle, int64_t offset, int64_t size, void *bytes) {
    if (check_range(handle, offset, size))
        return pl_status(handle->context);
    for (int64_t done = 0; done < size;) {
        int64_t count =
            move_once(handle, false, offset + done, (int)pl_min(size - done, LARGEST_CALL), (char *)bytes + done);
        if (count == 0)
            pl_fail(handle->context, PLAIT_ERROR_FORMAT,
                    "%s: cannot read %" PRId64 " bytes at offset %" PRId64 ": the file ends before that", handle->name,
                    size, offset);
        if (count <= 0)
            return pl_status(handle->context);
        handle->context->counters.reads++;
        handle->context->counters.bytes_read += count;
        done += count;
    }
    return PLAIT_OK;
}

plait_status pl_handle_read_padded(pl_handle *handle, int64_t offset, int64_t size, void *bytes) {
    int64_t end = 0;
    if (check_range(handle, offset, size) || pl_handle_size(handle, &end))
        return pl_status(handle->context);
    int64_t present = pl_clamp(end - offset, 0, size);
    if (present < size)
        memset((char *)bytes + present, 0, (size_t)(size - present));
    return pl_handle_read(handle, offset, present, bytes);
}

/* Write-back is only advice: the sync that follows reports any failure. */
static void note_written(pl_handle *handle, int64_t offset, int64_t size) {
    handle->context->counters.writes++;
    handle->context->counters.bytes_written += size;
    if (!handle->write_back)
        return;
    if (size >= LARGE_WRITE) {
        (void)sync_file_range(handle->descriptor, offset, size, SYNC_FILE_RANGE_WRITE);
    } else if (atomic_fetch_add(&handle->unstarted, size) + size >= WRITE_BACK_STEP) {
        handle->unstarted = 0;
        (void)sync_file_range(handle->descriptor, 0, 0, SYNC_FILE_RANGE_WRITE);
    }
}

plait_status pl_handle_write(pl_handle *handle, int64_t offset, int64_t size, const void *bytes) {
    if (check_range(handle, offset, size))
        return pl_status(handle->context);
    int64_t step = handle->write_back && !handle->mpiio ? WRITE_BACK_STEP : LARGEST_CALL;
    for (int64_t done = 0; done < size;) {
        handle->unsynced = true;
        int64_t count = move_once(handle, true, offset + done, (int)pl_min(size - done, step), (char *)bytes + done);
        if (count < 0)
            return pl_status(handle->context);
        note_written(handle, offset + done, count);
        done += count;
    }
    return PLAIT_OK;
}

int64_t pl_handle_clone(pl_handle *handle, int64_t offset, int64_t size, int source, int64_t source_offset) {
    int64_t done = 0;
    while (done < size && !handle->mpiio) {
        off_t from = source_offset + done, to = offset + done;
        handle->unsynced = true;
        ssize_t count =
            copy_file_range(source, &from, handle->descriptor, &to, (size_t)pl_min(size - done, WRITE_BACK_STEP), 0);
        if (count <= 0)
            break;
        handle->context->counters.reads++;
        handle->context->counters.bytes_read += count;
        note_written(handle, offset + done, count);
        done += count;
    }
    return done;
}

plait_status pl_handle_size(pl_handle *handle, int64_t *size) {
    /* Unlike fstat, this asks the server if the handle is uncached. */
    *size = lseek(handle->descriptor, 0, SEEK_END);
    return *size < 0 ? fail_system(handle, "find its size") : PLAIT_OK;
}

plait_status pl_handle_resize(pl_handle *handle, int64_t size) {
    int64_t present = 0;
    if (pl_handle_size(handle, &present))
        return pl_status(handle->context);
    if (present == size)
        return PLAIT_OK;
    handle->unsynced = true;
    return ftruncate(handle->descriptor, size) ? fail_system(handle, "set its size") : PLAIT_OK;
}

plait_status pl_handle_sync(pl_handle *handle) {
    if (!handle->unsynced)
        return PLAIT_OK;
    handle->context->counters.syncs++;
    int code = handle->mpiio ? MPI_File_sync(handle->file) : MPI_SUCCESS;
    if (code != MPI_SUCCESS)
        return fail_mpi(handle, "sync", code);
    /* Also after MPI_File_sync, which skips a file that MPI-IO itself has not written. */
    if (fsync(handle->descriptor))
        return fail_system(handle, "sync");
    handle->unsynced = false;
    return PLAIT_OK;
}

plait_status pl_handle_push(pl_handle *handle) {
    int copy = fcntl(handle->descriptor, F_DUPFD_CLOEXEC, 0);
    return copy < 0 || close(copy) ? fail_system(handle, "write") : PLAIT_OK;
}

/* A client that has a file open for writing takes any change for its own, and so keeps the pages that this host has
 * read through other descriptors. */
static void forget_pages(pl_handle *handle) {
    if (handle->uncached)
        pl_refresh_file(handle->descriptor);
    handle->uncached = false;
}

/* A forked child has a copy of the descriptor, which would keep its locks. They go last, since unlocking on NFS writes
 * what is pending and hides the failure that closing should report. Returns an errno value, or 0. */
static int close_and_unlock(const pl_handle *handle) {
    int copy = handle->locker && handle->locker == getpid() ? fcntl(handle->descriptor, F_DUPFD_CLOEXEC, 0) : -1;
    int code = close(handle->descriptor) ? errno : 0;
    if (copy >= 0) {
        (void)flock(copy, LOCK_UN);
        (void)fcntl(copy, F_OFD_SETLK, &(struct flock){.l_type = F_UNLCK});
        close(copy);
    }
    return code;
}

plait_status pl_handle_close(pl_handle *handle) {
    forget_pages(handle);
    int code = handle->mpiio ? MPI_File_close(&handle->file) : MPI_SUCCESS;
    plait_status status = code != MPI_SUCCESS ? fail_mpi(handle, "close", code) : PLAIT_OK;
    code = handle->descriptor >= 0 ? close_and_unlock(handle) : 0;
    if (code)
        status = pl_fail_errno(handle->context, code, "%s: cannot close", handle->name);
    handle->mpiio = false;
    handle->descriptor = -1;
    return status;
}

void pl_handle_abandon(pl_handle *handle) {
    forget_pages(handle);
    int finished = 1;
    if (handle->mpiio && MPI_Finalized(&finished) == MPI_SUCCESS && !finished)
        MPI_File_close(&handle->file);
    if (handle->descriptor >= 0)
        close_and_unlock(handle);
    handle->mpiio = false;
    handle->descriptor = -1;
}
