/* Cutting a placement into the boxes in which HDF5 reads it. */
#include "concat/move/blocks.h"

#include "core/tasks.h"
#include "dataset/store/store.h"

enum {
    FIRST_UNKNOWN_ROWS = 16,  /* of variable-length values, whose size shows only when they are read */
    MOST_UNKNOWN_ROWS = 1024, /* as large ones may follow any number of small ones */
    SPARSE_RATIO = 8          /* of values to stored bytes, from which it pays to look for holes */
};

void pl_blocks_start(pl_job *job, const pl_placement *placement, const pl_type *type, pl_range rows, pl_blocks *out) {
    *out = (pl_blocks){
        .grid = *placement->spec, .rows = pl_spec_row_size(placement->spec) ? rows : (pl_range){0}, .height = 1};
    if (!out->grid.rank)
        return;
    out->grid.type = type;
    out->grid.layout = PL_CHUNKED;
    pl_choose_chunks(&out->grid, -1, pl_min(pl_worker_memory(job->context), 2 * PL_MIB), placement->spec);
    int64_t height = out->grid.chunk[0], grain = placement->spec->chunk[0];
    if (grain && grain <= pl_worker_memory(job->context) / (pl_spec_chunk_size(&out->grid) / height))
        out->grid.chunk[0] = pl_max(height / grain, 1) * grain;
    out->height = pl_type_is_flat(type) ? out->grid.chunk[0] : pl_min(FIRST_UNKNOWN_ROWS, out->grid.chunk[0]);
}

typedef struct lister {
    plait_context *context;
    pl_blocks *blocks;
    pl_written_chunk next;
    double size; /* of the values in the chunks so far */
} lister;

static void note_chunk(void *state, const pl_chunk *chunk) {
    lister *list = state;
    list->next.index = chunk->index;
    list->size += (double)pl_spec_chunk_size(list->next.spec);
    (void)PL_PUSH(list->context, &list->blocks->written, list->next);
}

/* Returns whether most of the rows' values are holes. */
static bool list_written(pl_job *job, pl_h5_file *file, const pl_object *dataset, int64_t offset, pl_blocks *blocks) {
    const pl_spec *spec = dataset->spec;
    if (spec->layout != PL_CHUNKED)
        return spec->layout == PL_CONTIGUOUS && dataset->address == PL_NONE;
    lister list = {job->context, blocks, {spec, 0, offset}, 0};
    pl_range rows = {blocks->rows.start + offset, blocks->rows.end + offset};
    return !pl_h5_list_chunks(file, dataset, rows, note_chunk, &list) &&
           list.size < (double)pl_length(rows) * (double)pl_spec_row_size(spec) / 2;
}

static bool find_dataset(pl_h5_file *file, const pl_job_entry *entry, pl_object *out) {
    if (!file || pl_h5_find(file, entry->path, out))
        return false;
    out->path = entry->path;
    return out->kind == PL_DATASET;
}

void pl_blocks_skip_holes(pl_job *job, const pl_job_entry *entry, const pl_placement *placement, pl_h5_file *other,
                          int64_t offset, pl_blocks *blocks) {
    int64_t size = placement->rows * pl_spec_row_size(placement->spec);
    if (!pl_ok(job->context) || !placement->spec->rank || placement->stacked ||
        pl_placement_is_shifted(entry, placement) || size < PL_MIB ||
        size / SPARSE_RATIO < pl_inputs_size(job->files, placement->file))
        return;
    pl_h5_file *file = pl_open_input(job, placement->input);
    pl_object own, counterpart = {.spec = entry->spec};
    blocks->skips_holes = find_dataset(file, entry, &own) && (!other || find_dataset(other, entry, &counterpart)) &&
                          pl_same_fill(job, own.spec, counterpart.spec, blocks->grid.type) &&
                          list_written(job, file, &own, 0, blocks) &&
                          (!other || list_written(job, other, &counterpart, offset, blocks));
}

static bool next_written_box(pl_blocks *blocks, const pl_box *wanted) {
    while (!blocks->rest.count[0]) {
        if (blocks->next_written == blocks->written.count)
            return false;
        const pl_written_chunk *chunk = &blocks->written.items[blocks->next_written++];
        pl_spec_chunk_box(chunk->spec, chunk->index, &blocks->rest);
        blocks->rest.start[0] -= chunk->offset;
        if (!pl_box_overlap(&blocks->rest, wanted, &blocks->rest))
            blocks->rest.count[0] = 0;
    }
    blocks->box = blocks->rest;
    if (!pl_type_is_flat(blocks->grid.type))
        blocks->box.count[0] = pl_min(blocks->height, blocks->rest.count[0]);
    blocks->rest.start[0] += blocks->box.count[0];
    blocks->rest.count[0] -= blocks->box.count[0];
    return true;
}

static bool next_box(pl_job *job, pl_blocks *blocks, int64_t used) {
    if (!blocks->grid.rank) {
        blocks->rows.start++;
        return true;
    }
    if (!blocks->tile && used && !pl_type_is_flat(blocks->grid.type))
        blocks->height = pl_clamp(used > pl_worker_memory(job->context) / 2 ? blocks->height / 2 : 2 * blocks->height,
                                  1, pl_min(blocks->grid.chunk[0], MOST_UNKNOWN_ROWS));
    pl_box wanted;
    pl_spec_box(&blocks->grid, pl_length(blocks->rows), &wanted);
    wanted.start[0] = blocks->rows.start;
    if (blocks->skips_holes)
        return next_written_box(blocks, &wanted);
    pl_spec_chunk_box(&blocks->grid, blocks->tile, &blocks->box);
    blocks->box.start[0] = blocks->rows.start;
    blocks->box.count[0] = blocks->height - blocks->rows.start % blocks->height;
    pl_box_overlap(&blocks->box, &wanted, &blocks->box);
    blocks->tile = (blocks->tile + 1) % pl_spec_chunks_across(&blocks->grid);
    blocks->rows.start += blocks->tile ? 0 : blocks->box.count[0];
    return true;
}

bool pl_blocks_next(pl_job *job, pl_blocks *blocks) {
    int64_t used = blocks->arena.total;
    pl_arena_clear(&blocks->arena);
    if (pl_length(blocks->rows) && pl_ok(job->context) && next_box(job, blocks, used))
        return true;
    free(blocks->written.items);
    return false;
}
