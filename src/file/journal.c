/* A journal's life: who may create it, who finds it, and who is allowed to roll it back. */
#include "file/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <libdeflate.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define SUFFIX ".plait-journal"

/* Bytes of the journal that serve as locks. Unlike HDF5's lock, these cannot be turned off. */
enum {
    LOCK_WRITER,  /* rank 0 of the writer */
    LOCK_HELPERS, /* shared by its other ranks, which may outlive it for a moment */
    LOCK_TURN     /* whoever is looking into recovery */
};

enum {
    LONGEST_PLAIN_NAME = 200,
    HELPER_PATIENCE_SECONDS = 10
};

/* False only if someone else has the lock: a file system without locks stops nobody, and is noted. */
static bool lock_byte(pl_journal *journal, int byte, short type, int command) {
    struct flock lock = {.l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
    int result = 0;
    do
        result = fcntl(journal->handle.descriptor, command, &lock);
    while (result && errno == EINTR);
    bool taken = result && (errno == EAGAIN || errno == EACCES);
    journal->unseen |= result && !taken;
    if (!result)
        journal->handle.locker = getpid();
    return !taken;
}

static bool is_locked(pl_journal *journal, int byte) {
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
    bool answered = !fcntl(journal->handle.descriptor, F_OFD_GETLK, &lock);
    journal->unseen |= !answered;
    return answered && lock.l_type != F_UNLCK;
}

static bool still_named(const pl_journal *journal) {
    return pl_still_named(&journal->handle, journal->path);
}

static plait_status fail_busy(const pl_journal *journal) {
    return pl_fail(journal->handle.context, PLAIT_ERROR_LOCKED,
                   "%s: is locked by another plait job that is updating it; wait for that to end", journal->name);
}

void pl_journal_init(pl_journal *journal, plait_context *context, const char *name, const char *resolved) {
    *journal = (pl_journal){.handle = pl_handle_of(context, journal->path, -1), .name = name, .resolved = resolved};
    const char *last = pl_path_name(resolved);
    size_t length = strlen(last);
    int used = length <= LONGEST_PLAIN_NAME
                   ? snprintf(journal->path, PATH_MAX, "%s" SUFFIX, resolved)
                   : snprintf(journal->path, PATH_MAX, "%.*s%08x" SUFFIX, (int)(last - resolved), resolved,
                              libdeflate_crc32(0, last, length));
    if (used >= PATH_MAX)
        journal->path[0] = '\0';
}

plait_status pl_journal_create(pl_journal *journal, pl_handle *file, bool sync, int64_t *old_size) {
    plait_context *context = file->context;
    struct stat status;
    if (fstat(file->descriptor, &status))
        return pl_fail_errno(context, errno, "%s", journal->name);
    int descriptor = journal->handle.descriptor = open(journal->path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (descriptor < 0)
        return errno == EEXIST
                   ? fail_busy(journal)
                   : pl_fail_errno(context, errno, "%s: cannot create its journal %s", journal->name, journal->path);
    journal->tidies = true;
    /* Whoever may read or mend the file may do the same with the bytes saved from it. */
    bool same_group =
        !fchown(descriptor, status.st_uid, status.st_gid) || !fchown(descriptor, (uid_t)-1, status.st_gid);
    (void)fchmod(descriptor, 0600U | (status.st_mode & (same_group ? 0066U : 0006U)));
    /* Until it is locked, a reader can take the empty journal for a dead writer's and remove it. */
    lock_byte(journal, LOCK_TURN, F_WRLCK, F_OFD_SETLKW);
    bool mine = lock_byte(journal, LOCK_WRITER, F_WRLCK, F_OFD_SETLK) && still_named(journal);
    lock_byte(journal, LOCK_TURN, F_UNLCK, F_OFD_SETLK);
    if (!mine)
        return fail_busy(journal);
    /* Where HDF5's lock is turned off, another writer could change the size until now. */
    if (pl_handle_size(file, old_size) || pl_journal_write_header(&journal->handle, file, *old_size) ||
        (sync && (pl_handle_sync(&journal->handle) || pl_path_sync(context, journal->name, journal->resolved))))
        return pl_status(context);
    return PLAIT_OK;
}

plait_status pl_journal_join(pl_journal *journal) {
    if (pl_handle_open(&journal->handle, journal->path, O_RDWR | O_NOFOLLOW))
        return pl_status(journal->handle.context);
    lock_byte(journal, LOCK_HELPERS, F_RDLCK, F_OFD_SETLK);
    journal->tidies = is_locked(journal, LOCK_WRITER); /* so locks do reach from there to here */
    journal->unseen |= !journal->tidies;
    return PLAIT_OK;
}

static plait_status require_named(const pl_journal *journal) {
    if (still_named(journal))
        return PLAIT_OK;
    return pl_fail(journal->handle.context, PLAIT_ERROR_LOCKED,
                   "%s: another program removed its journal during the update", journal->name);
}

plait_status pl_journal_share(pl_journal *journal, bool apart) {
    pl_handle *handle = &journal->handle;
    if (apart && pl_handle_share(handle))
        return pl_status(handle->context);
    /* Hosts may be mounted differently, so one whose own locks work must be told that these do not. */
    journal->unseen |= !pl_locks_reach(handle->descriptor);
    if (journal->unseen && (pl_journal_write_unseen(handle) || pl_handle_sync(handle) || require_named(journal)))
        return pl_status(handle->context);
    return PLAIT_OK;
}

plait_status pl_journal_advance(pl_journal *journal, pl_journal_stage stage, bool sync) {
    if (require_named(journal) || pl_journal_write_stage(&journal->handle, stage) ||
        (sync && pl_handle_sync(&journal->handle)))
        return pl_status(journal->handle.context);
    return PLAIT_OK;
}

void pl_journal_remove(pl_journal *journal) {
    unlink(journal->path);
    pl_handle_abandon(&journal->handle);
}

/* In a shared folder, a stranger must not be able to change a file by leaving a journal beside it. */
static plait_status check_owner(const pl_journal *journal, const pl_handle *file) {
    struct stat found, owned;
    if (fstat(journal->handle.descriptor, &found) || fstat(file->descriptor, &owned))
        return pl_fail_errno(file->context, errno, "%s", journal->path);
    bool may_write = (owned.st_mode & S_IWOTH) || ((owned.st_mode & S_IWGRP) && found.st_gid == owned.st_gid);
    if (!may_write && found.st_uid != owned.st_uid && found.st_uid != geteuid() && found.st_uid != 0)
        return pl_fail(file->context, PLAIT_ERROR_IO, "%s: its journal %s belongs to a user who may not write the file",
                       journal->name, journal->path);
    return PLAIT_OK;
}

static plait_status mend(pl_journal *journal, pl_handle *file, const pl_finding *finding) {
    pl_handle_abandon(file);
    file->descriptor = pl_open(journal->resolved, O_RDWR);
    if (file->descriptor < 0)
        return pl_fail_errno(file->context, errno,
                             "%s: an update was cut short, and `plait recover` must write the file to undo it",
                             journal->name);
    if (pl_lock(file, true) || pl_journal_mend(&journal->handle, file, finding))
        return pl_status(file->context);
    return PLAIT_OK;
}

static bool file_is_gone(const pl_journal *journal) {
    return access(journal->resolved, F_OK) && errno == ENOENT;
}

static plait_status examine(pl_journal *journal, pl_handle *file, pl_finding *finding) {
    if (pl_handle_open(file, journal->resolved, O_RDONLY) || check_owner(journal, file))
        return pl_status(file->context);
    pl_refresh_file(file->descriptor);
    return pl_journal_examine(&journal->handle, file, finding);
}

/* Acts on the journal of a dead writer, and removes it. The caller has the turn. */
static plait_status settle(pl_journal *journal, pl_remedy *remedy) {
    pl_handle file = pl_handle_of(journal->handle.context, journal->name, -1);
    pl_finding finding = {0};
    plait_status status = PLAIT_OK;
    if (!file_is_gone(journal))
        status = examine(journal, &file, &finding);
    if (!status && finding.remedy >= PL_REMEDY_FINISH)
        status = mend(journal, &file, &finding);
    /* The lock goes first, or a rank that no longer finds the journal would find the file locked. */
    pl_handle_abandon(&file);
    if (status)
        return status;
    *remedy = finding.remedy;
    /* A journal that cannot be removed does no harm: the next rollback finds nothing to change. */
    return unlink(journal->path) ? PLAIT_OK : pl_path_sync(file.context, journal->name, journal->resolved);
}

void pl_journal_abandon(pl_journal *journal) {
    if (journal->handle.descriptor >= 0 && journal->tidies) {
        plait_context *callers = journal->handle.context, own = {.comm = MPI_COMM_NULL};
        journal->handle.context = &own;
        lock_byte(journal, LOCK_TURN, F_WRLCK, F_OFD_SETLKW);
        pl_remedy remedy = PL_REMEDY_NONE;
        if (!is_locked(journal, LOCK_WRITER) && !is_locked(journal, LOCK_HELPERS) && still_named(journal))
            settle(journal, &remedy);
        journal->handle.context = callers;
    }
    pl_handle_abandon(&journal->handle);
}

/* Returns with the turn, unless the writer lives. Helpers need the turn to leave, so it is not held while waiting. */
static bool await_turn(pl_journal *journal, short type) {
    for (double deadline = pl_now() + HELPER_PATIENCE_SECONDS; pl_now() < deadline;) {
        lock_byte(journal, LOCK_TURN, type, F_OFD_SETLKW);
        if (!still_named(journal))
            return true;
        if (is_locked(journal, LOCK_WRITER))
            return false;
        if (!is_locked(journal, LOCK_HELPERS))
            return true;
        lock_byte(journal, LOCK_TURN, F_UNLCK, F_OFD_SETLK);
        nanosleep(&(struct timespec){.tv_nsec = 2000000}, NULL);
    }
    return false;
}

static plait_status require_regular(const pl_journal *journal) {
    struct stat status;
    if (fstat(journal->handle.descriptor, &status))
        return pl_fail_errno(journal->handle.context, errno, "%s", journal->path);
    return pl_require_regular(journal->handle.context, journal->path, &status);
}

/* No lock of the writer's was found, which proves nothing unless all of them would have been. */
static plait_status require_dead_writer(pl_journal *journal) {
    bool marked = false;
    if (file_is_gone(journal))
        return PLAIT_OK;
    if (!journal->unseen && pl_locks_reach(journal->handle.descriptor)) {
        plait_status status = pl_journal_read_unseen(&journal->handle, &marked);
        if (status || !marked)
            return status;
    }
    return pl_fail(journal->handle.context, PLAIT_ERROR_LOCKED,
                   "%s: has an unfinished update, and its file system has no locks that show whether that is still "
                   "running; wait for it, or if it has died run `plait recover` on the file",
                   journal->name);
}

static plait_status recover(plait_context *context, const char *name, const char *resolved, bool vouched,
                            bool *rolled_back) {
    pl_journal journal;
    pl_journal_init(&journal, context, name, resolved);
    pl_refresh_folder(resolved);
    journal.handle.descriptor = pl_open(journal.path, O_RDWR | O_NOFOLLOW);
    bool read_only = journal.handle.descriptor < 0 && (errno == EACCES || errno == EROFS);
    if (read_only)
        journal.handle.descriptor = pl_open(journal.path, O_RDONLY | O_NOFOLLOW);
    pl_remedy remedy = PL_REMEDY_NONE;
    plait_status status = PLAIT_OK;
    if (journal.handle.descriptor < 0) {
        int code = errno;
        if (code != ENOENT && !faccessat(AT_FDCWD, journal.path, F_OK, AT_SYMLINK_NOFOLLOW))
            status = pl_fail_errno(context, code, "%s: cannot open its journal %s", name, journal.path);
    } else if (!await_turn(&journal, read_only ? F_RDLCK : F_WRLCK)) {
        status = fail_busy(&journal);
    } else if (still_named(&journal)) {
        pl_refresh_file(journal.handle.descriptor);
        bool refused = require_regular(&journal) || (!vouched && require_dead_writer(&journal));
        status = refused ? pl_status(context) : settle(&journal, &remedy);
    }
    pl_handle_abandon(&journal.handle);
    if (remedy == PL_REMEDY_FOREIGN)
        pl_warn(context, "%s: was replaced or changed after an update was cut short, so that cannot be undone", name);
    if (rolled_back)
        *rolled_back = remedy == PL_REMEDY_ROLL_BACK;
    return status;
}

plait_status pl_recover(plait_context *context, const char *name, const char *resolved) {
    return recover(context, name, resolved, false, NULL);
}

plait_status pl_recover_on_request(plait_context *context, const char *name, const char *resolved, bool *rolled_back) {
    return recover(context, name, resolved, true, rolled_back);
}

plait_status pl_recover_outgoing(plait_context *context, const char *name, const char *resolved) {
    plait_context own = {.comm = MPI_COMM_NULL, .options.spellings = context->options.spellings};
    if (pl_recover(&own, name, resolved) == PLAIT_ERROR_LOCKED)
        return pl_fail(context, PLAIT_ERROR_LOCKED, "%s", own.message);
    return PLAIT_OK;
}

void pl_journal_discard(plait_context *context, const char *resolved) {
    pl_journal journal;
    pl_journal_init(&journal, context, resolved, resolved);
    unlink(journal.path);
}
