/* Locating a source's bytes, and look-ups in its list of chunks. A list without holes is indexed by arithmetic, and any
 * other by bisection, so it can stay in a spool however long it is. */
#include "dataset/source.h"

#include "type/heap.h"

#include <string.h>

enum {
    LISTED_SIZE = sizeof(pl_chunk)
};

pl_source *pl_source_as_stored(const pl_source *source, pl_stored_source *out) {
    const pl_pipeline *pipeline = &source->spec->pipeline;
    out->type = pl_type_as_stored(source->spec->type);
    out->width = (unsigned)out->type.size;
    for (int at = 0; at < pipeline->count; at++) {
        out->filters[at] = pipeline->filters[at];
        /* Since 1.10.7 HDF5 leaves it without a width here, and skips it in every chunk. */
        if (out->filters[at].id == PL_FILTER_SHUFFLE && !out->filters[at].value_count)
            out->filters[at] = (pl_filter){.id = PL_FILTER_SHUFFLE, .value_count = 1, .values = &out->width};
    }
    out->spec = *source->spec;
    out->spec.type = &out->type;
    out->spec.pipeline.filters = out->filters;
    out->spec.fill = out->spec.unused_fill = NULL;
    out->source = *source;
    out->source.spec = &out->spec;
    return &out->source;
}

static bool can_be_located(const pl_source *source) {
    const pl_spec *spec = source->spec;
    return (pl_type_is_flat(spec->type) || (pl_type_uses_heap(spec->type) && source->heap_base >= 0)) &&
           (spec->layout == PL_CONTIGUOUS || spec->layout == PL_CHUNKED);
}

static bool has_native_filters(const pl_source *source) {
    pl_stored_source stored;
    return pl_pipeline_is_native(&source->spec->pipeline) ||
           (!pl_type_is_flat(source->spec->type) &&
            pl_pipeline_is_native(&pl_source_as_stored(source, &stored)->spec->pipeline));
}

bool pl_source_can_be_native(const pl_source *source) {
    return can_be_located(source) && has_native_filters(source);
}

bool pl_source_is_native(const pl_source *source) {
    return source->access != PL_BY_HDF5 && (source->access != PL_BY_CHUNKS || has_native_filters(source));
}

void pl_source_set_address(pl_source *source, int64_t address) {
    source->access = PL_BY_ADDRESS;
    source->address = address;
    source->has_holes = address < 0;
}

void pl_source_set_chunks(pl_source *source, pl_range rows, const pl_spool *spool, int64_t count) {
    int64_t height = source->spec->chunk[0];
    int64_t bands = pl_divide_up(rows.end, height) - rows.start / height;
    source->access = PL_BY_CHUNKS;
    source->spool = spool;
    source->address = pl_spool_size(spool) - count * LISTED_SIZE;
    source->chunk_count = count;
    source->has_holes = count < bands * pl_spec_chunks_across(source->spec);
}

typedef struct listing {
    pl_spool *spool;
    int64_t count, stored_size;
} listing;

static void list_chunk(void *state, const pl_chunk *chunk) {
    listing *list = state;
    pl_spool_append(list->spool, chunk, LISTED_SIZE);
    list->count++;
    /* The index entry counts too: it is a good part of a tiny chunk's cost. */
    list->stored_size += chunk->size + LISTED_SIZE;
}

int64_t pl_source_locate(pl_source *source, pl_h5_file *file, const pl_object *dataset, pl_range rows,
                         pl_spool *spool) {
    const pl_spec *spec = dataset->spec;
    rows = pl_overlap(rows, (pl_range){0, dataset->rows});
    int64_t size = pl_length(rows) * pl_spec_row_size(spec);
    if (!size || !can_be_located(source))
        return size;
    if (spec->layout == PL_CONTIGUOUS) {
        pl_source_set_address(source, dataset->address);
        return source->has_holes ? 0 : size;
    }
    listing list = {.spool = spool};
    if (!pl_h5_list_chunks(file, dataset, rows, list_chunk, &list))
        pl_source_set_chunks(source, rows, spool, list.count);
    return list.stored_size;
}

