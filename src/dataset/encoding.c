/* Choosing the layout, chunks, filters and effort of a new dataset. */
#include "dataset/encoding.h"

#include "type/heap.h"

#include <string.h>

/* A compressed chunk stays in a core's cache and is cheap to rewrite on an append; a plain one fills HDF5's default
 * chunk cache. The least sizes keep a small dataset worth appending to. */
static const int64_t COMPRESSED_CHUNK = 256 * PL_KIB, LEAST_COMPRESSED_CHUNK = 16 * PL_KIB;
/* Up to 256 KiB zstd takes shorter matches, which suit numbers less. */
static const int64_t ZSTD_CHUNK = 512 * PL_KIB;
static const int64_t PLAIN_CHUNK = PL_MIB, LEAST_PLAIN_CHUNK = PL_KIB;
static const int64_t LARGEST_WHOLE_ROW = 4 * PL_MIB, LARGEST_BAND = 8 * PL_MIB;

enum {
    ZLIB_FASTEST_LEVEL = 1,
    HDF5_LEVEL = 4, /* for what HDF5 compresses, and only once */
    ZLIB_USUAL_LEVEL = 6,
    ZLIB_BEST_LEVEL = 9,
    ZSTD_USUAL_LEVEL = 3,
    ZSTD_BEST_LEVEL = 22,
    MOST_FILTERS = 4 /* shuffle, bitshuffle, a compressor and a checksum */
};

bool pl_is_compression(plait_compression compression) {
    return (unsigned)compression <= PLAIT_COMPRESSION_ZSTD;
}

bool pl_is_level(plait_compression compression, int level) {
    int best = compression == PLAIT_COMPRESSION_ZSTD ? ZSTD_BEST_LEVEL : ZLIB_BEST_LEVEL;
    return level >= 0 && level <= (compression == PLAIT_COMPRESSION_NONE ? 0 : best);
}

bool pl_is_chunk_size(int64_t size) {
    return size >= 0 && size <= PL_GIB;
}

