/* Runs a chunk through a pipeline of filters, in either direction, by the table of codecs. */
#include "codec/table.h"

#include <stdio.h>
#include <string.h>

static const pl_codec *const CODECS[] = {&PL_DEFLATE_CODEC, &PL_SHUFFLE_CODEC, &PL_FLETCHER32_CODEC};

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
} span;

/* NULL if only HDF5 has the filter. */
static const pl_codec *codec_of(const pl_filter *filter) {
    for (int row = 0; row < CODEC_COUNT; row++)
        if (CODECS[row]->id == filter->id)
            return CODECS[row];
    return NULL;
}

bool pl_pipeline_is_native(const pl_pipeline *pipeline) {
    if (pipeline->count > MOST_FILTERS)
        return false;
    int compressors = 0;
    for (int at = 0; at < pipeline->count; at++) {
        const pl_codec *codec = codec_of(&pipeline->filters[at]);
        if (!codec || (codec->accepts && !codec->accepts(&pipeline->filters[at])))
            return false;
        compressors += codec->kind == PL_COMPRESSOR;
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

bool pl_pipeline_compresses(const pl_pipeline *pipeline) {
    for (int at = 0; at < pipeline->count; at++) {
        const pl_codec *codec = codec_of(&pipeline->filters[at]);
        if (!codec || codec->kind == PL_COMPRESSOR)
            return true;
    }
    return false;
}

static bool filters_agree(const pl_filter *a, const pl_filter *b) {
    const pl_codec *codec = codec_of(a);
    if (a->id != b->id)
        return false;
    if (codec && !codec->decodes_by_values)
        return true;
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

/* Made at its first use; NULL on failure. */
static void *state_of(pl_coder *coder, const pl_codec *codec) {
    int row = 0;
    while (row < CODEC_COUNT - 1 && CODECS[row] != codec)
        row++;
    if (!coder->states[row])
        coder->states[row] = pl_allocate_zeroed(coder->context, (int64_t)codec->state_size, 1);
    return coder->states[row];
}

/* A call that lacks only its output. */
static pl_codec_call start_call(pl_coder *coder, const pl_filter *filter, span input) {
    return (pl_codec_call){coder->context, filter, state_of(coder, codec_of(filter)), .input = input.bytes,
                           .input_size = input.size};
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
            return PL_DECODE_WRONG_SIZE;
        call.output = is_last ? raw : scratch_beside(coder, *chunk, call.output_size);
        chunk->bytes = call.output;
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
    span chunk = {stored, stored_size};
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

int64_t pl_encode_bound(const pl_pipeline *pipeline, int64_t raw_size) {
    return size_before(pipeline, 0, pipeline->count, raw_size);
}

int64_t pl_encode(pl_coder *coder, const pl_pipeline *pipeline, int effort, const void *raw, int64_t raw_size,
                  void *stored) {
    if (!pl_pipeline_is_native(pipeline)) {
        pl_fail(coder->context, PLAIT_ERROR_UNSUPPORTED, "only HDF5 can apply these filters");
        return -1;
    }
    if (!pipeline->count && raw_size > 0)
        memcpy(stored, raw, (size_t)raw_size);
    span chunk = {raw, raw_size};
    for (int at = 0; at < pipeline->count; at++) {
        const pl_codec *codec = codec_of(&pipeline->filters[at]);
        pl_codec_call call = start_call(coder, &pipeline->filters[at], chunk);
        if (at > 0 && pipeline->filters[at - 1].id == PL_FILTER_SHUFFLE)
            call.plane_count = pipeline->filters[at - 1].values[0];
        call.output_size = codec->bound(call.filter, chunk.size);
        call.output = at == pipeline->count - 1 ? stored : scratch_beside(coder, chunk, call.output_size);
        if (!call.state || !call.output || !codec->encode(&call, effort))
            return -1;
        chunk = (span){call.output, call.output_size};
    }
    return chunk.size;
}
