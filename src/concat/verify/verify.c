/* Comparing an output with what its inputs say that it should hold: the steps, and the values. Both sides are read
 * through HDF5. */
#include "concat/verify/verify.h"

#include "concat/conventions/conventions.h"
#include "concat/move/values.h"
#include "concat/steps.h"
#include "core/collective.h"
#include "type/values.h"

#include <inttypes.h>

typedef struct comparison {
    const pl_verifier *verify;
    int64_t done, own_size;                /* bytes of this rank's values */
    const struct pl_bundle_grid **bundles; /* for each entry whose placements share the output's cached chunks */
    pl_object *found; /* for each entry, once it is looked up; that reads all its attributes, which may be large */
} comparison;

static void compare_user_block(pl_job *job, int64_t output, int64_t found_size) {
    const pl_user_block *block = &job->user_block;
    if (found_size && !block->size)
        pl_fail(job->context, PLAIT_ERROR_DATA, "%s: has a user block, and no input has one", job->output_path);
    int64_t input = block->size ? pl_input_file(&job->open_files, block->input) : 0;
    unsigned char a[512], b[sizeof a];
    for (int64_t at = 0; at < block->size && pl_ok(job->context); at += (int64_t)sizeof a)
        if (found_size != block->size ||
            (!pl_inputs_read(job->open_files.inputs, input, at, sizeof a, a) &&
             !pl_inputs_read(job->open_files.inputs, output, at, sizeof b, b) && memcmp(a, b, sizeof a) != 0))
            pl_fail(job->context, PLAIT_ERROR_DATA, "%s: its user block differs from that of %s", job->output_path,
                    job->inputs[block->input]);
}

/* `expected` and `found` are the values at `index` in a block of the source. */
static void refuse_value(pl_job *job, const pl_job_entry *entry, const pl_placement *placement, const pl_box *block,
                         int64_t index, const char *expected, const char *found) {
    const char *input = job->inputs[placement->source.input];
    char here[PL_BOX_TEXT_SIZE], there[PL_BOX_TEXT_SIZE];
    pl_box placed;
    pl_placement_to_output(placement, block, &placed);
    if (pl_is_joined_by_rows(entry))
        pl_refuse(job, PL_NONE, entry, "row %" PRId64 " holds %s, but row %" PRId64 " of %s gives %s",
                  pl_box_row(&placed, index), found, pl_box_row(block, index), input, expected);
    else if (placement->tile && !pl_source_is_in_file(&placement->source))
        pl_refuse(job, PL_NONE, entry, "%s holds %s, but lies in no tile, and so should hold %s",
                  pl_box_index_text(&placed, index, here), found, expected);
    else
        pl_refuse(job, PL_NONE, entry, "%s holds %s, but %s of %s gives %s", pl_box_index_text(&placed, index, here),
                  found, pl_box_index_text(block, index, there), input, expected);
}

static void compare_block(const pl_verifier *verify, const pl_job_entry *entry, const pl_placement *placement,
                          const pl_source *output, pl_blocks *blocks) {
    const pl_type *type = output->spec->type;
    pl_job *job = verify->job;
    int64_t count = pl_box_volume(&blocks->box);
    char *expected = pl_arena_allocate(job->context, &blocks->arena, 2 * count, (size_t)type->size);
    if (!expected)
        return;
    char *found = expected + count * type->size, here[PL_TYPE_TEXT_SIZE], there[PL_TYPE_TEXT_SIZE];
    pl_box placed;
    pl_placement_to_output(placement, &blocks->box, &placed);
    pl_read_placed(job, 0, entry, placement, &blocks->box, type, &blocks->arena, expected);
    pl_read_box(verify->output_reader, 0, output, &placed, type, &blocks->arena, found);
    if (!pl_ok(job->context))
        return;
    int64_t same = pl_values_compare(type, count, expected, found);
    if (same < count)
        refuse_value(job, entry, placement, &blocks->box, same,
                     pl_values_describe(type, 1, expected + same * type->size, there),
                     pl_values_describe(type, 1, found + same * type->size, here));
}

/* Shares are even, so this rank's progress stands for all. */
static void report_progress(const comparison *values) {
    const pl_job *job = values->verify->job;
    double fraction = (double)values->done / (double)values->own_size;
    pl_progress(job->context, "verify", (int64_t)(fraction * (double)job->summary.value_bytes),
                job->summary.value_bytes);
}

/* The blocks suit the input's chunks, and may cut across the output's. Only the output is ever read through the chunk
 * cache, so a fault of the cache cannot make the two sides agree. Placements that lie side by side need the same chunks
 * one after another, so the first announces all of this rank's. */
