/* Runs a chunk through a pipeline of filters, in either direction. */
#include "codec/codec.h"

#include "codec/bytes.h"
#include "core/sizes.h"

#include <libdeflate.h>
#include <string.h>
#ifdef PLAIT_WITH_ISAL
#include <isa-l/igzip_lib.h>
#endif

enum {
    SUM_SIZE = 4,
    MOST_FILTERS = 32, /* the bits of a mask */
    MOST_EFFORT = 12
};

static const char out_of_memory[] = "there is no memory to decode it";
static const char wrong_size[] = "it does not have the size of a chunk";

struct pl_codec {
    plait_context *context;
    struct libdeflate_decompressor *inflater;
    struct libdeflate_compressor *deflaters[MOST_EFFORT + 1];
    struct fast_deflater *fast;
    pl_buffer scratch[2];
};

/* A chunk between two filters. */
typedef struct stage {
    const unsigned char *bytes;
    int64_t size;
} stage;

bool pl_pipeline_is_native(const pl_pipeline *pipeline) {
    int deflates = 0;
    for (int at = 0; at < pipeline->count; at++) {
        const pl_filter *filter = &pipeline->filters[at];
        if (filter->id == PL_FILTER_DEFLATE)
            deflates++;
        else if (filter->id == PL_FILTER_SHUFFLE ? filter->value_count != 1 || !filter->values[0]
                                                 : filter->id != PL_FILTER_FLETCHER32)
            return false;
    }
    /* Inflating needs the size of its result, which is unknown between two deflates. */
    return deflates <= 1 && pipeline->count <= MOST_FILTERS;
}

const pl_filter *pl_pipeline_find(const pl_pipeline *pipeline, int id) {
    for (int at = 0; at < pipeline->count; at++)
        if (pipeline->filters[at].id == id)
            return &pipeline->filters[at];
    return NULL;
}

plait_status pl_codec_create(plait_context *context, pl_codec **out) {
    *out = pl_allocate_zeroed(context, 1, sizeof **out);
    if (!*out)
        return pl_status(context);
    (*out)->context = context;
    return PLAIT_OK;
}

void pl_codec_destroy(pl_codec *codec) {
    if (!codec)
        return;
    libdeflate_free_decompressor(codec->inflater);
    for (int effort = 0; effort <= MOST_EFFORT; effort++)
        libdeflate_free_compressor(codec->deflaters[effort]);
    free(codec->fast);
    free(codec->scratch[0].items);
    free(codec->scratch[1].items);
    free(codec);
}

/* Room for a filter's result that does not hold its input. */
static unsigned char *scratch_beside(pl_codec *codec, stage input, int64_t size) {
    pl_buffer *scratch = &codec->scratch[input.bytes == codec->scratch[0].items];
    return (size <= scratch->capacity && scratch->items) || PL_RESERVE(codec->context, scratch, size) ? scratch->items
                                                                                                      : NULL;
}

static bool made(const pl_codec *codec, const void *tool) {
    if (!tool)
        pl_fail(codec->context, PLAIT_ERROR_MEMORY, "out of memory: cannot allocate a compressor");
    return tool != NULL;
}

/* `size` gives the room in `result`, and receives what was used of it. */
static const char *inflate_chunk(pl_codec *codec, stage input, unsigned char *result, int64_t *size) {
    if (!codec->inflater)
        codec->inflater = libdeflate_alloc_decompressor();
    if (!made(codec, codec->inflater))
        return out_of_memory;
    size_t used = 0;
    switch (
        libdeflate_zlib_decompress(codec->inflater, input.bytes, (size_t)input.size, result, (size_t)*size, &used)) {
    case LIBDEFLATE_SUCCESS:
        *size = (int64_t)used;
        return NULL;
    case LIBDEFLATE_BAD_DATA:
        return "its gzip data is damaged";
    default:
        return "its gzip data inflates to more than a chunk";
    }
}

static const char *strip_sum(stage *chunk) {
    if (chunk->size < SUM_SIZE)
        return wrong_size;
    chunk->size -= SUM_SIZE;
    const unsigned char *end = chunk->bytes + chunk->size;
    uint32_t stored = end[0] | (uint32_t)end[1] << 8 | (uint32_t)end[2] << 16 | (uint32_t)end[3] << 24;
    uint32_t sum = pl_fletcher32(chunk->bytes, chunk->size);
    uint32_t legacy = (sum & 0x00ff00ff) << 8 | (sum >> 8 & 0x00ff00ff); /* as HDF5 before 1.6.3 wrote it */
    return stored == sum || stored == legacy ? NULL : "its Fletcher32 checksum does not match";
}

/* The size of a whole chunk as it entered the deflate filter at position `end`. */
static int64_t size_before(const pl_pipeline *pipeline, uint32_t mask, int end, int64_t raw_size) {
    for (int at = 0; at < end; at++)
        if (!(mask >> at & 1) && pipeline->filters[at].id == PL_FILTER_FLETCHER32)
            raw_size += SUM_SIZE;
    return raw_size;
}

/* Undoes the filter at position `at`, straight into `raw` if no other filter remains. */
static const char *undo(pl_codec *codec, const pl_pipeline *pipeline, uint32_t mask, int at, stage *chunk,
                        unsigned char *raw, int64_t raw_size) {
    const pl_filter *filter = &pipeline->filters[at];
    if (filter->id == PL_FILTER_FLETCHER32)
        return strip_sum(chunk);
    stage input = *chunk;
    int64_t size = filter->id == PL_FILTER_DEFLATE ? size_before(pipeline, mask, at, raw_size) : input.size;
    bool is_last = !(~mask & ((1U << at) - 1));
    if (is_last && size > raw_size)
        return wrong_size;
    unsigned char *result = is_last ? raw : scratch_beside(codec, input, size);
    if (!result)
        return out_of_memory;
    *chunk = (stage){result, size};
    if (filter->id == PL_FILTER_DEFLATE)
        return inflate_chunk(codec, input, result, &chunk->size);
    pl_unshuffle(filter->values[0], input.bytes, size, result);
    return NULL;
}

