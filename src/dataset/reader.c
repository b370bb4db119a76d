/* The steps of a read: the way to the stored values, what lies past the edges, and the conversion. And deciding which
 * sources need the cache. */
#include "dataset/reader.h"

#include "core/tasks.h"
#include "dataset/heap_reader.h"
#include "type/values.h"

#include <math.h>

enum {
    CHEAPEST_READ = 4 << 10, /* a shorter read of unfiltered bytes costs about as much */
    SPARSE_RATIO = 8         /* of all chunks to stored ones, from which the cache would hold mostly holes */
};
/* Times that a chunk would be decoded, or only read, from which the cache's extra copy pays. */
static const double TOLERATED_DECODES = 1.3, TOLERATED_READS = 1.5;

typedef struct worker_state {
    pl_native_reader native;
    pl_heap_reader heap;
    pl_ranges joined;
    pl_buffer descriptors, unconverted, spare;
} worker_state;

struct pl_box_reader {
    plait_context *context;
    pl_open_files *files;
    pl_chunk_cache *cache; /* made when a source first needs it */
    int worker_count;
    worker_state workers[];
};

pl_box_reader *pl_box_reader_create(pl_open_files *files, pl_merging merging) {
    plait_context *context = files->context;
    int count = pl_worker_count(context);
    pl_box_reader *reader = pl_allocate_zeroed(context, 1, sizeof *reader + (size_t)count * sizeof(worker_state));
    if (!reader)
        return NULL;
    reader->context = context;
    reader->files = files;
    reader->worker_count = count;
    for (int at = 0; at < count; at++) {
        reader->workers[at].native =
            (pl_native_reader){.context = context, .inputs = files->inputs, .merging = merging};
        reader->workers[at].heap = (pl_heap_reader){.context = context, .inputs = files->inputs};
    }
    return reader;
}

void pl_box_reader_destroy(pl_box_reader *reader) {
    if (!reader)
        return;
    pl_chunk_cache_destroy(reader->cache);
    for (int at = 0; at < reader->worker_count; at++) {
        pl_native_reader_clear(&reader->workers[at].native);
        pl_heap_reader_clear(&reader->workers[at].heap);
        free(reader->workers[at].joined.items);
        free(reader->workers[at].descriptors.items);
        free(reader->workers[at].unconverted.items);
        free(reader->workers[at].spare.items);
    }
    free(reader);
}

void pl_box_reader_use_kept(pl_box_reader *reader, pl_kept_chunks *kept, bool keeps) {
    for (int at = 0; at < reader->worker_count; at++) {
        reader->workers[at].native.kept = kept;
        reader->workers[at].native.keeps = kept && keeps;
    }
}

pl_buffer *pl_spare_buffer_of(pl_box_reader *reader, int worker) {
    return &reader->workers[worker].spare;
}

pl_native_reader *pl_native_reader_of(pl_box_reader *reader, int worker) {
    return &reader->workers[worker].native;
}

void pl_limit_heap_bytes(pl_box_reader *reader, int worker, int64_t most) {
    reader->workers[worker].heap.limit = most;
    reader->workers[worker].heap.asked = 0;
}

int64_t pl_heap_bytes_asked(const pl_box_reader *reader, int worker) {
    return reader->workers[worker].heap.asked;
}

bool pl_source_is_pinned(const plait_context *context, const pl_source *source) {
    if (!pl_source_is_native(source))
        return true;
    /* That thread then keeps a huge chunk for its next boxes. */
    bool is_filtered = source->access == PL_BY_CHUNKS && source->spec->pipeline.count;
    return is_filtered && pl_is_too_large_for_workers(context, pl_spec_chunk_size(source->spec));
}

/* One read under way. */
typedef struct reading {
    pl_box_reader *reader;
    int worker;
    const pl_source *source;
    const pl_box *box;
    const pl_range *ranges;
    int64_t range_count;
    pl_arena *arena;
} reading;