void pl_source_get_chunks(const pl_source *source, pl_range listed, pl_chunk *out) {
    int64_t size = pl_length(listed) * LISTED_SIZE;
    if (pl_spool_read(source->spool, source->address + listed.start * LISTED_SIZE, size, out))
        memset(out, 0, (size_t)size);
}

static pl_chunk chunk_at(const pl_source *source, int64_t place) {
    pl_chunk chunk;
    pl_source_get_chunks(source, (pl_range){place, place + 1}, &chunk);
    return chunk;
}

int64_t pl_seek_chunk(const pl_source *source, int64_t index, pl_chunk *out) {
    int64_t count = source->chunk_count;
    int64_t place = count ? pl_clamp(index - chunk_at(source, 0).index, 0, count) : 0;
    if (source->has_holes)
        place = PL_SEARCH(at, 0, place, chunk_at(source, at).index >= index);
    *out = place < count ? chunk_at(source, place) : (pl_chunk){0};
    return place;
}

void pl_chunk_walk_start(pl_chunk_walk *walk, const pl_source *source, const pl_box *box) {
    const pl_spec *spec = source->spec;
    walk->source = source;
    walk->ended = !source->chunk_count || !pl_box_volume(box);
    pl_spec_box(spec, source->rows, &walk->grid);
    pl_box_cells(&walk->grid, spec->chunk, &walk->grid);
    pl_box_cells(box, spec->chunk, &walk->touched);
    memcpy(walk->point, walk->touched.start, (size_t)spec->rank * sizeof *walk->point);
    walk->outer_axes = pl_box_outer_axes(&walk->touched, &walk->grid);
    walk->run_length = 1;
    for (int axis = walk->outer_axes; axis < spec->rank; axis++)
        walk->run_length *= walk->touched.count[axis];
}

/* Moves on to the first run that does not lie wholly before a chunk, or returns false. */
static bool skip_to(pl_chunk_walk *walk, int64_t index) {
    const pl_box *touched = &walk->touched;
    int64_t *point = walk->point;
    for (int axis = touched->rank - 1; axis > 0; axis--) {
        point[axis] = index % walk->grid.count[axis];
        index /= walk->grid.count[axis];
    }
    point[0] = index;

    int axis = 0;
    while (axis < walk->outer_axes && point[axis] >= touched->start[axis] &&
           point[axis] < touched->start[axis] + touched->count[axis])
        axis++;
    bool is_past = point[axis] >= touched->start[axis] + touched->count[axis];
    memcpy(point + axis, touched->start + axis, (size_t)(touched->rank - axis) * sizeof *point);
    return !is_past || pl_box_next(touched, axis, point);
}

bool pl_chunk_walk_next(pl_chunk_walk *walk) {
    while (!walk->ended) {
        int64_t first = pl_box_offset(&walk->grid, walk->point), end = first + walk->run_length;
        pl_chunk chunk;
        walk->listed.start = pl_seek_chunk(walk->source, first, &chunk);
        if (walk->listed.start == walk->source->chunk_count)
            return false;
        if (chunk.index < end) {
            walk->listed.end = pl_seek_chunk(walk->source, end, &chunk);
            walk->ended = !pl_box_next(&walk->touched, walk->outer_axes, walk->point);
            return true;
        }
        walk->ended = !skip_to(walk, chunk.index);
    }
    return false;
}

bool pl_has_chunks_in(const pl_source *source, const pl_box *box) {
    pl_box inside;
    pl_spec_box(source->spec, source->rows, &inside);
    if (!source->chunk_count || !pl_box_overlap(&inside, box, &inside))
        return false;
    pl_chunk_walk walk;
    pl_chunk_walk_start(&walk, source, &inside);
    return pl_chunk_walk_next(&walk);
}
