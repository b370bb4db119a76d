/* Learning a reopened file's objects as they are named, so that the cost follows what is added. Rank 0 looks each up,
 * and all ranks enter it among the writer's own. */
#include "table/write/old_file.h"

#include "core/budget.h"
#include "core/collective.h"
#include "dataset/native.h"
#include "h5/read/growth.h"

#include <string.h>

static const int64_t HIGHEST_GZIP_LEVEL = 9;

void pl_old_file_open(plait_writer *writer) {
    plait_context *context = writer->context;
    pl_old_file *old = writer->old = pl_allocate_zeroed(context, 1, sizeof *old);
    if (!old || context->rank != 0)
        return;
    old->path = pl_output_path(writer->output);
    old->files = (pl_open_files){.context = context, .paths = &old->path, .capacity = 1, .updated = 1};
    if (!pl_inputs_create(context, &old->files.inputs) &&
        !pl_h5_reader_create(context, old->files.inputs, &old->files.reader) &&
        !pl_spool_create(context, pl_budget(context, PL_FOR_CHUNK_LISTS), &old->chunk_lists) &&
        pl_open_input(&old->files, 0))
        pl_h5_update(context, writer->output, &writer->h5);
}

void pl_old_file_close(plait_writer *writer) {
    pl_old_file *old = writer->old;
    if (!old)
        return;
    pl_close_inputs(&old->files);
    pl_h5_reader_destroy(old->files.reader);
    pl_inputs_destroy(old->files.inputs);
    pl_spool_destroy(old->chunk_lists);
    pl_map_clear(&old->datasets);
    pl_map_clear(&old->obstacles);
    free(old);
    writer->old = NULL;
}

/* The rows that share their chunks with those that will follow. */
static pl_range edge_of(const pl_spec *spec, int64_t rows) {
    return (pl_range){rows - rows % spec->chunk[0], rows};
}

static const pl_source *locate_edge(plait_writer *writer, pl_h5_file *file, const pl_object *dataset) {
    pl_source source = pl_source_of(dataset, pl_arena_text(writer->context, &writer->arena, dataset->path), 0);
    pl_source_locate(&source, file, dataset, edge_of(dataset->spec, dataset->rows), writer->old->chunk_lists);
    return pl_arena_copy(writer->context, &writer->arena, &source, sizeof source);
}

void pl_get_old(const plait_writer *writer, const pl_writer_object *dataset, const pl_box *part, char *stored) {
    pl_native_reader reader = {writer->context, writer->old->files.inputs, .merging.is_planned = true};
    pl_stored_source flat;
    const pl_source *edge = pl_writer_is_variable(dataset) ? pl_source_as_stored(dataset->edge, &flat) : dataset->edge;
    pl_range rows = pl_box_rows(part);
    pl_native_read(&reader, edge, part, &rows, 1, stored);
    pl_native_reader_clear(&reader);
}

/* On rank 0. Returns the source of the edge, if it is a dataset that can grow. */
static const pl_source *examine(plait_writer *writer, const char *path, const pl_writer_object *parent,
                                pl_buffer *report) {
    plait_context *context = writer->context;
    pl_h5_file *file = pl_open_input(&writer->old->files, 0);
    pl_object found;
    if (!file || pl_h5_find(file, path, &found))
        return NULL;
    if (found.kind == PL_ABSENT) {
        if (pl_h5_is_link(file, path))
            pl_fail(context, PLAIT_ERROR_NOT_FOUND, "%s: %s is a link that leads nowhere", writer->old->path, path);
        return NULL;
    }
    bool is_foreign = found.file != pl_input_file(&writer->old->files, 0);
    const char *obstacle = is_foreign               ? "it is linked from another file"
                           : found.kind == PL_GROUP ? pl_old_group_obstacle(context, file, &found)
                                                    : pl_old_dataset_obstacle(writer, file, &found, parent);
    int64_t facts[] = {is_foreign, found.tracks_order, found.rows, found.header};
    for (int at = 0; at < PL_COUNT(facts); at++)
        pl_put_int(context, report, facts[at]);
    pl_put_text(context, report, obstacle);
    if (found.kind != PL_GROUP)
        pl_spec_pack(context, found.spec, report);
    return found.kind == PL_GROUP || obstacle ? NULL : locate_edge(writer, file, &found);
}

/* The writer's spec has the stored type, and the filters that chunks really pass through. */
static void take_spec(plait_writer *writer, const pl_spec *found, pl_writer_object *dataset) {
    const pl_spec *stored =
        pl_type_is_flat(found->type) ? found : pl_stored_spec(writer->context, &writer->arena, found);
    dataset->spec = stored ? pl_arena_copy(writer->context, &writer->arena, stored, sizeof *stored) : NULL;
    if (!dataset->spec)
        return;
    dataset->type = found->type;
    dataset->made = true;
    dataset->old_rows = dataset->tail_start = dataset->rows;
    dataset->stored = dataset->cannot_grow ? dataset->rows : edge_of(found, dataset->rows).start;
    /* The fastest encoder is recorded as level 1. */
    const pl_filter *deflate = pl_pipeline_find(&found->pipeline, PL_FILTER_DEFLATE);
    if (deflate && deflate->value_count && deflate->values[0] > 1)
        dataset->encoding.level = (int)pl_min(deflate->values[0], HIGHEST_GZIP_LEVEL);
    dataset->skips_filter = pl_skips_first_filter(found);
    if (dataset->skips_filter)
        dataset->spec->pipeline = (pl_pipeline){found->pipeline.count - 1, found->pipeline.filters + 1};
}

static void enter_report(plait_writer *writer, const char *plain, pl_cursor report, const pl_source *edge) {
    plait_context *context = writer->context;
    pl_writer_object object = {.is_old = true, .edge = edge};
    object.is_foreign = pl_take_int(&report);
    object.tracks_order = pl_take_int(&report);
    object.rows = pl_take_int(&report);
    int64_t header = pl_take_int(&report);
    object.cannot_grow = pl_arena_text(context, &writer->arena, pl_take_text(&report));
    const pl_spec *spec = report.left ? pl_spec_unpack(context, &writer->arena, &report) : NULL;
    if (spec)
        take_spec(writer, spec, &object);
    bool is_own_dataset = spec && !object.is_foreign;
    int64_t twin = is_own_dataset ? pl_map_get(&writer->old->datasets, &header, sizeof header) : -1;
    if (twin >= 0)
        pl_map_set(context, &writer->paths, plain, strlen(plain), twin);
    else if (pl_ok(context) && pl_writer_enter_object(writer, plain, strlen(plain), object) && is_own_dataset)
        pl_map_set(context, &writer->old->datasets, &header, sizeof header, writer->objects.count - 1);
}

plait_status pl_old_file_learn(plait_writer *writer, const char *plain, const pl_writer_object *parent) {
    plait_context *context = writer->context;
    pl_buffer report = {0};
    const pl_source *edge = writer->h5 ? examine(writer, *plain ? plain : "/", parent, &report) : NULL;
    if (!pl_broadcast_buffer(context, 0, &report) && report.count) {
        enter_report(writer, plain, (pl_cursor){.at = report.items, .left = report.count}, edge);
        pl_agree(context);
        pl_writer_settle(writer);
    }
    free(report.items);
    return pl_status(context);
}
