/* The inputs' placements as a source for the collective writer. */
#include "concat/move/source.h"

#include "concat/plan/growth.h"
#include "core/collective.h"
#include "dataset/store/store.h"

#include <string.h>

typedef struct joined {
    pl_job *job;
    PL_LIST(pl_store_column) columns;
    PL_LIST(const pl_job_entry *) entries;
} joined;

static pl_range placed_rows(const pl_placement *placement) {
    return (pl_range){placement->at, placement->at + pl_length(placement->taken)};
}

static const pl_placement *placements_end(const pl_job_entry *entry) {
    return entry->placements.items + entry->placements.count;
}

/* The first placement that ends after this row of the output. */
static const pl_placement *placement_at(const pl_job_entry *entry, int64_t row) {
    int64_t low = 0;
    for (int64_t high = entry->placements.count; low < high;) {
        int64_t middle = (low + high) / 2;
        if (placed_rows(&entry->placements.items[middle]).end <= row)
            low = middle + 1;
        else
            high = middle;
    }
    return entry->placements.items + low;
}

#define EACH_PLACEMENT_IN(placement, entry, rows)                                                                      \
    for (const pl_placement *(placement) = placement_at(entry, (rows).start);                                          \
         (placement) < placements_end(entry) && (placement)->at < (rows).end; (placement)++)

static pl_range rows_of(const pl_box *box) {
    return (pl_range){box->start[0], box->start[0] + box->count[0]};
}

/* The placement's part of a box of the output, in the input's coordinates; false if it has none. */
static bool part_of_box(const pl_placement *placement, const pl_box *box, pl_box *out) {
    pl_range rows = pl_overlap(placed_rows(placement), rows_of(box));
    *out = *box;
    out->start[0] = rows.start - placement->at + placement->taken.start;
    out->count[0] = pl_length(rows);
    return out->count[0] > 0;
}

void pl_fill_box(pl_job *job, int worker, const pl_job_entry *entry, const pl_box *box, void *values) {
    char *next = values;
    pl_box part;
    EACH_PLACEMENT_IN(placement, entry, rows_of(box))
    if (pl_ok(job->context) && part_of_box(placement, box, &part)) {
        pl_fetch_placement(job, worker, entry, placement, &part, NULL, next);
        next += pl_box_volume(&part) * entry->spec->type->size;
    }
}

bool pl_rows_are_pinned(const pl_job *job, const pl_job_entry *entry, pl_range rows) {
    if (pl_length(rows))
        EACH_PLACEMENT_IN(placement, entry, rows)
    if (pl_length(placement->taken) && pl_source_is_pinned(job->context, &placement->source))
        return true;
    return false;
}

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
    const pl_job_entry *entry = all->entries.items[column];
    pl_box part;
    EACH_PLACEMENT_IN(placement, entry, rows_of(box))
    if (part_of_box(placement, box, &part) && (!placement->keeps_holes || pl_has_chunks_in(&placement->source, &part)))
        return false;
    return true;
}

static bool find_stored(void *state, int64_t column, const pl_box *box, pl_stored_chunk *out) {
    const joined *all = state;
    const pl_job_entry *entry = all->entries.items[column];
    const pl_placement *placement = placement_at(entry, box->start[0]);
    const pl_spec *spec = placement->source.spec;
    pl_box part;
    if (!placement->copies || !part_of_box(placement, box, &part) || part.count[0] != box->count[0] ||
        rows_of(&part).end > placement->source.rows)
        return false;
    int64_t index = 0;
    for (int axis = 0; axis < spec->rank; axis++)
        index = index * pl_divide_up(spec->shape[axis], spec->chunk[axis]) + part.start[axis] / spec->chunk[axis];
    pl_chunk chunk;
    if (pl_seek_chunk(&placement->source, index, &chunk) == placement->source.chunk_count || chunk.index != index)
        return false;
    /* A last chunk may end with its values. HDF5 1.10 overruns such a one when rows are added, and HDF5 2 refuses it.
     */
    bool may_be_short = part.count[0] < spec->chunk[0] && pl_pipeline_is_native(&spec->pipeline);
    if (may_be_short && !pl_chunk_is_whole(pl_native_reader_of(all->job->box_reader, 0), &placement->source, &chunk))
        return false;
    *out = (pl_stored_chunk){placement->source.file, chunk.address, chunk.size, chunk.mask};
    return true;
}

/* An append starts again at the last chunk that is not full. */
static void add_column(joined *all, const pl_job_entry *entry) {
    const pl_spec *largest = entry->seen->largest;
    int64_t kept = entry->replaces ? 0 : entry->old_rows;
    if (entry->rows == kept)
        return;
    pl_range rows = {kept ? pl_edge_rows(entry).start : 0, entry->rows};
    pl_range mine = {pl_max(entry->mine.start, rows.start), pl_max(entry->mine.end, rows.start)};
    pl_store_column column = {entry->path,  entry->spec, entry->method, pl_choose_effort(&entry->encoding),
                              .rows = rows, .mine = mine};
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
    pl_supplier supplier = {&all, fill, needs_calling_thread, is_hole, find_stored, job->files};
    pl_store(job->context, job->output, job->writer, all.columns.items, all.columns.count, &supplier);
    free(all.columns.items);
    free(all.entries.items);
    return pl_status(job->context);
}
