/* Temporary names, and the steps by which a finished file takes the place of an old one. */
#include "file/draft.h"

#include "core/memory.h"
#include "file/journal.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libdeflate.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    NAME_KEPT = 100, /* bytes of the file's name in its temporary one */
    ABANDONED_AFTER_SECONDS = 7 * 24 * 60 * 60,
    PERMISSIONS = 0777
};

/* Equal for processes that see each other's process ids. */
static unsigned long host_tag(void) {
    char host[HOST_NAME_MAX + 1] = "";
    struct stat space = {0};
    (void)gethostname(host, sizeof host - 1);
    (void)stat("/proc/self/ns/pid", &space);
    return libdeflate_crc32((uint32_t)space.st_ino, host, strlen(host));
}

static void hidden_prefix(const pl_draft *draft, char prefix[NAME_MAX]) {
    const char *name = pl_path_name(draft->target);
    int length = (int)strnlen(name, NAME_KEPT);
    while (length > 0 && ((unsigned char)name[length] & 0xc0U) == 0x80U) /* not inside a UTF-8 character */
        length--;
    (void)snprintf(prefix, NAME_MAX, ".%.*s.plait-", length, name);
}

/* Chooses .NAME.plait-HOST-PID-TIME.tmp, and announces it before it exists so that no signal comes too early. */
static void choose_hidden(const pl_draft *draft, char hidden[PATH_MAX]) {
    char prefix[NAME_MAX];
    struct timespec now;
    hidden_prefix(draft, prefix);
    clock_gettime(CLOCK_REALTIME, &now);
    int folder = (int)(pl_path_name(draft->target) - draft->target);
    (void)snprintf(hidden, PATH_MAX, "%.*s%s%lx-%lx-%lx%08lx.tmp", folder, draft->target, prefix, host_tag(),
                   (unsigned long)getpid(), (unsigned long)now.tv_sec, (unsigned long)now.tv_nsec);
    pl_announce_temporary(draft->context, hidden, true);
}

static void remove_hidden(const pl_draft *draft, char hidden[PATH_MAX]) {
    if (!hidden[0])
        return;
    unlink(hidden);
    pl_announce_temporary(draft->context, hidden, false);
    hidden[0] = '\0';
}

/* Only on its own host can a run be seen to have died; elsewhere its file must have lain untouched for long. */
static bool is_stale(int folder, const char *name, const char *tags) {
    char *rest = NULL;
    unsigned long host = strtoul(tags, &rest, 16);
    pid_t process = *rest == '-' ? (pid_t)strtoul(rest + 1, &rest, 16) : 0;
    if (process <= 0 || *rest != '-' || !strtoul(rest + 1, &rest, 16) || strcmp(rest, ".tmp") != 0)
        return false;
    if (host == host_tag())
        return kill(process, 0) && errno == ESRCH;
    struct stat status;
    return !fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) &&
           time(NULL) - status.st_ctime > ABANDONED_AFTER_SECONDS;
}

static void clear_stale(const pl_draft *draft) {
    char folder[PATH_MAX], prefix[NAME_MAX];
    pl_path_folder(draft->target, folder);
    hidden_prefix(draft, prefix);
    size_t length = strlen(prefix);
    DIR *listing = opendir(folder);
    if (!listing)
        return;
    for (const struct dirent *entry = readdir(listing); entry; entry = readdir(listing))
        if (!strncmp(entry->d_name, prefix, length) && is_stale(dirfd(listing), entry->d_name, entry->d_name + length))
            unlinkat(dirfd(listing), entry->d_name, 0);
    closedir(listing);
}

static plait_status fail_exists(const pl_draft *draft) {
    return pl_fail(draft->context, PLAIT_ERROR_EXISTS, "%s: already exists; --force replaces it", draft->name);
}

