/* Comparing each converted time of the output with its input's, as instants. Each side is read by its own file's
 * attributes, as any reader would. */
#include "concat/move/values.h"
#include "concat/plan/packings.h"
#include "concat/times/times.h"
#include "concat/verify/verify.h"

typedef struct side {
    pl_source source;
    pl_time_units units;
    pl_clock clock;
} side;

/* False if the file has no such numbers. */
static bool read_side(pl_job *job, pl_arena *arena, const pl_job_entry *entry, pl_h5_file *file, int64_t input,
                      side *out) {
    pl_object found;
    out->units = pl_file_time_units(job, arena, entry, file);
    if (input != PL_NONE)
        out->units = pl_overrule_time_units(entry, out->units);
    if (!file || pl_h5_find(file, entry->path, &found) || found.kind != PL_DATASET ||
        !pl_can_be_packed(found.spec->type))
        return false;
    out->source = pl_source_of(&found, entry->path, pl_max(input, 0));
    out->clock.scale = out->units.scale;
    if (input != PL_NONE)
        return pl_find_packing(job, entry, &out->source, &out->clock.packing);
    return pl_read_packing(found.spec, found.attributes, &out->clock.packing);
}

static void compare_block(const pl_verifier *verify, const pl_job_entry *entry, const pl_placement *placement,
                          const side *input, const side *output, pl_blocks *blocks) {
    pl_job *job = verify->job;
    plait_context *context = job->context;
    char here[PL_BOX_TEXT_SIZE], there[PL_BOX_TEXT_SIZE];
    pl_box placed;
    pl_placement_to_output(placement, &blocks->box, &placed);
    const pl_instant *expected =
        pl_read_instants(context, job->box_reader, &input->source, &input->clock, &blocks->box, &blocks->arena);
    const pl_instant *found =
        pl_read_instants(context, verify->output_reader, &output->source, &output->clock, &placed, &blocks->arena);
    for (int64_t at = 0; expected && found && at < pl_box_volume(&placed) && pl_ok(context); at++)
        if (expected[at] != found[at])
            pl_refuse(job, PL_NONE, entry, "%s is not the instant that %s of %s is",
                      pl_box_index_text(&placed, at, here), pl_box_index_text(&blocks->box, at, there),
                      job->inputs[input->source.input]);
}

static void compare_sides(const pl_verifier *verify, const pl_job_entry *entry, const pl_placement *placement,
                          const side *input, const side *output) {
    pl_job *job = verify->job;
    pl_box placed, area, stored;
    pl_entry_box(entry, &placed);
    if (!input->source.rows || !pl_placement_clip(placement, &placed, &placed))
        return;
    pl_placement_to_source(placement, &placed, &area);
    pl_spec_box(input->source.spec, input->source.rows, &stored);
    if (!pl_box_overlap(&area, &stored, &area))
        return;
    if (!pl_calendars_agree(&input->units, &output->units))
        pl_refuse(job, PL_NONE, entry, "its calendar is not that of %s", job->inputs[input->source.input]);
    pl_blocks blocks;
    pl_start_time_blocks(job->context, input->source.spec, &area, &blocks);
    while (pl_blocks_next(&blocks))
        compare_block(verify, entry, placement, input, output, &blocks);
}

static void compare_placement(pl_job *job, void *state, const pl_job_entry *entry, const pl_placement *placement) {
    const pl_verifier *verify = state;
    int64_t number = placement->source.input;
    pl_arena arena = {0};
    side input, output;
    if (pl_source_is_in_file(&placement->source) &&
        read_side(job, &arena, entry, pl_open_input(&job->open_files, number), number, &input) &&
        read_side(job, &arena, entry, verify->output, PL_NONE, &output))
        compare_sides(verify, entry, placement, &input, &output);
    pl_arena_clear(&arena);
}

static bool is_converted(const pl_job_entry *entry) {
    return entry->is_converted_time;
}

void pl_verify_instants(pl_verifier *verify) {
    pl_each_placement_by_input(verify->job, is_converted, compare_placement, verify);
}
