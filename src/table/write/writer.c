/* A writer's life, and the groups and datasets that it knows. */
#include "table/write/writer.h"

#include "core/collective.h"
#include "h5/names.h"
#include "type/heap.h"

#include <string.h>

static const int64_t LARGEST_ROW = (int64_t)1 << 48;

bool pl_writer_enter(plait_writer *writer, const char *operation) {
    if (!writer || !pl_enter(writer->context, operation))
        return false;
    pl_match_text(writer->context, pl_output_path(writer->output));
    if (writer->closed) {
        pl_fail(writer->context, PLAIT_ERROR_ARGUMENT, "%s: %s", pl_output_path(writer->output), writer->closed);
        pl_agree(writer->context);
    }
    return !writer->closed;
}

plait_status pl_writer_settle(plait_writer *writer) {
    if (!pl_ok(writer->context))
        writer->closed = "the writer takes no more calls after a failure to write";
    return pl_status(writer->context);
}

/* The path as "/a/b", or "" for the root. Matches it among ranks. */
static const char *plain_path(plait_context *context, pl_arena *scratch, const char *path) {
    if (!path) {
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "the path of a dataset or group is NULL");
        return NULL;
    }
    const char *plain = pl_absolute_path(context, scratch, path);
    pl_match_text(context, plain);
    return plain && !plain[1] ? "" : plain;
}

static pl_writer_object *look_up(const plait_writer *writer, const char *plain, size_t length) {
    int64_t at = pl_map_get(&writer->paths, plain, length);
    return at < 0 ? NULL : &writer->objects.items[at];
}

pl_writer_object *pl_writer_find(plait_writer *writer, const char *path) {
    pl_arena scratch = {0};
    const char *plain = plain_path(writer->context, &scratch, path);
    pl_writer_object *object = plain ? look_up(writer, plain, strlen(plain)) : NULL;
    if (plain && !object)
        pl_fail(writer->context, PLAIT_ERROR_NOT_FOUND, "%s: %s has not been added", pl_output_path(writer->output),
                plain);
    pl_arena_clear(&scratch);
    return object;
}

static bool enter_object(plait_writer *writer, const char *plain, size_t length, pl_writer_object object) {
    plait_context *context = writer->context;
    object.path = length ? pl_arena_copy(context, &writer->arena, plain, (int64_t)length) : "/";
    if (!object.path || !PL_PUSH(context, &writer->objects, object) ||
        !pl_map_set(context, &writer->paths, plain, length, writer->objects.count - 1))
        return false;
    return object.spec || !length || !writer->h5 || !pl_h5_make_group(writer->h5, object.path, false);
}

/* The length of the next longer path on the way down to `plain`. */
static size_t descend(const char *plain, size_t length) {
    return length + 1 + strcspn(plain + length + 1, "/");
}

static void check_place(plait_writer *writer, const char *plain, bool is_dataset) {
    for (size_t length = 0;; length = descend(plain, length)) {
        const pl_writer_object *object = look_up(writer, plain, length);
        if (object && (object->spec || (is_dataset && !plain[length])))
            pl_fail(writer->context, PLAIT_ERROR_EXISTS, "%s: cannot add %s: %s is a %s already",
                    pl_output_path(writer->output), *plain ? plain : "/", object->path,
                    object->spec ? "dataset" : "group");
        if (!object || !plain[length])
            return;
    }
}

/* Collective. Adds the object, and the groups above it that are missing. */
static plait_status add_object(plait_writer *writer, const char *path, pl_writer_object object) {
    plait_context *context = writer->context;
    pl_arena scratch = {0};
    const char *plain = plain_path(context, &scratch, path);
    if (plain)
        check_place(writer, plain, object.spec != NULL);
    if (!pl_agree(context) && plain) {
        for (size_t length = 0; plain[length] && pl_ok(context);) {
            length = descend(plain, length);
            if (!look_up(writer, plain, length))
                enter_object(writer, plain, length, plain[length] ? (pl_writer_object){0} : object);
        }
        pl_agree(context);
        pl_writer_settle(writer);
    }
    pl_arena_clear(&scratch);
    return pl_status(context);
}

plait_status plait_writer_add_group(plait_writer *writer, const char *path) {
    return pl_writer_enter(writer, __func__) ? add_object(writer, path, (pl_writer_object){0})
                                             : pl_writer_status(writer);
}

/* What is wrong with a dataset's description, or NULL. */
static const char *find_fault(plait_type type, const plait_dataset_options *options) {
    if (!pl_writer_type(type))
        return "its type is not one of plait's element types";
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
    int64_t size = pl_max(options->string_size, pl_type_stored_size(pl_writer_type(type)));
    for (int64_t axis = 0; axis < options->row_rank; axis++)
        if (options->row_shape[axis] < 1 || !pl_multiply(size, options->row_shape[axis], &size) || size > LARGEST_ROW)
            return "row_shape has a length below 1, or overflows a size";
    return NULL;
}

