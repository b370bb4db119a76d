/* Where the inputs differ in their packing: each value of the output must unpack to what the input's does, and be
 * missing if that is. Each side is read by its own file's attributes. */
#include "concat/conventions/cf/cf.h"
#include "concat/move/values.h"
#include "concat/plan/packings.h"
#include "concat/verify/verify.h"
#include "dataset/repacking.h"

#include <math.h>

typedef struct side {
    pl_source source;
    pl_packing packing;
} side;

/* An option that names one of these attributes changes what values mean, on purpose. */
static bool keeps_meaning(pl_job *job, const pl_job_entry *entry) {
    for (const char *const *name = PL_PACKING_ATTRIBUTES; *name; name++) {
        pl_attribute_rule rule;
        if (pl_rules_for_attribute(job->context, &job->rules, entry->path, &(pl_attribute){.name = *name}, &rule))
            return false;
    }
    return true;
}

static bool is_repacked(const pl_job_entry *entry) {
    return entry->packing && !pl_action_of(entry)->changes_values;
}

static const char *describe(pl_job *job, long double number) {
    return isnan(number) ? "missing" : pl_job_text(job, "%.19Lg", number);
}

static void compare_block(const pl_verifier *verify, const pl_job_entry *entry, const pl_placement *placement,
                          const side *input, const side *output, pl_blocks *blocks) {
    pl_job *job = verify->job;
    int64_t count = pl_box_volume(&blocks->box);
    long double *expected = pl_arena_allocate(job->context, &blocks->arena, 2 * count, sizeof *expected);
    if (!expected)
        return;
    long double *found = expected + count;
    char here[PL_BOX_TEXT_SIZE], there[PL_BOX_TEXT_SIZE];
    pl_box placed;
    pl_placement_to_output(placement, &blocks->box, &placed);
    pl_read_unpacked(job->context, job->box_reader, 0, &input->source, &input->packing, &blocks->box, expected);
    pl_read_unpacked(job->context, verify->output_reader, 0, &output->source, &output->packing, &placed, found);
    for (int64_t at = 0; at < count && pl_ok(job->context); at++)
        if (expected[at] != found[at] && !(isnan(expected[at]) && isnan(found[at])))
            pl_refuse(job, PL_NONE, entry, "%s reads as %s, but %s of %s as %s", pl_box_index_text(&placed, at, here),
                      describe(job, found[at]), pl_box_index_text(&blocks->box, at, there),
                      job->inputs[input->source.input], describe(job, expected[at]));
}

static bool open_output(const pl_verifier *verify, const pl_job_entry *entry, side *output) {
    pl_object found;
    if (pl_h5_find(verify->output, entry->path, &found))
        return false;
    output->source = pl_source_of(&found, entry->path, 0);
    if (!pl_can_be_packed(found.spec->type) || !pl_read_packing(found.spec, found.attributes, &output->packing))
        pl_refuse(verify->job, PL_NONE, entry, "does not hold plain numbers, as the inputs do");
    return pl_ok(verify->job->context);
}

static void compare_placement(pl_job *job, void *state, const pl_job_entry *entry, const pl_placement *placement) {
    const pl_verifier *verify = state;
    side input = {.source = placement->source}, output;
    if (!pl_has_input_values(placement) || !keeps_meaning(job, entry) ||
        !pl_find_packing(job, entry, &input.source, &input.packing) || !open_output(verify, entry, &output))
        return;
    /* Readers scale a wider type in more digits, which is no change of meaning. */
    if (pl_same_scaling(&input.packing, &output.packing))
        input.packing.unpacked_size = output.packing.unpacked_size = 0;
    pl_box whole;
    pl_blocks blocks;
    pl_entry_box(entry, &whole);
    pl_placement_start_blocks(placement, &whole, &job->open_files, pl_type_native(PLAIT_TYPE_LONG_DOUBLE), NULL,
                              &blocks);
    while (pl_blocks_next(&blocks)) {
        compare_block(verify, entry, placement, &input, &output, &blocks);
        pl_progress(job->context, "check", 0, 0);
    }
}

void pl_verify_unpacked_values(pl_verifier *verify) {
    pl_each_placement_by_input(verify->job, is_repacked, compare_placement, verify);
}
