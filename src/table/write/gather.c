/* Moves the rows that an append could not store to the tails on rank 0. Their bytes are seen as one stream, by dataset
 * and then by rank, which travels a window at a time so that rank 0 never holds much of it. */
#include "table/write/writer.h"

#include "core/budget.h"
#include "core/collective.h"
#include "exchange/plan.h"
#include "type/scalars.h"
#include "type/values.h"

static const int64_t TEXT_WORTH_STORING = 256 * PL_KIB;

/* This rank's part of one dataset's bytes. */
typedef struct run {
    pl_range elements; /* of the new rows' values, not yet sent */
    int64_t start;     /* in the stream, of the first of those */
} run;

static pl_range unstored_elements(const pl_new_rows *added) {
    const pl_writer_object *dataset = added->dataset;
    int64_t rows = pl_length(added->mine), row = pl_spec_row_elements(dataset->spec);
    int64_t stored = pl_writer_has_texts(dataset) ? 0 : pl_clamp(dataset->stored - added->mine.start, 0, rows);
    return (pl_range){stored * row, rows * row};
}

static const char *text_at(const pl_new_rows *added, int64_t element) {
    const char *text = pl_load_text(added->values + element * (int64_t)sizeof text);
    return text ? text : "";
}

static int64_t size_in_stream(const pl_new_rows *added, pl_range elements) {
    if (!pl_writer_has_texts(added->dataset))
        return pl_length(elements) * added->dataset->spec->type->size;
    int64_t size = 0;
    for (int64_t at = elements.start; at < elements.end; at++)
        size += (int64_t)strlen(text_at(added, at)) + 1;
    return size;
}

/* Collective. Finds where this rank's runs lie in the stream, and returns its length. */
static int64_t place_runs(plait_context *context, const pl_new_rows *appended, int64_t count, run *runs,
                          int64_t *sizes) {
    int64_t *before = sizes + count, length = 0;
    for (int64_t at = 0; at < count; at++) {
        runs[at].elements = unstored_elements(&appended[at]);
        before[at] = size_in_stream(&appended[at], runs[at].elements);
    }
    if (pl_prefix_sum_total(context, before, sizes, count))
        return 0;
    for (int64_t at = 0; at < count; length += sizes[at++])
        runs[at].start = length + before[at];
    return length;
}

/* Packs the elements of a run that start before `end`; the last may reach past it. */
static void pack_run(plait_context *context, const pl_new_rows *added, run *mine, int64_t end, pl_buffer *message) {
    const pl_type *type = added->dataset->spec->type;
    int64_t before = message->count;
    if (type->kind == PL_STRING) {
        while (pl_length(mine->elements) && mine->start + message->count - before < end && pl_ok(context)) {
            const char *text = text_at(added, mine->elements.start++);
            pl_put(context, message, text, (int64_t)strlen(text) + 1);
        }
    } else {
        int64_t count = pl_min(pl_length(mine->elements), pl_divide_up(end - mine->start, type->size));
        void *room = pl_buffer_extend(context, message, count * type->size);
        if (room)
            pl_convert(context, NULL, count, added->type, added->values + mine->elements.start * added->type->size,
                       type, room);
        mine->elements.start += count;
    }
    mine->start += message->count - before;
}

/* What leads each run in a message. */
typedef struct label {
    int64_t dataset; /* its place in the append */
    int64_t elements, size;
} label;

static void pack_window(plait_context *context, const pl_new_rows *appended, int64_t count, run *runs, int64_t end,
                        pl_buffer *message) {
    message->count = 0;
    for (int64_t at = 0; at < count && runs[at].start < end; at++) {
        run before = runs[at];
        int64_t place = message->count;
        if (!pl_length(before.elements) || !pl_buffer_extend(context, message, sizeof(label)))
            continue;
        pack_run(context, &appended[at], &runs[at], end, message);
        label head = {at, runs[at].elements.start - before.elements.start, runs[at].start - before.start};
        memcpy(message->items + place, &head, sizeof head);
    }
}

static void absorb_window(plait_writer *writer, const pl_new_rows *appended, const pl_buffer *received) {
    pl_cursor cursor = {received->items, received->count, false};
    while (cursor.left > 0 && pl_ok(writer->context)) {
        label head;
        memcpy(&head, pl_take(&cursor, sizeof head), sizeof head);
        pl_writer_object *dataset = appended[head.dataset].dataset;
        pl_tail *tail = &dataset->tail;
        pl_tail_add(writer, tail, pl_take(&cursor, head.size), head.size);
        if (!pl_writer_has_texts(dataset) || !pl_ok(writer->context))
            continue;
        tail->texts += head.elements;
        if (tail->spilled + tail->recent.count >= TEXT_WORTH_STORING)
            pl_writer_store_texts(writer, dataset, false);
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
        pack_window(context, appended, count, runs, start + window, &message);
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