static void read_uncached(const reading *read, char *values) {
    const pl_source *source = read->source;
    if (pl_source_is_native(source)) {
        pl_native_read(pl_native_reader_of(read->reader, read->worker), source, read->box, read->ranges,
                       read->range_count, values);
        return;
    }
    pl_h5_file *file = pl_open_input(read->reader->files, source->input);
    for (int64_t at = 0; file && at < read->range_count; at++) {
        pl_box part = pl_box_with_rows(read->box, read->ranges[at]);
        char *first = values + pl_box_offset(read->box, part.start) * source->spec->type->size;
        pl_h5_read(file, source->path, &part, read->arena, first);
    }
}

static void read_cached_or_not(const reading *read, char *values) {
    if (pl_chunk_cache_covers(read->source, read->box))
        pl_chunk_cache_read(read->reader->cache, read->worker, read->source, read->box, values);
    else
        read_uncached(read, values);
}

/* Makes one range of those that share a chunk, or that lie close together in contiguous data. */
static bool join_near_ranges(reading *read, pl_ranges *joined) {
    const pl_spec *spec = read->source->spec;
    int64_t height = spec->layout == PL_CHUNKED ? spec->chunk[0] : pl_max(PL_NEAR_BYTES / pl_spec_row_size(spec), 1);
    joined->count = 0;
    for (const pl_range *range = read->ranges; range < read->ranges + read->range_count; range++) {
        pl_range *last = joined->count ? &joined->items[joined->count - 1] : NULL;
        if (last && range->start / height <= last->end / height)
            last->end = range->end;
        else if (!PL_PUSH(read->reader->context, joined, *range))
            return false;
    }
    read->ranges = joined->items;
    read->range_count = joined->count;
    return true;
}

/* Descriptors are read like any flat values, and then followed. */
static void read_through_heap(const reading *read, char *values) {
    plait_context *context = read->reader->context;
    worker_state *own = &read->reader->workers[read->worker];
    pl_stored_source stored;
    reading flat = *read;
    flat.source = pl_source_as_stored(read->source, &stored);
    if (read->source->has_holes && read->source->spec->fill)
        stored.spec.fill = pl_heap_hole(&own->heap, read->source);
    char *descriptors = pl_buffer_reuse(context, &own->descriptors, pl_box_volume(read->box) * stored.type.size);
    if (descriptors && join_near_ranges(&flat, &own->joined))
        read_cached_or_not(&flat, descriptors);
    for (int64_t at = 0; at < read->range_count && pl_ok(context); at++) {
        pl_box part = pl_box_with_rows(read->box, read->ranges[at]);
        int64_t first = pl_box_offset(read->box, part.start);
        pl_heap_read(&own->heap, read->source, pl_box_volume(&part), descriptors + first * stored.type.size,
                     read->arena, values + first * read->source->spec->type->size);
    }
}

/* Gives values of the source's own type. */
static void read_stored(const reading *read, char *values) {
    if (pl_source_reads_heap(read->source))
        read_through_heap(read, values);
    else
        read_cached_or_not(read, values);
}

static void read_padded(const reading *read, char *values) {
    const pl_spec *spec = read->source->spec;
    size_t element_size = (size_t)spec->type->size;
    pl_box stored;
    pl_spec_box(spec, read->source->rows, &stored);
    if (pl_box_contains(&stored, read->box)) {
        read_stored(read, values);
        return;
    }
    pl_fill(values, pl_box_volume(read->box), spec->fill, element_size);
    if (!pl_box_overlap(&stored, read->box, &stored))
        return;
    pl_range rows = pl_box_rows(&stored);
    char *part = pl_allocate(read->reader->context, pl_box_volume(&stored), element_size);
    if (!part)
        return;
    read_stored(&(reading){read->reader, read->worker, read->source, &stored, &rows, 1, read->arena}, part);
    pl_box_copy(&stored, part, read->box, values, element_size);
    free(part);
}

