/* A spool keeps its newest bytes in memory, and moves them to its file whenever they would pass the limit. */
#include "file/spool.h"

#include "core/memory.h"
#include "file/handle.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    LEAST_MEMORY = 4096
};

struct pl_spool {
    plait_context *context;
    int64_t memory, spilled;
    pl_buffer newest;
    char *name;
    int descriptor;
};

plait_status pl_spool_create(plait_context *context, int64_t memory, pl_spool **out) {
    *out = pl_allocate(context, 1, sizeof **out);
    if (!*out)
        return pl_status(context);
    **out = (pl_spool){.context = context, .memory = pl_max(memory, LEAST_MEMORY), .descriptor = -1};
    return PLAIT_OK;
}

int64_t pl_spool_size(const pl_spool *spool) {
    return spool->spilled + spool->newest.count;
}

static plait_status create_file(pl_spool *spool) {
    const char *folder = getenv("TMPDIR");
    if (!folder || !folder[0])
        folder = "/tmp";
    if (!spool->name)
        spool->name = pl_format(spool->context, "a scratch file in %s (set TMPDIR to move it)", folder);
    if (!spool->name)
        return pl_status(spool->context);
    spool->descriptor = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    if (spool->descriptor >= 0)
        return PLAIT_OK;
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/.plait-spool-XXXXXX", folder);
    spool->descriptor = mkostemp(path, O_CLOEXEC);
    if (spool->descriptor < 0)
        return pl_fail_errno(spool->context, errno, "cannot create %s", spool->name);
    unlink(path);
    return PLAIT_OK;
}

static plait_status spill(pl_spool *spool, const void *bytes, int64_t size) {
    if (spool->descriptor < 0 && create_file(spool))
        return pl_status(spool->context);
    pl_handle file = pl_handle_of(spool->context, spool->name, spool->descriptor);
    if (pl_handle_write(&file, spool->spilled, size, bytes))
        return pl_status(spool->context);
    spool->spilled += size;
    return PLAIT_OK;
}

plait_status pl_spool_append(pl_spool *spool, const void *bytes, int64_t size) {
    if (size > spool->memory - spool->newest.count) {
        if (spill(spool, spool->newest.items, spool->newest.count))
            return pl_status(spool->context);
        spool->newest.count = 0;
        if (size > spool->memory)
            return spill(spool, bytes, size);
    }
    void *room = pl_buffer_extend(spool->context, &spool->newest, size);
    if (!room)
        return pl_status(spool->context);
    if (size > 0)
        memcpy(room, bytes, (size_t)size);
    return PLAIT_OK;
}

plait_status pl_spool_read(const pl_spool *spool, int64_t offset, int64_t size, void *bytes) {
    if (offset < 0 || size < 0 || offset > pl_spool_size(spool) - size)
        return pl_fail(spool->context, PLAIT_ERROR_ARGUMENT,
                       "a spool of %" PRId64 " bytes has no %" PRId64 " at offset %" PRId64, pl_spool_size(spool), size,
                       offset);
    int64_t stored = pl_clamp(spool->spilled - offset, 0, size);
    if (stored < size)
        memcpy((char *)bytes + stored, spool->newest.items + (offset + stored - spool->spilled),
               (size_t)(size - stored));
    pl_handle file = pl_handle_of(spool->context, spool->name, spool->descriptor);
    return pl_handle_read(&file, offset, stored, bytes);
}

void pl_spool_discard(const pl_spool *spool, int64_t offset, int64_t size) {
    int64_t stored = pl_min(spool->spilled - offset, size);
    if (stored > 0)
        (void)fallocate(spool->descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset, stored);
}

void pl_spool_destroy(pl_spool *spool) {
    if (!spool)
        return;
    if (spool->descriptor >= 0)
        close(spool->descriptor);
    free(spool->newest.items);
    free(spool->name);
    free(spool);
}
