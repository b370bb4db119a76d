/* Runs a chunk through a pipeline of filters, in either direction, by the table of codecs. */
#include "codec/table.h"

#include <stdio.h>
#include <string.h>

static const pl_codec *const CODECS[] = {
    &PL_DEFLATE_CODEC, &PL_SHUFFLE_CODEC, &PL_FLETCHER32_CODEC, &PL_ZSTD_CODEC,           &PL_BLOSC_CODEC,
    &PL_LZF_CODEC,     &PL_LZ4_CODEC,     &PL_BITSHUFFLE_CODEC, &PL_BITSHUFFLE_LZ4_CODEC, &PL_BITSHUFFLE_ZSTD_CODEC};

const char PL_DECODE_NO_MEMORY[] = "there is no memory to decode it";
const char PL_DECODE_WRONG_SIZE[] = "it does not have the size of a chunk";
const char PL_DECODE_TOO_LARGE[] = "it is damaged, and would decode to more than a chunk";

enum {
    CODEC_COUNT = PL_COUNT(CODECS),
    MOST_FILTERS = 32, /* the bits of a mask */
    LONGEST_NAME = 48
};

struct pl_coder {
    plait_context *context;
    pl_buffer scratch[2];      /* take turns as a filter's input and output */
    void *states[CODEC_COUNT]; /* in the order of the table */
};

/* A chunk between two filters. */
typedef struct span {
    const unsigned char *bytes;
    int64_t size;
    int64_t margin; /* as in pl_codec_call */
} span;

static bool accepts(const pl_codec *codec, const pl_filter *filter) {
    return !codec->accepts || codec->accepts(filter);
}

/* Of the codec that accepts the filter's values, else of the first with its id, else CODEC_COUNT. */
static int row_of(const pl_filter *filter) {
    int found = CODEC_COUNT;
    for (int row = 0; row < CODEC_COUNT; row++) {
        if (CODECS[row]->id != filter->id)
            continue;
        if (accepts(CODECS[row], filter))
            return row;
        found = (int)pl_min(found, row);
    }
    return found;
}

/* NULL if only HDF5 has the filter. */
static const pl_codec *codec_of(const pl_filter *filter) {
    int row = row_of(filter);
    return row < CODEC_COUNT ? CODECS[row] : NULL;
}

void pl_filter_fit(pl_filter *filter, pl_chunk_sizes sizes, unsigned room[PL_MOST_VALUES]) {
    const pl_codec *codec = codec_of(filter);
    int count = (int)pl_min(filter->value_count, PL_MOST_VALUES);
    for (int at = 0; at < PL_MOST_VALUES; at++)
        room[at] = pl_filter_value(filter, at, 0);
    filter->value_count = codec && codec->fit ? codec->fit(room, count, sizes) : count;
    filter->values = room;
}

const char *pl_filter_lacks(const pl_filter *filter) {
    const pl_codec *codec = codec_of(filter);
    return codec ? codec->lacks : NULL;
}

bool pl_filter_is_native(const pl_filter *filter) {
    const pl_codec *codec = codec_of(filter);
    return codec && !codec->lacks && accepts(codec, filter);
}

bool pl_pipeline_is_native(const pl_pipeline *pipeline) {
    if (pipeline->count > MOST_FILTERS)
        return false;
    int compressors = 0;
    for (int at = 0; at < pipeline->count; at++) {
        if (!pl_filter_is_native(&pipeline->filters[at]))
            return false;
        compressors += codec_of(&pipeline->filters[at])->kind == PL_COMPRESSOR;
    }
    /* Decompressing needs the size of its result, which is unknown between two compressors. */
    return compressors <= 1;
}

const pl_filter *pl_pipeline_find(const pl_pipeline *pipeline, int id) {
    for (int at = 0; at < pipeline->count; at++)
        if (pipeline->filters[at].id == id)
            return &pipeline->filters[at];
    return NULL;
}

const pl_filter *pl_pipeline_compressor(const pl_pipeline *pipeline) {
    for (int at = 0; at < pipeline->count; at++) {
        const pl_codec *codec = codec_of(&pipeline->filters[at]);
        if (!codec || codec->kind == PL_COMPRESSOR)
            return &pipeline->filters[at];
    }
    return NULL;
}

uint32_t pl_pipeline_codecs(const pl_pipeline *pipeline) {
    uint32_t codecs = 0;
    for (int at = 0; at < pipeline->count; at++) {
        const pl_filter *filter = &pipeline->filters[at];
        if (filter->id != PL_FILTER_SHUFFLE && filter->id != PL_FILTER_FLETCHER32)
            codecs |= 1U << row_of(filter);
    }
    return codecs;
}

