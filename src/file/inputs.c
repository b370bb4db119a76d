/* Input files behind a cache of descriptors. Borrowing an open file takes no lock. */
#include "file/inputs.h"

#include "core/budget.h"
#include "core/map.h"
#include "file/block_cache.h"
#include "file/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    CLOSED = -1,
    SHARE_OF_LIMIT = 8, /* MPI, HDF5 and the caller need descriptors too */
    FEWEST_OPEN = 2,
    MOST_OPEN = 512
};

typedef struct input {
    const char *path, *resolved;
    pl_identity identity;
    bool updating; /* this job has it through pl_output_update, and so has the lock already */
    bool identified, is_used;
    pl_patches *old_bytes; /* to lay over what is read, or NULL */
    int descriptor;
    _Atomic int borrowers; /* or CLOSED */
    _Atomic bool recent;
    pl_cached_file cached;
} input;

struct pl_inputs {
    plait_context *context;
    input **_Atomic files; /* in the arena, so that a thread may still look at an outgrown table */
    int64_t count, capacity;
    pl_map numbers;
    pl_arena arena;
    pl_block_cache cache;
    pthread_mutex_t mutex; /* guards opening, closing and what follows */
    PL_LIST(input *) open;
    int64_t most_open, hand;
};

static pl_identity identity_of(const struct stat *status) {
    uint64_t modified = (uint64_t)status->st_mtim.tv_sec * 1000000000U + (uint64_t)status->st_mtim.tv_nsec;
    return (pl_identity){(int64_t)status->st_dev, (int64_t)status->st_ino, status->st_size, (int64_t)modified};
}

plait_status pl_identify(plait_context *context, const char *path, pl_identity *out) {
    struct stat status;
    if (!pl_require_name(context, path))
        return pl_status(context);
    if (stat(path, &status)) {
        pl_refresh_path(path); /* another host may just have made it */
        if (stat(path, &status))
            return pl_fail_errno(context, errno, "%s", path);
    }
    *out = identity_of(&status);
    return pl_require_regular(context, path, &status);
}

plait_status pl_inputs_create(plait_context *context, pl_inputs **out) {
    pl_inputs *inputs = *out = pl_allocate_zeroed(context, 1, sizeof *inputs);
    if (!inputs)
        return pl_status(context);
    struct rlimit limit = {0};
    (void)getrlimit(RLIMIT_NOFILE, &limit);
    inputs->context = context;
    inputs->most_open = pl_clamp((int64_t)(limit.rlim_cur / SHARE_OF_LIMIT), FEWEST_OPEN, MOST_OPEN);
    pthread_mutex_init(&inputs->mutex, NULL);
    pl_block_cache_init(&inputs->cache, context, inputs, pl_budget(context, PL_FOR_HEADER_BLOCKS));
    return PLAIT_OK;
}

void pl_inputs_cache_more(pl_inputs *inputs) {
    inputs->cache.size = pl_budget(inputs->context, PL_FOR_INPUT_BLOCKS);
}

static plait_status check_unchanged(plait_context *context, const input *file, const struct stat *status) {
    pl_identity now = identity_of(status);
    if (file->updating ? now.inode == file->identity.inode : !memcmp(&now, &file->identity, sizeof now))
        return PLAIT_OK;
    return pl_fail(context, PLAIT_ERROR_IO, "%s: changed while it was being read", file->path);
}

/* The first opening sets the identity. The caller has the lock, so no writer is at work. */
static plait_status check_opened(plait_context *context, input *file, int descriptor) {
    /* Opening does not do this on a host that has the file open for writing. */
    if (file->updating && context->size > 1)
        pl_refresh_file(descriptor);
    struct stat status;
    if (pl_stat_afresh(descriptor, "", &status))
        return pl_fail_errno(context, errno, "%s: cannot open", file->path);
    if (file->identified)
        return check_unchanged(context, file, &status);
    file->identity = identity_of(&status);
    file->identified = true;
    return pl_require_regular(context, file->path, &status);
}

