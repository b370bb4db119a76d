/* Supplying the datasets that go through HDF5: rank 0 collects their placements, and reads them all itself. */
#include "concat/move/values.h"
#include "concat/plan/growth.h"
#include "concat/steps.h"
#include "core/collective.h"
#include "core/radix.h"
#include "exchange/plan.h"

/* A placement as it is sent: rank 0 finds its source anew. */
typedef struct sent_placement {
    int64_t entry, input;
    pl_range taken;
    int64_t at;
    pl_transform transform;
    int new_axes;
} sent_placement;

static void store_placement(pl_job *job, const sent_placement *sent) {
    const pl_job_entry *entry = &job->entries.items[sent->entry];
    const pl_type *type = entry->spec->type;
    pl_placement placement = {
        .transform = sent->transform, .taken = sent->taken, .at = sent->at, .new_axes = sent->new_axes};
    if (pl_find_source(job, entry, sent->input, &placement.source))
        return;
    bool is_old = pl_is_appended_to(job, sent->input);
    pl_store_column column = pl_entry_column(entry);
    column.is_old = is_old && !pl_drops_edge_rows(entry);

    pl_counterpart unwritten = {.spec = entry->spec};
    pl_blocks blocks;
    pl_placement_start_blocks(&placement, &job->open_files, type, entry->fills_holes || is_old ? NULL : &unwritten,
                              &blocks);
    while (pl_blocks_next(&blocks)) {
        void *values = pl_arena_allocate(job->context, &blocks.arena, pl_box_volume(&blocks.box), (size_t)type->size);
        if (values)
            pl_read_placed(job, 0, entry, &placement, &blocks.box, type, &blocks.arena, values);
        pl_box placed;
        pl_placement_to_output(&placement, &blocks.box, &placed);
        if (pl_ok(job->context))
            pl_store_block(job->context, job->output, job->writer, &column, &placed, values);
    }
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
        /* By entry. They come rank by rank, so each entry's are then in the order of their places. */
        pl_sort_records(context, all, count, sizeof *all);
        for (int64_t at = 0; at < count && pl_ok(context); at++) {
            pl_progress(context, "write", 0, job->summary.value_bytes);
            store_placement(job, &all[at]);
        }
    }
    free(own.items);
    free(received.items);
    return pl_agree(context);
}