static bool filters_agree(const pl_filter *a, const pl_filter *b) {
    const pl_codec *codec = codec_of(a);
    if (a->id != b->id || codec != codec_of(b))
        return false;
    if (codec && accepts(codec, a) && accepts(codec, b))
        return !codec->meaning || codec->meaning(a) == codec->meaning(b);
    return a->value_count == b->value_count &&
           (!a->value_count || !memcmp(a->values, b->values, (size_t)a->value_count * sizeof *a->values));
}

bool pl_pipelines_agree(const pl_pipeline *a, const pl_pipeline *b) {
    bool agree = a->count == b->count;
    for (int at = 0; agree && at < a->count; at++)
        agree = filters_agree(&a->filters[at], &b->filters[at]);
    return agree;
}

const char *pl_pipeline_describe(const pl_pipeline *pipeline, char text[PL_PIPELINE_TEXT_SIZE]) {
    int used = 0;
    for (int at = 0; at < pipeline->count && used + 1 + LONGEST_NAME < PL_PIPELINE_TEXT_SIZE; at++) {
        const pl_filter *filter = &pipeline->filters[at];
        const pl_codec *codec = codec_of(filter);
        const char *name = codec ? codec->name : filter->name;
        /* A plugin's name often goes on with "; see" and an address. */
        int length = name ? (int)pl_min((int64_t)strcspn(name, ";:,"), LONGEST_NAME) : 0;
        if (at)
            text[used++] = '+';
        if (length)
            used += snprintf(text + used, LONGEST_NAME + 1, "%.*s", length, name);
        else
            used += snprintf(text + used, LONGEST_NAME + 1, "filter %d", filter->id);
    }
    return used ? text : "none";
}

plait_status pl_coder_create(plait_context *context, pl_coder **out) {
    *out = pl_allocate_zeroed(context, 1, sizeof **out);
    if (!*out)
        return pl_status(context);
    (*out)->context = context;
    return PLAIT_OK;
}

void pl_coder_destroy(pl_coder *coder) {
    if (!coder)
        return;
    for (int row = 0; row < CODEC_COUNT; row++) {
        if (coder->states[row] && CODECS[row]->release)
            CODECS[row]->release(coder->states[row]);
        free(coder->states[row]);
    }
    free(coder->scratch[0].items);
    free(coder->scratch[1].items);
    free(coder);
}

/* Room for a filter's output that does not hold its input. */
static unsigned char *scratch_beside(pl_coder *coder, span input, int64_t size) {
    pl_buffer *scratch = &coder->scratch[input.bytes == coder->scratch[0].items];
    return PL_RESERVE(coder->context, scratch, pl_max(size, 1)) ? scratch->items : NULL;
}

bool pl_codec_has_tool(const pl_codec_call *call, const void *tool) {
    if (!tool)
        pl_fail(call->context, PLAIT_ERROR_MEMORY, "out of memory: cannot allocate a compressor");
    return tool != NULL;
}

/* Made at its first use; NULL on failure. */
static void *state_of(pl_coder *coder, const pl_filter *filter) {
    int row = row_of(filter);
    if (!coder->states[row])
        coder->states[row] = pl_allocate_zeroed(coder->context, (int64_t)CODECS[row]->state_size, 1);
    return coder->states[row];
}

/* A call that lacks only its output. */
static pl_codec_call start_call(pl_coder *coder, const pl_filter *filter, span input) {
    return (pl_codec_call){coder->context,           filter,
                           state_of(coder, filter),  .input = input.bytes,
                           .input_size = input.size, .margin = input.margin};
}

/* The most that the filters before position `end` make of a chunk, but for those that `mask` skips. */
static int64_t size_before(const pl_pipeline *pipeline, uint32_t mask, int end, int64_t size) {
    for (int at = 0; at < end; at++)
        if (!(mask >> at & 1))
            size = codec_of(&pipeline->filters[at])->bound(&pipeline->filters[at], size);
    return size;
}

