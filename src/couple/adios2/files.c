/* The files behind the streams, and keeping an earlier run's from being read as new. */
#include "couple/adios2/link.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define CLOSED_MARK "plait.closed"

enum {
    BP4_INDEX_HEADER = 64, /* bytes, followed by a record for each step */
    BP4_ACTIVE_FLAG = 38
};

/* A path that is too long becomes one that no call accepts. */
static const char *path_of(char path[PATH_MAX], const pl_stream *stream, const char *suffix) {
    return snprintf(path, PATH_MAX, "%s%s", stream->path, suffix) < PATH_MAX ? path : "";
}

bool pl_stream_exists(const plait_channel *channel, const pl_stream *stream) {
    char path[PATH_MAX];
    if (pl_over_sst(channel))
        return !access(path_of(path, stream, ".sst"), F_OK);
    return !access(path_of(path, stream, "/md.idx"), F_OK) && !access(path_of(path, stream, "/md.0"), F_OK);
}

/* BP5 adds each new set of variables to mmd.0 by several writes, and a reader that comes between them crashes. */
int pl_stream_lock(plait_channel *channel, const pl_stream *stream) {
    if (channel->options.transport != PLAIT_TRANSPORT_BP5 || channel->context->rank != 0)
        return -1;
    char path[PATH_MAX];
    bool writes = stream == pl_stream_out(channel);
    int file = open(path_of(path, stream, "/mmd.0"), (writes ? O_WRONLY : O_RDONLY) | O_CLOEXEC);
    while (file >= 0 && flock(file, (writes ? LOCK_EX : LOCK_SH) | LOCK_NB) && errno == EWOULDBLOCK)
        if (!pl_channel_pause(channel))
            break;
    return file;
}

void pl_stream_unlock(int lock) {
    if (lock >= 0)
        (void)close(lock);
}

static bool is_stream_file(const char *name) {
    static const char *const patterns[] = {"data.[0-9]*",    "md.[0-9]*", "mmd.[0-9]*", "md.idx",
                                           "profiling.json", "active",    CLOSED_MARK};
    for (size_t i = 0; i < sizeof patterns / sizeof *patterns; i++)
        if (!fnmatch(patterns[i], name, 0))
            return true;
    return false;
}

/* Only ADIOS2's own files go, so a folder with anything else in it is an error. */
static int remove_folder(const char *path) {
    DIR *folder = opendir(path);
    if (!folder)
        return -1;
    for (const struct dirent *entry = readdir(folder); entry; entry = readdir(folder))
        if (is_stream_file(entry->d_name))
            (void)unlinkat(dirfd(folder), entry->d_name, 0);
    (void)closedir(folder);
    return rmdir(path);
}

void pl_stream_remove(plait_channel *channel, const pl_stream *stream) {
    char room[PATH_MAX];
    const char *path = path_of(room, stream, pl_over_sst(channel) ? ".sst" : "");
    if ((pl_over_sst(channel) ? unlink(path) : remove_folder(path)) && errno != ENOENT)
        pl_fail_errno(channel->context, errno, "cannot remove %s", path);
}

/* A live redev program writes no step until it has opened this side's stream, which does not exist yet. */
static bool was_used(const pl_stream *stream) {
    char path[PATH_MAX];
    unsigned char index[BP4_INDEX_HEADER + 1];
    int file = open(path_of(path, stream, "/md.idx"), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file < 0)
        return false;
    ssize_t length = read(file, index, sizeof index);
    (void)close(file);
    return length > BP4_INDEX_HEADER || (length == BP4_INDEX_HEADER && !index[BP4_ACTIVE_FLAG]);
}

/* Each plait program clears its own stream before they meet. With a redev peer old BP4 streams are refused, since it
 * may have read them already; and an SST client's stream is old if it is there before the server's. */
void pl_streams_clear(plait_channel *channel) {
    const pl_adios2_link *link = channel->link;
    if (channel->options.redev && !pl_over_sst(channel)) {
        const pl_stream *old = pl_stream_exists(channel, &link->out) ? &link->out : &link->in;
        if (old == &link->out || was_used(old))
            pl_fail(
                channel->context, PLAIT_ERROR_EXISTS,
                "%s is left from an earlier run: remove both of the channel's .bp folders, then start both programs",
                old->path);
        return;
    }
    pl_stream_remove(channel, &link->out);
    if (channel->options.redev && channel->server)
        pl_stream_remove(channel, &link->in);
}

static void create_empty(plait_channel *channel, const char *path) {
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (file < 0 || close(file))
        pl_fail_errno(channel->context, errno, "cannot write %s", path);
}

/* ADIOS2 announces a stream's end before it has finished writing in its folder, so plait leaves a mark of its own. */
void pl_streams_retire(plait_channel *channel) {
    const pl_adios2_link *link = channel->link;
    char path[PATH_MAX];
    create_empty(channel, path_of(path, &link->out, "/" CLOSED_MARK));
    path_of(path, &link->in, "/" CLOSED_MARK);
    while (pl_stream_exists(channel, &link->in) && access(path, F_OK))
        if (!pl_channel_pause(channel))
            return;
    pl_stream_remove(channel, &link->in);
}

/* SST writes PATH.tmp, keeping the mode of one that exists, and renames it. */
void pl_stream_prepare_contact(plait_channel *channel, const pl_stream *stream) {
    char room[PATH_MAX];
    const char *path = path_of(room, stream, ".tmp");
    (void)unlink(path);
    create_empty(channel, path);
}