void pl_check_compression(plait_context *context, plait_compression compression) {
    const char *library = pl_filter_lacks(&(pl_filter){.id = PL_FILTER_ZSTD});
    if (compression == PLAIT_COMPRESSION_ZSTD && library)
        pl_fail(context, PLAIT_ERROR_UNSUPPORTED, "cannot write zstd: this plait was built without %s", library);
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

int64_t pl_target_chunk_size(const pl_spec *spec, int64_t chunk_size) {
    if (chunk_size)
        return chunk_size;
    if (pl_pipeline_find(&spec->pipeline, PL_FILTER_ZSTD))
        return ZSTD_CHUNK;
    return spec->pipeline.count ? COMPRESSED_CHUNK : PLAIN_CHUNK;
}

static int64_t least_size(const pl_spec *spec) {
    return pl_pipeline_compresses(&spec->pipeline) ? LEAST_COMPRESSED_CHUNK : LEAST_PLAIN_CHUNK;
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
    int64_t target = pl_target_chunk_size(spec, encoding->chunk_size);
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
    int64_t target = pl_target_chunk_size(spec, chunk_size);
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
    if (encoding->level && encoding->compression != PLAIT_COMPRESSION_ZSTD)
        return encoding->level;
    if (encoding->through_hdf5)
        return HDF5_LEVEL;
    if (!encoding->needs_effort)
        return PL_EFFORT_FASTEST;
    const pl_filter *deflate = pl_pipeline_find(&encoding->like->pipeline, PL_FILTER_DEFLATE);
    if (!deflate || !deflate->value_count)
        return ZLIB_USUAL_LEVEL;
    return (int)pl_clamp(deflate->values[0], ZLIB_FASTEST_LEVEL, ZLIB_BEST_LEVEL);
}

typedef struct filter_storage {
    int count;
    pl_filter filters[MOST_FILTERS];
    unsigned level;
} filter_storage;

static bool has_filter(const pl_spec *spec, int id) {
    return pl_pipeline_find(&spec->pipeline, id) != NULL;
}

/* Whether the sources' filters are taken with their settings. gzip alone is not: its level is chosen anew. */
static bool takes_filters(const pl_encoding *encoding) {
    const pl_spec *like = encoding->like;
    if (!encoding->shares_codec || encoding->level || !pl_pipeline_is_native(&like->pipeline))
        return false;
    bool has_bitshuffle = has_filter(like, PL_FILTER_BITSHUFFLE);
    if (encoding->compression == PLAIT_COMPRESSION_ZSTD)
        return has_filter(like, PL_FILTER_ZSTD) && !has_bitshuffle;
    if (encoding->compression != PLAIT_COMPRESSION_DEFAULT)
        return false;
    return has_bitshuffle || (pl_pipeline_compresses(&like->pipeline) && !has_filter(like, PL_FILTER_DEFLATE));
}

bool pl_keeps_codec(const pl_encoding *encoding) {
    bool may_be_gzip =
        encoding->compression == PLAIT_COMPRESSION_DEFAULT || encoding->compression == PLAIT_COMPRESSION_GZIP;
    const pl_spec *like = encoding->like;
    return takes_filters(encoding) ||
           (may_be_gzip && has_filter(like, PL_FILTER_DEFLATE) && !has_filter(like, PL_FILTER_BITSHUFFLE));
}

static void add_filter(filter_storage *storage, int id, const char *name, const unsigned *value) {
    unsigned flags = id == PL_FILTER_FLETCHER32 ? 0 : PL_FILTER_OPTIONAL;
    storage->filters[storage->count++] = (pl_filter){id, flags, name, value != NULL, value};
}

/* Blosc and bitshuffle do their own shuffling, so the shuffle filter is before them only if it was. */
static void take_filters(const pl_encoding *encoding, filter_storage *storage) {
    const pl_spec *like = encoding->like;
    const pl_filter *bits = pl_pipeline_find(&like->pipeline, PL_FILTER_BITSHUFFLE);
    const pl_filter *compressor = pl_pipeline_compressor(&like->pipeline);
    bool shuffles =
        bits || has_filter(like, PL_FILTER_BLOSC) ? has_filter(like, PL_FILTER_SHUFFLE) : encoding->shuffles;
    if (shuffles && !encoding->no_shuffle)
        add_filter(storage, PL_FILTER_SHUFFLE, "shuffle", NULL);
    if (bits)
        storage->filters[storage->count++] = *bits;
    if (compressor && compressor != bits)
        storage->filters[storage->count++] = *compressor;
}

static void add_compressor(const pl_encoding *encoding, filter_storage *storage) {
    if (!encoding->no_shuffle && (encoding->shuffles || encoding->is_key))
        add_filter(storage, PL_FILTER_SHUFFLE, "shuffle", NULL);
    if (encoding->compression == PLAIT_COMPRESSION_ZSTD) {
        storage->level = encoding->level ? (unsigned)encoding->level : ZSTD_USUAL_LEVEL;
        add_filter(storage, PL_FILTER_ZSTD, "zstd", &storage->level);
    } else {
        storage->level = (unsigned)pl_max(pl_choose_effort(encoding), ZLIB_FASTEST_LEVEL);
        add_filter(storage, PL_FILTER_DEFLATE, "deflate", &storage->level);
    }
}

static void choose_filters(const pl_encoding *encoding, filter_storage *storage) {
    if (encoding->compression == PLAIT_COMPRESSION_NONE)
        return;
    if (takes_filters(encoding))
        take_filters(encoding, storage);
    else if (encoding->compression != PLAIT_COMPRESSION_DEFAULT || encoding->compressed || encoding->level)
        add_compressor(encoding, storage);
    if (encoding->checksummed && !encoding->through_hdf5)
        add_filter(storage, PL_FILTER_FLETCHER32, "fletcher32", NULL);
}

static pl_chunk_sizes sizes_of(const pl_spec *spec) {
    const pl_type *type = spec->type;
    int64_t element = pl_type_stored_size(type);
    return (pl_chunk_sizes){element, type->kind == PL_ARRAY ? pl_type_stored_size(type->base) : element,
                            pl_spec_chunk_size(spec) / type->size * element};
}

bool pl_filters_fit(const pl_spec *spec) {
    for (int at = 0; at < spec->pipeline.count; at++) {
        unsigned values[PL_MOST_VALUES];
        pl_filter fitted = spec->pipeline.filters[at];
        pl_filter_fit(&fitted, sizes_of(spec), values);
        if (!pl_pipelines_agree(&(pl_pipeline){1, &fitted}, &(pl_pipeline){1, &spec->pipeline.filters[at]}))
            return false;
    }
    return true;
}

/* Some filters record the sizes of the elements and the chunks, which need not be their sources'. */
static void fit_filters(plait_context *context, pl_arena *arena, const pl_spec *spec, filter_storage *storage) {
    for (pl_filter *filter = storage->filters; filter < storage->filters + storage->count; filter++) {
        unsigned values[PL_MOST_VALUES];
        pl_filter_fit(filter, sizes_of(spec), values);
        filter->values = pl_arena_copy(context, arena, values, filter->value_count * (int64_t)sizeof *values);
        filter->value_count = filter->values ? filter->value_count : 0;
    }
}

/* A key must be able to grow. */
static bool is_contiguous(const pl_encoding *encoding, const pl_spec *spec, int64_t rows) {
    bool small = rows >= 0 && rows * pl_spec_row_size(spec) < encoding->contiguous_below;
    return spec->space != PL_SPACE_SIMPLE || ((encoding->contiguous || small) && !encoding->is_key);
}

static void choose_grid(const pl_encoding *encoding, int64_t rows, pl_spec *spec) {
    const pl_spec *like = encoding->like && encoding->like->rank == spec->rank ? encoding->like : NULL;
    /* A key's pair of values stays in one chunk. */
    int64_t least = encoding->chunk_size && encoding->is_key ? pl_spec_row_size(spec) : 0;
    /* Larger chunks than the source's would fill in its holes. */
    bool keeps_holes = encoding->sparse && !encoding->chunk_size && like && like->layout == PL_CHUNKED;
    if (encoding->chunk_shape || keeps_holes)
        memcpy(spec->chunk, keeps_holes ? like->chunk : encoding->chunk_shape,
               (size_t)spec->rank * sizeof *spec->chunk);
    else if (like && encoding->joined_axes > 1U)
        follow_sources(spec, rows, encoding);
    else
        pl_choose_chunks(spec, rows, pl_max(encoding->chunk_size, least), like);
    for (int axis = 0; axis < spec->rank; axis++)
        if (!(spec->unlimited >> axis & 1U))
            spec->chunk[axis] = pl_clamp(pl_spec_length(spec, rows, axis), 1, spec->chunk[axis]);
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
    if (!storage)
        return;
    choose_filters(encoding, storage);
    spec->pipeline = (pl_pipeline){storage->count, storage->filters};

    pl_spec stored = *spec;
    pl_type stored_type = pl_type_as_stored(spec->type);
    stored.type = &stored_type;
    choose_grid(encoding, rows, &stored);
    memcpy(spec->chunk, stored.chunk, sizeof spec->chunk);
    fit_filters(context, arena, spec, storage);
}

pl_trial pl_try_sample(plait_context *context, pl_coder *coder, int effort, bool may_shuffle, const pl_spec *spec,
                       int64_t count, const void *values) {
    const pl_type *type = spec->type;
    pl_filter filters[] = {{PL_FILTER_SHUFFLE, .value_count = 1, .values = &(unsigned){(unsigned)type->size}},
                           *pl_pipeline_compressor(&spec->pipeline)};
    pl_pipeline shuffled = {2, filters}, plain = {1, filters + 1};
    uint32_t mask = 0;
    int64_t size = count * type->size;
    void *stored = pl_allocate(context, pl_encode_bound(&shuffled, size), 1);
    if (!stored)
        return (pl_trial){size, false};
    int64_t plain_size = pl_encode(coder, &plain, effort, values, size, stored, &mask), shuffled_size = plain_size;
    if (type->size > 1 && may_shuffle)
        shuffled_size = pl_encode(coder, &shuffled, effort, values, size, stored, &mask);
    free(stored);
    return (pl_trial){pl_min(shuffled_size, plain_size), shuffled_size < plain_size};
}
