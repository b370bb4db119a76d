/* Cutting a dataset's rows into blocks. They are made of whole chunks where those are small enough, so that HDF5
 * decodes each chunk once. */
#include "dataset/blocks.h"

#include "core/tasks.h"
#include "dataset/encoding.h"
#include "dataset/fill.h"

enum {
    FIRST_UNKNOWN_ROWS = 16,  /* of variable-length values, whose size shows only when they are read */
    MOST_UNKNOWN_ROWS = 1024, /* as large ones may follow any number of small ones */
    SPARSE_RATIO = 8          /* of values to stored bytes, from which it pays to look for holes */
};

void pl_blocks_start(plait_context *context, const pl_spec *spec, const pl_type *type, pl_range rows, pl_blocks *out) {
    *out = (pl_blocks){.context = context, .grid = *spec, .height = 1};
    if (pl_spec_row_size(spec))
        out->rows = rows;
    if (!spec->rank)
        return;
    pl_spec *grid = &out->grid;
    grid->type = type;
    grid->layout = PL_CHUNKED;
    pl_choose_chunks(grid, -1, pl_min(pl_worker_memory(context), 2 * PL_MIB), spec);
    int64_t most_rows = pl_worker_memory(context) / (pl_spec_chunk_size(grid) / grid->chunk[0]);
    if (spec->chunk[0] && spec->chunk[0] <= most_rows)
        grid->chunk[0] = pl_max(grid->chunk[0] / spec->chunk[0], 1) * spec->chunk[0];
    out->height = pl_type_is_flat(type) ? grid->chunk[0] : pl_min(FIRST_UNKNOWN_ROWS, grid->chunk[0]);
}

typedef struct listing {
    pl_blocks *blocks;
    pl_written_chunk next;
    double size; /* of the values in the chunks so far */
} listing;

static void note_chunk(void *state, const pl_chunk *chunk) {
    listing *list = state;
    list->next.index = chunk->index;
    list->size += (double)pl_spec_chunk_size(list->next.spec);
    (void)PL_PUSH(list->blocks->context, &list->blocks->written, list->next);
}

/* Returns whether most of the rows' values are holes. */
static bool list_written(pl_blocks *blocks, pl_h5_file *file, const pl_object *dataset, int64_t offset) {
    const pl_spec *spec = dataset->spec;
    if (spec->layout != PL_CHUNKED)
        return spec->layout == PL_CONTIGUOUS && dataset->address < 0;
    listing list = {blocks, {spec, 0, offset}, 0};
    pl_range rows = {blocks->rows.start + offset, blocks->rows.end + offset};
    if (pl_h5_list_chunks(file, dataset, rows, note_chunk, &list))
        return false;
    return list.size < (double)pl_length(rows) * (double)pl_spec_row_size(spec) / 2;
}

static bool find_dataset(pl_h5_file *file, const char *path, pl_object *out) {
    if (!file || pl_h5_find(file, path, out))
        return false;
    out->path = path;
    return out->kind == PL_DATASET;
}

static bool may_be_sparse(const pl_open_files *files, const pl_source *source) {
    int64_t size = source->rows * pl_spec_row_size(source->spec);
    return source->spec->rank && size >= PL_MIB && size / SPARSE_RATIO >= pl_inputs_size(files->inputs, source->file);
}

void pl_blocks_skip_holes(pl_blocks *blocks, pl_open_files *files, const pl_source *source, pl_counterpart other) {
    if (!pl_ok(blocks->context) || !may_be_sparse(files, source))
        return;
    pl_h5_file *file = pl_open_input(files, source->input);
    pl_object own, counterpart = {.spec = other.spec};
    if (!find_dataset(file, source->path, &own))
        return;
    if (other.file && !find_dataset(other.file, source->path, &counterpart))
        return;
    if (!pl_same_fill(blocks->context, own.spec, counterpart.spec, blocks->grid.type))
        return;
    if (list_written(blocks, file, &own, 0))
        blocks->skips_holes = !other.file || list_written(blocks, other.file, &counterpart, other.offset);
}

static bool next_written_box(pl_blocks *blocks, const pl_box *left) {
    while (!blocks->rest.count[0]) {
        if (blocks->next_written == blocks->written.count)
            return false;
        const pl_written_chunk *chunk = &blocks->written.items[blocks->next_written++];
        pl_spec_chunk_box(chunk->spec, chunk->index, &blocks->rest);
        blocks->rest.start[0] -= chunk->offset;
        if (!pl_box_overlap(&blocks->rest, left, &blocks->rest))
            blocks->rest.count[0] = 0;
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
    if (!blocks->across && used && !pl_type_is_flat(blocks->grid.type))
        adapt_height(blocks, used);
    pl_box left;
    pl_spec_rows_box(&blocks->grid, blocks->rows, &left);
    if (blocks->skips_holes)
        return next_written_box(blocks, &left);
    pl_spec_chunk_box(&blocks->grid, blocks->across, &blocks->box);
    blocks->box.start[0] = blocks->rows.start;
    blocks->box.count[0] = blocks->height - blocks->rows.start % blocks->height;
    pl_box_overlap(&blocks->box, &left, &blocks->box);
    blocks->across = (blocks->across + 1) % pl_spec_chunks_across(&blocks->grid);
    if (!blocks->across)
        blocks->rows.start += blocks->box.count[0];
    return true;
}

bool pl_blocks_next(pl_blocks *blocks) {
    int64_t used = blocks->arena.total;
    pl_arena_clear(&blocks->arena);
    if (pl_length(blocks->rows) && pl_ok(blocks->context) && next_box(blocks, used))
        return true;
    free(blocks->written.items);
    return false;
}
