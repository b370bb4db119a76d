/* plait_concat, plait_extract and plait_verify: the steps of a job, in order. */
#include "concat/conventions/conventions.h"
#include "concat/move/extract.h"
#include "concat/move/source.h"
#include "core/budget.h"
#include "core/collective.h"

#include <string.h>

static const int64_t LARGEST_CHUNK = PL_GIB;
static const int OPEN_FILES = 8;
/* A join reads nearly all of each input, so calls and copies count for more than a few unwanted bytes. */
static const pl_merging MERGING = {.free_gap = 4 * PL_KIB, .least_alone = 32 * PL_KIB};

static void match_list(plait_context *context, const char *const *list) {
    for (; list && *list; list++)
        pl_match_text(context, *list);
    pl_match_text(context, NULL);
}

static void check_options(pl_job *job) {
    plait_context *context = job->context;
    const plait_concat_options *options = &job->options;
    bool compresses = options->compression == PLAIT_COMPRESSION_GZIP || options->level;
    const char *fault = NULL;
    if ((unsigned)options->compression > PLAIT_COMPRESSION_GZIP || options->level < 0 || options->level > 9 ||
        (options->level && options->compression == PLAIT_COMPRESSION_NONE))
        fault = "the compression must be keep, none, or gzip at a level from 1 to 9";
    else if (options->chunk_size < 0 || options->chunk_size > LARGEST_CHUNK || options->contiguous_below < 0)
        fault = "the chunk size must be at most 1GiB";
    else if (options->contiguous && (compresses || options->chunk_size))
        fault = "--contiguous leaves no chunks to compress or to size";
    else if (options->append && options->replace)
        fault = "--append and --force exclude each other";
    else if (job->selection && (options->append || options->stack || options->key))
        fault = "rows cannot be extracted with --append, --stack or --key";
    else if (options->key_counts && !(options->key && *options->key))
        fault = "--key-counts needs --key";
    if (fault)
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s", PL_SPELL(context, fault));
    int64_t numbers[] = {options->compression,      options->level,      !options->no_shuffle, !options->contiguous,
                         options->contiguous_below, options->chunk_size, !options->replace,    !options->append,
                         !options->no_sync,         !options->dry_run,   !options->key_counts};
    pl_match(context, numbers, sizeof numbers);
    pl_match_text(context, options->dimension);
    match_list(context, options->key);
    match_list(context, options->sort_by);
}

static void list_inputs(pl_job *job, int64_t count, const char *const *inputs) {
    plait_context *context = job->context;
    if (!job->output_path || !*job->output_path || count < 1 || !inputs) {
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: an output and at least one input are needed", context->operation);
        return;
    }
    int64_t first = job->options.append != 0;
    job->inputs = pl_arena_allocate(context, &job->arena, count + first, sizeof *job->inputs);
    if (!job->inputs)
        return;
    job->input_count = count + first;
    job->inputs[0] = job->output_path;
    pl_match_text(context, job->output_path);
    for (int64_t at = 0; at < count; at++) {
        job->inputs[first + at] = inputs[at];
        pl_match_text(context, inputs[at]);
        if (!inputs[at] || !*inputs[at])
            pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: an input has no name", context->operation);
    }
    job->summary.inputs = count;
    job->catalog = (pl_catalog){.context = context, .files = &job->open_files};
}

static void prepare_reading(pl_job *job) {
    plait_context *context = job->context;
    if (pl_inputs_create(context, &job->files) || pl_h5_reader_create(context, job->files, &job->reader))
        return;
    if (job->verifying)
        pl_h5_reader_distrust(job->reader);
    job->open_files = (pl_open_files){
        .context = context, .inputs = job->files, .reader = job->reader, .paths = job->inputs, .capacity = OPEN_FILES};
    job->box_reader = pl_box_reader_create(&job->open_files, MERGING);
    pl_spool_create(context, pl_budget(context, PL_FOR_CHUNK_LISTS), &job->chunk_lists);
    pl_spool_create(context, pl_budget(context, PL_FOR_COMPUTED_ROWS), &job->computed);
}

