/* HDF5's deflate filter, which users know as gzip: by libdeflate, by ISA-L for the fastest effort, and by
 * small_inflate.c for tiny chunks. */
#include "codec/noise.h"
#include "codec/small_inflate.h"
#include "codec/table.h"

#include <endian.h>
#include <libdeflate.h>
#include <string.h>
#ifdef PLAIT_WITH_ISAL
#include <isa-l/igzip_lib.h>
#define HAS_ISAL true
#else
#define HAS_ISAL false
#endif

enum {
    MOST_EFFORT = 12
};

/* Each is made when it is first needed. */
typedef struct tools {
    struct libdeflate_decompressor *inflater;
    pl_small_inflater *small;
    struct libdeflate_compressor *deflaters[MOST_EFFORT + 1];
    struct fast_deflater *fast;
} tools;

static void release(void *state) {
    tools *own = state;
    libdeflate_free_decompressor(own->inflater);
    for (int effort = 0; effort <= MOST_EFFORT; effort++)
        libdeflate_free_compressor(own->deflaters[effort]);
    free(own->fast);
    free(own->small);
}

static int64_t bound(const pl_filter *filter, int64_t size) {
    (void)filter;
    return (int64_t)libdeflate_zlib_compress_bound(NULL, (size_t)size);
}

#ifdef PLAIT_WITH_ISAL
struct fast_deflater {
    struct isal_zstream stream;
    unsigned char tables[ISAL_DEF_LVL1_DEFAULT];
};

enum {
    LEAST_PLANE = 2 << 10, /* bytes that are worth Huffman codes of their own */
    MOST_PLANES = 8
};

static const unsigned char ZLIB_HEADER[] = {0x78, 0x01};

/* Adds deflate blocks that end on a whole byte. False if they do not fit. */
static bool deflate_part(struct fast_deflater *fast, const pl_codec_call *call, pl_range part, int64_t *used) {
    struct isal_zstream *stream = &fast->stream;
    bool is_last = part.end == call->input_size;
    isal_deflate_stateless_init(stream);
    stream->level = 1;
    stream->level_buf = fast->tables;
    stream->level_buf_size = sizeof fast->tables;
    stream->flush = is_last ? NO_FLUSH : FULL_FLUSH;
    stream->end_of_stream = is_last;
    stream->next_in = (unsigned char *)call->input + part.start;
    stream->avail_in = (uint32_t)pl_length(part);
    stream->next_out = call->output + *used;
    stream->avail_out = (uint32_t)(call->output_size - *used - (int64_t)sizeof(uint32_t));
    bool fits = isal_deflate_stateless(stream) == COMP_OK;
    *used += stream->total_out;
    return fits;
}

/* The same with blocks that hold the bytes as they are. */
static bool store_part(const pl_codec_call *call, pl_range part, int64_t *used) {
    for (int64_t at = part.start; at < part.end; at += UINT16_MAX) {
        uint16_t size = (uint16_t)pl_min(part.end - at, UINT16_MAX),
                 sizes[] = {htole16(size), htole16((uint16_t)~size)};
        unsigned char *block = call->output + *used;
        *used += 1 + (int64_t)sizeof sizes + size;
        if (*used + (int64_t)sizeof(uint32_t) > call->output_size)
            return false;
        block[0] = at + size == call->input_size; /* whether it is the last */
        memcpy(block + 1, sizes, sizeof sizes);
        memcpy(block + 1 + sizeof sizes, call->input + at, size);
    }
    return true;
}

/* Each plane gets its own codes, or is stored if it is noise. False if it leaves the chunk to libdeflate. */
static bool encode_fast(pl_codec_call *call) {
    tools *own = call->state;
    if (!own->fast)
        own->fast = calloc(1, sizeof *own->fast);
    if (!own->fast || call->output_size > INT32_MAX)
        return false;
    bool has_planes =
        call->plane_count && call->plane_count <= MOST_PLANES && call->input_size >= call->plane_count * LEAST_PLANE;
    int64_t count = has_planes ? call->plane_count : 1, size = call->input_size / count, used = sizeof ZLIB_HEADER;
    memcpy(call->output, ZLIB_HEADER, sizeof ZLIB_HEADER);
    for (int64_t at = 0; at < count; at++) {
        pl_range plane = {at * size, at == count - 1 ? call->input_size : (at + 1) * size};
        bool is_noise = pl_is_noise(call->input + plane.start, pl_length(plane));
        if (!(is_noise ? store_part(call, plane, &used) : deflate_part(own->fast, call, plane, &used)))
            return false;
    }
    uint32_t checksum = htobe32(libdeflate_adler32(1, call->input, (size_t)call->input_size));
    memcpy(call->output + used, &checksum, sizeof checksum);
    call->output_size = used + (int64_t)sizeof checksum;
    return true;
}
#endif