/* Closes an idle file, passing once over those used since the hand last came by. */
static bool close_one(pl_inputs *inputs) {
    for (int64_t step = 0; step < 2 * inputs->open.count; step++) {
        inputs->hand = (inputs->hand + 1) % inputs->open.count;
        input *file = inputs->open.items[inputs->hand];
        int idle = 0;
        if (atomic_exchange(&file->recent, false) || !atomic_compare_exchange_strong(&file->borrowers, &idle, CLOSED))
            continue;
        close(file->descriptor);
        inputs->open.items[inputs->hand] = inputs->open.items[--inputs->open.count];
        return true;
    }
    return false;
}

/* Leaves the file with one borrower. The caller has the mutex. */
static bool open_file(pl_inputs *inputs, input *file) {
    plait_context *context = inputs->context;
    while (inputs->open.count >= inputs->most_open && close_one(inputs))
        continue;
    pl_handle handle = pl_handle_of(context, file->path, -1);
    do
        handle.descriptor = pl_open(file->resolved, O_RDONLY);
    while (handle.descriptor < 0 && (errno == EMFILE || errno == ENFILE) && close_one(inputs));
    if (handle.descriptor < 0) {
        pl_fail_errno(context, errno, "%s: cannot open", file->path);
    } else if ((file->updating || !pl_lock(&handle, false)) && !check_opened(context, file, handle.descriptor) &&
               PL_PUSH(context, &inputs->open, file)) {
        file->descriptor = handle.descriptor;
        file->recent = true;
        file->borrowers = 1;
        return true;
    }
    pl_handle_abandon(&handle);
    return false;
}

static bool borrow_if_open(input *file) {
    for (int borrowers = file->borrowers; borrowers != CLOSED;)
        if (atomic_compare_exchange_weak(&file->borrowers, &borrowers, borrowers + 1)) {
            atomic_store_explicit(&file->recent, true, memory_order_relaxed);
            return true;
        }
    return false;
}

static bool make_room(pl_inputs *inputs) {
    if (inputs->count < inputs->capacity)
        return true;
    int64_t capacity = pl_max(2 * inputs->capacity, 16);
    input **larger = pl_arena_allocate(inputs->context, &inputs->arena, capacity, sizeof(input *));
    if (!larger)
        return false;
    for (int64_t number = 0; number < inputs->count; number++)
        larger[number] = inputs->files[number];
    inputs->files = larger;
    inputs->capacity = capacity;
    return true;
}

/* Opens it for the first time, and returns its number, or -1. */
static int64_t enter(pl_inputs *inputs, const char *path, const char *place, bool updating) {
    plait_context *context = inputs->context;
    input *file = pl_arena_allocate(context, &inputs->arena, 1, sizeof *file);
    if (!file)
        return -1;
    *file = (input){.path = pl_arena_text(context, &inputs->arena, path),
                    .resolved = pl_arena_text(context, &inputs->arena, place),
                    .updating = updating,
                    .borrowers = CLOSED,
                    .cached.number = inputs->count};
    pthread_mutex_lock(&inputs->mutex);
    bool opened = file->path && file->resolved && make_room(inputs) && open_file(inputs, file);
    pthread_mutex_unlock(&inputs->mutex);
    if (!opened)
        return -1;
    file->borrowers = 0;
    inputs->files[inputs->count] = file;
    return inputs->count++;
}

static int64_t add(pl_inputs *inputs, const char *path, bool updating) {
    plait_context *context = inputs->context;
    int64_t number = path ? pl_map_get(&inputs->numbers, path, strlen(path)) : -1;
    if (number >= 0)
        return number;
    char resolved[PATH_MAX];
    pl_identity identity;
    if (pl_identify(context, path, &identity) || !path)
        return -1;
    /* A file reached through /proc may have no name of its own. */
    const char *place = realpath(path, resolved) ? resolved : path;
    if (!updating && place == resolved && pl_recover(context, path, resolved))
        return -1;
    number = enter(inputs, path, place, updating);
    return number >= 0 && pl_map_set(context, &inputs->numbers, path, strlen(path), number) ? number : -1;
}

