/* Choosing the layout, chunks, filters and effort of a new dataset. */
#include "dataset/encoding.h"

#include <string.h>

/* A compressed chunk stays in a core's cache and is cheap to rewrite on an append; a plain one fills HDF5's default
 * chunk cache. The least sizes keep a small dataset worth appending to. */
static const int64_t COMPRESSED_CHUNK = 256 * PL_KIB, LEAST_COMPRESSED_CHUNK = 16 * PL_KIB;
static const int64_t PLAIN_CHUNK = PL_MIB, LEAST_PLAIN_CHUNK = PL_KIB;
static const int64_t LARGEST_WHOLE_ROW = 4 * PL_MIB, LARGEST_BAND = 8 * PL_MIB;
/* HDF5 compresses a chunk again whenever it grows. */
static const int64_t PIECEMEAL_CHUNK = 32 * PL_KIB;

enum {
    ZLIB_FASTEST_LEVEL = 1,
    HDF5_LEVEL = 4, /* for what HDF5 compresses, and only once */
    ZLIB_USUAL_LEVEL = 6,
    ZLIB_BEST_LEVEL = 9,
    OPTIONAL = 1 /* a filter's flag */
};

bool pl_is_compression(plait_compression compression) {
    return (unsigned)compression <= PLAIT_COMPRESSION_GZIP;
}

bool pl_is_level(plait_compression compression, int level) {
    return level >= 0 && level <= (compression == PLAIT_COMPRESSION_NONE ? 0 : ZLIB_BEST_LEVEL);
}

bool pl_is_chunk_size(int64_t size) {
    return size >= 0 && size <= PL_GIB;
}

static int64_t chunk_row_size(const pl_spec *spec) {
    int64_t size = spec->type->size;
    for (int axis = 1; axis < spec->rank; axis++)
        size *= spec->chunk[axis];
    return size;
}

/* The size of equal parts of `length`, as few as can be with none above `most`. */
static int64_t even_part(int64_t length, int64_t most) {
    return pl_divide_up(length, pl_divide_up(length, most));
}

/* Splits the slowest axes first, so that a chunk's part of a row is one run. */
static void split_row(pl_spec *spec, int64_t target) {
    for (int axis = 1; axis < spec->rank && chunk_row_size(spec) > target; axis++) {
        int64_t fitting = pl_max(target / (chunk_row_size(spec) / spec->chunk[axis]), 1);
        spec->chunk[axis] = even_part(spec->chunk[axis], fitting);
    }
}

/* Whole rows would need a whole band of the source's chunks at once, so chunks follow those instead. */
static void follow_chunks(pl_spec *spec, const pl_spec *like, int64_t target) {
    for (int axis = 1; axis < spec->rank; axis++)
        spec->chunk[axis] = pl_min(spec->chunk[axis], like->chunk[axis]);
    for (int axis = spec->rank - 1; axis > 0; axis--) {
        int64_t factor = pl_max(target / chunk_row_size(spec) / like->chunk[0], 1);
        spec->chunk[axis] = pl_clamp(spec->shape[axis], 1, spec->chunk[axis] * factor);
    }
}

static int64_t target_size(const pl_spec *spec, int64_t chunk_size) {
    return chunk_size ? chunk_size : spec->pipeline.count ? COMPRESSED_CHUNK : PLAIN_CHUNK;
}

static int64_t least_size(const pl_spec *spec) {
    return spec->pipeline.count ? LEAST_COMPRESSED_CHUNK : LEAST_PLAIN_CHUNK;
}

/* How long a chunk of `size` bytes is along an axis, if it keeps its other lengths; at least 1. */
static int64_t length_for(const pl_spec *spec, int axis, int64_t size) {
    return pl_max(size / (pl_spec_chunk_size(spec) / spec->chunk[axis]), 1);
}

/* Multiplies a chunk along some axes, the fastest first. */
static void grow_chunk(pl_spec *spec, const pl_box *whole, uint32_t axes, int64_t target) {
    for (int axis = spec->rank - 1; axis >= 0; axis--)
        if (axes >> axis & 1U)
            spec->chunk[axis] =
                pl_clamp(whole->count[axis], 1, spec->chunk[axis] * pl_max(target / pl_spec_chunk_size(spec), 1));
}