static bool encode(pl_codec_call *call, int effort) {
#ifdef PLAIT_WITH_ISAL
    if (effort == PL_EFFORT_FASTEST && encode_fast(call))
        return true;
#endif
    tools *own = call->state;
    int level = (int)pl_clamp(effort, 1, MOST_EFFORT);
    if (!own->deflaters[level])
        own->deflaters[level] = libdeflate_alloc_compressor(level);
    if (!pl_codec_has_tool(call, own->deflaters[level]))
        return false;
    call->output_size = (int64_t)libdeflate_zlib_compress(own->deflaters[level], call->input, (size_t)call->input_size,
                                                          call->output, (size_t)call->output_size);
    if (!call->output_size)
        pl_fail(call->context, PLAIT_ERROR_LIMIT, "a compressed chunk outgrew its buffer");
    return call->output_size > 0;
}

/* False if it leaves the chunk to libdeflate. */
static bool decode_small(pl_codec_call *call) {
    tools *own = call->state;
    if (call->input_size > PL_SMALL_STREAM)
        return false;
    if (!own->small)
        own->small = pl_small_inflater_create();
    int64_t size =
        own->small ? pl_small_inflate(own->small, call->input, call->input_size, call->output, call->output_size) : -1;
    if (size >= 0)
        call->output_size = size;
    return size >= 0;
}

static const char *decode(pl_codec_call *call) {
    tools *own = call->state;
    if (decode_small(call))
        return NULL;
    if (!own->inflater)
        own->inflater = libdeflate_alloc_decompressor();
    if (!pl_codec_has_tool(call, own->inflater))
        return PL_DECODE_NO_MEMORY;
    /* Near the end of its input libdeflate copies byte by byte. Those few bytes often stand for many kilobytes, such as
     * the constant top bytes of shuffled numbers, so it is shown the margin too. */
    size_t taken = 0, used = 0;
    enum libdeflate_result result =
        libdeflate_zlib_decompress_ex(own->inflater, call->input, (size_t)(call->input_size + call->margin),
                                      call->output, (size_t)call->output_size, &taken, &used);
    call->output_size = (int64_t)used;
    if (result == LIBDEFLATE_INSUFFICIENT_SPACE)
        return "its gzip data inflates to more than a chunk";
    return result == LIBDEFLATE_SUCCESS && (int64_t)taken <= call->input_size ? NULL : "its gzip data is damaged";
}

bool pl_can_decode_start(const pl_pipeline *pipeline, uint32_t mask) {
    return HAS_ISAL && pipeline->count == 1 && pipeline->filters->id == PL_FILTER_DEFLATE && !mask;
}

/* libdeflate promises nothing of its output if that has no room for all. */
bool pl_decode_start(const void *stored, int64_t stored_size, void *raw, int64_t raw_size, int64_t needed_size) {
#ifdef PLAIT_WITH_ISAL
    struct inflate_state state;
    isal_inflate_init(&state);
    state.crc_flag = ISAL_DEFLATE;
    state.next_in = (unsigned char *)stored + sizeof ZLIB_HEADER;
    state.avail_in = (uint32_t)(stored_size - (int64_t)sizeof ZLIB_HEADER);
    state.next_out = raw;
    state.avail_out = (uint32_t)pl_min(needed_size + ISAL_LOOK_AHEAD, raw_size);
    int result = isal_inflate_stateless(&state);
    return (result == ISAL_DECOMP_OK || result == ISAL_OUT_OVERFLOW) &&
           state.next_out - (unsigned char *)raw >= needed_size;
#else
    (void)stored, (void)stored_size, (void)raw, (void)raw_size, (void)needed_size;
    return false;
#endif
}

const pl_codec PL_DEFLATE_CODEC = {.id = PL_FILTER_DEFLATE,
                                   .name = "gzip",
                                   .kind = PL_COMPRESSOR,
                                   .state_size = sizeof(tools),
                                   .bound = bound,
                                   .encode = encode,
                                   .decode = decode,
                                   .release = release};
