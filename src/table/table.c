/* The public calls of the table reader: their checks, and the public view of types and storage. */
#include "table/reader.h"
#include "type/codes.h"
#include "type/heap.h"
#include "type/values.h"

#include <string.h>

bool pl_table_enter(plait_table *table, const char *operation, bool complete) {
    if (!pl_enter(pl_table_context(table), operation))
        return false;
    if (!complete)
        pl_fail(table->context, PLAIT_ERROR_ARGUMENT, "%s: an argument is NULL or a count is negative", operation);
    return true;
}

plait_status plait_table_open(plait_context *context, int64_t file_count, const char *const *paths, plait_table **out) {
    if (out)
        *out = NULL;
    if (pl_enter(context, __func__) && !pl_table_open(context, file_count, paths, false, out) && out && *out)
        (*out)->kept_chunks = pl_kept_chunks_join(context);
    return pl_status(context);
}

pl_arena *pl_table_new_listing(plait_table *table) {
    pl_arena_clear(&table->listing);
    return &table->listing;
}

plait_status plait_table_list(plait_table *table, const char *group, int recursive, int64_t *count,
                              const plait_table_entry **entries) {
    if (!pl_table_enter(table, __func__, count && entries))
        return pl_status(pl_table_context(table));
    pl_arena listing = {0}; /* `group` may lie in the last listing */
    int64_t found = 0;
    const plait_table_entry *list = NULL;
    if (!pl_table_list(table, group, recursive, &listing, &found, &list) && found < 0)
        pl_fail(table->context, PLAIT_ERROR_NOT_FOUND, "%s: there is no group %s", table->name, group);
    *pl_table_new_listing(table) = listing;
    if (count && entries) {
        *count = pl_ok(table->context) ? found : 0;
        *entries = pl_ok(table->context) ? list : NULL;
    }
    return pl_status(table->context);
}

plait_type pl_table_natural_type(const pl_type *type) {
    if (type->kind == PL_ENUM)
        return pl_type_public(type->base);
    if (type->kind == PL_FIXED_STRING || type->kind == PL_STRING)
        return PLAIT_TYPE_STRING;
    return type->kind == PL_FLOAT && type->size == 2 ? PLAIT_TYPE_FLOAT32 : pl_type_public(type);
}

bool pl_table_converts(const pl_type *from, const pl_type *to) {
    return !pl_type_holds(from, PL_UNSUPPORTED) && pl_type_converts(from, to);
}

static bool is_ragged(const pl_type *type) {
    return type->kind == PL_SEQUENCE && pl_type_is_flat(type->base);
}

void pl_describe_dataset(plait_context *context, pl_arena *arena, const pl_dataset *dataset, plait_dataset_info *out) {
    static const char *const layouts[] = {[PL_CONTIGUOUS] = "contiguous",
                                          [PL_CHUNKED] = "chunked",
                                          [PL_COMPACT] = "compact",
                                          [PL_VIRTUAL] = "virtual",
                                          [PL_EXTERNAL] = "external"};
    const pl_spec *spec = dataset->spec;
    char type[PL_TYPE_TEXT_SIZE], filters[PL_PIPELINE_TEXT_SIZE];
    int64_t shape[PL_MAX_RANK];
    memcpy(shape, spec->shape, sizeof shape);
    shape[0] = dataset->rows;
    int rank = spec->rank == 0 && dataset->rows != 1 ? 1 : spec->rank;
    *out =
        (plait_dataset_info){.rows = dataset->rows,
                             .row_elements = dataset->row_elements,
                             .element_size = dataset->type->size,
                             .type = pl_table_natural_type(dataset->type),
                             .rank = rank,
                             .shape = pl_arena_copy(context, arena, shape, rank * (int64_t)sizeof *shape),
                             .type_name = pl_arena_text(context, arena, pl_type_describe(dataset->type, type)),
                             .chunk = spec->layout == PL_CHUNKED ? spec->chunk : NULL,
                             .layout = layouts[spec->layout],
                             .filters = pl_arena_text(context, arena, pl_pipeline_describe(&spec->pipeline, filters)),
                             .stored_type = pl_type_code(context, dataset->type)};
    if (is_ragged(dataset->type)) {
        const pl_type *item = dataset->type->base;
        out->item_size = item->size;
        out->item_type = pl_type_is_text(item) ? PLAIT_TYPE_STORED : pl_table_natural_type(item);
    }
    out->size = pl_ok(context) ? sizeof *out : 0;
}

plait_status plait_table_describe(plait_table *table, const char *path, plait_dataset_info *out) {
    const pl_dataset *dataset = NULL;
    if (!pl_table_enter(table, __func__, out))
        return pl_status(pl_table_context(table));
    if (out && out->size <= sizeof out->size)
        pl_fail(table->context, PLAIT_ERROR_ARGUMENT, "%s: set the result's `size` to its sizeof", __func__);
    if (pl_table_require(table, 1, &path, &dataset))
        return pl_status(table->context);
    plait_dataset_info *info = &((pl_table_dataset *)dataset)->info;
    if (!info->size)
        pl_describe_dataset(table->context, &table->arena, dataset, info);
    if (!pl_agree(table->context))
        pl_result_write(out, info, sizeof *info);
    return pl_status(table->context);
}

static void add_chunk_size(void *state, const pl_chunk *chunk) {
    *(int64_t *)state += chunk->size;
}

