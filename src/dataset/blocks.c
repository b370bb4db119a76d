/* Cutting a box of a dataset into blocks. They are made of whole chunks where those are small enough, so that HDF5
 * decodes each chunk once. */
#include "dataset/blocks.h"

#include "core/budget.h"
#include "core/tasks.h"
#include "dataset/encoding.h"
#include "dataset/fill.h"

#include <string.h>

enum {
    FIRST_UNKNOWN_ROWS = 16,  /* of variable-length values, whose size shows only when they are read */
    MOST_UNKNOWN_ROWS = 1024, /* as large ones may follow any number of small ones */
    SPARSE_RATIO = 8          /* of values to stored bytes, from which it pays to look for holes */
};

static void lay_out(pl_blocks *blocks) {
    pl_box_cells(&blocks->area, blocks->grid.chunk, &blocks->across);
    blocks->across.count[0] = 1;
    memcpy(blocks->point, blocks->across.start, sizeof blocks->point);
}

void pl_blocks_start(plait_context *context, const pl_spec *spec, const pl_type *type, const pl_box *area,
                     pl_blocks *out) {
    *out = (pl_blocks){.context = context, .grid = *spec, .area = *area, .height = 1, .starts_band = true};
    if (pl_box_volume(area))
        out->rows = pl_box_rows(area);
    if (!spec->rank || !pl_length(out->rows))
        return;
    pl_spec *grid = &out->grid;
    grid->type = type;
    grid->layout = PL_CHUNKED;
    for (int axis = 1; axis < spec->rank; axis++)
        grid->shape[axis] = pl_max(spec->shape[axis], area->count[axis]);
    pl_choose_blocks(grid, pl_min(pl_worker_memory(context), 2 * PL_MIB), spec,
                     pl_budget(context, PL_FOR_HDF5_READ_CACHE));
    int64_t most_rows = pl_worker_memory(context) / (pl_spec_chunk_size(grid) / grid->chunk[0]);
    if (spec->chunk[0] && spec->chunk[0] <= most_rows)
        grid->chunk[0] = pl_max(grid->chunk[0] / spec->chunk[0], 1) * spec->chunk[0];
    out->height = pl_type_is_flat(type) ? grid->chunk[0] : pl_min(FIRST_UNKNOWN_ROWS, grid->chunk[0]);
    lay_out(out);
}

void pl_blocks_keep_chunks_whole(pl_blocks *blocks, const pl_spec *spec) {
    pl_spec *grid = &blocks->grid;
    if (!spec->rank || !pl_length(blocks->rows))
        return;
    if (spec->layout == PL_CHUNKED && spec->pipeline.count) {
        memcpy(grid->chunk, spec->chunk, sizeof grid->chunk);
        int64_t chunks = PL_MIB / pl_spec_chunk_size(grid);
        for (int axis = spec->rank - 1; axis >= 0 && chunks > 1; axis--) {
            int64_t factor = pl_min(chunks, pl_divide_up(pl_box_range(&blocks->area, axis).end, spec->chunk[axis]));
            grid->chunk[axis] *= factor;
            chunks /= factor;
        }
    }
    blocks->height = grid->chunk[0];
    lay_out(blocks);
}

void pl_blocks_start_whole(plait_context *context, const pl_source *source, const pl_type *type, pl_blocks *out) {
    pl_box whole;
    pl_spec_box(source->spec, source->rows, &whole);
    pl_blocks_start(context, source->spec, type, &whole, out);
}

/* The part of the area that a chunk holds. False if there is none. */
static bool written_box(const pl_blocks *blocks, const pl_written_chunk *chunk, pl_box *out) {
    pl_spec_chunk_box(chunk->spec, chunk->index, out);
    int added = out->rank - blocks->area.rank;
    out->rank -= added;
    for (int axis = 0; chunk->is_in_counterpart && axis < out->rank; axis++) {
        out->start[axis] = out->start[axis + added] - blocks->other.origin[axis + added];
        out->count[axis] = out->count[axis + added];
    }
    return pl_box_overlap(out, &blocks->area, out);
}

typedef struct listing {
    pl_blocks *blocks;
    pl_written_chunk next;
    int64_t count; /* of the area's values in the chunks so far */
} listing;

static void note_chunk(void *state, const pl_chunk *chunk) {
    listing *list = state;
    pl_box box;
    list->next.index = chunk->index;
    if (!written_box(list->blocks, &list->next, &box))
        return;
    list->count += pl_box_volume(&box);
    (void)PL_PUSH(list->blocks->context, &list->blocks->written, list->next);
}

