/* The Zstandard filter: a stored chunk is a frame of libzstd's. Its one value is the level, which may be negative. */
#include "codec/table.h"

#ifdef PLAIT_WITH_ZSTD
#include <zstd.h>
#include <zstd_errors.h>

/* Each is made when it is first needed. */
typedef struct tools {
    ZSTD_CCtx *compressor;
    ZSTD_DCtx *decompressor;
} tools;

static void release(void *state) {
    tools *own = state;
    ZSTD_freeCCtx(own->compressor);
    ZSTD_freeDCtx(own->decompressor);
}

static int64_t bound(const pl_filter *filter, int64_t size) {
    (void)filter;
    return (int64_t)ZSTD_compressBound((size_t)size);
}

/* libzstd takes 0 for its default level, and brings any other into range. */
static bool encode(pl_codec_call *call, int effort) {
    (void)effort;
    tools *own = call->state;
    if (!own->compressor)
        own->compressor = ZSTD_createCCtx();
    if (!pl_codec_has_tool(call, own->compressor))
        return false;
    size_t size = ZSTD_compressCCtx(own->compressor, call->output, (size_t)call->output_size, call->input,
                                    (size_t)call->input_size, (int)pl_filter_value(call->filter, 0, 0));
    if (ZSTD_isError(size))
        pl_fail(call->context, PLAIT_ERROR_MEMORY, "zstd cannot compress a chunk: %s", ZSTD_getErrorName(size));
    call->output_size = (int64_t)size;
    return !ZSTD_isError(size);
}

/* In one call it needs no window, so a frame's header asks for no memory, and need not state its size. */
static const char *decode(pl_codec_call *call) {
    tools *own = call->state;
    if (!own->decompressor)
        own->decompressor = ZSTD_createDCtx();
    if (!pl_codec_has_tool(call, own->decompressor))
        return PL_DECODE_NO_MEMORY;
    size_t size = ZSTD_decompressDCtx(own->decompressor, call->output, (size_t)call->output_size, call->input,
                                      (size_t)call->input_size);
    if (ZSTD_isError(size))
        return ZSTD_getErrorCode(size) == ZSTD_error_dstSize_tooSmall ? PL_DECODE_TOO_LARGE
                                                                      : "its zstd data is damaged";
    call->output_size = (int64_t)size;
    return NULL;
}
#endif

const pl_codec PL_ZSTD_CODEC = {.id = PL_FILTER_ZSTD,
                                .name = "zstd",
                                .kind = PL_COMPRESSOR,
#ifdef PLAIT_WITH_ZSTD
                                .state_size = sizeof(tools),
                                .bound = bound,
                                .encode = encode,
                                .decode = decode,
                                .release = release
#else
                                .lacks = "libzstd"
#endif
};
