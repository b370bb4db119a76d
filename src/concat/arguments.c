/* Checking a job's options and its list of inputs, which must also match among the ranks. */
#include "concat/job.h"

#include "core/collective.h"

#include <string.h>

static bool is_name(const char *text) {
    return *text && !strchr(text, '/') && strcmp(text, ".") != 0;
}

/* NULL if there is none. */
static const char *find_fault(const plait_concat_options *options, bool extracts) {
    bool compresses = pl_names_codec(options->compression) || options->level;
    if (!pl_is_compression(options->compression) || !pl_is_level(options->compression, options->level))
        return "the compression must be keep, none, gzip at a level from 1 to 9, or zstd at one from 1 to 22";
    if (!pl_is_chunk_size(options->chunk_size) || options->contiguous_below < 0)
        return "the chunk size must be at most 1GiB";
    if (options->contiguous && (compresses || options->chunk_size))
        return "--contiguous leaves no chunks to compress or to size";
    if (options->append && options->replace)
        return "--append and --force exclude each other";
    if (extracts && (options->append || options->stack || options->key))
        return "rows cannot be extracted with --append, --stack or --key";
    if (extracts && options->verify)
        return "--verify checks a whole join, and cannot check rows that are extracted";
    bool has_axis = options->axis && *options->axis, has_tiles = options->tiles || options->tile_offset;
    if (extracts && (has_axis || has_tiles || options->new_dimension))
        return "rows cannot be extracted with --axis, --new-dimension, --tiles or --tile-offset";
    bool renumbers = options->renumber && *options->renumber;
    if (extracts && (options->nest || renumbers))
        return "rows cannot be extracted with --nest or --renumber";
    if (options->nest &&
        (renumbers || has_tiles || options->dimension || options->new_dimension || (options->key && *options->key)))
        return "--nest joins nothing, so it leaves no room for --renumber, --key, or options on tiles and dimensions";
    if (options->tiles && options->tile_offset)
        return "--tiles and --tile-offset exclude each other";
    if (has_tiles && (has_axis || options->dimension || options->new_dimension || (options->key && *options->key)))
        return "--tiles and --tile-offset leave no room for --axis, --dimension, --new-dimension or --key";
    if (options->new_dimension && (has_axis || options->dimension))
        return "--new-dimension leaves no room for --axis or --dimension";
    if (options->new_dimension && !is_name(options->new_dimension))
        return "--new-dimension takes a name without a slash";
    if (options->tile_offset && !*options->tile_offset)
        return "--tile-offset takes the name of an attribute";
    if ((unsigned)options->format > PLAIT_FORMAT_PLAIN || (unsigned)options->missing > PLAIT_MISSING_DROP ||
        (unsigned)options->overlap > PLAIT_OVERLAP_LAST)
        return "--format, --missing or --overlap is out of range";
    if (options->key_counts && !(options->key && *options->key))
        return "--key-counts needs --key";
    return NULL;
}

static void match_list(plait_context *context, const char *const *list) {
    for (; list && *list; list++)
        pl_match_text(context, *list);
    pl_match_text(context, NULL);
}

static void match_options(plait_context *context, const plait_concat_options *options) {
    int64_t numbers[] = {options->compression,      options->level,        !options->no_shuffle, !options->contiguous,
                         options->contiguous_below, options->chunk_size,   !options->replace,    !options->append,
                         !options->no_sync,         !options->dry_run,     !options->key_counts, !options->tiles,
                         options->format,           options->missing,      options->overlap,     !options->nest,
                         !options->verify,          !options->through_hdf5};
    pl_match(context, numbers, sizeof numbers);
    pl_match_text(context, options->dimension);
    pl_match_text(context, options->new_dimension);
    pl_match_text(context, options->tile_offset);
    match_list(context, options->key);
    match_list(context, options->sort_by);
    match_list(context, options->source_column);
}

static void list_inputs(pl_job *job, int64_t count, const char *const *inputs) {
    plait_context *context = job->context;
    job->lacks_output = !job->output_path && job->options.dry_run && !job->options.append && !job->verifying;
    if (job->lacks_output)
        job->output_path = "the output";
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
}

void pl_read_arguments(pl_job *job, int64_t input_count, const char *const *inputs,
                       const plait_concat_options *options) {
    plait_context *context = job->context;
    pl_options_read(context, options, &job->options, sizeof job->options);
    job->given_options = options;
    job->given_inputs = inputs;
    if (job->checked)
        job->options.note = NULL;
    const char *fault = find_fault(&job->options, job->selection != NULL);
    if (!fault && job->options.through_hdf5 && !job->options.verify && !job->verifying)
        fault = "--through-hdf5 needs --verify";
    if (fault)
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s", PL_SPELL(context, fault));
    if (!job->verifying)
        pl_check_compression(context, job->options.compression);
    match_options(context, &job->options);
    if (job->verifying && !job->checked)
        job->options.append = 0;
    list_inputs(job, input_count, inputs);
    pl_rules_read(context, &job->arena, &job->options, &job->rules);
}
