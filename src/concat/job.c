/* Starting and finishing a job. */
#include "concat/job.h"

#include "concat/conventions/conventions.h"
#include "concat/plan/input_attributes.h"
#include "concat/tiles/tiling.h"
#include "core/budget.h"
#include "core/collective.h"
#include "table/edit.h"

#include <plait/table.h>

static const int OPEN_FILES = 8;

static void prepare_reading(pl_job *job) {
    plait_context *context = job->context;
    pl_open_files *files = &job->open_files;
    *files = (pl_open_files){.context = context, .paths = job->inputs, .capacity = OPEN_FILES, .view = job->old_view};
    if (pl_inputs_create(context, &files->inputs) || pl_h5_reader_create(context, files->inputs, &files->reader))
        return;
    pl_inputs_cache_more(files->inputs);
    if (job->verifying)
        pl_h5_reader_distrust(files->reader);
    job->catalog = (pl_catalog){.context = context, .files = files};
    job->box_reader = pl_box_reader_create(files, PL_JOB_MERGING);
    pl_spool_create(context, pl_budget(context, PL_FOR_CHUNK_LISTS), &job->chunk_lists);
    pl_spool_create(context, pl_budget(context, PL_FOR_COMPUTED_ROWS), &job->computed);
}

plait_status pl_job_start(pl_job *job, int64_t input_count, const char *const *inputs,
                          const plait_concat_options *options) {
    pl_read_arguments(job, input_count, inputs, options);
    pl_conventions_list_attributes(job);
    if (pl_ok(job->context))
        prepare_reading(job);
    return pl_agree(job->context);
}

plait_status pl_find_in_input(pl_job *job, int64_t input, const char *path, pl_object *out) {
    const char *own_path = pl_path_in_input(job, input, path);
    pl_h5_file *file = own_path ? pl_open_input(&job->open_files, input) : NULL;
    *out = (pl_object){.path = path};
    return file ? pl_h5_find(file, own_path, out) : pl_status(job->context);
}

static plait_status find_source(pl_job *job, const pl_job_entry *entry, int64_t input, bool locates, pl_source *out) {
    pl_object object;
    if (pl_find_in_input(job, input, entry->path, &object))
        return pl_status(job->context);
    *out = pl_source_of(&object, object.path, input);
    if (object.kind != PL_DATASET)
        pl_refuse(job, input, entry, "there is no such dataset");
    else if (locates)
        pl_source_locate(out, pl_open_input(&job->open_files, input), &object, (pl_range){0, object.rows},
                         job->chunk_lists);
    return pl_status(job->context);
}

plait_status pl_find_source(pl_job *job, const pl_job_entry *entry, int64_t input, pl_source *out) {
    return find_source(job, entry, input, false, out);
}

plait_status pl_locate_source(pl_job *job, const pl_job_entry *entry, int64_t input, pl_source *out) {
    return find_source(job, entry, input, !job->verifying, out);
}

void pl_locate_all_rows(pl_job *job, pl_source *source) {
    pl_h5_file *file = job->verifying ? NULL : pl_open_input(&job->open_files, source->input);
    pl_object object;
    if (!file || pl_h5_find(file, source->path, &object) || object.kind != PL_DATASET)
        return;
    *source = pl_source_of(&object, source->path, source->input);
    pl_source_locate(source, file, &object, (pl_range){0, object.rows}, job->chunk_lists);
}

pl_source pl_whole_source(const pl_job *job, const pl_placement *placement) {
    pl_source source = placement->source;
    bool is_in_part = !pl_has_all_of(job, source.input) || pl_is_appended_to(job, source.input);
    if (is_in_part && pl_source_is_in_file(&source))
        source.access = PL_BY_HDF5;
    return source;
}

void pl_job_stop_reading(pl_job *job) {
    pl_box_reader_destroy(job->box_reader);
    job->box_reader = NULL;
    pl_close_inputs(&job->open_files);
}

plait_status pl_job_finish(pl_job *job) {
    plait_table_destroy(job->table);
    if (job->derived)
        pl_edit_clear(job->derived);
    pl_job_stop_reading(job);
    pl_h5_writer_destroy(job->writer);
    pl_h5_reader_destroy(job->open_files.reader);
    pl_inputs_destroy(job->open_files.inputs);
    pl_output_close(job->output);
    pl_spool_destroy(job->chunk_lists);
    pl_spool_destroy(job->computed);
    pl_job_clear_entries(job);
    pl_renaming_clear(&job->renaming);
    free(job->hidden.items);
    pl_map_clear(&job->followed);
    pl_map_clear(&job->auxiliary);
    pl_map_clear(&job->known_attributes);
    pl_input_attributes_destroy(job->input_attributes);
    pl_map_clear(&job->dimension_lengths);
    pl_tiling_destroy(job->tiling);
    free(job->shares.items);
    free(job->rules.patterns.items);
    pl_arena_clear(&job->arena);
    return pl_status(job->context);
}
