/* Supplying the datasets that go through HDF5: rank 0 collects their placements, and reads them all itself. */
#include "concat/move/values.h"
#include "concat/plan/growth.h"
#include "concat/steps.h"
#include "core/collective.h"
#include "exchange/plan.h"

/* A placement as it is sent: rank 0 finds its source anew. */
typedef struct sent_placement {
    int64_t entry, input;
    pl_range taken;
    int64_t at;
    pl_transform transform;
    int new_axes;
} sent_placement;

static int by_place(const void *left, const void *right) {
    const sent_placement *a = left, *b = right;
    if (a->entry != b->entry)
        return a->entry < b->entry ? -1 : 1;
    return (a->at > b->at) - (a->at < b->at);
}

typedef struct reading {
    pl_job *job;
    const pl_job_entry *entry;
    pl_placement placement;
    pl_blocks blocks;
} reading;

static const void *next_block(void *state, int64_t column, pl_box *box) {
    (void)column;
    reading *read = state;
    pl_blocks *blocks = &read->blocks;
    const pl_type *type = read->entry->spec->type;
    while (pl_blocks_next(blocks)) {
        void *values =
            pl_arena_allocate(blocks->context, &blocks->arena, pl_box_volume(&blocks->box), (size_t)type->size);
        if (values)
            pl_read_placed(read->job, 0, read->entry, &read->placement, &blocks->box, type, &blocks->arena, values);
        pl_placement_to_output(&read->placement, &blocks->box, box);
        if (pl_ok(blocks->context))
            return values;
    }
    return NULL;
}

static void store_placement(pl_job *job, const sent_placement *sent) {
    const pl_job_entry *entry = &job->entries.items[sent->entry];
    reading read = {
        job, entry,
        .placement = {.transform = sent->transform, .taken = sent->taken, .at = sent->at, .new_axes = sent->new_axes}};
    if (pl_find_source(job, entry, sent->input, &read.placement.source))
        return;
    bool is_old = pl_is_appended_to(job, sent->input);
    pl_counterpart unwritten = {.spec = entry->spec};
    const pl_counterpart *holes = entry->fills_holes || is_old ? NULL : &unwritten;
    pl_placement_start_blocks(&read.placement, &job->open_files, entry->spec->type, holes, &read.blocks);

    pl_store_column column = pl_entry_column(entry);
    column.is_old = is_old && !pl_drops_edge_rows(entry);
    pl_supplier supplier = {&read, .next_block = next_block};
    pl_store_through_hdf5(job->context, job->output, job->writer, &column, 0, &supplier);
}

/* Of the output being appended to, only the rows in chunks that are not yet full. */
static pl_range rows_to_write(const pl_job *job, const pl_job_entry *entry, const pl_placement *placement) {
    if (!pl_is_appended_to(job, placement->source.input))
        return placement->taken;
    return pl_grows_in_place(entry) ? pl_edge_rows(entry) : (pl_range){0};
}

plait_status pl_write_by_hdf5(pl_job *job) {
    plait_context *context = job->context;
    PL_LIST(sent_placement) own = {0};
    PL_EACH(entry, job->entries)
        PL_EACH(placement, entry->placements) {
            pl_range rows = entry->method == PL_THROUGH_HDF5 ? rows_to_write(job, entry, placement) : (pl_range){0};
            if (pl_length(rows))
                (void)PL_PUSH(context, &own,
                              (sent_placement){entry - job->entries.items, placement->source.input, rows,
                                               placement->at + rows.start - placement->taken.start,
                                               placement->transform, placement->new_axes});
        }
    int root = 0;
    pl_buffer received = {0};
    if (!pl_route(context, 1, &root, &own.count, sizeof(sent_placement), own.items, &received, NULL) &&
        received.count) {
        sent_placement *all = (sent_placement *)received.items;
        int64_t count = received.count / (int64_t)sizeof *all;
        qsort(all, (size_t)count, sizeof *all, by_place);
        for (int64_t at = 0; at < count && pl_ok(context); at++) {
            pl_progress(context, "write", 0, job->summary.value_bytes);
            store_placement(job, &all[at]);
        }
    }
    free(own.items);
    free(received.items);
    return pl_agree(context);
}
