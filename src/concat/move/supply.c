/* Supplying the store with the output's datasets: for each of its boxes, the placements' stored chunks, holes or
 * values.
 */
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

static void fill(void *state, int worker, int64_t column, const pl_box *box, pl_value_room *room, void *values) {
    const joined *all = state;
    pl_box_reader *reader = all->job->box_reader;
    pl_limit_heap_bytes(reader, worker, room ? room->limit : 0);
    pl_fill_box(all->job, worker, all->entries.items[column], box, room ? &room->arena : NULL, values);
    if (room)
        room->declined = pl_heap_bytes_asked(reader, worker) > room->limit;
    pl_limit_heap_bytes(reader, worker, 0);
}

static bool needs_calling_thread(void *state, int64_t column, const pl_box *box) {
    const joined *all = state;
    return pl_box_is_pinned(all->job, all->entries.items[column], box);
}

static bool next_part(void *state, int64_t column, const pl_box *box, int64_t *cursor, pl_box *part) {
    const joined *all = state;
    return pl_next_placement(&all->entries.items[column]->placements, box, cursor, part) != NULL;
}

static bool is_hole(void *state, int64_t column, const pl_box *box) {
    const joined *all = state;
    const pl_placements *placements = &all->entries.items[column]->placements;
    const pl_placement *placement = NULL;
    pl_box placed, part;
    for (int64_t cursor = 0; (placement = pl_next_placement(placements, box, &cursor, &placed));) {
        if (!placement->keeps_holes)
            return false;
        pl_placement_to_source(placement, &placed, &part);
        if (pl_has_chunks_in(&placement->source, &part))
            return false;
    }
    return true;
}

static bool find_stored(void *state, int64_t column, const pl_box *box, pl_chunk *chunk, int64_t *file) {
    const joined *all = state;
    const pl_job_entry *entry = all->entries.items[column];
    pl_box part;
    const pl_placement *placement = pl_next_placement(&entry->placements, box, &(int64_t){0}, &part);
    if (!placement || !placement->copies || !pl_box_contains(&part, box) ||
        !pl_placement_find_chunk(placement, box, chunk))
        return false;
    const pl_source *source = &placement->source;
    *file = source->file;
    /* A last chunk may end with its values. HDF5 1.10 overruns it when rows are added, and HDF5 2 refuses it. */
    bool may_be_short = pl_length(pl_box_rows(box)) < entry->spec->chunk[0] && pl_source_is_native(source);
    return !may_be_short || pl_chunk_is_whole(pl_native_reader_of(all->job->box_reader, 0), source, chunk);
}

static void announce(void *state, int64_t column, const int64_t *shape) {
    const joined *all = state;
    const pl_job_entry *entry = all->entries.items[column];
    pl_box whole, placed;
    pl_box_grid grid;
    pl_entry_box(entry, &whole);
    PL_EACH(placement, entry->placements) {
        if (!pl_placement_clip(placement, &whole, &placed))
            continue;
        pl_placement_grid(placement, &placed, shape, &grid);
        pl_announce_boxes(all->job->box_reader, &placement->source, &grid);
    }
}

static void add_column(joined *all, pl_job_entry *entry) {
    pl_job *job = all->job;
    const pl_spec *largest = entry->seen->largest;
    pl_box area, mine;
    pl_entry_box(entry, &area);
    pl_box_set_range(&area, entry->axis, (pl_range){pl_first_stored(entry), pl_entry_length(entry, entry->axis)});
    if (!pl_box_volume(&area))
        return;
    PL_EACH(placement, entry->placements)
        if (pl_has_edge_through_hdf5(entry))
            pl_placement_narrow(placement, entry->axis, pl_box_range(&area, entry->axis));
    pl_store_column column = pl_entry_column(entry);
    column.rows = pl_box_rows(&area);
    if (pl_placements_bounds(&entry->placements, &area, &mine))
        column.mine = pl_box_rows(&mine);
    if (!pl_is_joined_by_rows(entry)) {
        column.area = pl_arena_copy(job->context, &job->arena, &area, sizeof area);
        column.split_axis = pl_joined_axes(entry) ? __builtin_ctz(pl_joined_axes(entry)) : 0;
    }
    if (largest->pipeline.count)
        column.source_height = pl_min(largest->chunk[0], entry->rows);
    (void)PL_PUSH(job->context, &all->entries, entry);
    (void)PL_PUSH(job->context, &all->columns, column);
}

plait_status pl_store_entries(pl_job *job) {
    joined all = {.job = job};
    PL_EACH(entry, job->entries)
        if (entry->kind == PL_DATASET && entry->method != PL_THROUGH_HDF5 && !entry->extracted &&
            pl_gains_values(entry))
            add_column(&all, entry);
    pl_supplier supplier = {
        &all, fill, needs_calling_thread, next_part, is_hole, find_stored, announce, .inputs = job->open_files.inputs};
    pl_store(job->context, job->output, job->writer, all.columns.items, all.columns.count, &supplier);
    free(all.columns.items);
    free(all.entries.items);
    return pl_status(job->context);
}
