/* Comparing an output with what its inputs say that it should hold: the steps. */
#include "concat/verify/verify.h"

#include "concat/conventions/conventions.h"
#include "concat/steps.h"
#include "core/collective.h"
#include "h5/filters.h"

static void compare_user_block(pl_job *job, int64_t output, int64_t found_size) {
    /* An append keeps the old one, or none. */
    bool has_no_room = job->options.append && !pl_is_appended_to(job, job->user_block.input);
    const pl_user_block *block = has_no_room ? &(pl_user_block){0} : &job->user_block;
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

static void open_output(pl_verifier *verify) {
    pl_job *job = verify->job;
    verify->output_alone = pl_output_alone(job);
    verify->output_reader = pl_box_reader_create(&verify->output_alone, PL_JOB_MERGING);
    verify->output = pl_open_input(&verify->output_alone, 0);
    if (!verify->output)
        return;
    pl_h5_confine(verify->output);
    int64_t output = pl_input_file(&verify->output_alone, 0);
    job->summary.output_bytes = pl_inputs_size(job->open_files.inputs, output);
    if (job->context->rank == 0)
        compare_user_block(job, output, pl_h5_user_block_size(verify->output));
}

/* Collective. What was derived from the values comes last, so that a wrong value is blamed and not its key. */
static plait_status compare_all(pl_verifier *verify) {
    plait_context *context = verify->job->context;
    if (pl_conventions_verify_derived(verify))
        return pl_status(context);
    pl_verify_tree(verify);
    if (pl_verify_against_all_inputs(verify))
        return pl_status(context);
    pl_verify_values(verify);
    if (pl_agree(context) || pl_verify_additions(verify))
        return pl_status(context);
    return pl_conventions_verify_meaning(verify);
}

plait_status pl_start_verifying(pl_job *job) {
    pl_identity identity = {0};
    if (job->options.through_hdf5)
        pl_h5_prefer_plugins();
    if (!job->checked)
        pl_identify(job->context, job->output_path, &identity);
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