static void convert(const reading *read, pl_range rows, const char *from, const pl_type *type, char *to) {
    plait_context *context = read->reader->context;
    const pl_type *stored = read->source->spec->type;
    pl_box part = pl_box_with_rows(read->box, rows);
    int64_t first = pl_box_offset(read->box, part.start), count = pl_box_volume(&part);
    from += first * stored->size;
    int64_t fitting = pl_convert(context, read->arena, count, stored, from, type, to + first * type->size);
    char value[PL_TYPE_TEXT_SIZE], name[PL_TYPE_TEXT_SIZE];
    if (fitting < count && pl_ok(context))
        pl_fail(context, PLAIT_ERROR_DATA, "%s: %s: the value %s does not fit in %s",
                read->reader->files->paths[read->source->input], read->source->path,
                pl_values_describe(stored, 1, from + fitting * stored->size, value), pl_type_describe(type, name));
}

/* Texts of a fixed size count whole when they become strings, as they may be far wider than those. */
static bool declines_texts(const reading *read, const pl_type *type) {
    pl_heap_reader *heap = &read->reader->workers[read->worker].heap;
    const pl_type *stored = read->source->spec->type;
    if (!heap->limit || stored->size <= type->size)
        return false;
    heap->asked += pl_box_volume(read->box) * stored->size;
    return heap->asked > heap->limit;
}

static void read_as(const reading *read, const pl_type *type, void *values) {
    plait_context *context = read->reader->context;
    const pl_type *stored = read->source->spec->type;
    if (!pl_ok(context) || !pl_box_volume(read->box))
        return;
    if (stored == type || pl_type_equal(stored, type)) {
        read_padded(read, values);
        return;
    }
    if (declines_texts(read, type)) {
        memset(values, 0, (size_t)(pl_box_volume(read->box) * type->size));
        return;
    }
    pl_buffer *unconverted = &read->reader->workers[read->worker].unconverted;
    if (PL_RESERVE(context, unconverted, pl_box_volume(read->box) * stored->size))
        read_padded(read, (char *)unconverted->items);
    for (int64_t at = 0; at < read->range_count && pl_ok(context); at++)
        convert(read, read->ranges[at], (char *)unconverted->items, type, values);
}

void pl_read_box(pl_box_reader *reader, int worker, const pl_source *source, const pl_box *box, const pl_type *type,
                 pl_arena *arena, void *values) {
    pl_range rows = pl_box_rows(box);
    read_as(&(reading){reader, worker, source, box, &rows, 1, arena}, type, values);
}

void pl_read_rows(pl_box_reader *reader, int worker, const pl_source *source, const pl_box *box, const pl_ranges *rows,
                  const pl_type *type, pl_arena *arena, void *values) {
    read_as(&(reading){reader, worker, source, box, rows->items, rows->count, arena}, type, values);
}

static void load_for_cache(void *state, int worker, const pl_source *source, const pl_box *box, void *values) {
    pl_box_reader *reader = state;
    pl_range rows = pl_box_rows(box);
    read_uncached(&(reading){reader, worker, source, box, &rows, 1, NULL}, values);
    /* The first box may have to wait for a whole dataset to be decoded. */
    if (worker == 0)
        pl_progress_again(reader->context);
}

/* Whether a part of a chunk costs less to read than all of it. */
static bool reads_runs(const pl_box_reader *reader, const pl_source *source) {
    const pl_spec *spec = source->spec;
    return spec->layout != PL_CHUNKED || (source->access == PL_BY_CHUNKS && !spec->pipeline.count &&
                                          pl_spec_chunk_size(spec) >= reader->workers->native.merging.least_alone);
}

