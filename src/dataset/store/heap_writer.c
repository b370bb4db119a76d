/* The size of values shows only when they are read, so the work goes in steps. In each, every lane packs values until
 * its buffer of collections is full. Rank 0 then reserves one run of the file for the lanes of all ranks, and each adds
 * its address to its descriptors and writes its buffer.
 *
 * It is fast because a value costs one copy, a lane's buffer is one write, and a step is two collectives whatever the
 * number of datasets. */
#include "dataset/store/heap_writer.h"

#include "core/collective.h"
#include "core/tasks.h"
#include "dataset/store/packer.h"
#include "h5/read_back/notes.h"

#include <libdeflate.h>

static const int64_t LANE_SIZE = 4 * PL_MIB, BATCH_SIZE = 512 * PL_KIB;
/* HDF5, which reads for pinned tasks, does not decline, so large values that follow small ones come all at once. */
static const int64_t FIRST_STRIDE = 16, LONGEST_STRIDE = 4096, LONGEST_PINNED_STRIDE = 1024;

/* One thread's work in a step. The first lane runs on the calling thread. */
typedef struct pl_heap_lane {
    pl_packer packer;
    int64_t address; /* of its collections, from the start of the file */
    uint32_t checksum;
} lane;

typedef struct step {
    pl_heap_writer *writer;
    pl_heap_supply *supply;
    void *state;
    PL_LIST(pl_heap_task *) pinned, free; /* the unfinished tasks */
    _Atomic int64_t next_free;
    int64_t base; /* the size of the user block, which descriptors do not count */
    pl_read_back *notes;
} step;

static int64_t lane_size(const plait_context *context) {
    return pl_min(pl_worker_memory(context), LANE_SIZE);
}

/* Packs a task's next values. False if one is so large that only the first lane may hold it. */
static bool pack_batch(const step *now, int worker, lane *own, pl_heap_task *task) {
    plait_context *context = now->writer->context;
    int64_t largest = own == now->writer->lanes ? INT64_MAX : pl_worker_memory(context);
    int64_t most = pl_min(task->is_pinned ? LONGEST_PINNED_STRIDE : LONGEST_STRIDE, BATCH_SIZE / task->type->size + 1);
    int64_t stride = pl_min(task->stride ? task->stride : FIRST_STRIDE, most);
    int64_t count = pl_min(stride, task->count - task->done), before = own->packer.bytes.count;
    bool is_single = count == 1;
    pl_value_room room = {.limit = is_single ? largest : 2 * BATCH_SIZE};
    const void *values = now->supply(now->state, worker, task, &count, &room);
    if (room.declined || !pl_ok(context)) {
        pl_arena_clear(&room.arena);
        task->stride = pl_max(count / 4, 1);
        return !is_single;
    }
    unsigned char *stored = task->stored + task->done * pl_type_stored_size(task->type);
    pl_pack_limits limits = {.total = lane_size(context) + 2 * BATCH_SIZE, .value = largest};
    int64_t packed = values ? pl_packer_add(&own->packer, task->type, count, values, stored, limits) : count;
    pl_arena_clear(&room.arena);
    task->done += packed;
    task->stride = pl_clamp(BATCH_SIZE * packed / (own->packer.bytes.count - before + 1), 1, 16 * stride);
    return packed > 0;
}

static bool has_room(const plait_context *context, const lane *own) {
    return own->packer.bytes.count < lane_size(context) && pl_ok(context);
}

static void pack_task(const step *now, int worker, lane *own, pl_heap_task *task) {
    while (task->done < task->count && has_room(now->writer->context, own))
        if (!pack_batch(now, worker, own, task)) {
            task->is_pinned = true;
            return;
        }
}

static void pack_lane(void *state, int worker, int64_t number) {
    step *now = state;
    lane *own = &now->writer->lanes[number];
    for (int64_t at = 0; number == 0 && at < now->pinned.count; at++)
        pack_task(now, worker, own, now->pinned.items[at]);
    for (int64_t at = 0; has_room(now->writer->context, own) && (at = now->next_free++) < now->free.count;)
        pack_task(now, worker, own, now->free.items[at]);
    pl_packer_finish(&own->packer);
}