/* Gives back the buffers and HDF5's caches. */
static void stop_reading(pl_job *job) {
    pl_box_reader_destroy(job->box_reader);
    job->box_reader = NULL;
    pl_close_inputs(&job->open_files);
}

/* Collective. */
static plait_status start(pl_job *job, int64_t count, const char *const *inputs, const plait_concat_options *options) {
    plait_context *context = job->context;
    pl_options_read(context, options, &job->options, sizeof job->options);
    check_options(job);
    if (job->verifying)
        job->options.append = 0;
    list_inputs(job, count, inputs);
    pl_rules_read(context, &job->arena, &job->options, &job->rules);
    if (pl_ok(context))
        prepare_reading(job);
    return pl_agree(context);
}

static plait_status finish(pl_job *job, plait_concat_summary *summary) {
    plait_table_destroy(job->table);
    stop_reading(job);
    pl_h5_writer_destroy(job->writer);
    pl_h5_reader_destroy(job->reader);
    pl_inputs_destroy(job->files);
    pl_output_close(job->output);
    pl_spool_destroy(job->chunk_lists);
    pl_spool_destroy(job->computed);
    pl_job_clear_entries(job);
    pl_map_clear(&job->followed);
    pl_map_clear(&job->inherited);
    free(job->links.items);
    free(job->shares.items);
    free(job->rules.patterns.items);
    pl_arena_clear(&job->arena);
    pl_result_write(summary, &job->summary, sizeof job->summary);
    return pl_status(job->context);
}

/* Collective. */
static plait_status sort_inputs(pl_job *job) {
    plait_context *context = job->context;
    int64_t first = job->options.append != 0, count = job->input_count - first;
    if (!job->options.sort_by || !*job->options.sort_by)
        return PLAIT_OK;
    int64_t *order = pl_arena_allocate(context, &job->arena, count, sizeof *order);
    const char **given = pl_arena_copy(context, &job->arena, job->inputs + first, count * (int64_t)sizeof *given);
    if (pl_order_inputs(job, first, order))
        return pl_status(context);
    for (int64_t at = 0; at < count; at++)
        job->inputs[first + at] = given[order[at]];
    /* Its open files go by the old numbers. */
    pl_close_inputs(&job->open_files);
    return pl_agree(context);
}

/* Collective. A dry run is refused where the real one would be, but touches nothing. */
static plait_status open_output(pl_job *job) {
    plait_context *context = job->context;
    pl_output_options options = {.replace = job->options.replace, .no_sync = job->options.no_sync};
    job->open_files.updated = job->options.append && !job->options.dry_run;
    if (!job->options.dry_run)
        return (job->options.append ? pl_output_update : pl_output_create)(context, job->output_path, &options,
                                                                           &job->output);
    pl_identity identity;
    bool exists = !pl_identify(context, job->output_path, &identity);
    pl_forgive(context);
    if (exists && !job->options.append && !job->options.replace)
        pl_job_warn(job, "%s: already exists; --force replaces it", job->output_path);
    return PLAIT_OK;
}

static double lap(double *since) {
    double before = *since;
    *since = pl_now();
    return *since - before;
}

/* Collective. All that concat and verify decide alike. */
static plait_status plan(pl_job *job, double *clock) {
    plait_context *context = job->context;
    if (pl_scan(job))
        return pl_status(context);
    job->summary.scan_seconds = lap(clock);
    job->summary.warnings += pl_rules_check_use(context, &job->rules);
    pl_conventions_choose_rules(job);
    if (pl_ok(context))
        pl_decide_schema(job);
    if (pl_agree(context) || pl_check_once(job) || pl_build_keys(job) || pl_place_rows(job) || pl_review_lengths(job))
        return pl_status(context);
    pl_review(job);
    PL_EACH(entry, job->entries) {
        job->summary.groups += entry->kind == PL_GROUP && entry->path[1];
        job->summary.datasets += entry->kind == PL_DATASET;
    }
    return pl_agree(context);
}