/* The shape of what costs no more to read whole than in part: a chunk, or a short run of unfiltered bytes. */
static void find_unit(const pl_box_reader *reader, const pl_source *source, int64_t *unit) {
    const pl_spec *spec = source->spec;
    int64_t elements = reads_runs(reader, source) ? CHEAPEST_READ / spec->type->size : INT64_MAX;
    for (int axis = spec->rank - 1; axis >= 0; axis--) {
        int64_t length = pl_spec_length(spec, source->rows, axis);
        unit[axis] = pl_clamp(elements, 1, spec->layout == PL_CHUNKED ? pl_min(spec->chunk[axis], length) : length);
        elements /= unit[axis];
    }
}

static bool is_sparse(const pl_source *source, pl_range rows) {
    if (!source->has_holes || !source->chunk_count)
        return source->has_holes;
    int64_t bands = pl_divide_up(pl_length(rows), source->spec->chunk[0]);
    return source->chunk_count < bands * pl_spec_chunks_across(source->spec) / SPARSE_RATIO;
}

/* The faces between cells of this size that lie inside the range. */
static int64_t count_faces(pl_range range, int64_t size, int64_t phase) {
    return (range.end - 1 + phase) / size - (range.start + phase) / size;
}

/* Into how many parts the grid cuts a unit along one axis, on average. */
static double count_parts(const pl_box_grid *grid, int axis, int64_t unit, bool is_run) {
    pl_range range = pl_box_range(&grid->area, axis);
    int64_t step = grid->step[axis], phase = grid->phase[axis];
    if (is_run)
        return fmax((double)pl_min(unit, pl_length(range)) / (double)step, 1);
    if (step % unit == 0 && phase % unit == 0)
        return 1;
    return 1 + (double)count_faces(range, step, phase) / (double)(count_faces(range, unit, 0) + 1);
}

/* Whether each box needs at most the chunk that the last one ended in, and later ones. */
static bool takes_chunks_in_turn(const pl_spec *spec, const pl_box_grid *grid) {
    if (grid->is_interleaved || spec->layout != PL_CHUNKED || pl_spec_chunks_across(spec) > 1)
        return false;
    bool takes_whole_rows = true;
    for (int axis = 1; axis < spec->rank; axis++)
        takes_whole_rows &= grid->step[axis] >= spec->shape[axis];
    return takes_whole_rows || grid->step[0] == 1 || !count_faces(pl_box_rows(&grid->area), spec->chunk[0], 0);
}

static void announce(pl_box_reader *reader, pl_source *source, const pl_box_grid *grid) {
    const pl_spec *spec = source->spec;
    pl_box_grid inside = *grid;
    pl_spec_box(spec, source->rows, &inside.area);
    if (!spec->rank || !pl_type_is_flat(spec->type) || source->access == PL_IN_MEMORY ||
        !pl_box_overlap(&inside.area, &grid->area, &inside.area) || is_sparse(source, pl_box_rows(&inside.area)))
        return;
    int64_t unit[PL_MAX_RANK];
    find_unit(reader, source, unit);
    double repeats = 1;
    for (int axis = 0; axis < spec->rank; axis++)
        repeats *= count_parts(&inside, axis, unit[axis], reads_runs(reader, source));
    double tolerated = spec->pipeline.count ? TOLERATED_DECODES : TOLERATED_READS;
    /* A lone thread keeps its last chunk, and so does HDF5. */
    bool has_one_reader = reader->worker_count == 1 || pl_source_is_pinned(reader->context, source);
    if (repeats <= tolerated || (has_one_reader && takes_chunks_in_turn(spec, &inside)))
        return;
    if (!reader->cache)
        reader->cache = pl_chunk_cache_create(reader->context, load_for_cache, reader);
    if (reader->cache)
        pl_chunk_cache_add(reader->cache, source, &inside, unit);
}

void pl_announce_boxes(pl_box_reader *reader, pl_source *source, const pl_box_grid *grid) {
    pl_stored_source stored;
    pl_source *flat = pl_source_reads_heap(source) ? pl_source_as_stored(source, &stored) : source;
    announce(reader, flat, grid);
    source->bundles = flat->bundles;
}
