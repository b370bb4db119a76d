/* The size of values shows only when they are read, so the work goes in steps. In each, the threads pack values until
 * their collections are enough. Rank 0 then reserves one run of the file for those of all ranks. During the next step
 * their addresses are added to the descriptors, and they are written.
 *
 * It is fast because a value costs one copy, a thread's collections are one write, and a step is three small
 * collectives whatever the number of datasets. Most file systems let one thread write at a time, so the others pack. */
#include "dataset/store/heap_writer.h"

#include "core/collective.h"
#include "core/tasks.h"
#include "dataset/store/packer.h"
#include "h5/read_back/notes.h"

#include <libdeflate.h>

static const int64_t LARGEST_SHARE = 2 * PL_MIB, BATCH_SIZE = 256 * PL_KIB;
/* HDF5, which reads for pinned tasks, does not decline, so large values that follow small ones come all at once. */
static const int64_t FIRST_STRIDE = 16, LONGEST_STRIDE = 4096, LONGEST_PINNED_STRIDE = 1024;

/* One thread's work in a step. The first lane runs on the calling thread. */
typedef struct pl_heap_lane {
    pl_packer packer;
    pl_packer placed; /* the last step's */
    int64_t address;  /* of those collections, from the start of the file */
    uint32_t checksum;
} lane;

typedef struct step {
    pl_heap_writer *writer;
    pl_heap_supply *supply;
    void *state;
    PL_LIST(pl_heap_task *) pinned, free; /* the unfinished tasks */
    _Atomic int64_t next_free;
    _Atomic int64_t room;             /* bytes that the lanes together may still pack */
    int64_t lane_count, writer_count; /* the tasks of the threads: each writer takes two lanes */
    int64_t base;                     /* the size of the user block, which descriptors do not count */
    pl_read_back *notes;
} step;

/* A lane's part of a step. It may take twice as much, while other threads write. */
static int64_t share_size(const plait_context *context) {
    return pl_min(pl_worker_memory(context) / 4, LARGEST_SHARE);
}

/* Packs a task's next values. False if one is so large that only the first lane may hold it. */
static bool pack_batch(step *now, int worker, lane *own, pl_heap_task *task) {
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
    pl_pack_limits limits = {.total = 2 * (share_size(context) + BATCH_SIZE), .value = largest};
    int64_t packed = values ? pl_packer_add(&own->packer, task->type, count, values, stored, limits) : count;
    pl_arena_clear(&room.arena);
    int64_t size = own->packer.bytes.count - before;
    now->room -= size;
    task->done += packed;
    task->stride = pl_clamp(BATCH_SIZE * packed / (size + 1), 1, 16 * stride);
    return packed > 0;
}

static bool has_room(const step *now, const lane *own) {
    const plait_context *context = now->writer->context;
    return now->room > 0 && own->packer.bytes.count < 2 * share_size(context) && pl_ok(context);
}

static void pack_task(step *now, int worker, lane *own, pl_heap_task *task) {
    while (task->done < task->count && has_room(now, own))
        if (!pack_batch(now, worker, own, task)) {
            task->is_pinned = true;
            return;
        }
}

static void pack_lane(step *now, int worker, int64_t number) {
    lane *own = &now->writer->lanes[number];
    for (int64_t at = 0; number == 0 && at < now->pinned.count; at++)
        pack_task(now, worker, own, now->pinned.items[at]);
    for (int64_t at = 0; has_room(now, own) && (at = now->next_free++) < now->free.count;)
        pack_task(now, worker, own, now->free.items[at]);
    pl_packer_finish(&own->packer);
}

static void write_lane(const step *now, lane *own) {
    const pl_buffer *bytes = &own->placed.bytes;
    if (!bytes->count)
        return;
    pl_packer_relocate(&own->placed, own->address - now->base);
    pl_output_write(now->writer->output, own->address, bytes->count, bytes->items);
    own->checksum = now->notes ? libdeflate_crc32(0, bytes->items, (size_t)bytes->count) : 0;
}