/* Collective. */
static plait_status write_output(pl_job *job, double *clock) {
    plait_context *context = job->context;
    if (context->rank == 0)
        pl_build_tree(job);
    job->summary.create_seconds = lap(clock);
    if (pl_write_by_hdf5(job) || pl_store_entries(job) || (job->selection && pl_move_selected_rows(job)))
        return pl_status(context);
    job->summary.move_seconds = lap(clock);
    stop_reading(job);
    if (!pl_inputs_check(job->files) && context->rank == 0 && !pl_h5_finish(job->writer))
        job->summary.output_bytes = pl_output_size(job->output);
    if (!pl_agree_max(context, &job->summary.output_bytes))
        pl_output_commit(job->output);
    job->summary.commit_seconds = lap(clock);
    return pl_status(context);
}

static plait_status join(pl_job *job, int64_t count, const char *const *inputs, const plait_concat_options *options,
                         plait_concat_summary *summary) {
    double clock = pl_now();
    if (start(job, count, inputs, options) || sort_inputs(job) || pl_share_inputs(job) || open_output(job) ||
        plan(job, &clock) || pl_choose_storage(job) || (job->selection && pl_select_rows(job)))
        return finish(job, summary);
    pl_describe(job);
    job->summary.plan_seconds = lap(&clock);
    if (!job->options.dry_run)
        write_output(job, &clock);
    return finish(job, summary);
}

plait_status plait_concat(plait_context *context, const char *output, int64_t input_count, const char *const *inputs,
                          const plait_concat_options *options, plait_concat_summary *summary) {
    if (!pl_enter(context, __func__))
        return pl_status(context);
    return join(&(pl_job){.context = context, .output_path = output}, input_count, inputs, options, summary);
}

plait_status plait_extract(plait_context *context, const char *output, int64_t input_count, const char *const *inputs,
                           const plait_selection *selection, const plait_concat_options *options,
                           plait_concat_summary *summary) {
    if (!pl_enter(context, __func__))
        return pl_status(context);
    if (selection)
        pl_match(context, selection->ranges, (size_t)selection->count * sizeof *selection->ranges);
    else
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "plait_extract: there is no selection");
    pl_job job = {.context = context, .output_path = output, .selection = selection};
    return join(&job, input_count, inputs, options, summary);
}

plait_status plait_verify(plait_context *context, const char *output, int64_t input_count, const char *const *inputs,
                          const plait_concat_options *options, plait_concat_summary *summary) {
    if (!pl_enter(context, __func__))
        return pl_status(context);
    double clock = pl_now();
    pl_job job = {.context = context, .output_path = output, .verifying = true};
    if (start(&job, input_count, inputs, options))
        return finish(&job, summary);
    pl_identity identity = {0};
    pl_identify(context, output, &identity);
    job.summary.output_bytes = identity.size;
    if (pl_agree(context) || sort_inputs(&job) || pl_share_inputs(&job) || plan(&job, &clock))
        return finish(&job, summary);
    job.summary.plan_seconds = lap(&clock);
    pl_compare_output(&job);
    job.summary.move_seconds = lap(&clock);
    return finish(&job, summary);
}

plait_status plait_concat_order(plait_context *context, int64_t input_count, const char *const *inputs,
                                const char *const *sort_by, int64_t *order) {
    if (!pl_enter(context, __func__))
        return pl_status(context);
    pl_job job = {.context = context, .output_path = "-"};
    if (!sort_by || !*sort_by || !order)
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "plait_concat_order: `sort_by` and `order` are needed");
    if (!start(&job, input_count, inputs,
               &(plait_concat_options){.size = sizeof(plait_concat_options), .sort_by = sort_by}))
        pl_order_inputs(&job, 0, order);
    return finish(&job, NULL);
}
