/* An external merge sort. Arriving records are cut into sorted runs of one length, which are merged a few at a time. */
#include "sort/sorter.h"

#include "core/budget.h"
#include "core/collective.h"
#include "core/radix.h"
#include "exchange/mail.h"

#include <string.h>

enum {
    FAN_IN = 64
};

typedef struct merge {
    pl_records runs[FAN_IN];
    const int64_t *heads[FAN_IN];
    int heap[FAN_IN], count;
    bool handed_out; /* the top's head has been returned, and is yet to be replaced */
} merge;

struct pl_sorter {
    plait_context *context;
    int words;
    int64_t record_size, run_size; /* in bytes */
    pl_buffer outgoing;            /* each record after its destination */
    pl_buffer run;                 /* the one that is being filled */
    pl_spool *spool;
    bool reading;
    int64_t handed; /* bytes of `run`, when nothing went to the spool */
    merge merge;
};

const int64_t *pl_records_next(pl_records *records) {
    plait_context *context = records->context;
    int64_t size = records->words * (int64_t)sizeof(int64_t);
    if (records->used == records->buffer.count) {
        int64_t most = pl_max(pl_budget(context, PL_FOR_SORT_BUFFER) / FAN_IN / size, 1) * size;
        int64_t wanted = pl_min(pl_length(records->unread), most);
        records->used = records->buffer.count = 0;
        void *room = wanted && pl_ok(context) ? pl_buffer_extend(context, &records->buffer, wanted) : NULL;
        if (!room || pl_spool_read(records->spool, records->unread.start, wanted, room)) {
            records->buffer.count = 0;
            return NULL;
        }
        records->unread.start += wanted;
    }
    records->used += size;
    return (const int64_t *)(records->buffer.items + records->used - size);
}

int64_t pl_sorter_batch(const plait_context *context, int words) {
    return pl_budget(context, PL_FOR_SORT_BUFFER) / ((words + 1) * (int64_t)sizeof(int64_t));
}

pl_sorter *pl_sorter_create(plait_context *context, int words) {
    pl_sorter *sorter = pl_allocate_zeroed(context, 1, sizeof *sorter);
    if (!sorter)
        return NULL;
    sorter->context = context;
    sorter->words = words;
    sorter->record_size = words * (int64_t)sizeof(int64_t);
    sorter->run_size = pl_sorter_batch(context, words) * sorter->record_size;
    return sorter;
}

/* Filling */

static bool sort_run(pl_sorter *sorter) {
    return pl_sort_records(sorter->context, sorter->run.items, sorter->run.count / sorter->record_size,
                           (size_t)sorter->record_size);
}

static void write_run(pl_sorter *sorter) {
    if (sort_run(sorter) && (sorter->spool || !pl_spool_create(sorter->context, 0, &sorter->spool)))
        pl_spool_append(sorter->spool, sorter->run.items, sorter->run.count);
    sorter->run.count = 0;
}

static void add_records(pl_sorter *sorter, const void *records, int64_t size) {
    for (int64_t done = 0, part = 0; done < size && pl_ok(sorter->context); done += part) {
        if (sorter->run.count == sorter->run_size)
            write_run(sorter);
        part = pl_min(size - done, sorter->run_size - sorter->run.count);
        pl_put(sorter->context, &sorter->run, (const char *)records + done, part);
    }
}

void pl_sorter_keep(pl_sorter *sorter, const int64_t *record) {
    add_records(sorter, record, sorter->record_size);
}

void pl_sorter_put(pl_sorter *sorter, int rank, const int64_t *record) {
    if (sorter->context->size == 1) {
        add_records(sorter, record, sorter->record_size);
        return;
    }
    int64_t *room = pl_buffer_extend(sorter->context, &sorter->outgoing, sorter->record_size + (int64_t)sizeof *room);
    if (!room)
        return;
    room[0] = rank;
    memcpy(room + 1, record, (size_t)sorter->record_size);
}

/* One send. The records for a rank have places in a queue there, by source rank; a slice is a stretch of every queue.
 */
typedef struct delivery {
    int64_t *counts, *places, *totals; /* for each rank */
    pl_mail mail;
} delivery;

static plait_status send_slice(pl_sorter *sorter, delivery *post, pl_range slice) {
    plait_context *context = sorter->context;
    const int64_t *first = (const int64_t *)sorter->outgoing.items;
    int64_t stride = sorter->words + 1;
    for (int rank = 0; rank < context->size; first += post->counts[rank++] * stride) {
        int64_t place = post->places[rank];
        pl_range part = pl_overlap(slice, (pl_range){place, place + post->counts[rank]});
        if (!pl_length(part))
            continue;
        char *room = pl_buffer_extend(context, &post->mail.outgoing, pl_length(part) * sorter->record_size);
        for (int64_t at = part.start; room && at < part.end; at++)
            room = mempcpy(room, first + (at - place) * stride + 1, (size_t)sorter->record_size);
        pl_mail_address(context, &post->mail, rank);
    }
    if (pl_mail_send(context, &post->mail))
        return pl_status(context);
    add_records(sorter, post->mail.received.items, post->mail.received.count);
    return pl_agree(context);
}