int64_t pl_inputs_add(pl_inputs *inputs, const char *path) {
    return add(inputs, path, false);
}

int64_t pl_inputs_add_locked(pl_inputs *inputs, const char *path) {
    return add(inputs, path, true);
}

int64_t pl_inputs_add_view(pl_inputs *inputs, const char *name, const pl_file_view *view) {
    plait_context *context = inputs->context;
    const char key[] = {'\0', (char)(view->journal != NULL)}; /* which no path is */
    int64_t number = pl_map_get(&inputs->numbers, key, sizeof key);
    if (number >= 0)
        return number;
    number = enter(inputs, name, view->place, true);
    if (number >= 0 && view->journal) {
        input *file = inputs->files[number];
        file->identity.size = view->old_size;
        if (!pl_patches_create(context, &file->old_bytes))
            pl_journal_read_old_bytes(view->journal, view->records_size, file->old_bytes);
    }
    return pl_ok(context) && pl_map_set(context, &inputs->numbers, key, sizeof key, number) ? number : -1;
}

const char *pl_inputs_path(const pl_inputs *inputs, int64_t file) {
    return inputs->files[file]->path;
}

int64_t pl_inputs_size(const pl_inputs *inputs, int64_t file) {
    return inputs->files[file]->identity.size;
}

static plait_status check_range(plait_context *context, const input *file, int64_t offset, int64_t size) {
    if (offset >= 0 && size >= 0 && offset <= file->identity.size - size)
        return PLAIT_OK;
    return pl_fail(context, PLAIT_ERROR_FORMAT,
                   "%s: is cut off or damaged: it has %" PRId64 " bytes, and %" PRId64 " are wanted at offset %" PRId64,
                   file->path, file->identity.size, size, offset);
}

int pl_inputs_borrow(pl_inputs *inputs, int64_t file, int64_t offset, int64_t size) {
    input *wanted = inputs->files[file];
    if (check_range(inputs->context, wanted, offset, size))
        return -1;
    if (borrow_if_open(wanted))
        return wanted->descriptor;
    pthread_mutex_lock(&inputs->mutex);
    bool borrowed = borrow_if_open(wanted) || open_file(inputs, wanted);
    pthread_mutex_unlock(&inputs->mutex);
    return borrowed ? wanted->descriptor : -1;
}

void pl_inputs_return(pl_inputs *inputs, int64_t file) {
    inputs->files[file]->borrowers--;
}

plait_status pl_inputs_read(pl_inputs *inputs, int64_t file, int64_t offset, int64_t size, void *bytes) {
    input *wanted = inputs->files[file];
    if (check_range(inputs->context, wanted, offset, size))
        return pl_status(inputs->context);
    return pl_block_cache_read(&inputs->cache, &wanted->cached, (pl_range){offset, offset + size}, bytes);
}

bool pl_inputs_worth_prefetching(pl_inputs *inputs, int64_t size) {
    return pl_block_cache_affords(&inputs->cache, size);
}

void pl_inputs_prefetch(pl_inputs *inputs, int64_t file) {
    input *wanted = inputs->files[file];
    if (wanted->old_bytes || !borrow_if_open(wanted))
        return;
    plait_context aside = {.comm = MPI_COMM_NULL};
    pl_handle handle = pl_handle_of(&aside, wanted->path, wanted->descriptor);
    pl_block_cache_prefetch(&inputs->cache, &wanted->cached, &handle);
    pl_inputs_return(inputs, file);
    inputs->context->counters.reads += aside.counters.reads;
    inputs->context->counters.bytes_read += aside.counters.bytes_read;
}

