/* Keeps the writer's unfinished chunks in bounded memory. A tail that is set aside is a chain of segments in the spool,
 * each led by a header that points to the one before. */
#include "table/write/writer.h"

#include "core/budget.h"

#include <string.h>

typedef struct segment {
    int64_t size, previous;
} segment;

static void replace_recent(plait_writer *writer, pl_tail *tail, pl_buffer recent) {
    writer->in_memory += recent.capacity - tail->recent.capacity;
    free(tail->recent.items);
    tail->recent = recent;
}

void pl_tail_add(plait_writer *writer, pl_tail *tail, const void *bytes, int64_t size) {
    int64_t before = tail->recent.capacity;
    pl_put(writer->context, &tail->recent, bytes, size);
    writer->in_memory += tail->recent.capacity - before;
}

bool pl_tail_load(plait_writer *writer, pl_tail *tail) {
    if (!tail->spilled)
        return true;
    pl_buffer whole = {0};
    bool ok = pl_buffer_extend(writer->context, &whole, tail->spilled + tail->recent.count) != NULL;
    segment header = {.previous = tail->last_segment};
    for (int64_t end = tail->spilled; ok && end > 0; end -= header.size) {
        int64_t at = header.previous;
        ok = !pl_spool_read(writer->spool, at, sizeof header, &header) &&
             !pl_spool_read(writer->spool, at + (int64_t)sizeof header, header.size, whole.items + end - header.size);
    }
    if (!ok) {
        free(whole.items);
        return false;
    }
    if (tail->recent.count)
        memcpy(whole.items + tail->spilled, tail->recent.items, (size_t)tail->recent.count);
    replace_recent(writer, tail, whole);
    writer->spilled -= tail->spilled;
    tail->spilled = 0;
    return true;
}

void pl_tail_drop(plait_writer *writer, pl_tail *tail, int64_t size) {
    pl_buffer rest = {0};
    if (size < tail->recent.count)
        pl_put(writer->context, &rest, tail->recent.items + size, tail->recent.count - size);
    replace_recent(writer, tail, rest);
}

static void spill(plait_writer *writer, pl_tail *tail, pl_spool *spool) {
    segment header = {tail->recent.count, tail->last_segment};
    int64_t at = pl_spool_size(spool);
    if (!header.size || pl_spool_append(spool, &header, sizeof header) ||
        pl_spool_append(spool, tail->recent.items, header.size))
        return;
    tail->last_segment = at;
    tail->spilled += header.size;
    writer->spilled += header.size;
    replace_recent(writer, tail, (pl_buffer){0});
}

void pl_tails_bound(plait_writer *writer) {
    plait_context *context = writer->context;
    int64_t share = pl_budget(context, PL_FOR_WAITING_ROWS);
    if (writer->in_memory <= share || !pl_ok(context))
        return;
    /* A spool that is mostly stale is replaced by one with just what is still needed. */
    pl_spool *spool = writer->spool;
    bool renew = !spool || pl_spool_size(spool) > 2 * (writer->spilled + share);
    if (renew && pl_spool_create(context, pl_min(share / 4, PL_MIB), &spool))
        return;
    PL_EACH(object, writer->objects) {
        pl_tail *tails[] = {&object->tail, &object->loose};
        for (int at = 0; at < PL_COUNT(tails) && pl_ok(context); at++)
            if (!renew || pl_tail_load(writer, tails[at]))
                spill(writer, tails[at], spool);
    }
    if (renew)
        pl_spool_destroy(writer->spool);
    writer->spool = spool;
}
