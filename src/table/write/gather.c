/* Moves the rows that an append could not store to the tails on rank 0. Their bytes are seen as one stream, by dataset
 * and then by rank, which travels a window at a time so that rank 0 never holds much of it. */
#include "table/write/writer.h"

#include "core/budget.h"
#include "core/collective.h"
#include "exchange/plan.h"

#include <string.h>

/* This rank's part of one dataset's bytes. */
typedef struct run {
    pl_range elements; /* of the new rows' values, not yet sent */
    int64_t start;     /* in the stream, of the first of those */
} run;

/* Loose values count by the byte. */
static int64_t element_size(const pl_new_rows *added) {
    return added->stays_loose ? 1 : added->dataset->spec->type->size;
}

static pl_range unstored_elements(const pl_new_rows *added) {
    const pl_writer_object *dataset = added->dataset;
    if (added->stays_loose)
        return (pl_range){0, added->loose_size};
    int64_t rows = pl_is_held(added) ? 0 : pl_length(added->mine), row = pl_spec_row_elements(dataset->spec);
    return (pl_range){pl_clamp(dataset->stored - added->mine.start, 0, rows) * row, rows * row};
}

/* Collective. Finds where this rank's runs lie in the stream, and returns its length. */
static int64_t place_runs(plait_context *context, const pl_new_rows *appended, int64_t count, run *runs,
                          int64_t *sizes) {
    int64_t *before = sizes + count, length = 0;
    for (int64_t at = 0; at < count; at++) {
        runs[at].elements = unstored_elements(&appended[at]);
        before[at] = pl_length(runs[at].elements) * element_size(&appended[at]);
    }
    if (pl_prefix_sum_total(context, before, sizes, count))
        return 0;
    for (int64_t at = 0; at < count; length += sizes[at++])
        runs[at].start = length + before[at];
    return length;
}

/* What leads each run in a message. */
typedef struct label {
    int64_t dataset; /* its place in the append */
    int64_t size;
} label;

/* Packs the elements that start before `end`; the last may reach past it. */
static void pack_window(plait_writer *writer, const pl_new_rows *appended, int64_t count, run *runs, int64_t end,
                        pl_buffer *message) {
    message->count = 0;
    for (int64_t at = 0; at < count && runs[at].start < end; at++) {
        run *mine = &runs[at];
        int64_t size = element_size(&appended[at]);
        int64_t taken = pl_min(pl_length(mine->elements), pl_divide_up(end - mine->start, size));
        label head = {at, taken * size};
        char *room = taken ? pl_buffer_extend(writer->context, message, (int64_t)sizeof head + head.size) : NULL;
        if (!room)
            continue;
        memcpy(room, &head, sizeof head);
        pl_writer_get(writer, &appended[at], mine->elements.start, taken, room + sizeof head);
        mine->elements.start += taken;
        mine->start += head.size;
    }
}

static void absorb_window(plait_writer *writer, const pl_new_rows *appended, const pl_buffer *received) {
    pl_cursor cursor = {received->items, received->count, false};
    while (cursor.left > 0 && pl_ok(writer->context)) {
        label head;
        memcpy(&head, pl_take(&cursor, sizeof head), sizeof head);
        const pl_new_rows *added = &appended[head.dataset];
        pl_tail *tail = added->stays_loose ? &added->dataset->loose : &added->dataset->tail;
        pl_tail_add(writer, tail, pl_take(&cursor, head.size), head.size);
    }
    pl_tails_bound(writer);
}

plait_status pl_writer_gather(plait_writer *writer, const pl_new_rows *appended, int64_t count) {
    plait_context *context = writer->context;
    run *runs = pl_allocate(context, count, sizeof *runs);
    int64_t *sizes = pl_allocate(context, 2 * count, sizeof *sizes);
    int64_t length = pl_agree(context) ? 0 : place_runs(context, appended, count, runs, sizes);
    int64_t window = pl_budget(context, PL_FOR_WRITER_WINDOW);
    pl_buffer message = {0}, received = {0};
    for (int64_t start = 0; start < length; start += window) {
        pack_window(writer, appended, count, runs, start + window, &message);
        if (pl_route(context, 1, &(int){0}, &message.count, 1, message.items, &received, NULL))
            break;
        absorb_window(writer, appended, &received);
    }
    free(message.items);
    free(received.items);
    free(runs);
    free(sizes);
    return pl_agree(context);
}