/* For sources that lie side by side along later axes. Whole rows would need a little of each, so a chunk starts as one
 * of theirs, or as one of them, and is then brought to a good size. */
static void follow_sources(pl_spec *spec, int64_t rows, const pl_encoding *encoding) {
    const pl_spec *like = encoding->like;
    bool is_chunked = like->layout == PL_CHUNKED;
    int64_t target = target_size(spec, encoding->chunk_size);
    int64_t largest = is_chunked && !encoding->chunk_size ? LARGEST_WHOLE_ROW : target;
    pl_box whole;
    pl_spec_box(spec, rows, &whole);
    for (int axis = 0; axis < spec->rank; axis++) {
        int64_t length = is_chunked ? like->chunk[axis] : pl_spec_length(like, encoding->like_rows, axis);
        spec->chunk[axis] = pl_clamp(length, 1, whole.count[axis]);
    }
    for (int axis = 0; axis < spec->rank; axis++)
        spec->chunk[axis] = even_part(spec->chunk[axis], length_for(spec, axis, largest));
    grow_chunk(spec, &whole, encoding->joined_axes, target);
    grow_chunk(spec, &whole, ~encoding->joined_axes, target);

    for (int axis = spec->rank - 1; axis >= 0; axis--) {
        bool is_joined = encoding->joined_axes >> axis & 1U;
        if (is_joined || !spec->pipeline.count)
            spec->chunk[axis] = even_part(pl_max(whole.count[axis], 1), spec->chunk[axis]);
        if (is_joined && spec->unlimited >> axis & 1U)
            spec->chunk[axis] = pl_max(spec->chunk[axis], length_for(spec, axis, pl_min(least_size(spec), target)));
    }
}

static void choose_chunks(pl_spec *spec, int64_t rows, int64_t chunk_size, const pl_spec *like, int64_t largest_band) {
    int64_t target = target_size(spec, chunk_size);
    for (int axis = 1; axis < spec->rank; axis++)
        spec->chunk[axis] = pl_max(spec->shape[axis], 1);
    int64_t source_height = like && like->layout == PL_CHUNKED ? like->chunk[0] : 1;
    if (source_height > 1 && chunk_row_size(spec) > largest_band / source_height)
        follow_chunks(spec, like, target);
    if (chunk_size || chunk_row_size(spec) > LARGEST_WHOLE_ROW)
        split_row(spec, chunk_size ? chunk_size : PLAIN_CHUNK);

    int64_t most = pl_max(target / chunk_row_size(spec), 1);
    int64_t least = least_size(spec) / chunk_row_size(spec);
    int64_t even = rows > 0 ? even_part(rows, most) : most;
    spec->chunk[0] = pl_min(pl_max(even, least), most);
}

void pl_choose_chunks(pl_spec *spec, int64_t rows, int64_t chunk_size, const pl_spec *like) {
    choose_chunks(spec, rows, chunk_size, like, LARGEST_BAND);
}

void pl_choose_blocks(pl_spec *grid, int64_t block_size, const pl_spec *source, int64_t cache_size) {
    choose_chunks(grid, -1, block_size, source, pl_min(cache_size, LARGEST_BAND));
}

int pl_choose_effort(const pl_encoding *encoding) {
    if (encoding->level)
        return encoding->level;
    if (encoding->through_hdf5 && !encoding->piecemeal)
        return HDF5_LEVEL;
    if (!encoding->needs_effort)
        return PL_EFFORT_FASTEST;
    const pl_filter *deflate = pl_pipeline_find(&encoding->like->pipeline, PL_FILTER_DEFLATE);
    if (!deflate || !deflate->value_count)
        return ZLIB_USUAL_LEVEL;
    return (int)pl_clamp(deflate->values[0], ZLIB_FASTEST_LEVEL, ZLIB_BEST_LEVEL);
}

typedef struct filter_storage {
    pl_filter filters[3];
    unsigned element_size, level;
} filter_storage;

