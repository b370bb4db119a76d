/* Patches keep their bytes in a spool. Each page of the file has a list of its patches, in order and disjoint. */
#include "file/patches.h"

#include "core/budget.h"
#include "core/map.h"
#include "core/radix.h"
#include "exchange/mail.h"
#include "file/spool.h"

#include <inttypes.h>
#include <pthread.h>

enum {
    PAGE = PL_LARGEST_PATCH,

    NONE = -1
};

typedef struct patch {
    pl_range bytes; /* of the file; empty for the head of a page's list, and once replaced or dropped */
    int64_t spooled, next;
} patch;

struct pl_patches {
    plait_context *context;
    pthread_mutex_t mutex;
    pl_spool *spool;
    pl_map heads; /* by page */
    PL_LIST(patch) all;
};

plait_status pl_patches_create(plait_context *context, pl_patches **out) {
    pl_patches *patches = *out = pl_allocate_zeroed(context, 1, sizeof *patches);
    if (!patches)
        return pl_status(context);
    patches->context = context;
    pthread_mutex_init(&patches->mutex, NULL);
    return pl_spool_create(context, pl_budget(context, PL_FOR_PATCHES), &patches->spool);
}

static patch part_after(patch whole, int64_t offset) {
    return (patch){{offset, whole.bytes.end}, whole.spooled + offset - whole.bytes.start, whole.next};
}

/* There is room for two more patches. */
static void insert(pl_patches *patches, int64_t before, patch added) {
    patch *all = patches->all.items;
    while (all[before].next != NONE && all[all[before].next].bytes.start < added.bytes.start)
        before = all[before].next;
    added.next = all[before].next;
    if (all[before].bytes.end > added.bytes.end) {
        all[patches->all.count] = part_after(all[before], added.bytes.end);
        added.next = patches->all.count++;
    }
    all[before].bytes.end = pl_min(all[before].bytes.end, added.bytes.start);
    for (; added.next != NONE && all[added.next].bytes.end <= added.bytes.end; added.next = all[added.next].next)
        all[added.next].bytes = (pl_range){0};
    if (added.next != NONE && all[added.next].bytes.start < added.bytes.end)
        all[added.next] = part_after(all[added.next], added.bytes.end);
    all[before].next = patches->all.count;
    all[patches->all.count++] = added;
}

static plait_status add_in_page(pl_patches *patches, int64_t page, patch added) {
    if (!PL_RESERVE(patches->context, &patches->all, patches->all.count + 3))
        return pl_status(patches->context);
    int64_t head = pl_map_get(&patches->heads, &page, sizeof page);
    if (head < 0) {
        head = patches->all.count++;
        patches->all.items[head] = (patch){.next = NONE};
        if (!pl_map_set(patches->context, &patches->heads, &page, sizeof page, head))
            return pl_status(patches->context);
    }
    insert(patches, head, added);
    return PLAIT_OK;
}

plait_status pl_patches_add(pl_patches *patches, int64_t offset, int64_t size, const void *bytes) {
    pthread_mutex_lock(&patches->mutex);
    int64_t spooled = pl_spool_size(patches->spool);
    plait_status status = pl_spool_append(patches->spool, bytes, size);
    for (int64_t at = offset; !status && at < offset + size; at += PAGE - at % PAGE) {
        pl_range part = {at, pl_min(offset + size, at + PAGE - at % PAGE)};
        status = add_in_page(patches, at / PAGE, (patch){part, spooled + at - offset, NONE});
    }
    pthread_mutex_unlock(&patches->mutex);
    return status;
}

/* A patch displaces what is there, and then shrinks to nothing. */
plait_status pl_patches_drop(pl_patches *patches, pl_range bytes) {
    pthread_mutex_lock(&patches->mutex);
    plait_status status = PLAIT_OK;
    for (int64_t page = bytes.start / PAGE; !status && pl_length(bytes) && page * PAGE < bytes.end; page++) {
        if (pl_map_get(&patches->heads, &page, sizeof page) < 0)
            continue;
        pl_range part = pl_overlap(bytes, (pl_range){page * PAGE, (page + 1) * PAGE});
        status = add_in_page(patches, page, (patch){part, 0, NONE});
        if (!status)
            patches->all.items[patches->all.count - 1].bytes.end = part.start;
    }
    pthread_mutex_unlock(&patches->mutex);
    return status;
}

plait_status pl_patches_overlay(pl_patches *patches, int64_t offset, int64_t size, void *bytes) {
    pthread_mutex_lock(&patches->mutex);
    plait_status status = PLAIT_OK;
    for (int64_t page = offset / PAGE; page * PAGE < offset + size; page++)
        for (int64_t at = pl_map_get(&patches->heads, &page, sizeof page); at != NONE && !status;) {
            const patch *next = &patches->all.items[at];
            pl_range part = pl_overlap(next->bytes, (pl_range){offset, offset + size});
            if (pl_length(part))
                status = pl_spool_read(patches->spool, next->spooled + part.start - next->bytes.start, pl_length(part),
                                       (char *)bytes + (part.start - offset));
            at = next->next;
        }
    pthread_mutex_unlock(&patches->mutex);
    return status;
}

plait_status pl_patches_each(const pl_patches *patches, pl_patch_visitor *visit, void *state) {
    unsigned char bytes[PL_LARGEST_PATCH];
    PL_EACH(next, patches->all) {
        int64_t size = pl_length(next->bytes);
        if (size &&
            (pl_spool_read(patches->spool, next->spooled, size, bytes) || visit(state, next->bytes.start, size, bytes)))
            return pl_status(patches->context);
    }
    return PLAIT_OK;
}

void pl_patches_measure(const pl_patches *patches, int64_t *count, int64_t *bytes) {
    *count = *bytes = 0;
    PL_EACH(next, patches->all) {
        int64_t size = pl_length(next->bytes);
        *count += size > 0;
        *bytes += size;
    }
}

static void find_overlap(plait_context *context, const char *name, pl_range *ranges, int64_t count) {
    if (!pl_sort_records(context, ranges, count, sizeof *ranges))
        return;
    for (int64_t at = 1; at < count; at++)
        if (ranges[at].start < ranges[at - 1].end)
            pl_fail(context, PLAIT_ERROR_DATA, "%s: two ranks would both change byte %" PRId64 ", so none is changed",
                    name, ranges[at].start);
}

/* No patch crosses a page's edge, so the ranks share out the pages. */
plait_status pl_patches_require_disjoint(const pl_patches *patches, const char *name) {
    plait_context *context = patches->context;
    pl_mail mail = {0};
    PL_EACH(next, patches->all) {
        if (!pl_length(next->bytes))
            continue;
        pl_put(context, &mail.outgoing, &next->bytes, sizeof next->bytes);
        pl_mail_address(context, &mail, (int)(next->bytes.start / PAGE % context->size));
    }
    if (!pl_mail_send(context, &mail))
        find_overlap(context, name, (pl_range *)mail.received.items, mail.received.count / (int64_t)sizeof(pl_range));
    pl_mail_clear(&mail);
    return pl_status(context);
}

void pl_patches_destroy(pl_patches *patches) {
    if (!patches)
        return;
    pthread_mutex_destroy(&patches->mutex);
    pl_spool_destroy(patches->spool);
    pl_map_clear(&patches->heads);
    free(patches->all.items);
    free(patches);
}
