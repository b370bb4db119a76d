/* The inputs' pieces as a source for the collective writer. */
#include "concat/source.h"

#include "concat/growth.h"
#include "core/collective.h"
#include "table/store.h"

#include <string.h>

typedef struct joined {
    pl_job *job;
    PL_LIST(pl_column) columns;
    PL_LIST(const pl_entry *) entries;
} joined;

static pl_range placed_rows(const pl_piece *piece) {
    return (pl_range){piece->at, piece->at + pl_length(piece->taken)};
}

static const pl_piece *pieces_end(const pl_entry *entry) {
    return entry->pieces.items + entry->pieces.count;
}

/* The first piece that ends after this row of the output. */
static const pl_piece *piece_at(const pl_entry *entry, int64_t row) {
    int64_t low = 0;
    for (int64_t high = entry->pieces.count; low < high;) {
        int64_t middle = (low + high) / 2;
        if (placed_rows(&entry->pieces.items[middle]).end <= row)
            low = middle + 1;
        else
            high = middle;
    }
    return entry->pieces.items + low;
}

#define EACH_PIECE_IN(piece, entry, rows)                                                                              \
    for (const pl_piece *(piece) = piece_at(entry, (rows).start);                                                      \
         (piece) < pieces_end(entry) && (piece)->at < (rows).end; (piece)++)

static pl_range rows_of(const pl_box *box) {
    return (pl_range){box->start[0], box->start[0] + box->count[0]};
}

/* The piece's part of a box of the output, in the input's coordinates; false if it has none. */
static bool part_of_box(const pl_piece *piece, const pl_box *box, pl_box *out) {
    pl_range rows = pl_overlap(placed_rows(piece), rows_of(box));
    *out = *box;
    out->start[0] = rows.start - piece->at + piece->taken.start;
    out->count[0] = pl_length(rows);
    return out->count[0] > 0;
}

void pl_fill_box(pl_job *job, int worker, const pl_entry *entry, const pl_box *box, void *values) {
    char *next = values;
    pl_box part;
    EACH_PIECE_IN(piece, entry, rows_of(box))
        if (pl_ok(job->context) && part_of_box(piece, box, &part)) {
            pl_fetch_piece(job, worker, entry, piece, &part, NULL, next);
            next += pl_box_volume(&part) * entry->form->type->size;
        }
}

bool pl_rows_are_pinned(const pl_job *job, const pl_entry *entry, pl_range rows) {
    if (pl_length(rows))
        EACH_PIECE_IN(piece, entry, rows)
            if (pl_length(piece->taken) && pl_piece_is_pinned(job, piece))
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

static int64_t skip_holes(void *state, int64_t column, int64_t row) {
    const joined *all = state;
    const pl_entry *entry = all->entries.items[column];
    for (const pl_piece *piece = piece_at(entry, row); piece < pieces_end(entry); piece++) {
        row = pl_max(row, piece->at);
        if (!pl_length(piece->taken))
            continue;
        if (!piece->keeps_holes)
            return row;
        pl_chunk next;
        int64_t height = piece->form->chunk[0], offset = piece->at - piece->taken.start;
        int64_t across = piece->chunk_count ? pl_form_chunks_across(piece->form) : 0;
        if (across && pl_seek_chunk(all->job, piece, (row - offset) / height * across, &next) < piece->chunk_count)
            return pl_max(row, next.index / across * height + offset);
    }
    return INT64_MAX;
}

static bool is_hole(void *state, int64_t column, const pl_box *box) {
    const joined *all = state;
    const pl_entry *entry = all->entries.items[column];
    pl_box part;
    EACH_PIECE_IN(piece, entry, rows_of(box))
        if (part_of_box(piece, box, &part) &&
            (!piece->keeps_holes || (piece->chunk_count && pl_has_chunks_in(all->job, piece, &part))))
            return false;
    return true;
}

static bool find_stored(void *state, int64_t column, const pl_box *box, pl_extent *out) {
    const joined *all = state;
    const pl_entry *entry = all->entries.items[column];
    const pl_piece *piece = piece_at(entry, box->start[0]);
    const pl_form *form = piece->form;
    pl_box part;
    if (!piece->copies || !part_of_box(piece, box, &part) || part.count[0] != box->count[0] ||
        rows_of(&part).end > piece->rows)
        return false;
    int64_t index = 0;
    for (int axis = 0; axis < form->rank; axis++)
        index = index * pl_divide_up(form->shape[axis], form->chunk[axis]) + part.start[axis] / form->chunk[axis];
    pl_chunk chunk;
    if (pl_seek_chunk(all->job, piece, index, &chunk) == piece->chunk_count || chunk.index != index)
        return false;
    /* A last chunk may end with its values. HDF5 1.10 overruns such a one when rows are added, and HDF5 2 refuses it.
     */
    bool may_be_short = part.count[0] < form->chunk[0] && pl_pipeline_is_native(&form->pipeline);
    if (may_be_short && !pl_chunk_is_whole(all->job, piece, &chunk))
        return false;
    *out = (pl_extent){piece->file, chunk.address, chunk.size, chunk.mask};
    return true;
}

/* An append starts again at the last chunk that is not full. */
static void add_column(joined *all, const pl_entry *entry) {
    const pl_form *form = entry->form;
    int64_t kept = entry->replaces ? 0 : entry->held_rows,
            grain = entry->largest->pipeline.count ? entry->largest->chunk[0] : 0;
    if (entry->rows == kept)
        return;
    pl_range rows = {kept ? pl_edge_rows(entry).start : 0, entry->rows};
    pl_range mine = {pl_max(entry->mine.start, rows.start), pl_max(entry->mine.end, rows.start)};
    if (PL_PUSH(all->job->context, &all->entries, entry))
        (void)PL_PUSH(
            all->job->context, &all->columns,
            (pl_column){entry->path, form, entry->effort, rows, mine, pl_min(grain, entry->rows), entry->copies});
}

plait_status pl_store_entries(pl_job *job) {
    joined all = {.job = job};
    PL_EACH(entry, job->catalog.entries)
        if (entry->kind == PL_DATASET && !entry->by_hdf5 && !entry->extracted)
            add_column(&all, entry);
    pl_source source = {&all, fill, needs_calling_thread, skip_holes, is_hole, find_stored, job->files};
    pl_store(job->context, job->output, job->writer, all.columns.items, all.columns.count, &source);
    free(all.columns.items);
    free(all.entries.items);
    return pl_status(job->context);
}
