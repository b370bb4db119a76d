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

/* Splits the slowest axes first, so that a chunk's part of a row is one run. */
static void split_row(pl_spec *spec, int64_t target) {
    for (int axis = 1; axis < spec->rank && chunk_row_size(spec) > target; axis++) {
        int64_t fitting = pl_max(target / (chunk_row_size(spec) / spec->chunk[axis]), 1);
        spec->chunk[axis] = pl_divide_up(spec->chunk[axis], pl_divide_up(spec->chunk[axis], fitting));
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

void pl_choose_chunks(pl_spec *spec, int64_t rows, int64_t chunk_size, const pl_spec *like) {
    bool compressed = spec->pipeline.count > 0;
    int64_t target = chunk_size ? chunk_size : compressed ? COMPRESSED_CHUNK : PLAIN_CHUNK;
    for (int axis = 1; axis < spec->rank; axis++)
        spec->chunk[axis] = pl_max(spec->shape[axis], 1);
    int64_t source_height = like && like->layout == PL_CHUNKED ? like->chunk[0] : 1;
    if (source_height > 1 && chunk_row_size(spec) > LARGEST_BAND / source_height)
        follow_chunks(spec, like, target);
    if (chunk_size || chunk_row_size(spec) > LARGEST_WHOLE_ROW)
        split_row(spec, chunk_size ? chunk_size : PLAIN_CHUNK);

    int64_t most = pl_max(target / chunk_row_size(spec), 1);
    int64_t least = (compressed ? LEAST_COMPRESSED_CHUNK : LEAST_PLAIN_CHUNK) / chunk_row_size(spec);
    int64_t even = rows > 0 ? pl_divide_up(rows, pl_divide_up(rows, most)) : most;
    spec->chunk[0] = pl_min(pl_max(even, least), most);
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
    else
        pl_choose_chunks(spec, rows, wanted_chunk_size(encoding, spec, rows), like);
    for (int axis = 0; axis < spec->rank; axis++)
        if (!(spec->unlimited >> axis & 1U))
            spec->chunk[axis] = pl_clamp(axis ? spec->shape[axis] : rows, 1, spec->chunk[axis]);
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
