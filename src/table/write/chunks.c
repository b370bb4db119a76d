/* Stores the chunks that an append completes: every rank supplies its new rows, and what it has of those that waited.
 */
#include "table/write/writer.h"

#include "core/budget.h"
#include "core/collective.h"

/* Datasets that are stored together. */
typedef struct batch {
    plait_writer *writer;
    bool last;
    int64_t count;
    const pl_new_rows **appended;
    pl_store_column *columns;
    int64_t *votes; /* for shuffling */
    pl_box *areas;
} batch;

static bool next_part(void *state, int64_t column, const pl_box *box, int64_t *cursor, pl_box *part) {
    const batch *all = state;
    return pl_writer_next_part(all->writer, all->appended[column], box, cursor, part);
}

static bool is_hole(void *state, int64_t column, const pl_box *box) {
    pl_box part;
    return !next_part(state, column, box, &(int64_t){0}, &part);
}

/* This rank has all of the box, and one part in any row. So each part is whole rows of it. */
static void fill(void *state, int worker, int64_t column, const pl_box *box, pl_value_room *room, void *values) {
    (void)worker, (void)room;
    const batch *all = state;
    const pl_new_rows *added = all->appended[column];
    int64_t size = added->dataset->spec->type->size;
    pl_box part;
    for (int64_t cursor = 0; next_part(state, column, box, &cursor, &part);)
        pl_writer_get_part(all->writer, added, &part, (char *)values + pl_box_offset(box, part.start) * size);
}

/* Narrows a box to at most `most` elements, which lie in its middle as they would in a chunk. Returns how many. */
static int64_t cut_sample(const pl_spec *spec, int64_t most, pl_box *box) {
    for (int axis = box->rank - 1; axis >= 0; axis--) {
        int64_t length = pl_min(pl_min(box->count[axis], axis ? spec->chunk[axis] : most), most);
        box->start[axis] += (box->count[axis] - length) / 2;
        box->count[axis] = length;
        most /= length;
    }
    return pl_box_volume(box);
}

/* Each rank has as many votes as elements. */
static int64_t vote_on_shuffle(batch *all, int64_t number) {
    const pl_store_column *column = &all->columns[number];
    const pl_spec *spec = column->spec;
    int64_t most = PL_SAMPLE_SIZE / spec->type->size, count = 0, votes = 0;
    char sample[PL_SAMPLE_SIZE];
    pl_box whole, part;
    pl_spec_rows_box(spec, column->rows, &whole);
    for (int64_t cursor = 0; spec->pipeline.count && next_part(all, number, &whole, &cursor, &part);) {
        votes += pl_box_volume(&part);
        int64_t taken = count < most ? cut_sample(spec, most - count, &part) : 0;
        if (taken)
            pl_writer_get_part(all->writer, all->appended[number], &part, sample + count * spec->type->size);
        count += taken;
    }
    plait_context *context = all->writer->context;
    if (!count || !pl_ok(context))
        return 0;
    return pl_try_sample(context, all->writer->coder, column->effort, true, spec, count, sample).shuffles ? votes
                                                                                                          : -votes;
}

void pl_writer_make_room(plait_writer *writer, pl_writer_object *dataset, int64_t rows) {
    if (writer->h5 && pl_ok(writer->context)) {
        pl_spec declared = *dataset->spec;
        declared.type = dataset->type;
        /* An unfiltered chunk may be stored only up to its last row, and HDF5 would replace it where it is. */
        if (dataset->stored < dataset->old_rows && !declared.pipeline.count)
            pl_h5_resize(writer->h5, dataset->path, 0, dataset->stored);
        if (dataset->made)
            pl_h5_resize(writer->h5, dataset->path, 0, rows);
        else
            pl_h5_make_dataset(writer->h5, dataset->path, &declared, rows, dataset->tracks_order);
    }
    dataset->made = true;
}

static void store_batch(batch *all) {
    plait_writer *writer = all->writer;
    plait_context *context = writer->context;
    pl_supplier supplier = {.state = all, .fill = fill, .next_part = next_part};
    bool any_new = false;
    for (int64_t at = 0; at < all->count; at++) {
        pl_writer_object *dataset = all->appended[at]->dataset;
        bool loaded = pl_tail_load(writer, &dataset->tail);
        all->votes[at] = loaded && !dataset->made ? vote_on_shuffle(all, at) : 0;
        if (all->columns[at].area)
            supplier.is_hole = is_hole;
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
        pl_writer_make_room(writer, dataset, end);
    }
    pl_store(context, writer->output, writer->h5, all->columns, all->count, &supplier);
    for (int64_t at = 0; at < all->count; at++) {
        pl_writer_object *dataset = all->appended[at]->dataset;
        pl_tail_drop(writer, &dataset->tail, dataset->tail.recent.count);
        pl_drop_held(writer, dataset);
        dataset->stored = dataset->tail_start = all->columns[at].rows.end;
    }
    all->count = 0;
}

/* At the last, a dataset is made even if it has no rows. */
static bool has_work(const pl_writer_object *dataset, int64_t end, bool last) {
    return end > pl_max(dataset->stored, dataset->old_rows) || (last && !dataset->made);
}

/* Where the rows that can be stored now end, or -1 if there is nothing to do. */
static int64_t storable_end(const pl_new_rows *added, bool last) {
    const pl_writer_object *dataset = added->dataset;
    int64_t end = last ? added->end : added->end - added->end % dataset->spec->chunk[0];
    return has_work(dataset, end, last) ? end : -1;
}

/* The ranks supply runs of rows, unless there are blocks or pieces. */
static pl_store_column column_of(const plait_context *context, const pl_new_rows *added, int64_t end, pl_box *area) {
    const pl_writer_object *dataset = added->dataset;
    int64_t start = context->rank == 0 ? dataset->stored : added->mine.start;
    pl_store_column column = {.path = dataset->path,
                              .spec = dataset->spec,
                              .effort = pl_choose_effort(&dataset->encoding),
                              .rows = {dataset->stored, end},
                              .mine = {pl_min(start, end), pl_min(added->mine.end, end)},
                              .skips_filter = dataset->skips_filter,
                              .compared = dataset->stored < dataset->old_rows ? PL_FIRST_LAYER : PL_FIRST_CHUNK};
    if (pl_writer_is_variable(dataset))
        column.compared = PL_NO_CHUNK;
    if (!added->block && dataset->tail_start <= pl_max(dataset->stored, dataset->old_rows))
        return column;
    pl_spec_rows_box(dataset->spec, column.rows, area);
    column.area = area;
    column.mine = column.rows;
    return column;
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
                 .votes = pl_allocate(context, ready, sizeof *all.votes),
                 .areas = pl_allocate(context, ready, sizeof *all.areas)};
    pl_agree(context);
    for (int64_t at = 0, tails = 0; at < count && pl_ok(context); at++) {
        pl_writer_object *dataset = appended[at].dataset;
        int64_t end = storable_end(&appended[at], last);
        if (end < 0)
            continue;
        all.appended[all.count] = &appended[at];
        all.columns[all.count] = column_of(context, &appended[at], end, &all.areas[all.count]);
        all.count++;
        /* A batch's tails are all in memory at once. */
        tails += (dataset->rows - dataset->tail_start) * pl_spec_row_size(dataset->spec);
        if (--ready == 0 || tails > pl_budget(context, PL_FOR_WRITER_BATCH)) {
            store_batch(&all);
            tails = 0;
        }
    }
    free(all.appended);
    free(all.columns);
    free(all.votes);
    free(all.areas);
    return pl_status(context);
}