static void announce_blocks(comparison *values, const pl_job_entry *entry, const pl_placement *placement,
                            const pl_blocks *blocks, pl_source *output) {
    if (blocks->skips_holes || !blocks->grid.rank)
        return;
    const struct pl_bundle_grid **shared = &values->bundles[entry - values->verify->job->entries.items];
    output->bundles = *shared;
    if (*shared)
        return;
    pl_box_grid grid = {.is_interleaved = !pl_is_joined_by_rows(entry)};
    pl_box block, placed;
    pl_spec_chunk_box(&blocks->grid, 0, &block);
    pl_placement_to_output(placement, &block, &placed);
    for (int axis = 0; axis < placed.rank; axis++) {
        grid.step[axis] = placed.count[axis];
        grid.phase[axis] = (placed.count[axis] - placed.start[axis] % placed.count[axis]) % placed.count[axis];
    }
    if (grid.is_interleaved)
        pl_own_bounds(entry, &grid.area);
    else
        pl_placement_to_output(placement, &blocks->area, &grid.area);
    pl_announce_boxes(values->verify->output_reader, output, &grid);
    *shared = grid.is_interleaved ? output->bundles : NULL;
}

static int64_t size_of(const pl_job_entry *entry, const pl_placement *placement) {
    pl_box placed;
    pl_entry_box(entry, &placed);
    return pl_placement_clip(placement, &placed, &placed) ? pl_box_volume(&placed) * entry->spec->type->size : 0;
}

static void compare_placement(pl_job *job, void *state, const pl_job_entry *entry, const pl_placement *placement) {
    comparison *values = state;
    const pl_verifier *verify = values->verify;
    int64_t end = values->done + size_of(entry, placement);
    pl_object *found = &values->found[entry - job->entries.items];
    if (end == values->done || pl_is_derived(verify, entry->path))
        return;
    if (found->kind == PL_ABSENT && (pl_h5_find(verify->output, entry->path, found) || found->kind == PL_ABSENT))
        return;
    pl_box whole;
    pl_blocks blocks;
    pl_entry_box(entry, &whole);
    pl_placement_start_blocks(placement, &whole, &job->open_files, found->spec->type,
                              &(pl_counterpart){.file = verify->output, .path = entry->path}, &blocks);
    pl_source output = pl_source_of(found, entry->path, 0);
    announce_blocks(values, entry, placement, &blocks, &output);
    while (pl_blocks_next(&blocks)) {
        compare_block(verify, entry, placement, &output, &blocks);
        values->done = pl_min(values->done + pl_box_volume(&blocks.box) * entry->spec->type->size, end);
        report_progress(values);
    }
    values->done = end;
}

static void compare_values(const pl_verifier *verify) {
    pl_job *job = verify->job;
    comparison values = {.verify = verify};
    values.found = pl_arena_allocate(job->context, &job->arena, job->entries.count, sizeof *values.found);
    values.bundles =
        pl_arena_allocate(job->context, &job->arena, job->entries.count, sizeof(const struct pl_bundle_grid *));
    PL_EACH(entry, job->entries)
        PL_EACH(placement, entry->placements)
            values.own_size += entry->kind == PL_DATASET ? size_of(entry, placement) : 0;
    pl_each_placement_by_input(job, NULL, compare_placement, &values);
}

static void open_output(pl_verifier *verify) {
    pl_job *job = verify->job;
    verify->output_alone = pl_output_alone(job);
    verify->output_reader = pl_box_reader_create(&verify->output_alone, (pl_merging){0});
    verify->output = pl_open_input(&verify->output_alone, 0);
    if (!verify->output)
        return;
    pl_h5_confine(verify->output);
    if (job->context->rank == 0)
        compare_user_block(job, pl_input_file(&verify->output_alone, 0), pl_h5_user_block_size(verify->output));
}

/* Collective. What was derived from the values comes last, so that a wrong value is blamed and not its key. */
static plait_status compare_all(pl_verifier *verify) {
    plait_context *context = verify->job->context;
    if (pl_conventions_verify_derived(verify))
        return pl_status(context);
    pl_verify_tree(verify);
    if (pl_verify_against_all_inputs(verify))
        return pl_status(context);
    compare_values(verify);
    if (pl_agree(context) || pl_verify_additions(verify))
        return pl_status(context);
    return pl_conventions_verify_meaning(verify);
}

plait_status pl_measure_output(pl_job *job) {
    pl_identity identity = {0};
    pl_identify(job->context, job->output_path, &identity);
    job->summary.output_bytes = identity.size;
    return pl_agree(job->context);
}

plait_status pl_compare_output(pl_job *job) {
    pl_verifier verify = {.job = job};
    open_output(&verify);
    if (!compare_all(&verify))
        pl_inputs_check(job->open_files.inputs);
    pl_box_reader_destroy(verify.output_reader);
    pl_close_inputs(&verify.output_alone);
    pl_map_clear(&verify.derived);
    free(verify.additions.items);
    free(verify.unlike_largest.items);
    return pl_agree(job->context);
}