static bool is_first_lane(void *state, int64_t number) {
    (void)state;
    return number == 0;
}

/* Returns how many there are. */
static int64_t list_unfinished(step *now) {
    plait_context *context = now->writer->context;
    now->pinned.count = now->free.count = now->next_free = 0;
    PL_EACH(task, now->writer->tasks)
        if (task->done < task->count)
            (void)(task->is_pinned ? PL_PUSH(context, &now->pinned, task) : PL_PUSH(context, &now->free, task));
    return now->pinned.count + now->free.count;
}

/* Collective; agrees last. Gives the lanes their addresses, and returns whether any rank has tasks left. */
static bool reserve(step *now, int64_t lane_count) {
    plait_context *context = now->writer->context;
    lane *lanes = now->writer->lanes;
    struct {
        int64_t size, unfinished;
    } before = {0, list_unfinished(now)}, all = {0};
    for (int64_t at = 0; at < lane_count; at++)
        before.size += lanes[at].packer.bytes.count;
    pl_heap_room room = {0};
    if (!pl_prefix_sum_total(context, &before.size, &all.size, 2) && all.size && context->rank == 0)
        pl_h5_reserve_heap(now->writer->h5, all.size, &room);
    if (pl_agree(context) || pl_broadcast(context, 0, &room, sizeof room))
        return false;
    now->base = room.base;
    for (int64_t at = 0; at < lane_count; at++) {
        lanes[at].address = room.address + before.size;
        before.size += lanes[at].packer.bytes.count;
    }
    return all.unfinished > 0;
}

static void write_lane(void *state, int worker, int64_t number) {
    (void)worker;
    const step *now = state;
    lane *own = &now->writer->lanes[number];
    const pl_buffer *bytes = &own->packer.bytes;
    pl_packer_relocate(&own->packer, own->address - now->base);
    if (bytes->count)
        pl_output_write(now->writer->output, own->address, bytes->count, bytes->items);
    if (bytes->count && now->notes)
        own->checksum = libdeflate_crc32(0, bytes->items, (size_t)bytes->count);
}

static bool writes_on_calling_thread(void *state, int64_t number) {
    const step *now = state;
    return number == 0 || !pl_output_threaded(now->writer->output);
}

/* Collective. Returns whether any rank has tasks left. */
static bool take_step(step *now) {
    pl_heap_writer *writer = now->writer;
    plait_context *context = writer->context;
    int64_t count = writer->lanes ? pl_min(pl_worker_count(context), now->free.count + (now->pinned.count > 0)) : 0;
    pl_run_tasks(context, &(pl_tasks){now, count, pack_lane, is_first_lane});
    bool goes_on = reserve(now, count);
    pl_run_tasks(context, &(pl_tasks){now, count, write_lane, writes_on_calling_thread});
    for (lane *own = writer->lanes; count && own < writer->lanes + count; own++) {
        pl_expect_bytes(now->notes, (pl_range){own->address, own->address + own->packer.bytes.count}, own->checksum);
        pl_packer_reset(&own->packer, 4 * lane_size(context));
    }
    return goes_on;
}

void pl_heap_write(pl_heap_writer *writer, pl_heap_supply *supply, void *state) {
    plait_context *context = writer->context;
    step now = {writer, supply, state, .notes = pl_read_back_of(context, writer->output)};
    if (!writer->lanes)
        writer->lanes = pl_allocate_zeroed(context, pl_worker_count(context), sizeof *writer->lanes);
    for (int at = 0; writer->lanes && at < pl_worker_count(context); at++)
        writer->lanes[at].packer.context = context;
    list_unfinished(&now);
    while (take_step(&now))
        pl_progress_again(context);
    free(now.pinned.items);
    free(now.free.items);
}

void pl_heap_writer_clear(pl_heap_writer *writer) {
    for (int at = 0; writer->lanes && at < pl_worker_count(writer->context); at++)
        pl_packer_clear(&writer->lanes[at].packer);
    free(writer->lanes);
    free(writer->tasks.items);
}