const char *pl_decode(pl_codec *codec, const pl_pipeline *pipeline, uint32_t mask, const void *stored,
                      int64_t stored_size, void *raw, int64_t raw_size, int64_t needed_size) {
    if (!pl_pipeline_is_native(pipeline))
        return "only HDF5 can undo its filters";
    stage chunk = {stored, stored_size};
    for (int at = pipeline->count - 1; at >= 0; at--) {
        const char *fault = mask >> at & 1 ? NULL : undo(codec, pipeline, mask, at, &chunk, raw, raw_size);
        if (fault)
            return fault;
    }
    if (chunk.size < needed_size || chunk.size > raw_size)
        return wrong_size;
    if (chunk.bytes != raw && chunk.size > 0)
        memcpy(raw, chunk.bytes, (size_t)chunk.size);
    if (chunk.size < raw_size)
        memset((char *)raw + chunk.size, 0, (size_t)(raw_size - chunk.size));
    return NULL;
}

static int64_t filter_bound(const pl_filter *filter, int64_t size) {
    if (filter->id == PL_FILTER_DEFLATE)
        return (int64_t)libdeflate_zlib_compress_bound(NULL, (size_t)size);
    return filter->id == PL_FILTER_FLETCHER32 ? size + SUM_SIZE : size;
}

int64_t pl_encode_bound(const pl_pipeline *pipeline, int64_t raw_size) {
    for (int at = 0; at < pipeline->count; at++)
        raw_size = filter_bound(&pipeline->filters[at], raw_size);
    return raw_size;
}

#ifdef PLAIT_WITH_ISAL
struct fast_deflater {
    struct isal_zstream stream;
    unsigned char tables[ISAL_DEF_LVL1_DEFAULT];
};

/* The size written, -1 after a failure, or 0 if it leaves the chunk to libdeflate. */
static int64_t deflate_fast(pl_codec *codec, stage input, unsigned char *result, int64_t room) {
    if (room > INT32_MAX)
        return 0;
    if (!codec->fast)
        codec->fast = pl_allocate_zeroed(codec->context, 1, sizeof *codec->fast);
    if (!codec->fast)
        return -1;
    struct isal_zstream *stream = &codec->fast->stream;
    isal_deflate_stateless_init(stream);
    stream->level = 1;
    stream->level_buf = codec->fast->tables;
    stream->level_buf_size = sizeof codec->fast->tables;
    stream->gzip_flag = IGZIP_ZLIB;
    stream->end_of_stream = 1;
    stream->next_in = (unsigned char *)input.bytes;
    stream->avail_in = (uint32_t)input.size;
    stream->next_out = result;
    stream->avail_out = (uint32_t)room;
    return isal_deflate_stateless(stream) == COMP_OK ? stream->total_out : 0;
}
#endif

static int64_t deflate_chunk(pl_codec *codec, int effort, stage input, unsigned char *result, int64_t room) {
#ifdef PLAIT_WITH_ISAL
    int64_t written = effort == PL_EFFORT_FASTEST ? deflate_fast(codec, input, result, room) : 0;
    if (written)
        return written;
#endif
    int level = (int)pl_clamp(effort, 1, MOST_EFFORT);
    if (!codec->deflaters[level])
        codec->deflaters[level] = libdeflate_alloc_compressor(level);
    if (!made(codec, codec->deflaters[level]))
        return -1;
    size_t size =
        libdeflate_zlib_compress(codec->deflaters[level], input.bytes, (size_t)input.size, result, (size_t)room);
    if (!size)
        pl_fail(codec->context, PLAIT_ERROR_LIMIT, "a compressed chunk outgrew its buffer");
    return size ? (int64_t)size : -1;
}

static int64_t apply(pl_codec *codec, const pl_filter *filter, int effort, stage input, unsigned char *result) {
    if (filter->id == PL_FILTER_DEFLATE)
        return deflate_chunk(codec, effort, input, result, filter_bound(filter, input.size));
    if (filter->id == PL_FILTER_SHUFFLE) {
        pl_shuffle(filter->values[0], input.bytes, input.size, result);
        return input.size;
    }
    uint32_t sum = pl_fletcher32(input.bytes, input.size);
    memcpy(result, input.bytes, (size_t)input.size);
    for (int at = 0; at < SUM_SIZE; at++)
        result[input.size + at] = (unsigned char)(sum >> 8 * at);
    return input.size + SUM_SIZE;
}

int64_t pl_encode(pl_codec *codec, const pl_pipeline *pipeline, int effort, const void *raw, int64_t raw_size,
                  void *stored) {
    if (!pl_pipeline_is_native(pipeline)) {
        pl_fail(codec->context, PLAIT_ERROR_UNSUPPORTED, "only HDF5 can apply these filters");
        return -1;
    }
    if (!pipeline->count && raw_size > 0)
        memcpy(stored, raw, (size_t)raw_size);
    stage chunk = {raw, raw_size};
    for (int at = 0; at < pipeline->count && chunk.size >= 0; at++) {
        const pl_filter *filter = &pipeline->filters[at];
        unsigned char *result =
            at == pipeline->count - 1 ? stored : scratch_beside(codec, chunk, filter_bound(filter, chunk.size));
        chunk = (stage){result, result ? apply(codec, filter, effort, chunk, result) : -1};
    }
    return chunk.size;
}