plait_status plait_table_stored_size(plait_table *table, const char *path, int64_t *bytes) {
    const pl_dataset *dataset = NULL;
    if (!pl_table_enter(table, __func__, bytes) || pl_table_require(table, 1, &path, &dataset))
        return pl_status(pl_table_context(table));
    plait_context *context = table->context;
    *bytes = 0;
    for (int64_t file = table->kept.start; file < table->kept.end && pl_ok(context); file++) {
        const pl_object *object = pl_table_object(table, dataset, file);
        if (!object->rows)
            continue;
        pl_layout layout = object->spec->layout;
        pl_h5_file *handle = layout == PL_CHUNKED ? pl_open_input(&table->open_files, file) : NULL;
        if (handle)
            pl_h5_list_chunks(handle, object, (pl_range){0, object->rows}, add_chunk_size, bytes);
        else if (layout == PL_COMPACT || (layout == PL_CONTIGUOUS && object->address >= 0))
            *bytes += object->rows * pl_spec_row_elements(object->spec) * pl_type_stored_size(object->spec->type);
    }
    return pl_agree(context) ? pl_status(context) : pl_allreduce(context, bytes, 1, MPI_SUM);
}

const pl_type *pl_table_requested_type(plait_context *context, plait_type type) {
    if (type != PLAIT_TYPE_STORED && !pl_type_native(type))
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: %d is no plait_type", context->operation, (int)type);
    return pl_type_native(type);
}

/* Stands for PLAIT_TYPE_SEQUENCE until the stored type is known. */
static const pl_type ANY_SEQUENCE = {.kind = PL_SEQUENCE};

const pl_type *pl_table_translate_type(plait_context *context, plait_type type) {
    if (type == PLAIT_TYPE_SEQUENCE)
        return &ANY_SEQUENCE;
    return pl_type_sequence(type) ? pl_type_sequence(type) : pl_table_requested_type(context, type);
}

bool pl_table_can_hand_out(const pl_type *type) {
    return pl_type_is_flat(type) || pl_type_uses_heap(type);
}

/* Unless the caller has described them, only strings may point elsewhere, and sequences if asked to. */
const pl_type *pl_table_settle_type(plait_table *table, const char *path, const pl_type *stored,
                                    const pl_type *wanted) {
    char text[PL_TYPE_TEXT_SIZE];
    if (wanted && wanted != &ANY_SEQUENCE) {
        if (!pl_table_can_hand_out(wanted))
            pl_fail(table->context, PLAIT_ERROR_UNSUPPORTED, "%s: %s: values of the type %s cannot be read",
                    table->name, path, pl_type_describe(wanted, text));
        return wanted;
    }
    bool is_plain = pl_type_is_flat(stored) || stored->kind == PL_STRING;
    if (wanted && is_plain)
        pl_fail(table->context, PLAIT_ERROR_DATA, "%s: %s holds %s, which cannot be read as sequences", table->name,
                path, pl_type_describe(stored, text));
    else if (!is_plain && !(wanted && is_ragged(stored)))
        pl_fail(table->context, PLAIT_ERROR_UNSUPPORTED, "%s: %s holds %s, which has no fixed size%s", table->name,
                path, pl_type_describe(stored, text), is_ragged(stored) ? "; read it as sequences" : "");
    return stored;
}

const pl_type *pl_table_result_type(plait_table *table, const pl_dataset *dataset, plait_type type) {
    return pl_table_settle_type(table, dataset->path, dataset->type, pl_table_translate_type(table->context, type));
}

static void read_translated(plait_table *table, const plait_selection *selection, int64_t count, pl_request *requests,
                            const char **paths, const pl_dataset **datasets) {
    if (pl_table_require(table, count, paths, datasets))
        return;
    for (int64_t i = 0; i < count; i++)
        requests[i].type = pl_table_settle_type(table, datasets[i]->path, datasets[i]->type, requests[i].type);
    if (pl_table_check_gaps(table, count, datasets))
        return;
    pl_arena texts = {0}; /* a path may lie among the last read's texts */
    pl_table_read(table, selection, count, requests, &texts);
    pl_arena_clear(&table->texts);
    table->texts = texts;
    for (int64_t i = 0; i < count && pl_ok(table->context); i++) {
        const pl_request *request = &requests[i];
        pl_box row;
        pl_request_box(datasets[i], request, &row);
        pl_values_replace_null_texts(request->type, selection->rows * pl_box_volume(&row), request->values);
    }
}

static plait_status read_many(plait_table *table, const plait_selection *selection, int64_t count,
                              const plait_table_request *given) {
    plait_context *context = table->context;
    pl_request *requests = pl_allocate(context, count, sizeof *requests);
    const char **paths = pl_allocate(context, count, sizeof *paths);
    const pl_dataset **datasets = pl_allocate(context, count, sizeof(pl_dataset *));
    for (int64_t i = 0; i < count && pl_ok(context); i++) {
        plait_table_request request;
        pl_options_read(context, (const char *)given + (size_t)i * given->size, &request, sizeof request);
        requests[i] = (pl_request){request.path, pl_table_translate_type(context, request.type), request.first_column,
                                   request.column_count, request.values};
        paths[i] = request.path;
    }
    read_translated(table, selection, count, requests, paths, datasets);
    free(requests);
    free(paths);
    free(datasets);
    return pl_status(context);
}

plait_status plait_table_read(plait_table *table, const plait_selection *selection, const char *path, plait_type type,
                              void *values) {
    plait_table_request request = {.size = sizeof request, .path = path, .type = type, .values = values};
    return pl_table_enter(table, __func__, true) ? read_many(table, selection, 1, &request)
                                                 : pl_status(pl_table_context(table));
}

plait_status plait_table_read_many(plait_table *table, const plait_selection *selection, int64_t count,
                                   const plait_table_request *requests) {
    return pl_table_enter(table, __func__, count == 0 || (count > 0 && requests))
               ? read_many(table, selection, count, requests)
               : pl_status(pl_table_context(table));
}
