/* Choosing chunk shapes and filters for a new dataset. */
#include "dataset/store/store.h"

#include <string.h>

/* A compressed chunk stays in a core's cache and is cheap to rewrite on an append; a plain one fills HDF5's default
 * chunk cache. The least sizes keep a small dataset worth appending to. */
static const int64_t COMPRESSED_CHUNK = 256 * PL_KIB, LEAST_COMPRESSED_CHUNK = 16 * PL_KIB;
static const int64_t PLAIN_CHUNK = PL_MIB, LEAST_PLAIN_CHUNK = PL_KIB;
static const int64_t LARGEST_WHOLE_ROW = 4 * PL_MIB, LARGEST_BAND = 8 * PL_MIB;

static int64_t tile_size(const pl_spec *spec) {
    int64_t size = spec->type->size;
    for (int axis = 1; axis < spec->rank; axis++)
        size *= spec->chunk[axis];
    return size;
}

/* Splits the slowest axes first, so that a tile is one run of its row. */
static void split_row(pl_spec *spec, int64_t target) {
    for (int axis = 1; axis < spec->rank && tile_size(spec) > target; axis++) {
        int64_t fitting = pl_max(target / (tile_size(spec) / spec->chunk[axis]), 1);
        spec->chunk[axis] = pl_divide_up(spec->chunk[axis], pl_divide_up(spec->chunk[axis], fitting));
    }
}

/* Whole rows would need a whole band of the source's chunks at once, so tiles follow those chunks instead. */
static void follow_tiles(pl_spec *spec, const pl_spec *like, int64_t target) {
    for (int axis = 1; axis < spec->rank; axis++)
        spec->chunk[axis] = pl_min(spec->chunk[axis], like->chunk[axis]);
    for (int axis = spec->rank - 1; axis > 0; axis--) {
        int64_t factor = pl_max(target / tile_size(spec) / like->chunk[0], 1);
        spec->chunk[axis] = pl_clamp(spec->shape[axis], 1, spec->chunk[axis] * factor);
    }
}

void pl_choose_chunks(pl_spec *spec, int64_t rows, int64_t chunk_size, const pl_spec *like) {
    bool compressed = spec->pipeline.count > 0;
    int64_t target = chunk_size ? chunk_size : compressed ? COMPRESSED_CHUNK : PLAIN_CHUNK;
    for (int axis = 1; axis < spec->rank; axis++)
        spec->chunk[axis] = pl_max(spec->shape[axis], 1);
    if (like && like->layout == PL_CHUNKED && like->chunk[0] > 1 && tile_size(spec) > LARGEST_BAND / like->chunk[0])
        follow_tiles(spec, like, target);
    if (chunk_size || tile_size(spec) > LARGEST_WHOLE_ROW)
        split_row(spec, chunk_size ? chunk_size : PLAIN_CHUNK);

    int64_t most = pl_max(target / tile_size(spec), 1);
    int64_t least = (compressed ? LEAST_COMPRESSED_CHUNK : LEAST_PLAIN_CHUNK) / tile_size(spec);
    int64_t even = rows > 0 ? pl_divide_up(rows, pl_divide_up(rows, most)) : most;
    spec->chunk[0] = pl_min(pl_max(even, least), most);
}

bool pl_choose_gzip(plait_context *context, pl_arena *arena, pl_spec *spec, int level, bool shuffle, bool checksum) {
    struct {
        pl_filter filters[3];
        unsigned element_size, level;
    } *made = pl_arena_allocate(context, arena, 1, sizeof *made);
    if (!made)
        return false;
    enum {
        OPTIONAL = 1
    };
    made->element_size = (unsigned)spec->type->size;
    made->level = (unsigned)pl_clamp(level, 1, 9);
    int count = 0;
    if (shuffle)
        made->filters[count++] = (pl_filter){PL_FILTER_SHUFFLE, OPTIONAL, "shuffle", 1, &made->element_size};
    made->filters[count++] = (pl_filter){PL_FILTER_DEFLATE, OPTIONAL, "deflate", 1, &made->level};
    if (checksum)
        made->filters[count++] = (pl_filter){PL_FILTER_FLETCHER32, 0, "fletcher32", 0, NULL};
    spec->pipeline = (pl_pipeline){count, made->filters};
    return true;
}

bool pl_try_shuffle(plait_context *context, pl_codec *codec, int effort, const void *sample, int64_t count,
                    int64_t element_size, int64_t *stored_size) {
    unsigned values[] = {(unsigned)element_size, 1};
    pl_filter filters[] = {{.id = PL_FILTER_SHUFFLE, .value_count = 1, .values = &values[0]},
                           {.id = PL_FILTER_DEFLATE, .value_count = 1, .values = &values[1]}};
    pl_pipeline shuffled = {2, filters}, plain = {1, filters + 1};
    int64_t size = count * element_size;
    void *stored = pl_allocate(context, pl_encode_bound(&shuffled, size), 1);
    int64_t without = stored ? pl_encode(codec, &plain, effort, sample, size, stored) : size;
    int64_t with = stored && element_size > 1 ? pl_encode(codec, &shuffled, effort, sample, size, stored) : without;
    free(stored);
    if (stored_size)
        *stored_size = pl_min(with, without);
    return with < without;
}