static void run_task(void *state, int worker, int64_t task) {
    step *now = state;
    if (task >= now->writer_count) {
        pack_lane(now, worker, task - now->writer_count);
        return;
    }
    for (int64_t at = 2 * task; at < pl_min(2 * task + 2, pl_worker_count(now->writer->context)); at++)
        write_lane(now, &now->writer->lanes[at]);
}

static bool is_pinned(void *state, int64_t task) {
    const step *now = state;
    return task < now->writer_count ? !pl_output_threaded(now->writer->output) : task == now->writer_count;
}

/* Writes the last step's collections, and packs the next. */
static void run_step(step *now) {
    plait_context *context = now->writer->context;
    int64_t workers = pl_worker_count(context);
    now->writer_count = pl_divide_up(now->lane_count, 2);
    now->lane_count = pl_min(workers, now->free.count + (now->pinned.count > 0));
    /* A value that is larger than the budget is written before the next is read. */
    bool must_wait = now->writer->lanes && now->writer->lanes->placed.bytes.count > context->options.memory;
    now->room = must_wait ? 0 : workers * share_size(context);
    if (pl_ok(context))
        pl_run_tasks(context, &(pl_tasks){now, now->writer_count + now->lane_count, run_task, is_pinned});
    for (lane *own = now->writer->lanes; own && own < now->writer->lanes + workers; own++) {
        pl_packer written = own->placed;
        pl_expect_bytes(now->notes, (pl_range){own->address, own->address + written.bytes.count}, own->checksum);
        pl_packer_reset(&written, 4 * (share_size(context) + BATCH_SIZE));
        own->placed = own->packer;
        own->packer = written;
    }
}

/* Returns how many there are. */
static int64_t list_unfinished(step *now) {
    plait_context *context = now->writer->context;
    now->pinned.count = now->free.count = 0;
    now->next_free = 0;
    PL_EACH(task, now->writer->tasks)
        if (task->done < task->count)
            (void)(task->is_pinned ? PL_PUSH(context, &now->pinned, task) : PL_PUSH(context, &now->free, task));
    return now->pinned.count + now->free.count;
}

/* Collective; agrees last. Gives the lanes their addresses, and returns whether any rank has tasks left. */
static bool reserve(step *now) {
    plait_context *context = now->writer->context;
    lane *lanes = now->writer->lanes;
    int64_t lane_count = lanes ? now->lane_count : 0;
    struct {
        int64_t size, unfinished;
    } before = {0, list_unfinished(now)}, all = {0};
    for (int64_t at = 0; at < lane_count; at++)
        before.size += lanes[at].placed.bytes.count;
    pl_heap_room room = {0};
    if (!pl_prefix_sum_total(context, &before.size, &all.size, 2) && all.size && context->rank == 0)
        pl_h5_reserve_heap(now->writer->h5, all.size, &room);
    if (pl_agree(context) || pl_broadcast(context, 0, &room, sizeof room))
        return false;
    now->base = room.base;
    for (int64_t at = 0; at < lane_count; at++) {
        lanes[at].address = room.address + before.size;
        before.size += lanes[at].placed.bytes.count;
    }
    return all.unfinished > 0;
}

void pl_heap_write(pl_heap_writer *writer, pl_heap_supply *supply, void *state) {
    plait_context *context = writer->context;
    step now = {writer, supply, state, .notes = pl_read_back_of(context, writer->output)};
    if (!writer->lanes)
        writer->lanes = pl_allocate_zeroed(context, pl_worker_count(context), sizeof *writer->lanes);
    for (int at = 0; writer->lanes && at < pl_worker_count(context); at++)
        writer->lanes[at].packer.context = writer->lanes[at].placed.context = context;
    list_unfinished(&now);
    do
        run_step(&now);
    while (reserve(&now));
    run_step(&now);
    free(now.pinned.items);
    free(now.free.items);
}

void pl_heap_writer_clear(pl_heap_writer *writer) {
    for (int at = 0; writer->lanes && at < pl_worker_count(writer->context); at++) {
        pl_packer_clear(&writer->lanes[at].packer);
        pl_packer_clear(&writer->lanes[at].placed);
    }
    free(writer->lanes);
    free(writer->tasks.items);
}