/* Checks what is at the target, if anything: `status->st_mode` is 0 if not. `old` then keeps writers off it. */
static plait_status inspect_target(const pl_draft *draft, struct stat *status, pl_handle *old) {
    *old = pl_handle_of(draft->context, draft->name, -1);
    pl_refresh_folder(draft->target);
    if (lstat(draft->target, status)) {
        status->st_mode = 0;
        return errno == ENOENT ? PLAIT_OK : pl_fail_errno(draft->context, errno, "%s", draft->name);
    }
    if (pl_require_regular(draft->context, draft->name, status))
        return pl_status(draft->context);
    if (!draft->options.replace)
        return fail_exists(draft);
    if (pl_recover_outgoing(draft->context, draft->name, draft->target))
        return pl_status(draft->context);
    old->descriptor = pl_open(draft->target, O_RDONLY);
    return old->descriptor < 0 ? PLAIT_OK : pl_lock(old, false);
}

plait_status pl_draft_create(plait_context *context, const char *path, const pl_output_options *options,
                             pl_draft **out) {
    pl_draft *draft = *out = pl_allocate(context, 1, sizeof *draft);
    if (!draft)
        return pl_status(context);
    *draft = (pl_draft){.context = context, .name = path, .options = *options, .descriptor = -1};
    struct stat status;
    pl_refresh_path(path);
    /* Asked of the path as given, since a pipe behind /dev/stdout resolves to nothing. */
    if ((!stat(path, &status) && pl_require_regular(context, path, &status)) ||
        pl_path_resolve(context, path, draft->target))
        return pl_status(context);
    if (strlen(draft->target) >= PATH_MAX - NAME_MAX)
        return pl_fail_errno(context, ENAMETOOLONG, "%s", path);
    pl_handle old;
    if (!inspect_target(draft, &status, &old))
        clear_stale(draft);
    pl_handle_abandon(&old);
    return pl_status(context);
}

static void discard(pl_draft *draft) {
    if (draft->descriptor >= 0)
        close(draft->descriptor);
    draft->descriptor = -1;
    remove_hidden(draft, draft->hidden);
}

static bool create_with_hints(const pl_draft *draft, const char *folder, mode_t mode) {
    int descriptor = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    bool created = pl_create_with_hints(descriptor, pl_path_name(draft->hidden), *draft->options.hints);
    close(descriptor);
    struct stat status;
    if (created && !stat(draft->hidden, &status))
        (void)chmod(draft->hidden, status.st_mode & mode);
    return created;
}

plait_status pl_draft_start(pl_draft *draft, bool nameless) {
    discard(draft);
    char folder[PATH_MAX];
    pl_path_folder(draft->target, folder);
    /* The successor of a private file is private from its first byte. */
    struct stat old;
    mode_t mode = stat(draft->target, &old) ? 0666 : 0600;
    bool hinted = draft->options.hints && draft->context->options.io == PLAIT_IO_MPIIO;
    if (nameless && !hinted && !access("/proc/self/fd", X_OK))
        draft->descriptor = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, mode);
    if (draft->descriptor >= 0)
        return PLAIT_OK;
    choose_hidden(draft, draft->hidden);
    int create = hinted && create_with_hints(draft, folder, mode) ? 0 : O_CREAT | O_EXCL;
    draft->descriptor = open(draft->hidden, create | O_RDWR | O_CLOEXEC | O_NOFOLLOW, mode);
    return draft->descriptor < 0 ? pl_fail_errno(draft->context, errno, "%s: cannot create", draft->name) : PLAIT_OK;
}

static int link_nameless(const pl_draft *draft, const char *path) {
    char alias[64];
    (void)snprintf(alias, sizeof alias, "/proc/self/fd/%d", draft->descriptor);
    return linkat(AT_FDCWD, alias, AT_FDCWD, path, AT_SYMLINK_FOLLOW);
}

