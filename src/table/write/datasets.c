/* A new dataset's options, and the description of one that the writer knows. */
#include "table/write/writer.h"

#include "core/collective.h"
#include "h5/write/limits.h"
#include "table/reader.h"
#include "type/codes.h"
#include "type/heap.h"

static const int64_t LARGEST_ROW = (int64_t)1 << 48;

/* A chunk is cut to the lengths of a row, so only what is left counts. */
static const char *find_chunk_fault(const plait_dataset_options *options, int64_t size) {
    if (options->chunk_size)
        return "chunk_shape and chunk_size exclude each other";
    for (int64_t axis = 0; axis <= options->row_rank; axis++) {
        int64_t length = pl_min(options->chunk_shape[axis], axis ? pl_max(options->row_shape[axis - 1], 1) : INT64_MAX);
        if (length < 1 || !pl_multiply(size, length, &size) || !pl_is_chunk_size(size))
            return "chunk_shape has a length below 1, or makes chunks above 1 GiB";
    }
    return NULL;
}

/* What is wrong with a dataset's description, or NULL. `least` bounds the lengths of a row. */
static const char *find_fault(plait_type type, const plait_dataset_options *options, int64_t least) {
    if (!pl_writer_type(type))
        return "its type is not one of plait's element types, or holds references or inner sequences";
    if (pl_h5_type_fault(pl_writer_type(type)))
        return pl_h5_type_fault(pl_writer_type(type));
    if (!pl_is_chunk_size(options->string_size) || (options->string_size && type != PLAIT_TYPE_STRING))
        return "string_size is for strings only, and at most 1 GiB";
    if (!pl_is_chunk_size(options->chunk_size))
        return "chunk_size is negative or above 1 GiB";
    if (!pl_is_compression(options->compression))
        return "its compression is unknown";
    if (!pl_is_level(options->compression, options->level))
        return "level is from 1 to 9 for gzip, and from 1 to 22 for zstd";
    if (options->row_rank < 0 || options->row_rank >= PL_MAX_RANK || !options->row_rank != !options->row_shape)
        return "row_shape and a row_rank from 1 to 31 go together";
    int64_t element_size = options->string_size ? options->string_size : pl_type_stored_size(pl_writer_type(type));
    int64_t size = element_size;
    for (int64_t axis = 0; axis < options->row_rank; axis++)
        if (options->row_shape[axis] < least || !pl_multiply(size, pl_max(options->row_shape[axis], 1), &size) ||
            size > LARGEST_ROW)
            return "row_shape has a length below 1, or overflows a size";
    return options->chunk_shape ? find_chunk_fault(options, element_size) : NULL;
}

static pl_writer_object describe_dataset(plait_writer *writer, plait_type type, const plait_dataset_options *options) {
    plait_context *context = writer->context;
    struct {
        pl_spec spec;
        pl_type fixed, stored;
    } *made = pl_arena_allocate(context, &writer->arena, 1, sizeof *made);
    if (!made)
        return (pl_writer_object){0};
    made->fixed =
        (pl_type){.kind = PL_FIXED_STRING, .size = options->string_size, .utf8 = true, .padding = PL_NUL_PADDED};
    made->spec = (pl_spec){.type = options->string_size ? &made->fixed : pl_writer_type(type),
                           .rank = (int)options->row_rank + 1,
                           .unlimited = 1};
    for (int axis = 1; axis < made->spec.rank; axis++)
        made->spec.shape[axis] = options->row_shape[axis - 1];
    pl_writer_object dataset = {.type = made->spec.type, .spec = &made->spec};
    made->stored = pl_type_as_stored(dataset.type);
    if (!pl_type_is_flat(dataset.type))
        made->spec.type = &made->stored;
    dataset.encoding = (pl_encoding){.compression = options->compression,
                                     .level = options->level,
                                     .chunk_size = options->chunk_size,
                                     .compressed = true};
    if (options->chunk_shape)
        dataset.encoding.chunk_shape = pl_arena_copy(context, &writer->arena, options->chunk_shape,
                                                     made->spec.rank * (int64_t)sizeof *options->chunk_shape);
    pl_check_compression(context, options->compression);
    pl_choose_encoding(context, &writer->arena, &dataset.encoding, -1, dataset.spec);

    int64_t choices[] = {options->string_size,
                         options->chunk_size,
                         options->chunk_shape != NULL,
                         options->level,
                         pl_pipeline_codecs(&made->spec.pipeline),
                         made->spec.rank};
    pl_match_type(context, type);
    pl_match(context, choices, sizeof choices);
    pl_match(context, made->spec.shape, sizeof made->spec.shape);
    pl_match(context, made->spec.chunk, sizeof made->spec.chunk);
    return dataset;
}

pl_writer_object pl_writer_describe(plait_writer *writer, const char *path, plait_type type,
                                    const plait_dataset_options *options, const pl_box *row) {
    plait_context *context = writer->context;
    plait_dataset_options chosen;
    if (pl_options_read(context, options, &chosen, sizeof chosen))
        return (pl_writer_object){0};
    if (row && row->rank && !chosen.row_rank && !chosen.row_shape) {
        chosen.row_rank = row->rank;
        chosen.row_shape = row->count;
    }
    const char *fault = find_fault(type, &chosen, row ? 0 : 1);
    if (fault)
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "cannot add %s: %s", path ? path : "a dataset", fault);
    pl_writer_object dataset = fault ? (pl_writer_object){0} : describe_dataset(writer, type, &chosen);
    dataset.path = path;
    return dataset;
}

plait_status plait_writer_add_dataset(plait_writer *writer, const char *path, plait_type type,
                                      const plait_dataset_options *options) {
    if (!pl_writer_enter(writer, __func__) || pl_writer_learn(writer, 1, &path))
        return pl_writer_status(writer);
    return pl_writer_add_object(writer, path, pl_writer_describe(writer, path, type, options, NULL));
}

plait_status plait_writer_describe(plait_writer *writer, const char *path, plait_dataset_info *out) {
    if (!pl_writer_enter(writer, __func__) || pl_writer_learn(writer, 1, &path))
        return pl_writer_status(writer);
    plait_context *context = writer->context;
    const pl_writer_object *object = pl_writer_find(writer, path);
    plait_dataset_info info;
    pl_arena arena = {0}; /* `path` may lie in the last one */
    if (!out || out->size <= sizeof out->size) {
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: set the result's `size` to its sizeof", __func__);
    } else if (object && !object->spec) {
        pl_fail(context, PLAIT_ERROR_NOT_FOUND, "%s is a group, not a dataset", object->path);
    } else if (object) {
        pl_dataset dataset = {object->path, object->spec, object->type, object->rows + object->loose_rows,
                              .row_elements = pl_spec_row_elements(object->spec)};
        pl_describe_dataset(context, &arena, &dataset, &info);
    }
    pl_arena_clear(&writer->described);
    writer->described = arena;
    if (!pl_agree(context))
        pl_result_write(out, &info, sizeof info);
    return pl_status(context);
}