/* Undoes the filter at position `at`, straight into `raw` if no other filter remains. */
static const char *undo(pl_coder *coder, const pl_pipeline *pipeline, uint32_t mask, int at, span *chunk,
                        unsigned char *raw, int64_t raw_size) {
    const pl_codec *codec = codec_of(&pipeline->filters[at]);
    pl_codec_call call = start_call(coder, &pipeline->filters[at], *chunk);
    if (codec->kind != PL_CHECKSUM) {
        bool is_last = at == __builtin_ctz(~mask); /* the first filter that was applied */
        call.output_size = codec->kind == PL_COMPRESSOR ? size_before(pipeline, mask, at, raw_size) : chunk->size;
        if (is_last && call.output_size > raw_size)
            return PL_DECODE_TOO_LARGE;
        call.output = is_last ? raw : scratch_beside(coder, *chunk, call.output_size);
        *chunk = (span){.bytes = call.output};
    }
    if (!call.state || !chunk->bytes)
        return PL_DECODE_NO_MEMORY;
    const char *fault = codec->decode(&call);
    chunk->size = call.output_size;
    return fault;
}

const char *pl_decode(pl_coder *coder, const pl_pipeline *pipeline, uint32_t mask, const void *stored,
                      int64_t stored_size, void *raw, int64_t raw_size, int64_t needed_size) {
    if (!pl_pipeline_is_native(pipeline))
        return "only HDF5 can undo its filters";
    span chunk = {stored, stored_size, PL_DECODE_MARGIN};
    for (int at = pipeline->count - 1; at >= 0; at--) {
        const char *fault = mask >> at & 1 ? NULL : undo(coder, pipeline, mask, at, &chunk, raw, raw_size);
        if (fault)
            return fault;
    }
    if (chunk.size < needed_size || chunk.size > raw_size)
        return PL_DECODE_WRONG_SIZE;
    if (chunk.bytes != raw && chunk.size > 0)
        memcpy(raw, chunk.bytes, (size_t)chunk.size);
    if (chunk.size < raw_size)
        memset((char *)raw + chunk.size, 0, (size_t)(raw_size - chunk.size));
    return NULL;
}

const char *pl_undo_filter(pl_coder *coder, const pl_filter *filter, const void *stored, int64_t stored_size, void *raw,
                           int64_t *raw_size) {
    span chunk = {stored, stored_size, 0};
    const char *fault = undo(coder, &(pl_pipeline){1, filter}, 0, 0, &chunk, raw, *raw_size);
    *raw_size = chunk.size;
    return fault;
}

int64_t pl_encode_bound(const pl_pipeline *pipeline, int64_t raw_size) {
    return size_before(pipeline, 0, pipeline->count, raw_size);
}

/* Applies the filter at position `at`, straight into `stored` if it is the last. False on failure. */
static bool apply(pl_coder *coder, const pl_pipeline *pipeline, int effort, int at, span *chunk, unsigned char *stored,
                  uint32_t *mask) {
    const pl_filter *filter = &pipeline->filters[at];
    const pl_codec *codec = codec_of(filter);
    pl_codec_call call = start_call(coder, filter, *chunk);
    if (at > 0 && filter[-1].id == PL_FILTER_SHUFFLE)
        call.plane_count = pl_filter_value(&filter[-1], 0, 0);
    call.may_skip = mask && filter->flags & PL_FILTER_OPTIONAL;
    call.output_size = codec->bound(filter, chunk->size);
    call.output = at == pipeline->count - 1 ? stored : scratch_beside(coder, *chunk, call.output_size);
    if (!call.state || !call.output || !codec->encode(&call, effort))
        return false;
    if (call.output_size || !chunk->size) {
        *chunk = (span){call.output, call.output_size, 0};
        return true;
    }
    if (mask && call.may_skip) {
        *mask |= 1U << at;
        return true;
    }
    pl_fail(coder->context, PLAIT_ERROR_UNSUPPORTED, "%s cannot encode a chunk of this size", codec->name);
    return false;
}

int64_t pl_encode(pl_coder *coder, const pl_pipeline *pipeline, int effort, const void *raw, int64_t raw_size,
                  void *stored, uint32_t *mask) {
    if (!pl_pipeline_is_native(pipeline)) {
        pl_fail(coder->context, PLAIT_ERROR_UNSUPPORTED, "only HDF5 can apply these filters");
        return -1;
    }
    if (mask)
        *mask = 0;
    span chunk = {raw, raw_size, 0};
    for (int at = 0; at < pipeline->count; at++)
        if (!apply(coder, pipeline, effort, at, &chunk, stored, mask))
            return -1;
    if (chunk.bytes != stored && chunk.size > 0)
        memcpy(stored, chunk.bytes, (size_t)chunk.size);
    return chunk.size;
}