plait_status pl_inputs_read_exactly(pl_inputs *inputs, int64_t file, int64_t offset, int64_t size, void *bytes) {
    pl_handle handle =
        pl_handle_of(inputs->context, pl_inputs_path(inputs, file), pl_inputs_borrow(inputs, file, offset, size));
    if (handle.descriptor < 0)
        return pl_status(inputs->context);
    plait_status status = pl_handle_read(&handle, offset, size, bytes);
    pl_inputs_return(inputs, file);
    pl_patches *old_bytes = inputs->files[file]->old_bytes;
    return status || !old_bytes ? status : pl_patches_overlay(old_bytes, offset, size, bytes);
}

/* What the one call leaves unread is read place by place, which also finds out why. */
plait_status pl_inputs_scatter(pl_inputs *inputs, int64_t file, int64_t offset, const struct iovec *places, int count) {
    plait_context *context = inputs->context;
    int64_t size = 0, done = 0;
    for (int i = 0; i < count; i++)
        size += (int64_t)places[i].iov_len;
    int descriptor = pl_inputs_borrow(inputs, file, offset, size);
    if (descriptor < 0)
        return pl_status(context);
    do
        done = preadv(descriptor, places, count, offset);
    while (done < 0 && errno == EINTR);
    int code = errno;
    pl_inputs_return(inputs, file);
    if (done < 0)
        return pl_fail_errno(context, code, "%s: cannot read", pl_inputs_path(inputs, file));
    context->counters.reads++;
    context->counters.bytes_read += done;
    for (int64_t i = 0, start = 0; done < size; start += (int64_t)places[i++].iov_len) {
        int64_t left = pl_max(start + (int64_t)places[i].iov_len - done, 0);
        if (left &&
            pl_inputs_read_exactly(inputs, file, offset + done, left, (char *)places[i].iov_base + (done - start)))
            return pl_status(context);
        done += left;
    }
    return PLAIT_OK;
}

static bool in_same_folder(const input *one, const input *other) {
    const char *slash = strrchr(one->resolved, '/');
    size_t length = slash ? (size_t)(slash - one->resolved) + 1 : 0;
    return !strncmp(one->resolved, other->resolved, length) && !strchr(other->resolved + length, '/');
}

static plait_status check_files(pl_inputs *inputs, bool all) {
    const input *last = NULL;
    for (int64_t number = 0; number < inputs->count && pl_ok(inputs->context); number++) {
        input *file = inputs->files[number];
        if (!all && !file->is_used)
            continue;
        file->is_used = false;
        struct stat status;
        if (!last || !in_same_folder(file, last))
            pl_refresh_folder(file->resolved);
        last = file;
        if (pl_stat_afresh(AT_FDCWD, file->resolved, &status))
            pl_fail_errno(inputs->context, errno, "%s: changed while it was being read", file->path);
        else
            check_unchanged(inputs->context, file, &status);
    }
    return pl_status(inputs->context);
}

plait_status pl_inputs_check(pl_inputs *inputs) {
    return check_files(inputs, true);
}

void pl_inputs_note_use(pl_inputs *inputs, int64_t file) {
    inputs->files[file]->is_used = true;
}

plait_status pl_inputs_check_used(pl_inputs *inputs) {
    return check_files(inputs, false);
}

void pl_inputs_destroy(pl_inputs *inputs) {
    if (!inputs)
        return;
    for (int64_t at = 0; at < inputs->open.count; at++)
        close(inputs->open.items[at]->descriptor);
    for (int64_t number = 0; number < inputs->count; number++)
        pl_patches_destroy(inputs->files[number]->old_bytes);
    pthread_mutex_destroy(&inputs->mutex);
    pl_block_cache_clear(&inputs->cache);
    pl_map_clear(&inputs->numbers);
    pl_arena_clear(&inputs->arena);
    free(inputs->open.items);
    free(inputs);
}