static pl_writer_object describe_dataset(plait_writer *writer, plait_type type, const plait_dataset_options *options) {
    plait_context *context = writer->context;
    struct {
        pl_spec spec;
        pl_type fixed;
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
    static const pl_type DESCRIPTOR = {.kind = PL_OTHER, .size = PL_DESCRIPTOR_SIZE};
    if (!pl_type_is_flat(dataset.type))
        made->spec.type = &DESCRIPTOR;
    dataset.encoding = (pl_encoding){.compression = options->compression,
                                     .level = options->level,
                                     .chunk_size = options->chunk_size,
                                     .compressed = true};
    pl_check_compression(context, options->compression);
    pl_choose_encoding(context, &writer->arena, &dataset.encoding, -1, dataset.spec);

    int64_t choices[] = {type,
                         options->string_size,
                         options->chunk_size,
                         options->level,
                         pl_pipeline_codecs(&made->spec.pipeline),
                         made->spec.rank};
    pl_match(context, choices, sizeof choices);
    pl_match(context, made->spec.shape, sizeof made->spec.shape);
    return dataset;
}

plait_status plait_writer_add_dataset(plait_writer *writer, const char *path, plait_type type,
                                      const plait_dataset_options *options) {
    if (!pl_writer_enter(writer, __func__))
        return pl_writer_status(writer);
    plait_context *context = writer->context;
    plait_dataset_options chosen;
    const char *fault = pl_options_read(context, options, &chosen, sizeof chosen) ? NULL : find_fault(type, &chosen);
    if (fault)
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "cannot add %s: %s", path ? path : "a dataset", fault);
    return add_object(writer, path, pl_ok(context) ? describe_dataset(writer, type, &chosen) : (pl_writer_object){0});
}

plait_status plait_writer_create(plait_context *context, const char *path, const plait_writer_options *options,
                                 plait_writer **out) {
    if (out)
        *out = NULL;
    if (!pl_enter(context, __func__))
        return pl_status(context);
    plait_writer_options chosen = {0};
    pl_options_read(context, options, &chosen, sizeof chosen);
    if (!path || !out)
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "the file's path or the place for the writer is NULL");
    pl_output_options how = {.replace = chosen.replace, .no_sync = chosen.no_sync, .from_program = true};
    pl_match_text(context, path);
    pl_match_int(context, 2 * how.replace + how.no_sync);
    plait_writer *writer = pl_allocate_zeroed(context, 1, sizeof *writer);
    if (pl_agree(context) || !out) {
        free(writer);
        return pl_status(context);
    }
    writer->context = context;
    if (!pl_output_create(context, path, &how, &writer->output)) {
        if (!pl_coder_create(context, &writer->coder) && enter_object(writer, "", 0, (pl_writer_object){0}) &&
            context->rank == 0)
            pl_h5_create(context, writer->output, 0, false, &writer->h5);
        writer->heap = (pl_heap_writer){context, writer->output, .h5 = writer->h5};
        pl_agree(context);
    }
    if (pl_ok(context))
        *out = writer;
    else
        plait_writer_destroy(writer);
    return pl_status(context);
}

/* Collective. Stores every tail, and makes the datasets that never filled a chunk. */
static plait_status store_tails(plait_writer *writer) {
    plait_context *context = writer->context;
    PL_LIST(pl_new_rows) all = {0};
    PL_EACH(dataset, writer->objects)
        if (dataset->spec)
            (void)PL_PUSH(context, &all, (pl_new_rows){.dataset = dataset, .type = dataset->type});
    pl_writer_add_rows(writer, all.items, all.count, true);
    free(all.items);
    return pl_status(context);
}

plait_status plait_writer_commit(plait_writer *writer) {
    if (!pl_writer_enter(writer, __func__))
        return pl_writer_status(writer);
    plait_context *context = writer->context;
    if (pl_agree(context))
        return pl_status(context);
    if (!store_tails(writer) && writer->h5) {
        pl_writer_store_attributes(writer);
        if (pl_ok(context))
            pl_h5_finish(writer->h5);
    }
    pl_output_commit(writer->output);
    writer->closed = "the file has been committed";
    return pl_writer_settle(writer);
}

void plait_writer_destroy(plait_writer *writer) {
    if (!writer)
        return;
    pl_h5_writer_destroy(writer->h5);
    pl_output_destroy(writer->output);
    pl_spool_destroy(writer->spool);
    pl_coder_destroy(writer->coder);
    pl_heap_writer_clear(&writer->heap);
    PL_EACH(object, writer->objects) {
        free(object->tail.recent.items);
        free(object->loose.recent.items);
    }
    for (int64_t at = 0; at < writer->attributes.count; at++)
        free(writer->attributes.items[at].packed.items);
    free(writer->objects.items);
    free(writer->attributes.items);
    pl_map_clear(&writer->paths);
    pl_map_clear(&writer->attribute_names);
    pl_arena_clear(&writer->arena);
    free(writer);
}