/* Fails with EEXIST if another file got there first. NFS lacks the first way, and FAT the second. */
static int take_free_name(const pl_draft *draft) {
    if (!draft->hidden[0])
        return link_nameless(draft, draft->target);
    if (!renameat2(AT_FDCWD, draft->hidden, AT_FDCWD, draft->target, RENAME_NOREPLACE))
        return 0;
    if (errno != EINVAL && errno != ENOSYS)
        return -1;
    if (!link(draft->hidden, draft->target))
        return 0;
    return errno == EPERM || errno == EOPNOTSUPP || errno == ENOSYS ? rename(draft->hidden, draft->target) : -1;
}

static plait_status sync_name(const pl_draft *draft) {
    return draft->options.no_sync ? PLAIT_OK : pl_path_sync(draft->context, draft->name, draft->target);
}

/* A file's count of links, and its mode, are not in its folder, so a sync of that need not store them. */
static plait_status sync_inode(const pl_draft *draft) {
    pl_handle file = pl_handle_of(draft->context, draft->name, draft->descriptor);
    file.unsynced = !draft->options.no_sync;
    return pl_handle_sync(&file);
}

static void replace_old(pl_draft *draft, const struct stat *old) {
    plait_context *context = draft->context;
    /* Only the superuser may give a file away, and some file systems have no modes: neither stops the job. */
    if (fchown(draft->descriptor, old->st_uid, old->st_gid))
        (void)!fchown(draft->descriptor, (uid_t)-1, old->st_gid);
    (void)fchmod(draft->descriptor, old->st_mode & PERMISSIONS);
    if (!draft->hidden[0]) {
        choose_hidden(draft, draft->hidden);
        if (link_nameless(draft, draft->hidden)) {
            pl_fail_errno(context, errno, "%s: cannot replace", draft->name);
            return;
        }
    }
    if (sync_inode(draft))
        return;
    /* A second name lets the old file come back if a later step fails. */
    char spare[PATH_MAX], previous[PATH_MAX + sizeof PL_PREVIOUS_SUFFIX];
    (void)snprintf(previous, sizeof previous, "%s" PL_PREVIOUS_SUFFIX, draft->target);
    choose_hidden(draft, spare);
    bool spared = !link(draft->target, spare), keep = draft->options.keep_previous;
    if (!spared && keep) {
        pl_fail_errno(context, errno, "%s: cannot keep the previous file", draft->name);
    } else if (rename(draft->hidden, draft->target)) {
        pl_fail_errno(context, errno, "%s: cannot replace", draft->name);
    } else {
        if (!sync_name(draft) && keep && rename(spare, previous))
            pl_fail_errno(context, errno, "%s: cannot keep the previous file", draft->name);
        if (!pl_ok(context) && spared)
            (void)rename(spare, draft->target);
        else
            pl_journal_discard(context, draft->target);
    }
    remove_hidden(draft, spare);
}

/* False if another file has taken the name since it was seen to be free. */
static bool appear(pl_draft *draft) {
    if (pl_recover_outgoing(draft->context, draft->name, draft->target))
        return true;
    if (!take_free_name(draft)) {
        if ((!draft->hidden[0] && sync_inode(draft)) || sync_name(draft))
            unlink(draft->target);
    } else if (errno != EEXIST) {
        pl_fail_errno(draft->context, errno, "%s: cannot create", draft->name);
    } else {
        return false;
    }
    return true;
}

plait_status pl_draft_publish(pl_draft *draft) {
    struct stat status;
    pl_handle old;
    bool is_free = !inspect_target(draft, &status, &old) && !status.st_mode;
    if (is_free && !appear(draft)) {
        /* Another file got there first, and is looked at as if it had always been there. */
        if (!inspect_target(draft, &status, &old) && !status.st_mode)
            fail_exists(draft);
    }
    if (pl_ok(draft->context) && status.st_mode)
        replace_old(draft, &status);
    pl_handle_abandon(&old);
    discard(draft);
    return pl_status(draft->context);
}

void pl_draft_destroy(pl_draft *draft) {
    if (!draft)
        return;
    discard(draft);
    free(draft);
}
