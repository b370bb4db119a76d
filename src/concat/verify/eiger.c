/* Checking that an Eiger master's frames are in the order of the inputs and of their blocks' numbers, and that it
 * counts them. The blocks are found anew in each input, and the values of each have been compared where the plan puts
 * it. */
#include "concat/conventions/eiger.h"
#include "concat/verify/verify.h"
#include "core/collective.h"
#include "type/values.h"

#include <inttypes.h>

/* A walk by name over one input's blocks, which is by number. */
typedef struct block_walk {
    pl_job *job;
    const pl_job_entry *joined;
    int64_t input, frames; /* before the next block */
    bool compares;
    int64_t slab; /* the next of this rank's */
} block_walk;

static pl_admission admit_block(void *state, const char *path) {
    const block_walk *walk = state;
    return pl_is_eiger_block(path) && !pl_is_left_out(walk->job, path) ? PL_FOLLOW : PL_SKIP;
}

static void visit_block(void *state, const pl_object *block) {
    block_walk *walk = state;
    if (block->kind != PL_DATASET || !block->rows)
        return;
    const pl_placements *slabs = &walk->joined->placements;
    const pl_placement *slab = walk->compares && walk->slab < slabs->count ? &slabs->items[walk->slab++] : NULL;
    bool is_in_place = slab && slab->source.input == walk->input && !strcmp(slab->source.path, block->path) &&
                       (!pl_length(slab->taken) || pl_placement_origin(slab, 0) == walk->frames);
    if (walk->compares && !is_in_place)
        pl_refuse(walk->job, PL_NONE, walk->joined, "frame %" PRId64 " is not the first of %s in %s", walk->frames,
                  block->path, walk->job->inputs[walk->input]);
    walk->frames += block->rows;
}

static void walk_blocks(block_walk *walk) {
    pl_h5_file *file = pl_open_input(&walk->job->open_files, walk->input);
    pl_object data;
    if (file && !pl_h5_find(file, PL_EIGER_DATA, &data) && data.kind == PL_GROUP)
        pl_h5_walk(file, PL_EIGER_DATA, &(pl_visitor){walk, .admit = admit_block, .visit = visit_block});
}

/* Collective. */
static void check_order(pl_job *job, const pl_job_entry *joined) {
    pl_range inputs = pl_own_inputs(job);
    block_walk walk = {job, .joined = joined};
    for (walk.input = inputs.start; walk.input < inputs.end; walk.input++)
        if (pl_has_end_of(job, walk.input))
            walk_blocks(&walk);
    if (pl_agree(job->context) || pl_prefix_sum(job->context, &walk.frames, 1))
        return;
    walk.compares = true;
    for (walk.input = inputs.start; walk.input < inputs.end; walk.input++)
        walk_blocks(&walk);
}

/* 1 if the output has none. */
static int64_t read_factor(pl_verifier *verify, const pl_job_entry *entry) {
    int64_t factor = 1;
    pl_object found;
    if (!entry || pl_h5_find(verify->output, entry->path, &found))
        return factor;
    pl_source source = pl_source_of(&found, entry->path, 0);
    pl_box box;
    pl_spec_box(found.spec, found.rows, &box);
    pl_read_box(verify->output_reader, 0, &source, &box, pl_type_native(PLAIT_TYPE_INT64), NULL, &factor);
    return factor;
}

static void check_count(pl_verifier *verify, int64_t frames) {
    pl_job *job = verify->job;
    const pl_job_entry *images = pl_job_dataset(job, PL_EIGER_IMAGES),
                       *triggers = pl_job_dataset(job, PL_EIGER_TRIGGERS);
    if (!images || images->rule.action != PL_COMPUTE || (triggers && triggers->rule.action != PL_COMPUTE))
        return;
    int64_t product = 0;
    if (!pl_multiply(read_factor(verify, images), read_factor(verify, triggers), &product) || product != frames)
        pl_refuse(job, PL_NONE, images, "does not count the %" PRId64 " frames", frames);
}

void pl_verify_eiger_frames(pl_verifier *verify) {
    pl_job *job = verify->job;
    int64_t frames = pl_count_eiger_frames(job);
    const pl_job_entry *joined = pl_job_find(job, PL_EIGER_FRAMES);
    if (frames == PL_NONE)
        return;
    if (joined && joined->rule.action == PL_JOIN && !joined->has_given_axis)
        check_order(job, joined);
    check_count(verify, frames);
}