static pl_pipeline choose_filters(const pl_encoding *encoding, const pl_type *type, filter_storage *storage) {
    bool keeps = encoding->compression == PLAIT_COMPRESSION_DEFAULT;
    bool gzip = encoding->compression == PLAIT_COMPRESSION_GZIP || (keeps && (encoding->compressed || encoding->level));
    bool shuffle = gzip && !encoding->no_shuffle && (encoding->shuffles || encoding->is_key);
    bool checksum = encoding->checksummed && !encoding->through_hdf5 && (gzip || keeps);
    storage->element_size = (unsigned)type->size;
    storage->level = (unsigned)pl_max(pl_choose_effort(encoding), ZLIB_FASTEST_LEVEL);
    int count = 0;
    if (shuffle)
        storage->filters[count++] = (pl_filter){PL_FILTER_SHUFFLE, OPTIONAL, "shuffle", 1, &storage->element_size};
    if (gzip)
        storage->filters[count++] = (pl_filter){PL_FILTER_DEFLATE, OPTIONAL, "deflate", 1, &storage->level};
    if (checksum)
        storage->filters[count++] = (pl_filter){PL_FILTER_FLETCHER32, 0, "fletcher32", 0, NULL};
    return (pl_pipeline){count, storage->filters};
}

/* A key must be able to grow. */
static bool is_contiguous(const pl_encoding *encoding, const pl_spec *spec, int64_t rows) {
    bool small = rows >= 0 && rows * pl_spec_row_size(spec) < encoding->contiguous_below;
    return spec->space != PL_SPACE_SIMPLE || ((encoding->contiguous || small) && !encoding->is_key);
}

static int64_t wanted_chunk_size(const pl_encoding *encoding, const pl_spec *spec, int64_t rows) {
    if (!encoding->chunk_size)
        return encoding->through_hdf5 && rows < 0 ? PIECEMEAL_CHUNK : 0;
    /* A key's pair of values stays in one chunk. */
    return pl_max(encoding->chunk_size, encoding->is_key ? pl_spec_row_size(spec) : 0);
}

void pl_choose_encoding(plait_context *context, pl_arena *arena, const pl_encoding *encoding, int64_t rows,
                        pl_spec *spec) {
    spec->pipeline = (pl_pipeline){0};
    memset(spec->chunk, 0, sizeof spec->chunk);
    if (is_contiguous(encoding, spec, rows)) {
        spec->layout = PL_CONTIGUOUS;
        spec->unlimited = 0;
        return;
    }
    spec->layout = PL_CHUNKED;
    filter_storage *storage = pl_arena_allocate(context, arena, 1, sizeof *storage);
    if (storage)
        spec->pipeline = choose_filters(encoding, spec->type, storage);

    const pl_spec *like = encoding->like && encoding->like->rank == spec->rank ? encoding->like : NULL;
    /* Larger chunks than the source's would fill in its holes. */
    if (encoding->sparse && !encoding->chunk_size && like && like->layout == PL_CHUNKED)
        memcpy(spec->chunk, like->chunk, sizeof spec->chunk);
    else if (like && encoding->joined_axes > 1U)
        follow_sources(spec, rows, encoding);
    else
        pl_choose_chunks(spec, rows, wanted_chunk_size(encoding, spec, rows), like);
    for (int axis = 0; axis < spec->rank; axis++)
        if (!(spec->unlimited >> axis & 1U))
            spec->chunk[axis] = pl_clamp(pl_spec_length(spec, rows, axis), 1, spec->chunk[axis]);
}

pl_trial pl_try_sample(plait_context *context, pl_coder *coder, int effort, bool may_shuffle, const pl_type *type,
                       int64_t count, const void *values) {
    filter_storage storage;
    pl_pipeline shuffled = choose_filters(&(pl_encoding){.compressed = true, .shuffles = true}, type, &storage);
    pl_pipeline plain = {1, shuffled.filters + 1};
    int64_t size = count * type->size;
    void *stored = pl_allocate(context, pl_encode_bound(&shuffled, size), 1);
    if (!stored)
        return (pl_trial){size, false};
    int64_t plain_size = pl_encode(coder, &plain, effort, values, size, stored), shuffled_size = plain_size;
    if (type->size > 1 && may_shuffle)
        shuffled_size = pl_encode(coder, &shuffled, effort, values, size, stored);
    free(stored);
    return (pl_trial){pl_min(shuffled_size, plain_size), shuffled_size < plain_size};
}