/* Returns whether most of the area's values are holes. */
static bool list_written(pl_blocks *blocks, pl_h5_file *file, const pl_object *dataset, bool is_counterpart) {
    const pl_spec *spec = dataset->spec;
    if (spec->layout != PL_CHUNKED)
        return spec->layout == PL_CONTIGUOUS && dataset->address < 0;
    listing list = {blocks, {spec, 0, is_counterpart}, 0};
    int64_t offset = is_counterpart ? blocks->other.origin[0] : 0;
    pl_range rows = spec->rank > blocks->area.rank ? (pl_range){0, 1} : blocks->rows;
    if (pl_h5_list_chunks(file, dataset, (pl_range){rows.start + offset, rows.end + offset}, note_chunk, &list))
        return false;
    return list.count < pl_box_volume(&blocks->area) / 2;
}

static bool find_dataset(pl_h5_file *file, const char *path, pl_object *out) {
    if (!file || pl_h5_find(file, path, out))
        return false;
    out->path = path;
    return out->kind == PL_DATASET;
}

static bool may_be_sparse(const pl_open_files *files, const pl_source *source) {
    int64_t size = source->rows * pl_spec_row_size(source->spec);
    return pl_source_is_in_file(source) && source->spec->rank && size >= PL_MIB &&
           size / SPARSE_RATIO >= pl_inputs_size(files->inputs, source->file);
}

void pl_blocks_skip_holes(pl_blocks *blocks, pl_open_files *files, const pl_source *source,
                          const pl_counterpart *other) {
    if (!pl_ok(blocks->context) || !pl_length(blocks->rows) || !may_be_sparse(files, source))
        return;
    pl_h5_file *file = pl_open_input(files, source->input);
    pl_object own, counterpart = {.spec = other->spec};
    if (!find_dataset(file, source->path, &own))
        return;
    if (other->file && !find_dataset(other->file, other->path, &counterpart))
        return;
    if (!pl_same_fill(blocks->context, own.spec, counterpart.spec, blocks->grid.type))
        return;
    blocks->other = *other;
    if (list_written(blocks, file, &own, false))
        blocks->skips_holes = !other->file || list_written(blocks, other->file, &counterpart, true);
}

static bool next_written_box(pl_blocks *blocks) {
    if (!blocks->rest.count[0]) {
        if (blocks->next_written == blocks->written.count)
            return false;
        written_box(blocks, &blocks->written.items[blocks->next_written++], &blocks->rest);
    }
    blocks->box = blocks->rest;
    if (!pl_type_is_flat(blocks->grid.type))
        blocks->box.count[0] = pl_min(blocks->height, blocks->rest.count[0]);
    blocks->rest.start[0] += blocks->box.count[0];
    blocks->rest.count[0] -= blocks->box.count[0];
    return true;
}

/* For variable-length values, by the memory that the last block took. */
static void adapt_height(pl_blocks *blocks, int64_t used) {
    bool was_large = used > pl_worker_memory(blocks->context) / 2;
    int64_t most = pl_min(blocks->grid.chunk[0], MOST_UNKNOWN_ROWS);
    blocks->height = pl_clamp(was_large ? blocks->height / 2 : 2 * blocks->height, 1, most);
}

static bool next_box(pl_blocks *blocks, int64_t used) {
    if (!blocks->grid.rank) {
        blocks->rows.start++;
        return true;
    }
    if (blocks->starts_band && used && !pl_type_is_flat(blocks->grid.type))
        adapt_height(blocks, used);
    if (blocks->skips_holes)
        return next_written_box(blocks);
    pl_box *box = &blocks->box;
    box->rank = blocks->grid.rank;
    for (int axis = 1; axis < box->rank; axis++) {
        box->start[axis] = blocks->point[axis] * blocks->grid.chunk[axis];
        box->count[axis] = blocks->grid.chunk[axis];
    }
    box->start[0] = blocks->rows.start;
    box->count[0] = blocks->height - blocks->rows.start % blocks->height;
    pl_box_overlap(box, &blocks->area, box);
    blocks->starts_band = !pl_box_next(&blocks->across, box->rank, blocks->point);
    if (blocks->starts_band)
        blocks->rows.start += box->count[0];
    return true;
}

bool pl_blocks_next(pl_blocks *blocks) {
    int64_t used = blocks->arena.total;
    pl_arena_clear(&blocks->arena);
    if (pl_length(blocks->rows) && pl_ok(blocks->context) && next_box(blocks, used))
        return true;
    pl_blocks_stop(blocks);
    return false;
}

void pl_blocks_stop(pl_blocks *blocks) {
    pl_arena_clear(&blocks->arena);
    free(blocks->written.items);
}