static void deliver(pl_sorter *sorter, delivery *post, int64_t count) {
    plait_context *context = sorter->context;
    for (int64_t at = 0; at < count; at++)
        post->counts[((const int64_t *)sorter->outgoing.items)[at * (sorter->words + 1)]]++;
    memcpy(post->places, post->counts, (size_t)context->size * sizeof *post->counts);
    if (pl_prefix_sum_total(context, post->places, post->totals, context->size))
        return;
    int64_t longest = 0, batch = pl_sorter_batch(context, sorter->words);
    for (int rank = 0; rank < context->size; rank++)
        longest = pl_max(longest, post->totals[rank]);
    for (int64_t start = 0; start < longest; start += batch)
        if (send_slice(sorter, post, (pl_range){start, start + batch}))
            return;
}

plait_status pl_sorter_send(pl_sorter *sorter) {
    plait_context *context = sorter->context;
    int64_t ranks = context->size, stride = sorter->record_size + (int64_t)sizeof(int64_t);
    int64_t count = sorter->outgoing.count / stride, most = count;
    int64_t *numbers = pl_allocate_zeroed(context, 3 * ranks, sizeof *numbers);
    pl_sort_records(context, sorter->outgoing.items, count, (size_t)stride);
    if (!pl_agree_max(context, &most) && most) {
        delivery post = {numbers, numbers + ranks, .totals = numbers + 2 * ranks};
        deliver(sorter, &post, count);
        pl_mail_clear(&post.mail);
    }
    sorter->outgoing.count = 0;
    free(numbers);

    return pl_status(context);
}

/* Reading */

/* Of two equal keys the earlier run's comes first, and a run that has ended comes last. */
static bool precedes(const merge *runs, int a, int b) {
    const int64_t *x = runs->heads[a], *y = runs->heads[b];
    return x && (!y || *x < *y || (*x == *y && a < b));
}

static void sift_down(merge *runs, int at) {
    int *heap = runs->heap, moved = heap[at];
    for (int child = 2 * at + 1; child < runs->count; at = child, child = 2 * at + 1) {
        child += child + 1 < runs->count && precedes(runs, heap[child + 1], heap[child]);
        if (!precedes(runs, heap[child], moved))
            break;
        heap[at] = heap[child];
    }
    heap[at] = moved;
}

/* Of as many runs as can be merged, from the byte `start` on. */
static void start_merge(pl_sorter *sorter, int64_t start) {
    merge *runs = &sorter->merge;
    int64_t end = pl_spool_size(sorter->spool);
    runs->handed_out = false;
    for (runs->count = 0; runs->count < FAN_IN && start < end; runs->count++, start += sorter->run_size) {
        pl_records *run = &runs->runs[runs->count];
        run->buffer.count = 0;
        *run = (pl_records){sorter->context,
                            sorter->spool,
                            {start, pl_min(start + sorter->run_size, end)},
                            sorter->words,
                            .buffer = run->buffer};
        runs->heads[runs->count] = pl_records_next(run);
        runs->heap[runs->count] = runs->count;
    }
    for (int at = runs->count / 2; at-- > 0;)
        sift_down(runs, at);
}

static const int64_t *next_merged(merge *runs) {
    if (runs->handed_out) {
        runs->heads[runs->heap[0]] = pl_records_next(&runs->runs[runs->heap[0]]);
        sift_down(runs, 0);
    }
    runs->handed_out = true;
    return runs->heads[runs->heap[0]];
}

static void lengthen_runs(pl_sorter *sorter) {
    plait_context *context = sorter->context;
    pl_spool *longer = NULL;
    if (pl_spool_create(context, pl_budget(context, PL_FOR_SORT_BUFFER), &longer))
        return;
    for (int64_t at = 0; at < pl_spool_size(sorter->spool) && pl_ok(context); at += FAN_IN * sorter->run_size) {
        start_merge(sorter, at);
        for (const int64_t *record = NULL; pl_ok(context) && (record = next_merged(&sorter->merge));)
            pl_spool_append(longer, record, sorter->record_size);
    }
    pl_spool_destroy(sorter->spool);
    sorter->spool = longer;
    sorter->run_size *= FAN_IN;
}

static void release(pl_buffer *buffer) {
    free(buffer->items);
    *buffer = (pl_buffer){0};
}

static void start_reading(pl_sorter *sorter) {
    sorter->reading = true;
    release(&sorter->outgoing);
    if (!sorter->spool) {
        sort_run(sorter);
        return;
    }
    write_run(sorter);
    release(&sorter->run);
    while (pl_ok(sorter->context) && pl_spool_size(sorter->spool) > FAN_IN * sorter->run_size)
        lengthen_runs(sorter);
    start_merge(sorter, 0);
}

const int64_t *pl_sorter_next(pl_sorter *sorter) {
    if (!sorter->reading && pl_ok(sorter->context))
        start_reading(sorter);
    if (!pl_ok(sorter->context))
        return NULL;
    if (sorter->spool)
        return next_merged(&sorter->merge);
    if (sorter->handed == sorter->run.count)
        return NULL;
    sorter->handed += sorter->record_size;
    return (const int64_t *)(sorter->run.items + sorter->handed - sorter->record_size);
}

void pl_sorter_destroy(pl_sorter *sorter) {
    if (!sorter)
        return;
    for (int at = 0; at < FAN_IN; at++)
        free(sorter->merge.runs[at].buffer.items);
    pl_spool_destroy(sorter->spool);
    free(sorter->outgoing.items);
    free(sorter->run.items);
    free(sorter);
}
