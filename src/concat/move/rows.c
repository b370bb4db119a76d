/* Supplying the store with the output's rows: for each of its boxes, the placements' stored chunks, holes or values. */
#include "concat/move/values.h"
#include "concat/plan/growth.h"
#include "concat/steps.h"
#include "core/collective.h"
#include "dataset/store/store.h"

typedef struct joined {
    pl_job *job;
    PL_LIST(pl_store_column) columns;
    PL_LIST(const pl_job_entry *) entries;
} joined;

static void fill(void *state, int worker, int64_t column, const pl_box *box, void *values) {
    const joined *all = state;
    pl_fill_box(all->job, worker, all->entries.items[column], box, values);
}

static bool needs_calling_thread(void *state, int64_t column, pl_range rows) {
    const joined *all = state;
    return pl_rows_are_pinned(all->job, all->entries.items[column], rows);
}

static bool is_hole(void *state, int64_t column, const pl_box *box) {
    const joined *all = state;
    const pl_placements *placements = &all->entries.items[column]->placements;
    pl_range touching = pl_placements_touching(placements, pl_box_rows(box));
    for (int64_t at = touching.start; at < touching.end; at++) {
        const pl_placement *placement = &placements->items[at];
        pl_box part;
        if (!pl_placement_to_source(placement, box, &part))
            continue;
        if (!placement->keeps_holes || pl_has_chunks_in(&placement->source, &part))
            return false;
    }
    return true;
}

static bool find_stored(void *state, int64_t column, const pl_box *box, pl_chunk *chunk, int64_t *file) {
    const joined *all = state;
    const pl_job_entry *entry = all->entries.items[column];
    const pl_placement *placement =
        &entry->placements.items[pl_placements_touching(&entry->placements, pl_box_rows(box)).start];
    const pl_source *source = &placement->source;
    if (!placement->copies || !pl_placement_find_chunk(placement, box, chunk))
        return false;
    *file = source->file;
    /* A last chunk may end with its values. HDF5 1.10 overruns it when rows are added, and HDF5 2 refuses it. */
    bool may_be_short = pl_length(pl_box_rows(box)) < entry->spec->chunk[0] && pl_source_is_native(source);
    return !may_be_short || pl_chunk_is_whole(pl_native_reader_of(all->job->box_reader, 0), source, chunk);
}

static void announce(void *state, int64_t column, const int64_t *shape) {
    const joined *all = state;
    const pl_job_entry *entry = all->entries.items[column];
    pl_box mine, part;
    pl_spec_rows_box(entry->spec, all->columns.items[column].mine, &mine);
    PL_EACH(placement, entry->placements)
        if (pl_placement_to_source(placement, &mine, &part))
            pl_announce_boxes(all->job->box_reader, &placement->source, pl_box_rows(&part),
                              shape + placement->new_axes);
}

/* An append starts again at the last chunk that is not full. */
static void add_column(joined *all, const pl_job_entry *entry) {
    const pl_spec *largest = entry->seen->largest;
    int64_t kept = entry->replaces ? 0 : entry->old_rows;
    if (entry->rows == kept)
        return;
    pl_store_column column = pl_entry_column(entry);
    int64_t start = kept ? pl_edge_rows(entry).start : 0;
    column.rows = (pl_range){start, entry->rows};
    column.mine = (pl_range){pl_max(entry->mine.start, start), pl_max(entry->mine.end, start)};
    if (largest->pipeline.count)
        column.source_height = pl_min(largest->chunk[0], entry->rows);
    (void)PL_PUSH(all->job->context, &all->entries, entry);
    (void)PL_PUSH(all->job->context, &all->columns, column);
}

plait_status pl_store_entries(pl_job *job) {
    joined all = {.job = job};
    PL_EACH(entry, job->entries)
        if (entry->kind == PL_DATASET && entry->method != PL_THROUGH_HDF5 && !entry->extracted)
            add_column(&all, entry);
    pl_supplier supplier = {
        &all, fill, needs_calling_thread, is_hole, find_stored, announce, .inputs = job->open_files.inputs};
    pl_store(job->context, job->output, job->writer, all.columns.items, all.columns.count, &supplier);
    free(all.columns.items);
    free(all.entries.items);
    return pl_status(job->context);
}
