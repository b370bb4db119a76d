/* Holds HDF5's many small writes back, and hands them to the output in order and merged. */
#include "h5/write/batch.h"

#include "file/update.h"

#include <inttypes.h>
#include <string.h>

enum {
    LARGE_WRITE = 256 << 10,
    MOST_BYTES = 2 << 20,
    MOST_PENDING = 8192
};

static bool is_live(pl_batch *batch) {
    batch->stopped = batch->stopped || !pl_ok(batch->context);
    return !batch->stopped;
}

static void pass_on(pl_batch *batch, int64_t offset, int64_t size, const void *bytes) {
    if (is_live(batch) && pl_output_write(batch->output, offset, size, bytes))
        batch->output_failed = true;
    batch->unpushed = true;
}

static int64_t first_ending_after(const pl_batch *batch, int64_t offset) {
    return PL_SEARCH(at, 0, batch->pending.count, batch->pending.items[at].range.end > offset);
}

static unsigned char *pending_at(const pl_batch *batch, const pl_pending_write *write, int64_t offset) {
    return batch->bytes.items + write->position + (offset - write->range.start);
}

/* Writes the run of adjoining writes that starts at `first`, and returns the one after it. */
static int64_t write_run(pl_batch *batch, int64_t first) {
    const pl_pending_write *pending = batch->pending.items;
    int64_t next = first;
    batch->merged.count = 0;
    do {
        pl_put(batch->context, &batch->merged, batch->bytes.items + pending[next].position,
               pl_length(pending[next].range));
        next++;
    } while (next < batch->pending.count && pending[next].range.start == pending[next - 1].range.end);
    pass_on(batch, pending[first].range.start, batch->merged.count, batch->merged.items);
    return next;
}

void pl_batch_flush(pl_batch *batch) {
    for (int64_t write = 0; write < batch->pending.count && is_live(batch);)
        write = write_run(batch, write);
    if (is_live(batch))
        batch->pending.count = batch->bytes.count = 0;
}

/* Makes sure that nothing held back lands in `range` later. */
static void release(pl_batch *batch, pl_range range) {
    int64_t first = first_ending_after(batch, range.start);
    if (first < batch->pending.count && batch->pending.items[first].range.start < range.end)
        pl_batch_flush(batch);
}

/* Returns where the range belongs among the ceded ones. */
static int64_t require_unceded(pl_batch *batch, pl_range range) {
    int64_t next = PL_SEARCH(at, 0, batch->ceded.count, batch->ceded.items[at].end > range.start);
    if (next < batch->ceded.count && pl_length(pl_overlap(batch->ceded.items[next], range)))
        pl_fail(batch->context, PLAIT_ERROR_DATA, "HDF5 would use byte %" PRId64 " twice; write a new file instead",
                pl_max(range.start, batch->ceded.items[next].start));
    return next;
}

static void note_ceded(pl_batch *batch, pl_range range) {
    int64_t next = require_unceded(batch, range);
    if (!pl_ok(batch->context) || !PL_RESERVE(batch->context, &batch->ceded, batch->ceded.count + 1))
        return;
    pl_range *at = batch->ceded.items + next;
    if (next > 0 && at[-1].end == range.start) {
        at[-1].end = range.end;
        return;
    }
    memmove(at + 1, at, (size_t)(batch->ceded.count++ - next) * sizeof *at);
    *at = range;
}

void pl_batch_cede(pl_batch *batch, pl_range range) {
    release(batch, range);
    batch->mirror_end = pl_min(batch->mirror_end, range.start);
    if (!pl_update_check_of(batch->output))
        return;
    note_ceded(batch, range);
    if (is_live(batch) && (pl_update_cede(batch->output, range) || (batch->unpushed && pl_update_push(batch->output))))
        batch->output_failed = true;
    batch->unpushed = false;
}

static bool insert(pl_batch *batch, int64_t index, pl_range range) {
    pl_pending_write write = {range, batch->bytes.count};
    if (!PL_RESERVE(batch->context, &batch->pending, batch->pending.count + 1) ||
        !pl_buffer_extend(batch->context, &batch->bytes, pl_length(range)))
        return false;
    pl_pending_write *at = batch->pending.items + index;
    memmove(at + 1, at, (size_t)(batch->pending.count++ - index) * sizeof *at);
    *at = write;
    return true;
}

/* Overwrites the pending writes that the range meets, and fills the gaps between them with new ones. */
static bool defer(pl_batch *batch, pl_range range, const unsigned char *bytes) {
    int64_t offset = range.start;
    for (int64_t index = first_ending_after(batch, offset); offset < range.end; index++) {
        int64_t next_start = index < batch->pending.count ? batch->pending.items[index].range.start : range.end;
        if (next_start > offset && !insert(batch, index, (pl_range){offset, pl_min(next_start, range.end)}))
            return false;
        const pl_pending_write *write = &batch->pending.items[index];
        int64_t end = pl_min(write->range.end, range.end);
        memcpy(pending_at(batch, write, offset), bytes + (offset - range.start), (size_t)(end - offset));
        offset = end;
    }
    return true;
}

/* Returns where the range lies in the mirror, which grows by zeros; or NULL, and then there is no mirror any more. */
static unsigned char *mirrored(pl_batch *batch, pl_range range) {
    int64_t lacking = pl_max(range.end - batch->mirror.count, 0);
    void *added = pl_buffer_extend(batch->context, &batch->mirror, lacking);
    if (!added) {
        batch->mirror_end = 0;
        return NULL;
    }
    memset(added, 0, (size_t)lacking);
    return batch->mirror.items + range.start;
}

void pl_batch_write(pl_batch *batch, int64_t offset, int64_t size, const void *bytes) {
    pl_range range = {offset, offset + size};
    require_unceded(batch, range);
    pl_range early = {offset, pl_min(range.end, batch->mirror_end)};
    unsigned char *copy = pl_length(early) ? mirrored(batch, early) : NULL;
    if (copy)
        memcpy(copy, bytes, (size_t)pl_length(early));
    if (size >= LARGE_WRITE) {
        release(batch, range);
        pass_on(batch, offset, size, bytes);
    } else if (defer(batch, range, bytes) &&
               (batch->bytes.count >= MOST_BYTES || batch->pending.count >= MOST_PENDING)) {
        pl_batch_flush(batch);
    }
}

plait_status pl_batch_read(pl_batch *batch, int64_t offset, int64_t size, void *bytes) {
    pl_range range = {offset, offset + size};
    const unsigned char *copy = range.end <= batch->mirror_end ? mirrored(batch, range) : NULL;
    if (copy) {
        memcpy(bytes, copy, (size_t)size);
        return PLAIT_OK;
    }
    int64_t first = first_ending_after(batch, offset);
    bool covered =
        first < batch->pending.count && pl_length(pl_overlap(batch->pending.items[first].range, range)) == size;
    plait_status status = covered ? PLAIT_OK : pl_output_read(batch->output, offset, size, bytes);
    if (status)
        batch->output_failed = true;
    for (int64_t i = first; i < batch->pending.count && batch->pending.items[i].range.start < range.end; i++) {
        const pl_pending_write *write = &batch->pending.items[i];
        pl_range shared = pl_overlap(write->range, range);
        memcpy((unsigned char *)bytes + (shared.start - offset), pending_at(batch, write, shared.start),
               (size_t)pl_length(shared));
    }
    return status;
}

void pl_batch_clear(pl_batch *batch) {
    free(batch->pending.items);
    free(batch->bytes.items);
    free(batch->merged.items);
    free(batch->mirror.items);
    free(batch->ceded.items);
}
