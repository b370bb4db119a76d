/* Stores the chunks that an append completes: rank 0 supplies each dataset's tail, and every rank its new rows. */
#include "table/write/writer.h"

#include "core/budget.h"
#include "core/collective.h"
#include "type/values.h"

#include <string.h>

/* Datasets that are stored together. */
typedef struct batch {
    plait_writer *writer;
    bool last;
    int64_t count;
    const pl_new_rows **appended;
    pl_store_column *columns;
    int64_t *votes; /* for shuffling, in rows */
} batch;

void pl_writer_get(const plait_writer *writer, const pl_new_rows *added, int64_t first, int64_t count, void *stored) {
    const pl_type *type = added->dataset->spec->type;
    int64_t size = added->stays_loose ? 1 : type->size;
    if (pl_writer_is_variable(added->dataset))
        pl_spool_read(writer->prepared, added->address + first * size, count * size, stored);
    else
        pl_convert(writer->context, NULL, count, added->type, added->values + first * added->type->size, type, stored);
}

/* Writes `count` elements, from element `start` of the dataset on. */
static void fetch(const plait_writer *writer, const pl_new_rows *added, int64_t start, int64_t count, char *values) {
    const pl_writer_object *dataset = added->dataset;
    const pl_type *type = dataset->spec->type;
    int64_t row = pl_spec_row_elements(dataset->spec), old = pl_clamp(dataset->rows * row - start, 0, count);
    if (old)
        memcpy(values, dataset->tail.recent.items + (start - dataset->stored * row) * type->size,
               (size_t)(old * type->size));
    if (old < count)
        pl_writer_get(writer, added, start + old - added->mine.start * row, count - old, values + old * type->size);
}

static void fill(void *state, int worker, int64_t column, const pl_box *box, pl_value_room *room, void *values) {
    (void)worker, (void)room;
    const batch *all = state;
    const pl_new_rows *added = all->appended[column];
    const pl_spec *spec = added->dataset->spec;
    pl_box whole;
    pl_spec_box(spec, added->end, &whole);
    for (pl_box_run run = {0}; pl_box_next_run(box, &whole, box, &run);)
        fetch(all->writer, added, run.from, run.length, (char *)values + run.to * spec->type->size);
}

static int64_t vote_on_shuffle(plait_writer *writer, const pl_new_rows *added, const pl_store_column *column) {
    int64_t size = column->spec->type->size, row = pl_spec_row_elements(added->dataset->spec);
    int64_t rows = pl_length(column->mine), count = pl_min(rows * row, PL_SAMPLE_SIZE / size);
    if (!count || !column->spec->pipeline.count)
        return 0;
    char sample[PL_SAMPLE_SIZE];
    fetch(writer, added, column->mine.start * row + (rows * row - count) / 2, count, sample);
    pl_trial trial = pl_try_sample(writer->context, writer->coder, column->effort, true, column->spec, count, sample);
    return trial.shuffles ? rows : -rows;
}

static void make_room(plait_writer *writer, pl_writer_object *dataset, int64_t rows) {
    if (writer->h5 && pl_ok(writer->context)) {
        pl_spec declared = *dataset->spec;
        declared.type = dataset->type;
        if (dataset->made)
            pl_h5_resize(writer->h5, dataset->path, 0, rows);
        else
            pl_h5_make_dataset(writer->h5, dataset->path, &declared, rows, false);
    }
    dataset->made = true;
}

static void store_batch(batch *all) {
    plait_writer *writer = all->writer;
    plait_context *context = writer->context;
    bool any_new = false;
    for (int64_t at = 0; at < all->count; at++) {
        pl_writer_object *dataset = all->appended[at]->dataset;
        bool loaded = pl_tail_load(writer, &dataset->tail);
        all->votes[at] = loaded && !dataset->made ? vote_on_shuffle(writer, all->appended[at], &all->columns[at]) : 0;
        any_new |= !dataset->made;
    }
    if (any_new && pl_allreduce(context, all->votes, all->count, MPI_SUM))
        return;
    for (int64_t at = 0; at < all->count; at++) {
        pl_writer_object *dataset = all->appended[at]->dataset;
        int64_t end = all->columns[at].rows.end;
        if (!dataset->made) {
            dataset->encoding.shuffles = all->votes[at] > 0;
            pl_choose_encoding(context, &writer->arena, &dataset->encoding, all->last ? end : -1, dataset->spec);
        }
        make_room(writer, dataset, end);
    }
    pl_store(context, writer->output, writer->h5, all->columns, all->count, &(pl_supplier){.state = all, .fill = fill});
    for (int64_t at = 0; at < all->count; at++) {
        pl_writer_object *dataset = all->appended[at]->dataset;
        pl_tail_drop(writer, &dataset->tail, dataset->tail.recent.count);
        dataset->stored = all->columns[at].rows.end;
    }
    all->count = 0;
}

/* At the last, a dataset is made even if it has no rows. */
static bool has_work(const pl_writer_object *dataset, int64_t end, bool last) {
    return end > dataset->stored || (last && !dataset->made);
}

/* Where the rows that can be stored now end, or -1 if there is nothing to do. */
static int64_t storable_end(const pl_new_rows *added, bool last) {
    const pl_writer_object *dataset = added->dataset;
    int64_t end = last ? added->end : added->end - added->end % dataset->spec->chunk[0];
    return has_work(dataset, end, last) ? end : -1;
}

static pl_store_column column_of(const plait_context *context, const pl_new_rows *added, int64_t end) {
    const pl_writer_object *dataset = added->dataset;
    int64_t start = context->rank == 0 ? dataset->stored : added->mine.start;
    return (pl_store_column){.path = dataset->path,
                             .spec = dataset->spec,
                             .effort = pl_choose_effort(&dataset->encoding),
                             .rows = {dataset->stored, end},
                             .mine = {pl_min(start, end), pl_min(added->mine.end, end)}};
}

plait_status pl_writer_store(plait_writer *writer, const pl_new_rows *appended, int64_t count, bool last) {
    plait_context *context = writer->context;
    int64_t ready = 0;
    for (int64_t at = 0; at < count; at++)
        ready += storable_end(&appended[at], last) >= 0;
    if (!ready)
        return PLAIT_OK;
    batch all = {.writer = writer,
                 .last = last,
                 .appended = pl_allocate(context, ready, sizeof(const pl_new_rows *)),
                 .columns = pl_allocate(context, ready, sizeof *all.columns),
                 .votes = pl_allocate(context, ready, sizeof *all.votes)};
    pl_agree(context);
    for (int64_t at = 0, tails = 0; at < count && pl_ok(context); at++) {
        pl_writer_object *dataset = appended[at].dataset;
        int64_t end = storable_end(&appended[at], last);
        if (end < 0)
            continue;
        all.appended[all.count] = &appended[at];
        all.columns[all.count++] = column_of(context, &appended[at], end);
        /* A batch's tails are all in memory at once. */
        tails += (dataset->rows - dataset->stored) * pl_spec_row_size(dataset->spec);
        if (--ready == 0 || tails > pl_budget(context, PL_FOR_WRITER_BATCH)) {
            store_batch(&all);
            tails = 0;
        }
    }
    free(all.appended);
    free(all.columns);
    free(all.votes);
    return pl_status(context);
}
